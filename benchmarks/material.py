"""Speech for the speed benchmarks, cut from any folder of recordings."""

from pathlib import Path

import numpy as np

from earmark import Audio
from earmark.audio.decode import read_audio
from earmark.audio.folders import find_audio
from earmark.audio.wav import wav_bytes
from earmark.runtime.threads import stream_map

RATE = 16000


def read_speech(folder: Path, seconds: float) -> np.ndarray:
    """The folder's recordings end to end, looped if they are too short."""
    parts, held = [], 0.0
    for audio in stream_map(read_audio, find_audio(folder).files):
        parts.append(audio.samples)
        if (held := held + audio.seconds) >= seconds:
            break
    return np.resize(np.concatenate(parts), round(seconds * RATE))


def write_clips(speech: np.ndarray, folder: Path, count: int, seconds: float) -> list[Path]:
    """WAV files of about `seconds`, no two alike in length, each in a folder of its own."""
    rng, files = np.random.default_rng(0), []
    for index in range(count):
        length = round(seconds * RATE * rng.uniform(0.7, 1.3))
        start = rng.integers(len(speech) - length)
        files.append(folder / f"{index:05}" / "speech.wav")
        files[-1].parent.mkdir(parents=True)
        files[-1].write_bytes(wav_bytes(Audio(speech[start : start + length], RATE)))
    return files
