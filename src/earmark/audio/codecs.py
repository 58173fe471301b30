"""Passing speech through a real lossy codec, as a call or a recorder does."""

import io
from dataclasses import dataclass

import av
import numpy as np

from earmark.audio.decode import read_audio
from earmark.audio.signal import Audio


@dataclass(frozen=True)
class Codec:
    """One of FFmpeg's encoders. Call it on audio to hear that as 16 kHz, with the codec's delay."""

    name: str
    sample_rate: int
    bits_per_second: int

    def __call__(self, audio: Audio) -> Audio:
        peak = max(float(np.abs(audio.samples).max()), 1e-9)
        samples = audio.samples * np.float32(0.5 / peak)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = audio.sample_rate, 0
        file = io.BytesIO()
        with av.open(file, "w", "nut") as output:
            bit_rate = {"b": str(self.bits_per_second)}
            stream = output.add_stream(self.name, self.sample_rate, bit_rate, layout="mono")
            assert isinstance(stream, av.AudioStream)
            output.mux(stream.encode(frame) + stream.encode(None))
        return read_audio(file)


G723_1 = Codec("g723_1", 8000, 6300)
