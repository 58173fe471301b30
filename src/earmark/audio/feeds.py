"""Live audio: a pipe or a microphone, as a sample rate and a stream of chunks."""

import queue
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from earmark.audio.decode import read_pipe
from earmark.audio.signal import SPEECH_RATE
from earmark.errors import AudioError

_CHUNK_BYTES = 4096


def from_pipe(pipe: BinaryIO, raw_rate: int | None) -> tuple[int, Iterator[np.ndarray]]:
    """Any format that can be streamed or, given its rate, raw 16-bit little-endian mono."""
    if raw_rate is None:
        return SPEECH_RATE, read_pipe(pipe)
    chunks = iter(lambda: pipe.read(_CHUNK_BYTES), b"")
    return raw_rate, (np.frombuffer(chunk, "<i2", len(chunk) // 2) for chunk in chunks)


def from_microphone(device: str | None) -> tuple[int, Iterator[np.ndarray]]:
    try:
        import sounddevice
    except OSError as error:
        raise AudioError(f"{error}. On Debian or Ubuntu, install libportaudio2.") from error

    # A queue, so that nothing is lost while a slow step is being judged.
    heard: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()
    try:
        microphone = sounddevice.InputStream(
            device=int(device) if device and device.isdecimal() else device,
            channels=1,
            callback=lambda samples, *_: heard.put(samples[:, 0].copy()),
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        raise AudioError(
            f"Cannot open the microphone ({error}). Choose one with --device."
        ) from error

    def chunks() -> Iterator[np.ndarray]:
        with microphone:
            while True:
                yield heard.get()

    return round(microphone.samplerate), chunks()
