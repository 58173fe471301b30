"""Opening a recording's file, reading parts of it, and naming it in every error."""

import io
import os
import shutil
import tempfile
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from typing import BinaryIO, cast

from earmark.audio.source import Recording, source_name
from earmark.errors import AudioError

CUT_OFF = "the file is cut off or damaged{}; copy or export it again."
NO_AUDIO = "the file has no audio track."
_SEARCHED_BYTES = 1 << 20


@contextmanager
def naming_errors(recording: Recording) -> Iterator[None]:
    name = source_name(recording)
    try:
        yield
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error
    except OSError as error:
        raise AudioError(f"{name}: cannot be read ({error.strerror or error}).") from error


def seekable_file(recording: Recording, stack: ExitStack) -> BinaryIO:
    """The recording's file, or a temporary copy if it is a pipe. `stack` closes what is opened."""
    if isinstance(recording, str | os.PathLike):
        # Opened here rather than by FFmpeg, which would take "concat:a.wav" for a protocol.
        file: BinaryIO = stack.enter_context(open(recording, "rb"))  # noqa: SIM115
    elif hasattr(recording, "read") and not isinstance(recording, io.TextIOBase):
        file = cast(BinaryIO, recording)
    else:
        raise AudioError(
            "pass a path, a binary file object or Audio(samples, sample_rate), "
            f"not a bare {type(recording).__name__}, whose sample rate is unknown."
        )
    if file.seekable():
        return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return copy


class FileView:
    """Some (start, end) byte `ranges` of a file, read as if they were a file of their own.

    Each view has its own position, so several can take turns on one file.
    """

    def __init__(self, file: "BinaryIO | FileView", ranges: Sequence[tuple[int, int]]) -> None:
        self._file, self._ranges, self._position = file, ranges, 0
        self._offsets = [0, *accumulate(end - start for start, end in ranges)]
        self.size = self._offsets[-1]
        name = getattr(file, "name", None)
        #: FFmpeg knows formats that have no header, such as GSM, by the suffix.
        self.name: str = name if isinstance(name, str) else "audio"

    def copy(self) -> "FileView":
        return FileView(self._file, self._ranges)

    def tail(self, start: int) -> "FileView":
        return FileView(self.copy(), [(start, self.size)])

    def at(self, position: int, count: int) -> bytes:
        """Up to `count` bytes from `position`."""
        data = b""
        while len(data) < count and 0 <= position < self.size:
            index = bisect_right(self._offsets, position) - 1
            self._file.seek(self._ranges[index][0] + position - self._offsets[index])
            piece = self._file.read(min(count - len(data), self._offsets[index + 1] - position))
            if not piece:
                break
            data += piece
            position += len(piece)
        return data

    def find_all(self, *marks: bytes) -> Iterator[int]:
        """Every position at which one of `marks` starts, in order."""
        for start in range(0, self.size, _SEARCHED_BYTES):
            data = self.at(start, _SEARCHED_BYTES + max(map(len, marks)))
            found = []
            for mark in marks:
                place = data.find(mark)
                while 0 <= place < _SEARCHED_BYTES:
                    found.append(start + place)
                    place = data.find(mark, place + 1)
            yield from sorted(found)

    def read(self, count: int) -> bytes:
        data = self.at(self._position, count)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position
