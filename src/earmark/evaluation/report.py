"""The report of `earmark evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from earmark.arrays import Floats
from earmark.evaluation import html
from earmark.evaluation.metrics import error_curve
from earmark.evaluation.runs import Row, Run, readable
from earmark.plots.detection import plot_det, plot_histograms

_LEGEND = (
    "Rates are in percent. The 95% interval allows for a speaker's clips failing together. "
    "Open set is the share of clips rightly named at the best threshold that names {rate:g}% of "
    "strangers; each clip stands in for a stranger when its own speaker is left out. Named and "
    "Strangers named are the same two rates at the engine's own threshold. minDCF is for a target "
    "prior of 1%. Cllr needs a calibrated gallery."
)


def write_evaluation(
    folder: Path,
    corpus: str,
    method: str,
    runs: Sequence[Run],
    rows: Sequence[Row],
    false_accept: float,
) -> None:
    curves: dict[str, dict[str, tuple[Floats, Floats]]] = {}
    distributions = {}
    for run in runs:
        pair = run.scores[run.is_target], run.scores[~run.is_target]
        distributions[f"{Path(run.engine).name}, {run.condition}"] = pair
        curves.setdefault(run.condition, {})[Path(run.engine).name] = error_curve(*pair)
    parts = [
        html.paragraph(method),
        html.table(*readable(rows)),
        html.paragraph(_LEGEND.format(rate=100 * false_accept)),
        html.heading("Detection error trade-off"),
        html.picture(plot_det(curves), "Miss rate against false-accept rate for each engine"),
        html.heading("Scores"),
        html.picture(plot_histograms(distributions), "Scores of the same speaker and of others"),
    ]
    if confused := [
        (r.engine, r.condition, *each) for r in runs if r.is_complete for each in r.confusions(3)
    ]:
        parts += [
            html.heading("Most confused speakers"),
            html.table(("Engine", "Condition", "Speaker", "Taken for", "Clips"), confused),
        ]
    html.write_report(folder, f"Earmark on {corpus}", parts, rows)
