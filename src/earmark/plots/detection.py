"""DET curves and score histograms."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earmark.arrays import Floats
from earmark.plots import COLOURS, literal, new_figure

_TICKS = (0.1, 0.5, 2, 5, 10, 20, 40, 60)
_deviate = np.vectorize(NormalDist().inv_cdf)


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure, axes = new_figure(rows, columns, (min(9, 5 * columns), height * rows))
    for spare in axes[count:]:
        spare.set_visible(False)
    return figure, axes[:count]


def plot_det(curves: Mapping[str, Mapping[str, tuple[Floats, Floats]]]) -> Figure:
    """A panel for each condition, with each engine's (miss rates, false-accept rates)."""
    figure, axes = _panels(len(curves), 4)
    ticks = _deviate(np.array(_TICKS) / 100)
    for panel, (condition, engines) in zip(axes, curves.items(), strict=True):
        for engine, (misses, accepts) in engines.items():
            corners = np.flatnonzero(np.diff(misses, append=2))
            corners = np.unique(np.minimum([*corners, *(corners + 1)], len(misses) - 1))
            points = _deviate(np.clip([accepts[corners], misses[corners]], 1e-5, 1 - 1e-5))
            panel.plot(*points, label=literal(engine))
        panel.plot(ticks, ticks, ":", color="#bbbbbb")
        panel.set_xticks(ticks, map(str, _TICKS))
        panel.set_yticks(ticks, map(str, _TICKS))
        limits = (ticks[0], ticks[-1])
        panel.set(
            title=condition,
            xlim=limits,
            ylim=limits,
            xlabel="False accepts (%)",
            ylabel="Misses (%)",
        )
        panel.grid(alpha=0.3)
    axes[0].legend(frameon=False, loc="upper right")
    return figure


def plot_histograms(scores: Mapping[str, tuple[Floats, Floats]]) -> Figure:
    """A panel for each (target scores, other scores)."""
    figure, axes = _panels(len(scores), 2.4)
    for panel, (title, classes) in zip(axes, scores.items(), strict=True):
        low, high = np.percentile(classes[1], 0.5), max(values.max() for values in classes)
        edges = np.linspace(low, high + 1e-6, 50).tolist()
        for values, label, colour in zip(
            classes, ("Same speaker", "Another"), COLOURS, strict=False
        ):
            panel.hist(
                values,
                edges,
                weights=np.full(len(values), 1 / len(values)),
                alpha=0.65,
                label=label,
                color=colour,
            )
        panel.set(xlabel="Score", yticks=[])
        panel.set_title(literal(title), fontsize=10)
    axes[0].legend(frameon=False, fontsize=8)
    return figure
