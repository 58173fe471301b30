"""Audio for the page to play and draw.

Browsers decode fewer formats than Earmark, and some keep another clock. So they are only ever
given what Earmark has decoded, as WAV, a piece at a time.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import Depends, Query

from earmark.arrays import Floats
from earmark.audio.chunks import NO_SAMPLES, Blocks
from earmark.audio.clock import MAX_SECONDS
from earmark.audio.decode import read_blocks
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.audio.source import Excerpt, Recording, Source
from earmark.errors import InputError
from earmark.results import Progress
from earmark.server.scratch import ScratchFile

PEAKS_PER_SECOND = 50
_PEAK_SAMPLES = SPEECH_RATE // PEAKS_PER_SECOND
_LONGEST_PIECE_SECONDS = 120
_Time = Annotated[float, Query(ge=0, le=MAX_SECONDS, description="In seconds.")]


@dataclass(frozen=True)
class _Piece:
    start: _Time
    end: _Time

    def __post_init__(self) -> None:
        if not 0 < self.end - self.start <= _LONGEST_PIECE_SECONDS:
            raise InputError(f"A piece must end within {_LONGEST_PIECE_SECONDS} s of its start.")


#: A route's parameter for the part of a recording to play.
Piece = Annotated[_Piece, Depends()]


def _pcm(samples: Floats) -> np.ndarray:
    """Unlike `to_pcm16` it never changes the level, which would jump from piece to piece."""
    pcm: np.ndarray = np.clip(np.round(samples * 32768), -32768, 32767).astype("<i2")
    return pcm


def cut(recording: Recording, piece: Piece, progress: Progress) -> Audio:
    """A piece of a recording of which there is no `Sound`."""
    excerpt = Excerpt(recording, ((piece.start, piece.end),))
    blocks = read_blocks(excerpt, progress=progress)
    return Audio(_pcm(np.concatenate([NO_SAMPLES, *blocks])), SPEECH_RATE)


class Sound:
    """A recording decoded once, since few formats can be entered at an exact time."""

    def __init__(self, file: ScratchFile) -> None:
        self._file = file
        #: For each 20 ms, 255 times the square root of its highest sample. Empty until `decode`.
        self.peaks = b""

    def decode(self, source: Source, progress: Progress) -> None:
        """Read the recording. After an interruption it can be called again."""
        seconds, peaks, read_bytes = Blocks(SPEECH_RATE), list[bytes](), 0
        for samples in read_blocks(source, progress=progress):
            data = _pcm(samples).tobytes()
            self._file.append(data[max(0, self._file.size_bytes - read_bytes) :])
            read_bytes += len(data)
            peaks += map(_peaks, seconds.feed(samples))
        self.peaks = b"".join([*peaks, _peaks(seconds.flush())])

    def cut(self, piece: Piece) -> Audio:
        first, last = (round(time * SPEECH_RATE) for time in (piece.start, piece.end))
        data = self._file.read_at(2 * first, 2 * (last - first))
        return Audio(np.frombuffer(data, "<i2"), SPEECH_RATE)

    def close(self) -> None:
        self._file.close()


def _peaks(samples: Floats) -> bytes:
    padded = np.pad(np.abs(samples), (0, -len(samples) % _PEAK_SAMPLES))
    highest = padded.reshape(-1, _PEAK_SAMPLES).max(axis=1).clip(max=1)
    return bytes(np.round(255 * np.sqrt(highest)).astype(np.uint8))
