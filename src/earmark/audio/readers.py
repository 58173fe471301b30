"""What every kind of recording can do, and the two kinds that need no FFmpeg."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, Protocol

import numpy as np

from earmark.audio.clock import BLOCK_VALUES, Block, check_duration
from earmark.audio.files import CUT_OFF
from earmark.audio.signal import Audio, check_layout, full_scale
from earmark.errors import AudioError

_PCM, _WAV_HEADER_BYTES = 1, 4096


@dataclass(frozen=True)
class TrackLabel:
    """What a file says about its audio track `number`, from 1."""

    number: int = 1
    #: In Hz at its start, or 0 if that is not known.
    rate: int = 0
    #: How many channels may each be somebody's own: 1 for a surround mix.
    channels: int = 1
    language: str | None = None
    is_default: bool = False
    #: Marked as a dub, a commentary or an audio description.
    is_alternative: bool = False
    is_readable: bool = True


class Reader(Protocol):
    @property
    def labels(self) -> Sequence[TrackLabel]: ...

    @property
    def seconds(self) -> float:
        """The duration, which may be a guess, or 0."""

    @property
    def can_seek(self) -> bool:
        """If not, `blocks` decodes all that comes before `start`."""

    def blocks(self, track: int, start: int, stop: float) -> Iterator[Block]:
        """Unbroken float samples from `start` seconds to `stop` or a little further."""


class _Uncompressed:
    """One track, any sample of which is at hand."""

    can_seek = True

    def __init__(self, frames: int, rate: int, channels: int) -> None:
        check_layout(rate, channels)
        self._frames, self._rate, self._channels = frames, rate, channels
        self.seconds, self.labels = frames / rate, [TrackLabel(rate=rate, channels=channels)]

    def blocks(self, track: int, start: int, stop: float) -> Iterator[Block]:
        end = round(min(self._frames, stop * self._rate + 1))
        step = BLOCK_VALUES // self._channels
        for first in range(start * self._rate, end, step):
            samples = self._read(first, min(step, end - first)).reshape(-1, self._channels)
            yield Block(first / self._rate, samples, self._rate)

    def _read(self, first: int, count: int) -> np.ndarray:
        raise NotImplementedError


class MemoryReader(_Uncompressed):
    def __init__(self, audio: Audio) -> None:
        self._samples = audio.samples
        channels = 1 if audio.samples.ndim == 1 else audio.samples.shape[1]
        super().__init__(len(audio.samples), audio.sample_rate, channels)

    def _read(self, first: int, count: int) -> np.ndarray:
        return self._samples[first : first + count]


class PlainWavReader(_Uncompressed):
    """The short way through the commonest kind of file.

    FFmpeg searches every 16-bit WAV for a hidden compressed stream, which takes longer than
    recognising the speaker in it.
    """

    def __init__(
        self, file: BinaryIO, first_byte: int, size: int, rate: int, channels: int
    ) -> None:
        self._file, self._first_byte = file, first_byte
        super().__init__((size - first_byte) // (2 * channels), rate, channels)
        check_duration(self.seconds)

    @classmethod
    def open(cls, file: BinaryIO, size: int) -> "PlainWavReader | None":
        """A reader if this is 16-bit PCM whose header gives a true length.

        The `wave` module takes a quarter of a short clip's reading time to do this.
        """
        file.seek(0)
        head = file.read(_WAV_HEADER_BYTES)
        if head[:4] != b"RIFF" or head[8:12] != b"WAVE":
            return None
        position, encoding, channels, rate, bits = 12, 0, 0, 0, 0
        while position + 24 <= len(head):
            kind, length = struct.unpack_from("<4sI", head, position)
            position += 8
            if kind == b"fmt ":
                encoding, channels, rate, bits = struct.unpack_from("<HHI6xH", head, position)
            elif kind == b"data":
                is_plain = (
                    encoding == _PCM and bits == 16 and channels and length == size - position
                )
                return cls(file, position, size, rate, channels) if is_plain else None
            position += length + length % 2
        return None

    def _read(self, first: int, count: int) -> np.ndarray:
        frame_bytes = 2 * self._channels
        self._file.seek(self._first_byte + first * frame_bytes)
        data = self._file.read(count * frame_bytes)
        if len(data) < count * frame_bytes:
            raise AudioError(CUT_OFF.format(": it got shorter while it was being read"))
        return full_scale(np.frombuffer(data, "<i2"))
