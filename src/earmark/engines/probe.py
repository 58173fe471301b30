"""What an engine keeps of a clip in order to score it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, as_float32, unit_length
from earmark.speech.channel import Channel


@dataclass(frozen=True, eq=False)
class Probe:
    """A clip's speech as one engine hears it.

    It holds no audio, and depends on no gallery or calibration. So it can be stored, with
    `formats.packing`, and scored later by any engine with the same fingerprint.
    """

    seconds: float
    narrowband: bool
    #: A unit vector from each of the engine's embedders. The papers' engines keep frames here.
    vectors: tuple[Floats, ...]
    #: The same for wideband speech cut to the telephone band, where that was asked for. People
    #: who were enrolled from calls alone are compared with these.
    telephone_vectors: tuple[Floats, ...] = ()
    #: Kept by engines with a network, which compare it with the enrolment's.
    channel: Channel | None = None

    @property
    def clarity(self) -> float:
        return self.channel.clarity if self.channel else 1.0

    @classmethod
    def mean(cls, probes: Sequence["Probe"]) -> "Probe":
        """One probe for several pieces of one voice, from an engine with embedders.

        Bandwidths do not mix, so only the one with more speech is used.
        """
        narrowband = 2 * sum(p.seconds * p.narrowband for p in probes) > sum(
            p.seconds for p in probes
        )
        alike = [probe for probe in probes if probe.narrowband == narrowband]
        seconds = [probe.seconds for probe in alike]
        channels = [probe.channel for probe in alike if probe.channel]
        return cls(
            sum(seconds),
            narrowband,
            _mean_vectors([(probe.seconds, probe.vectors) for probe in alike]),
            _mean_vectors([(p.seconds, p.telephone_vectors) for p in alike if p.telephone_vectors]),
            Channel.mean(channels, seconds) if channels else None,
        )


def _mean_vectors(pieces: Sequence[tuple[float, tuple[Floats, ...]]]) -> tuple[Floats, ...]:
    """Each embedder's mean direction, with pieces weighted by their seconds."""
    weights = as_float32([seconds for seconds, _ in pieces])
    by_embedder = zip(*(vectors for _, vectors in pieces), strict=True)
    return tuple(unit_length(weights @ as_float32(np.array(each))) for each in by_embedder)
