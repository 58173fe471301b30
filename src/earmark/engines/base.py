"""The one interface of all engines. They know nothing of names, storage or thresholds."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from earmark.arrays import Arrays, Floats, Mask, Voiceprints
from earmark.engines.probe import Probe
from earmark.speech.clips import Speech

#: Raise this when a change of code alters voiceprints, so that galleries rebuild theirs.
_REVISION = b"1"


@dataclass(frozen=True, eq=False)
class Scores:
    """A clip's score against each voiceprint, and which were compared in the telephone band."""

    values: Floats
    narrowband: Mask


class Scorer(ABC):
    """A set of voiceprints, laid out for scoring."""

    #: Whether some were enrolled from calls alone, so that probes need their telephone vectors.
    needs_telephone = False

    @abstractmethod
    def __call__(self, probe: Probe) -> Scores:
        """A score for each voiceprint. Higher is more alike."""


class Engine(ABC):
    """Turns speech into voiceprints and scores clips against them. Safe to share among threads."""

    #: Voiceprints and probes from engines with different fingerprints are never compared.
    fingerprint: str
    voiceprint_type: ClassVar[type[np.generic]] = np.float32
    #: Whether the background is learned from the gallery, so one speaker's change alters all.
    pooled = False
    #: The folder that its models came from, if `earmark train` made them.
    folder: Path | None = None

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


def fingerprint_of(*parts: bytes) -> str:
    digest = hashlib.sha256(_REVISION)
    for part in parts:
        digest.update(part)
    return digest.hexdigest()
