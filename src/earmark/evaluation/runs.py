"""One engine's scores in one condition, and the figures that sum them up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.arrays import Floats, Ints, Mask
from earmark.evaluation import metrics
from earmark.scoring.decision import DecisionRule

Row = dict[str, str | int | float | None]


def _percent(share: float) -> float:
    return round(100 * share, 2)


@dataclass(frozen=True, eq=False)
class Run:
    """One engine in one condition. Each row of `pairs` is a trial: places in the two lists."""

    engine: str
    condition: str
    enrolled: Sequence[str]
    tests: Sequence[str]
    pairs: Ints
    is_target: Mask
    scores: Floats
    llrs: Floats | None
    #: Whether every test met every speaker, in order, so that there is a ranking.
    is_complete: bool = False
    #: Whether a complete run also has the rates at the engine's own threshold.
    is_calibrated: bool = False

    @cached_property
    def _table(self) -> tuple[Floats, Ints]:
        shape = len(self.tests), len(self.enrolled)
        return self.scores.reshape(shape), self.is_target.reshape(shape).argmax(axis=1)

    def summary(self, top: int, false_accept: float) -> Row:
        """Rates are in percent."""
        targets, impostors = self.scores[self.is_target], self.scores[~self.is_target]
        row: Row = {"engine": self.engine, "condition": self.condition}
        row |= {"enrolled": len(self.enrolled), "tests": len(self.tests)}
        if self.is_complete:
            scores, truth = self._table
            places = metrics.ranks(scores, truth)
            low, high = metrics.confidence_interval(places == 1, truth)
            row |= {
                "identified": _percent(float(np.mean(places == 1))),
                "identified_low": _percent(low),
                "identified_high": _percent(high),
                f"top_{top}": _percent(float(np.mean(places <= top))),
                "open_set": _percent(metrics.open_set_rate(scores, truth, false_accept)),
            }
            named, strangers = metrics.open_set_rates(
                scores, truth, DecisionRule(false_accept).threshold(len(self.enrolled) - 1)
            )
            row["default_named"] = _percent(named) if self.is_calibrated else None
            row["default_strangers_named"] = _percent(strangers) if self.is_calibrated else None
        row |= {
            "eer": _percent(metrics.equal_error_rate(targets, impostors)),
            "min_dcf": round(metrics.min_dcf(targets, impostors), 3),
        }
        llrs = self.llrs
        row["cllr"] = (
            None
            if llrs is None
            else round(metrics.cllr(llrs[self.is_target], llrs[~self.is_target]), 3)
        )
        return row

    def confusions(self, most: int) -> list[tuple[str, str, int]]:
        """(speaker, who they were taken for, clips), the commonest first."""
        scores, truth = self._table
        wrong = [
            (self.enrolled[t], self.enrolled[g])
            for t, g in zip(truth, scores.argmax(axis=1), strict=True)
            if t != g
        ]
        return [(*pair, clips) for pair, clips in Counter(wrong).most_common(most)]

    def kaldi_lines(self) -> Iterator[tuple[str, str]]:
        """Each trial's line in Kaldi's `scores` and `trials` files."""
        enrolled, tests = (
            ["%20".join(name.split()) for name in names] for names in (self.enrolled, self.tests)
        )
        for (speaker, test), score, is_target in zip(
            self.pairs, self.scores, self.is_target, strict=True
        ):
            pair = f"{enrolled[speaker]} {tests[test]}"
            yield f"{pair} {score:.5f}\n", f"{pair} {'target' if is_target else 'nontarget'}\n"


def readable(rows: Sequence[Row]) -> tuple[list[str], list[list[object]]]:
    """Summaries as a table for people: headings and cells, less the empty columns."""
    titles = {"eer": "EER", "min_dcf": "minDCF", "identified_low": "95% interval"}
    hidden = ("enrolled", "tests", "identified_high")
    keys = [
        key for key in rows[0] if key not in hidden and any(row[key] is not None for row in rows)
    ]

    def cell(row: Row, key: str) -> object:
        return (
            f"{row[key]:.1f} to {row['identified_high']:.1f}"
            if key == "identified_low"
            else row[key]
        )

    headings = [
        titles.get(k, k.removeprefix("default_").replace("_", " ").capitalize()) for k in keys
    ]
    return headings, [[cell(row, key) for key in keys] for row in rows]
