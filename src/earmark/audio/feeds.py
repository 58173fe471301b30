"""Live audio: a pipe or a microphone, as a sample rate and a stream of chunks."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from earmark.audio.chunks import Pcm16
from earmark.audio.decode import read_pipe
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.errors import AudioError

_CHUNK_BYTES = 1024
#: A microphone that works sends samples even in silence; one that is unplugged just stops.
_MICROPHONE_TIMEOUT_SECONDS = 10


def from_pipe(pipe: BinaryIO, raw_rate: int | None) -> tuple[int, Iterator[np.ndarray]]:
    """Any format that can be streamed or, given its rate, raw 16-bit little-endian mono."""
    if raw_rate is None:
        return SPEECH_RATE, read_pipe(pipe)
    return raw_rate, map(Pcm16().feed, iter(lambda: pipe.read(_CHUNK_BYTES), b""))


@contextmanager
def _sound_card(failure: str) -> Iterator[Any]:
    """The `sounddevice` module. Whatever goes wrong in it becomes `failure`, with the cause."""
    try:
        import sounddevice
    except ImportError:
        raise  # The command line names the extra to install.
    except OSError as error:
        raise AudioError(f"{error}. On Debian or Ubuntu, install libportaudio2.") from error
    except Exception as error:  # Importing it starts PortAudio, whose error is not yet importable.
        raise AudioError(failure.format(error)) from error
    try:
        yield sounddevice
    except (sounddevice.PortAudioError, ValueError) as error:
        raise AudioError(failure.format(error)) from error


def from_microphone(device: str | None) -> tuple[int, Iterator[np.ndarray]]:
    """Recording starts when the first chunk is asked for. `device` is a name or a number."""
    failure = "Cannot record from the microphone ({}). Plug one in, or choose one with --device."
    # A queue, so that nothing is lost while a slow step is being judged.
    heard: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()
    with _sound_card(failure) as sounddevice:
        microphone = sounddevice.InputStream(
            device=int(device) if device and device.isdecimal() else device,
            channels=1,
            callback=lambda samples, *_: heard.put(samples[:, 0].copy()),
        )

    def chunks() -> Iterator[np.ndarray]:
        with _sound_card(failure), microphone:
            while True:
                try:
                    yield heard.get(timeout=_MICROPHONE_TIMEOUT_SECONDS)
                except queue.Empty:
                    raise AudioError(failure.format("it has stopped sending")) from None

    return round(microphone.samplerate), chunks()


def play(audio: Audio) -> None:
    """Play through the default loudspeaker, and return when it has finished."""
    failure = "Cannot play sound ({}). Use `earmark serve`, or `earmark review play --out`."
    with _sound_card(failure) as sounddevice:
        sounddevice.play(audio.samples, audio.sample_rate, blocking=True)
