"""The files that jobs keep. They have no names, so even a killed server leaves none behind."""

import io
import os
import tempfile
import threading
from typing import TYPE_CHECKING, BinaryIO

from starlette.exceptions import HTTPException

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def no_room() -> HTTPException:
    return HTTPException(
        503, "The server has no room for another recording. Close one that you have finished with."
    )


class ScratchSpace:
    """The disk that all jobs share."""

    def __init__(self, most_bytes: int) -> None:
        self.free_bytes = most_bytes
        self._lock = threading.Lock()

    def take(self, size_bytes: int) -> None:
        with self._lock:
            if size_bytes > self.free_bytes:
                raise no_room()
            self.free_bytes -= size_bytes

    def give_back(self, size_bytes: int) -> None:
        with self._lock:
            self.free_bytes += size_bytes


class ScratchFile:
    """A file that one thread fills, and that any number may read or close."""

    def __init__(self, space: ScratchSpace) -> None:
        self._space, self._lock = space, threading.Lock()
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.size_bytes = 0

    def append(self, data: bytes) -> None:
        with self._lock:
            self._require_open()
            self._space.take(len(data))
            try:
                self._file.seek(self.size_bytes)
                is_written = self._file.write(data) == len(data)
            except OSError:
                is_written = False
            if not is_written:  # The disk itself is full.
                self._space.give_back(len(data))
                raise no_room()
            self.size_bytes += len(data)

    def read_at(self, position: int, count: int) -> bytes:
        with self._lock:
            self._require_open()
            self._file.seek(min(position, self.size_bytes))
            return self._file.read(count)

    def reader(self, name: str) -> BinaryIO:
        """The contents, with a position of their own. Messages call them `name`."""
        return io.BufferedReader(_Reader(self, name))

    def close(self) -> None:
        with self._lock:
            self._file.close()
            self._space.give_back(self.size_bytes)
            self.size_bytes = 0

    def _require_open(self) -> None:
        if self._file.closed:
            raise HTTPException(404, "This recording has just been closed.")


class _Reader(io.RawIOBase):
    def __init__(self, file: ScratchFile, name: str) -> None:
        self._file, self.name, self._position = file, name, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size_bytes)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._file.read_at(self._position, len(view))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
