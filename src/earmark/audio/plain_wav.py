"""The short way through the commonest kind of file.

FFmpeg searches every 16-bit WAV for a hidden compressed stream, which takes longer than
recognising the speaker in it.
"""

import wave
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from earmark.arrays import Floats
from earmark.audio.signal import full_scale


def open_plain_wav(file: BinaryIO, size: int) -> wave.Wave_read | None:
    """A reader if this is 16-bit PCM whose header gives a true length; else leave it to FFmpeg."""
    with suppress(wave.Error, EOFError, RuntimeError):
        reader = wave.open(file, "rb")  # noqa: SIM115  # It holds nothing but the caller's file.
        length = 2 * reader.getnframes() * reader.getnchannels()
        if reader.getsampwidth() == 2 and 0 < length == size - file.tell():
            return reader
    file.seek(0)
    return None


def plain_blocks(reader: wave.Wave_read, block_values: int) -> Iterator[Floats]:
    """[frames, channels]."""
    channels = reader.getnchannels()
    while data := reader.readframes(block_values // channels):
        yield full_scale(np.frombuffer(data, np.int16).reshape(-1, channels))
