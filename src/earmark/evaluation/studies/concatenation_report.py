"""The first paper's four figures and its claims, from a run of its grid."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from earmark.arrays import Floats
from earmark.evaluation import html
from earmark.evaluation.studies.common import (
    PAIRED_TEST,
    Claim,
    Difference,
    claims_table,
    without_speakers,
)
from earmark.evaluation.studies.concatenation import FEATURE_SETS, MODELS, PAIRS, SIZES, Cell
from earmark.plots import COLOURS, legend_below, new_figure

_PANELS = list(product(("clean", "telephone"), MODELS))
#: "Little" or "nothing" is less than the paper's own interval of significance, in points.
_LITTLE = 4.75
#: J has at most one eigenvalue fewer than there are speakers, and a pair has 28 dimensions.
_SPEAKERS_FOR_J = 29


def claims(cells: Sequence[Cell]) -> list[Claim]:
    def rates(channel: str, form: str, sizes: Sequence[int], models: Sequence[str]) -> Floats:
        """Each speaker's mean over the feature sets that `form` makes of each pair."""
        names = {form.format(pair) for pair in PAIRS}
        chosen = [c for c in cells if c.channel == channel and c.features in names]
        by_speaker = [c.by_speaker for c in chosen if c.size in sizes and c.model in models]
        return np.asarray(np.mean(by_speaker, axis=0))

    def claim(
        statement: str,
        first: str,
        second: str,
        bounds: tuple[float, float] = (0, math.inf),
        sizes: Sequence[int] = SIZES,
        models: Sequence[str] = MODELS,
    ) -> Claim:
        """That the `first` features beat the `second` by a margin within `bounds`."""
        channel = statement.partition(":")[0].lower()
        ours, theirs = (rates(channel, form, sizes, models) for form in (first, second))
        difference = Difference.of(ours - theirs, cells[0].tests)
        evidence = f"{ours.mean():.1f}% against {theirs.mean():.1f}% ({difference})"
        return Claim(statement, difference.within(*bounds), evidence)

    pair, lda, lda10, lda_mfc = "{}", "Lda({})", "Lda10({})", "Lda(MFC)"
    small, large = (2, 4), (32, 64)
    gains_little, loses_little = (-math.inf, _LITTLE), (-_LITTLE, math.inf)
    return [
        claim("Clean: LDA lifts small models (sizes 2 and 4)", lda, pair, sizes=small),
        claim(
            "Clean: large models (32 and 64) gain little from LDA", lda, pair, gains_little, large
        ),
        claim("Clean: with LDA, pairs beat MFC alone in small models", lda, lda_mfc, sizes=small),
        claim("Clean: in large models Lda(MFC) beats Lda of a pair", lda_mfc, lda, sizes=large),
        claim("Clean: cutting 28 dimensions to 10 costs nothing", lda10, lda, loses_little),
        claim("Telephone: concatenation alone is no real gain on MFC", pair, "MFC", gains_little),
        claim("Telephone: full-rank LDA lifts VQ", lda, pair, models=["vq"]),
        claim("Telephone: full-rank LDA lifts GMMs", lda, pair, models=["gmm"]),
        claim("Telephone: cutting to 10 dimensions does poorly", lda10, lda, (-math.inf, 0)),
        _claim_on_eigenvalues(cells),
    ]


def _claim_on_eigenvalues(cells: Sequence[Cell]) -> Claim:
    """This one is a property of the training speech, so there are no tests to pair."""
    statement = "Ten eigenvalues hold 85 to 90% of J"
    kept = sorted(c.j_kept for c in cells if c.features.startswith("Lda10") and c.j_kept)
    evidence = f"{kept[0]}% to {kept[-1]}%"
    if len(cells[0].by_speaker) < _SPEAKERS_FOR_J:
        return Claim(statement, "Cannot tell", f"{evidence}; it takes {_SPEAKERS_FOR_J} speakers")
    has_held = 85 <= round(kept[0]) <= round(kept[-1]) <= 90
    return Claim(statement, "Held" if has_held else "Not held", evidence)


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
    legend_below(figure, columns=5)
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
            f"{PAIRED_TEST} Little or nothing means under {_LITTLE} points, as in the paper."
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
        folder,
        "Feature concatenation for speaker identification",
        parts,
        list(map(without_speakers, cells)),
    )
