"""The papers' parts as an embedder: concatenated features, LDA, and a MAP-adapted GMM-UBM.

A clip's vector is how far it pulls each component's mean (Campbell, Sturim and Reynolds, 2006),
less the directions in which rooms and microphones pull.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from earmark.arrays import Arrays, Floats, as_float32
from earmark.features import FrontEnd
from earmark.features.kaldi import PCM_SCALE
from earmark.models import Mixture
from earmark.runtime.directions import unit_remainder
from earmark.speech.clips import Speech

#: Wideband, then narrowband.
FRONT_ENDS = (
    FrontEnd(("mfcc", "lpcep"), preemphasis=0.97, low_hz=20, mfcc_count=20, lpc_order=16),
    FrontEnd(preemphasis=0.97, low_hz=150, high_hz=3700, bands=28, mfcc_count=16, deltas=1),
)
#: A clip's mean is part voice and part microphone. Removing all of it, or none, does worse.
_MEAN_REMOVED = 0.45
_RELEVANCE = 2.0


def features(samples: Floats, narrowband: bool) -> Floats:
    frames = FRONT_ENDS[narrowband].frames(samples * PCM_SCALE)
    centred: Floats = frames - _MEAN_REMOVED * frames.mean(axis=0)
    return centred


@dataclass(frozen=True, eq=False)
class Background:
    """What is known of voices in general, in one bandwidth."""

    #: Frames are multiplied by this: LDA in narrowband, a mere scaling in wideband.
    projection: Floats
    weights: Floats
    means: Floats
    variances: Floats
    #: The mean supervector, and orthonormal [directions, size] to remove.
    centre: Floats
    nuisance: Floats
    #: More such directions: broad traits that many voices share.
    traits: Floats

    @cached_property
    def _universal(self) -> Mixture:
        return Mixture(self.weights, self.means, self.variances)

    @cached_property
    def _deviations(self) -> Floats:
        return np.sqrt(self.variances)

    def shifts(self, frames: Floats) -> Floats:
        """How far MAP adaptation moves each mean, in standard deviations."""
        counts, offsets = self._universal.statistics(frames @ self.projection)
        return as_float32(offsets / ((counts[:, None] + _RELEVANCE) * self._deviations)).ravel()

    def supervector(self, frames: Floats) -> Floats:
        return unit_remainder(self.shifts(frames) - self.centre, self.nuisance)


@dataclass(frozen=True, eq=False)
class SupervectorEmbedder:
    bands: tuple[Background, ...]

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "SupervectorEmbedder":
        names = [field.name for field in fields(Background)]
        return cls(
            tuple(Background(*(as_float32(arrays[f"{n}{band}"]) for n in names)) for band in (0, 1))
        )

    def to_arrays(self) -> Arrays:
        return {
            f"{field.name}{band}": getattr(background, field.name).astype(
                "f2" if field.name in ("nuisance", "traits") else "f4"
            )
            for band, background in enumerate(self.bands)
            for field in fields(Background)
        }

    def without_traits(self) -> "SupervectorEmbedder":
        """For use beside a network, which hears those better. Strangers then score lower."""
        bands = (
            replace(b, nuisance=np.vstack([b.nuisance, b.traits]), traits=b.traits[:0])
            for b in self.bands
        )
        return SupervectorEmbedder(tuple(bands))

    def size(self, narrowband: bool) -> int:
        return len(self.bands[narrowband].centre)

    def embed(self, speech: Speech, narrowband: bool) -> Floats:
        return self.bands[narrowband].supervector(features(speech.samples, narrowband))
