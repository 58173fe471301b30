"""Figures, with Matplotlib (the `plots` extra). None uses pyplot or changes its settings."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

#: Distinct in all common kinds of colour blindness (Okabe and Ito), and two greys.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#999999")


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.5)
) -> tuple[Figure, list[Axes]]:
    figure = Figure(size, dpi=110, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).ravel())
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.set_prop_cycle(color=COLOURS)
        each.set_axisbelow(True)
    return figure, axes


def legend_below(figure: Figure, columns: int) -> None:
    """One legend for the figure, from its first panel."""
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)


def literal(text: str) -> str:
    """Users' text, kept from being read as a formula."""
    return text.replace("$", r"\$")
