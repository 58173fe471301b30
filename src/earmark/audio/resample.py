"""Changing the sample rate of mono audio, with FFmpeg's resampler."""

import math

import av
import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.audio.signal import Audio


class Resampler:
    """Converts a stream. How the input is cut into chunks does not change the output."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._from_rate, self._ratio = from_rate, to_rate / from_rate
        self._fed = self._given = 0
        self._resampler = (
            av.AudioResampler("flt", "mono", to_rate) if from_rate != to_rate else None
        )

    def feed(self, samples: Floats) -> Floats:
        if self._resampler is None or not len(samples):
            return samples
        frame = av.AudioFrame.from_ndarray(as_float32(samples)[None], "flt", "mono")
        frame.sample_rate = self._from_rate
        self._fed += len(samples)
        return self._convert(frame)

    def flush(self) -> Floats:
        """The last few samples, which the filter was holding back."""
        if self._given or not self._fed:
            return self._convert(None)
        # FFmpeg drops input that is shorter than its filter, unless silence pushes it through.
        due = math.ceil(self._fed * self._ratio)
        return self.feed(np.zeros(self._from_rate // 10, np.float32))[:due]

    def _convert(self, frame: av.AudioFrame | None) -> Floats:
        frames = self._resampler.resample(frame) if self._resampler else []
        self._given += sum(converted.samples for converted in frames)
        return np.concatenate([np.zeros(0, np.float32), *(f.to_ndarray()[0] for f in frames)])


def resample(audio: Audio, sample_rate: int) -> Audio:
    if audio.sample_rate == sample_rate:
        return audio
    resampler = Resampler(audio.sample_rate, sample_rate)
    return Audio(np.concatenate([resampler.feed(audio.samples), resampler.flush()]), sample_rate)
