"""What is read from an index, and written to it.

A *recording* is some content, known by its hash, and a *file* is a path that holds it. So a file
that is moved, copied or touched needs no new analysis. A recording's voices are its *appearances*,
and those of one person are linked as a *voice*. Nothing here holds a speaker's name.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.arrays import Floats
from earmark.engines.catalogue import EngineSpec

#: More speech than this adds little to an embedding, and another recording adds more.
_FULL_WEIGHT_SECONDS = 10.0


@dataclass(frozen=True)
class Models:
    """What an index was made with."""

    engine: EngineSpec
    fingerprint: str
    segmenter: str

    def unlike(self, engine: EngineSpec) -> str:
        """In words, how this engine differs from one with another fingerprint."""
        if self.engine.name == engine.name:
            return f"another version of the {engine.name} engine"
        return f"the {self.engine.name} engine, not {engine.name}"


class FileRow(NamedTuple):
    id: int
    mount_point: Path
    stamp: str
    recording: int | None
    is_offline: bool


@dataclass(frozen=True, eq=False)
class Profile:
    """The weighted mean of a voice's embeddings, uncentred, in each bandwidth."""

    #: [wideband or narrowband, size], and the weight behind each row: 0 if it was never heard.
    vectors: Floats
    weights: Floats
    recordings: int = 1

    def __add__(self, other: "Profile") -> "Profile":
        weights = self.weights + other.weights
        share = other.weights / np.maximum(weights, 1e-9)
        vectors = self.vectors + share[:, None] * (other.vectors - self.vectors)
        return Profile(vectors, weights, self.recordings + other.recordings)


class Embedded(NamedTuple):
    """An appearance, as linking sees it."""

    id: int
    recording: int
    voice: int | None
    probe_seconds: float
    #: [wideband or narrowband, size]
    vectors: Floats

    @property
    def profile(self) -> Profile:
        weight = min(self.probe_seconds, _FULL_WEIGHT_SECONDS)
        return Profile(self.vectors, np.where(self.vectors.any(axis=1), weight, 0.0))


class Spoken(NamedTuple):
    """An appearance in one file, with its turns or its clean segments."""

    file_id: int
    file: str
    voice: int
    seconds: float
    spans: bytes
