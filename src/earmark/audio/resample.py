"""Changing the sample rate of mono audio, with FFmpeg's resampler."""

import av
import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.audio.signal import Audio


class Resampler:
    """Converts a stream. How the input is cut into chunks does not change the output."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._from_rate = from_rate
        self._resampler = av.AudioResampler("flt", "mono", to_rate) if from_rate != to_rate else None

    def feed(self, samples: Floats) -> Floats:
        if self._resampler is None or not len(samples):
            return samples
        frame = av.AudioFrame.from_ndarray(as_float32(samples)[None], "flt", "mono")  # type: ignore[arg-type]
        frame.sample_rate = self._from_rate
        return self._convert(frame)

    def flush(self) -> Floats:
        """The last few samples, which the filter was holding back."""
        return self._convert(None)

    def _convert(self, frame: av.AudioFrame | None) -> Floats:
        frames = self._resampler.resample(frame) if self._resampler else []
        return np.concatenate([np.zeros(0, np.float32), *(f.to_ndarray()[0] for f in frames)])


def resample(audio: Audio, sample_rate: int) -> Audio:
    if audio.sample_rate == sample_rate:
        return audio
    resampler = Resampler(audio.sample_rate, sample_rate)
    return Audio(np.concatenate([resampler.feed(audio.samples), resampler.flush()]), sample_rate)
