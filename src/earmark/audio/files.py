"""Opening a recording's file, and naming it in every error."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, cast

from earmark.audio.completeness import is_cut_off
from earmark.audio.source import Recording, source_name
from earmark.errors import AudioError

CUT_OFF = "the file is cut off or damaged{}; copy or export it again."


@contextmanager
def naming_errors(recording: Recording) -> Iterator[None]:
    name = source_name(recording)
    try:
        yield
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error
    except OSError as error:
        raise AudioError(f"{name}: cannot be read ({error.strerror or error}).") from error


def _seekable_file(recording: Recording, stack: ExitStack) -> BinaryIO:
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


@contextmanager
def checked_file(recording: Recording) -> Iterator[tuple[BinaryIO, int]]:
    """A seekable file at its start, and its size, unless it is empty or visibly cut off."""
    with ExitStack() as stack:
        file = _seekable_file(recording, stack)
        if not (size := file.seek(0, os.SEEK_END)):
            raise AudioError("the file is empty.")
        if is_cut_off(file):
            raise AudioError(CUT_OFF.format(": it ends before its header says it does"))
        yield file, size
