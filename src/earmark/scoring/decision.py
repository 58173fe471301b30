"""The one decision rule, for clips, verification, timelines and streams."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from earmark.arrays import Floats
from earmark.errors import InputError
from earmark.results import DEFAULT_FALSE_ACCEPT, Decision

#: The share of the rate that is spent on names already given: one person may be heard as two.
_SECOND_VOICE_SHARE = 0.1


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    #: The column of the highest score, whether or not it is a match.
    best: int
    #: What that score had to reach; None in a closed set.
    threshold: float | None = None


@dataclass(frozen=True)
class DecisionRule:
    """When a score is enough for a name. Scores count standard deviations above an impostor's."""

    #: How often an impostor may be given a name, whatever the number of names.
    false_accept: float = DEFAULT_FALSE_ACCEPT
    #: Whether every voice is known to be enrolled, so that the closest name is always given.
    closed_set: bool = False

    def __post_init__(self) -> None:
        if not 1e-9 <= self.false_accept < 1:
            raise InputError(
                f"The false-accept rate is {self.false_accept:g}; give a share between 0 and 1, "
                "such as 0.01 for 1%."
            )

    def shared_among(self, tries: float) -> "DecisionRule":
        """The rule for each of several tries at one voice, so that the rate holds for them all."""
        return replace(self, false_accept=max(self.false_accept / tries, 1e-9))

    def threshold(self, names: float) -> float:
        """The score that an impostor's best against so many names reaches at the rate."""
        rate_for_each = -math.expm1(math.log1p(-self.false_accept) / names)
        return round(-NormalDist().inv_cdf(rate_for_each), 4)

    def decide(self, scores: Floats) -> list[Verdict]:
        """A verdict for each row of [voices, names]: one row for a clip, one column for a claim.

        Several rows are different voices of one recording, and the surest is named first. The
        others then have fewer names to be mistaken for, so a lower score will do for those.
        """
        favourites = scores.argmax(axis=1).tolist()
        if self.closed_set:
            return [Verdict("closest", best) for best in favourites]
        highest = [float(row[best]) for row, best in zip(scores, favourites, strict=True)]
        verdicts, taken = {}, set[int]()
        for voice in np.argsort(highest, kind="stable")[::-1].tolist():
            best = favourites[voice]
            needed = self.threshold(_names_at_stake(best, taken, scores.shape[1]))
            is_match = highest[voice] >= needed
            verdicts[voice] = Verdict("match" if is_match else "unknown", best, needed)
            if is_match:
                taken.add(best)
        return [verdicts[voice] for voice in range(len(scores))]


def _names_at_stake(name: int, taken: set[int], names: int) -> float:
    """A share of the rate for some names is, near enough, the whole rate for more of them."""
    if name in taken:
        return len(taken) / _SECOND_VOICE_SHARE
    return (names - len(taken)) / (1 - _SECOND_VOICE_SHARE) if taken else names
