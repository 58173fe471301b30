"""The one interface of all engines. They know nothing of names, storage or thresholds."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from earmark.arrays import Arrays, Floats, Mask, Voiceprints
from earmark.speech.clips import Speech

#: Raise this when a change of code alters voiceprints, so that galleries rebuild theirs.
_REVISION = b"1"


@dataclass(frozen=True, eq=False)
class Scores:
    """A clip's score against each voiceprint, and which were compared in the telephone band."""

    values: Floats
    narrowband: Mask


Scorer: TypeAlias = Callable[[Speech], Scores]


class Engine(ABC):
    """Turns speech into voiceprints and scores clips against them. Safe to share among threads."""

    #: Voiceprints from engines with different fingerprints are never compared.
    fingerprint: str
    voiceprint_type: ClassVar[type[np.generic]] = np.float32
    #: Whether the background is learned from the gallery, so one speaker's change alters all.
    pooled = False
    #: The calibration that came with its models, as JSON.
    default_calibration: str | None = None
    #: Whether a calibration can be derived for it from the reference voices.
    calibrates_itself = False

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
    def scorer(self, voiceprints: Voiceprints) -> Scorer:
        """A function that scores a clip against [speakers, length]. Higher is more alike."""


def fingerprint_of(*parts: bytes) -> str:
    digest = hashlib.sha256(_REVISION)
    for part in parts:
        digest.update(part)
    return digest.hexdigest()
