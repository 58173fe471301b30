"""The first paper's four figures and its claims, from a run of its grid."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from earmark.evaluation import html
from earmark.evaluation.studies.common import Claim, claims_table
from earmark.evaluation.studies.concatenation import FEATURE_SETS, MODELS, PAIRS, SIZES, Cell
from earmark.plots import COLOURS, new_figure

_PANELS = list(product(("clean", "telephone"), MODELS))
#: The paper's own interval of significance, in points.
_SIGNIFICANT = 4.75


def claims(cells: Sequence[Cell]) -> list[Claim]:
    def rate(
        channel: str, form: str, sizes: Sequence[int] = SIZES, models: Sequence[str] = MODELS
    ) -> float:
        """The mean over the feature sets that `form` makes of each pair."""
        names = {form.format(pair) for pair in PAIRS}
        return fmean(
            c.identified
            for c in cells
            if c.channel == channel
            and c.features in names
            and c.size in sizes
            and c.model in models
        )

    def claim(statement: str, first: float, second: float, low: float, high: float = 100) -> Claim:
        return Claim(statement, low < first - second < high, f"{first:.1f}% against {second:.1f}%")

    small, large, near = (2, 4), (32, 64), _SIGNIFICANT
    kept = sorted({c.j_kept for c in cells if c.features.startswith("Lda10") and c.j_kept})
    return [
        claim(
            "Clean: LDA lifts small models (sizes 2 and 4)",
            rate("clean", "Lda({})", small),
            rate("clean", "{}", small),
            near,
        ),
        claim(
            "Clean: large models (32 and 64) gain little from LDA",
            rate("clean", "Lda({})", large),
            rate("clean", "{}", large),
            -near,
            near,
        ),
        claim(
            "Clean: with LDA, pairs beat MFC alone in small models",
            rate("clean", "Lda({})", small),
            rate("clean", "Lda(MFC)", small),
            0,
        ),
        claim(
            "Clean: in large models Lda(MFC) beats Lda of a pair",
            rate("clean", "Lda(MFC)", large),
            rate("clean", "Lda({})", large),
            0,
        ),
        claim(
            "Clean: cutting 28 dimensions to 10 costs nothing",
            rate("clean", "Lda10({})"),
            rate("clean", "Lda({})"),
            -near,
        ),
        claim(
            "Telephone: concatenation alone is no real gain on MFC",
            rate("telephone", "{}"),
            rate("telephone", "MFC"),
            -100,
            near,
        ),
        claim(
            "Telephone: full-rank LDA lifts VQ",
            rate("telephone", "Lda({})", models=["vq"]),
            rate("telephone", "{}", models=["vq"]),
            near,
        ),
        claim(
            "Telephone: full-rank LDA lifts GMMs",
            rate("telephone", "Lda({})", models=["gmm"]),
            rate("telephone", "{}", models=["gmm"]),
            near,
        ),
        claim(
            "Telephone: cutting to 10 dimensions does poorly",
            rate("telephone", "Lda10({})"),
            rate("telephone", "Lda({})"),
            -100,
            -near,
        ),
        Claim(
            "Ten eigenvalues hold 85 to 90% of J",
            85 <= round(kept[0]) <= round(kept[-1]) <= 90,
            f"{kept[0]}% to {kept[-1]}%",
        ),
    ]


def plot_grid(cells: Sequence[Cell]) -> Figure:
    """Colour is the features; a solid line is full-rank LDA, dashed is Lda10, dotted is none."""
    figure, axes = new_figure(2, 2, (9, 8))
    for number, (panel, (channel, model)) in enumerate(zip(axes, _PANELS, strict=True), 1):
        for name in FEATURE_SETS:
            transform, _, kinds = name.rstrip(")").rpartition("(")
            points = [
                (c.parameters, c.identified)
                for c in cells
                if (c.channel, c.model, c.features) == (channel, model, name)
            ]
            style = {"": ":", "Lda": "-", "Lda10": "--"}[transform]
            panel.semilogx(
                *zip(*points, strict=True),
                style,
                marker=".",
                color=COLOURS[FEATURE_SETS.index(kinds)],
                label=name,
            )
        panel.set(
            title=f"Figure {number}: {channel} speech, {model.upper()}",
            xlabel="Model parameters",
            ylabel="Identified (%)",
        )
        panel.grid(alpha=0.3)
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=5,
        frameon=False,
        fontsize=9,
    )
    return figure


def write_study(folder: Path, cells: Sequence[Cell], method: str) -> None:
    rates = {(c.channel, c.model, c.features, c.size): c.identified for c in cells}
    kept = {(c.features, c.channel): c.j_kept for c in cells}
    reduced = [name for name in FEATURE_SETS if name.startswith("Lda10")]
    parts = [
        html.paragraph(f"Zilca and Bistritz's experiment, on {method}"),
        html.picture(plot_grid(cells), "Identification rate against model parameters"),
        html.heading("Claims"),
        html.paragraph(
            "Rates are means over both pairs, both models and all sizes, unless stated. "
            f"As in the paper, a difference under {_SIGNIFICANT} points is not significant."
        ),
        claims_table(claims(cells)),
        html.heading("Share of J kept (%)"),
        html.table(
            ("Features", "Clean", "Telephone"),
            [(n, kept[n, "clean"], kept[n, "telephone"]) for n in reduced],
        ),
    ]
    for channel, model in _PANELS:
        rows = [
            (name, *(rates[channel, model, name, size] for size in SIZES)) for name in FEATURE_SETS
        ]
        parts += [
            html.heading(
                f"{channel.capitalize()} speech, {model.upper()}: percent identified, by size"
            ),
            html.table(("Features", *SIZES), rows),
        ]
    html.write_report(
        folder, "Feature concatenation for speaker identification", parts, [vars(c) for c in cells]
    )
