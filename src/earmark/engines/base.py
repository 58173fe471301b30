"""The one interface of all engines. They know nothing of names, storage or thresholds."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earmark.arrays import Arrays, Floats, Ints, Mask, Voiceprints
from earmark.engines.probe import Probe
from earmark.speech.clips import Speech

#: Raise this when a change of code alters voiceprints, so that galleries rebuild theirs.
_REVISION = b"1"
MUTUAL_SECONDS = 3.0


@dataclass(frozen=True, eq=False)
class Scores:
    """A clip's score against each voiceprint, and which were compared in the telephone band."""

    values: Floats
    narrowband: Mask
    #: The values before they were normalised, if they have been.
    unnormalised: Floats | None = None

    @property
    def plain(self) -> Floats:
        return self.values if self.unnormalised is None else self.unnormalised


class Scorer(ABC):
    """A set of voiceprints, laid out for scoring."""

    #: Whether some were enrolled from calls alone, so that probes need their telephone vectors.
    needs_telephone = False

    @abstractmethod
    def __call__(self, probe: Probe) -> Scores:
        """A score for each voiceprint. Higher is more alike."""

    def are_callers(self, rows: Ints) -> Mask:
        """Which of those speakers were enrolled from calls alone."""
        return np.zeros(len(rows), bool)

    def channel_distances_db(self, probe: Probe, rows: Ints) -> Floats:
        """How unlike the clip's room and microphone are to theirs; infinite if that is unknown."""
        return np.full(len(rows), np.inf)

    def gmm_cosine(self, probe: Probe, row: int) -> float:
        """What a GMM beside the network makes of a wideband clip and that speaker, or 0."""
        return 0.0

    def gmm_silence(self, probe: Probe, row: int) -> float:
        """How far noise, in the clip or the enrolment, leaves such a GMM without a say: 0 to 1."""
        return 0.0

    def mutual_scores(self, rows: Ints, narrowband: bool) -> Floats:
        """The score of each pair of those speakers who were enrolled in that bandwidth.

        It is what a clip of `MUTUAL_SECONDS` from one would score against the other. Empty if
        the engine cannot compare two voiceprints.
        """
        return np.zeros(0, np.float32)


class Engine(ABC):
    """Turns speech into voiceprints and scores clips against them. Safe to share among threads."""

    #: Voiceprints and probes from engines with different fingerprints are never compared.
    fingerprint: str
    voiceprint_type: ClassVar[type[np.generic]] = np.float32
    #: Whether the background is learned from the gallery, so one speaker's change alters all.
    pooled = False

    def learn(self, voices: Sequence[Speech]) -> Arrays:
        """The background: what the engine needs to know of voices in general."""
        return {}

    def using(self, background: Arrays) -> "Engine":
        """This engine, made ready by what `learn` returned."""
        return self

    @abstractmethod
    def voiceprint(self, speech: Speech) -> Voiceprints:
        """A flat vector of `voiceprint_type`, of one length for every speaker."""

    @abstractmethod
    def probe(self, speech: Speech, telephone: bool = False) -> Probe:
        """A clip, ready to score. `telephone` adds what `Scorer.needs_telephone` asks for."""

    @abstractmethod
    def scorer(self, voiceprints: Voiceprints) -> Scorer:
        """Prepare to score against [speakers, length]."""


def sample_rows(speakers: int) -> Ints:
    """Up to 48 rows, evenly spread, that stand for a whole gallery. They are scored in full."""
    return np.arange(0, speakers, -(-speakers // 48) or 1)


def fingerprint_of(*parts: bytes) -> str:
    digest = hashlib.sha256(_REVISION)
    for part in parts:
        digest.update(part)
    return digest.hexdigest()
