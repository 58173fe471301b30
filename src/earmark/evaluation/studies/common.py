"""What the two studies share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Literal, TypeVar

import numpy as np
from scipy.special import stdtrit

from earmark.arrays import Floats, Ints
from earmark.engines.papers.arrangement import GaussianStep, SpeakerModel
from earmark.engines.papers.pipeline import Modeller
from earmark.errors import InputError
from earmark.evaluation import html
from earmark.evaluation.corpora import Corpus
from earmark.evaluation.metrics import ranks
from earmark.results import Record
from earmark.runtime.threads import stream_map

_Material = TypeVar("_Material")
Verdict = Literal["Held", "Not held", "Cannot tell"]
_CONFIDENCE = 0.95
PAIRED_TEST = (
    "Each claim is judged by a paired t-test over speakers. It has held if the 95% interval of the "
    "difference lies wholly on the claim's side, and not held if wholly on the other."
)


@dataclass(frozen=True)
class Difference:
    """The mean of a paired difference in points, and the half-width of its interval."""

    mean: float
    margin: float

    @classmethod
    def of(cls, by_speaker: Floats, tests: int) -> "Difference":
        """Speakers are the samples, since one speaker's `tests` are not independent."""
        count = len(by_speaker)
        quantile = stdtrit(count - 1, (1 + _CONFIDENCE) / 2)
        margin = float(quantile * np.std(by_speaker, ddof=1) / np.sqrt(count))
        # Tests on which two systems never differ do not prove them equal: the rule of three.
        return cls(float(np.mean(by_speaker)), max(margin, 100 * 3 / tests))

    def within(self, low: float = -math.inf, high: float = math.inf) -> Verdict:
        least, most = self.mean - self.margin, self.mean + self.margin
        if low < least and most < high:
            return "Held"
        return "Not held" if most < low or high < least else "Cannot tell"

    def __str__(self) -> str:
        return f"{self.mean:+.1f} \N{PLUS-MINUS SIGN} {self.margin:.1f}"


def all_of(*verdicts: Verdict) -> Verdict:
    if "Not held" in verdicts:
        return "Not held"
    return "Cannot tell" if "Cannot tell" in verdicts else "Held"


@dataclass(frozen=True)
class Claim:
    """One of a paper's findings, checked against this run."""

    statement: str
    verdict: Verdict
    evidence: str


def claims_table(claims: Sequence[Claim]) -> str:
    return html.table(("The paper says", "Here", "Evidence"), map(astuple, claims))


def rates_by_speaker(table: Floats, truth: Ints) -> tuple[float, ...]:
    """The percent of each speaker's tests that [tests, speakers] scores identify."""
    is_right = ranks(table, truth) == 1
    return tuple(100 * float(is_right[truth == speaker].mean()) for speaker in np.unique(truth))


def without_speakers(cell: Record) -> dict[str, object]:
    """A cell as a row of results.csv."""
    return {key: value for key, value in vars(cell).items() if key != "by_speaker"}


def score_table(
    training: Sequence[Floats],
    tests: Sequence[Floats],
    model: SpeakerModel,
    own: GaussianStep | None = None,
) -> Floats:
    """[tests, speakers], from a model fitted to each speaker's training frames."""
    modeller = Modeller(model, own)
    score = modeller.scorer(np.array([modeller.fit(frames) for frames in training]))
    return np.array([score(frames) for frames in tests])


def pick_speakers(
    corpus: Corpus,
    wanted: dict[str, int],
    read: Callable[[str], _Material | None],
    need: str,
    seed: int,
) -> dict[str, _Material]:
    """So many of each sex, at random, from those for whom `read` finds enough speech.

    Other speakers make up any shortfall, as in a corpus that does not record sex.
    """
    everybody, total = list(corpus.speakers), sum(wanted.values())
    untried = [
        everybody[index] for index in np.random.default_rng(seed).permutation(len(everybody))
    ]
    chosen: dict[str, _Material] = {}
    for sex, count in [*wanted.items(), (None, total)]:
        goal = min(total, len(chosen) + count)
        names = (
            [name for name in untried if sex in (None, corpus.sexes.get(name))]
            if len(chosen) < goal
            else []
        )
        for name, material in zip(names, stream_map(read, names), strict=True):
            untried.remove(name)
            if material is not None:
                chosen[name] = material
            if len(chosen) == goal:
                break
    if len(chosen) < total:
        raise InputError(
            f"The study needs {total} speakers with {need}, and this corpus has {len(chosen)}. "
            "Add speakers, or ask for fewer with --speakers."
        )
    return dict(sorted(chosen.items()))


def describe_speakers(corpus: Corpus, names: Sequence[str]) -> str:
    men, women = (sum(corpus.sexes.get(name) == sex for name in names) for sex in "MF")
    counts = {"men": men, "women": women, "speakers of unrecorded sex": len(names) - men - women}
    return " and ".join(f"{count} {who}" for who, count in counts.items() if count)
