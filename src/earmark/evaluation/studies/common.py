"""What the two studies share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from earmark.arrays import Floats
from earmark.engines.papers.arrangement import GaussianStep, SpeakerModel
from earmark.engines.papers.pipeline import Modeller
from earmark.errors import InputError
from earmark.evaluation import html
from earmark.evaluation.corpora import Corpus
from earmark.runtime.threads import stream_map

_Material = TypeVar("_Material")


@dataclass(frozen=True)
class Claim:
    """One of a paper's findings, checked against this run."""

    statement: str
    held: bool
    evidence: str

    @property
    def row(self) -> tuple[str, str, str]:
        return self.statement, "Held" if self.held else "Not held", self.evidence


def claims_table(claims: Sequence[Claim]) -> str:
    return html.table(("The paper says", "Here", "Evidence"), [claim.row for claim in claims])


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
