"""Changing the sample rate of mono audio.

PyAV's resampler is not used: each one starts threads that live until a garbage collection, which
is slow for short files and hangs a forked process.
"""

import numpy as np
import soxr

from earmark.arrays import Floats, as_float32
from earmark.audio.signal import Audio


class Resampler:
    """Converts a stream. How the input is cut into chunks does not change the output."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._stream = soxr.ResampleStream(from_rate, to_rate, 1) if from_rate != to_rate else None

    def feed(self, samples: Floats, last: bool = False) -> Floats:
        if self._stream is None:
            return samples
        return as_float32(self._stream.resample_chunk(as_float32(samples), last))

    def flush(self) -> Floats:
        """The last few samples, which the filter was holding back."""
        return self.feed(np.zeros(0, np.float32), last=True)


def resample(audio: Audio, sample_rate: int) -> Audio:
    if audio.sample_rate == sample_rate:
        return audio
    return Audio(Resampler(audio.sample_rate, sample_rate).feed(audio.samples, True), sample_rate)
