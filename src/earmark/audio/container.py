"""Opening a recording with FFmpeg, safely, and saying why when that fails."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, cast

import av
from av.container import InputContainer

from earmark.audio.completeness import is_cut_off
from earmark.audio.source import Recording, source_name
from earmark.errors import AudioError

CUT_OFF = "the file is cut off or damaged{}; copy or export it again."
_OPTIONS = {
    # With no protocol allowed, a playlist or concat list cannot open other files or addresses.
    "protocol_whitelist": "none",
    "max_size": "32768",  # Few, large WAV packets: each costs a trip through Python.
}
_LIVE_OPTIONS = {"protocol_whitelist": "none", "probesize": "4096", "max_size": "4096"}


@contextmanager
def naming_errors(recording: Recording) -> Iterator[None]:
    name = source_name(recording)
    try:
        yield
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error
    except av.FFmpegError as error:
        raise AudioError(f"{name}: {CUT_OFF.format(f' ({error.strerror})')}") from error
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


def open_container(file: BinaryIO, live: bool = False) -> InputContainer:
    """A `live` pipe is read as it arrives."""
    try:
        return av.open(
            file,
            "r",
            container_options=_LIVE_OPTIONS if live else _OPTIONS,
            metadata_errors="ignore",
            buffer_size=4096 if live else 1 << 17,
        )
    except av.FFmpegError as error:
        hint = " For raw samples, give --rate." * live
        raise AudioError(
            f"this is not audio that FFmpeg can read, or it is damaged ({error.strerror}).{hint}"
        ) from error


def audio_track(container: InputContainer, is_big_endian_wav: bool = False) -> av.AudioStream:
    if not container.streams.audio:
        raise AudioError("the file has no audio track.")
    stream = container.streams.audio[0]
    codec = stream.codec_context
    # FFmpeg reads big-endian WAV as little-endian, which turns it into noise.
    if codec is None or (is_big_endian_wav and codec.name.endswith("le")):
        raise AudioError("FFmpeg has no decoder for this encoding; convert it to 16-bit PCM.")
    codec.options = {"err_detect": "crccheck+explode"}
    return stream
