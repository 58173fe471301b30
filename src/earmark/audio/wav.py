"""Writing audio out."""

import io
import wave

import numpy as np

from earmark.arrays import Floats, Ints
from earmark.audio.signal import Audio


def to_pcm16(samples: Floats) -> Ints:
    """16-bit samples. Ones that came from 16 bits come back exactly; none is clipped."""
    peak = float(np.abs(samples).max(initial=0))
    pcm = samples * 32768
    if peak > 1 or (0 < peak < 0.25 and not np.array_equal(pcm, np.round(pcm))):
        pcm = samples * (16384 / peak)  # Too loud, or too faint to survive rounding.
    rounded: Ints = np.clip(np.round(pcm), -32768, 32767).astype("<i2")
    return rounded


def wav_bytes(audio: Audio) -> bytes:
    """Mono audio as a 16-bit WAV file."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, audio.sample_rate, 0, "NONE", ""))
        writer.writeframes(to_pcm16(audio.samples).tobytes())
    return file.getvalue()
