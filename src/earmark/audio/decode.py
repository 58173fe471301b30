"""Any format FFmpeg reads, as a stream of mono blocks."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer

from earmark.arrays import Floats
from earmark.audio.completeness import is_cut_off
from earmark.audio.mixing import to_mono
from earmark.audio.resample import Resampler
from earmark.audio.signal import SPEECH_RATE, Audio, check_layout, full_scale
from earmark.audio.source import Excerpt, Recording, Source, source_name
from earmark.errors import AudioError
from earmark.kernels.threads import slices

MAX_SECONDS = 48 * 3600
_BLOCK_VALUES = 1 << 18
_CUT_OFF = "the file is cut off or damaged{}; copy or export it again."
#: These formats store their duration. Others leave FFmpeg to guess it from the bit rate.
_STATES_DURATION = {"aiff", "caf", "flac", "matroska", "mov", "ogg", "wv"}
_OPTIONS = {
    # With no protocol allowed, a playlist or concat list cannot open other files or addresses.
    "protocol_whitelist": "none",
    "max_size": "262144",  # Few, large WAV packets: each costs a trip through Python.
}


def read_audio(source: Source, sample_rate: int = SPEECH_RATE) -> Audio:
    """A whole source in memory, as mono at `sample_rate`."""
    blocks = read_blocks(source, sample_rate)
    return Audio(np.concatenate([np.zeros(0, np.float32), *blocks]), sample_rate)


def read_blocks(source: Source, sample_rate: int = SPEECH_RATE) -> Iterator[Floats]:
    """Mono samples, some seconds at a time. A broken file raises `AudioError` by the end."""
    if not isinstance(source, Excerpt):
        return _mono_blocks(source, None, sample_rate)
    blocks = _mono_blocks(source.recording, source.channel, sample_rate)
    return _within(blocks, source.spans, sample_rate)


def probe(recording: Recording) -> tuple[float | None, int]:
    """The duration in seconds, where the file gives one, and the number of channels."""
    if isinstance(recording, Audio):
        return recording.seconds, 1 if recording.samples.ndim == 1 else recording.samples.shape[1]
    with _naming(recording), _opened(recording) as (container, stream):
        return container.duration / av.time_base if container.duration else None, stream.channels


def _mono_blocks(recording: Recording, channel: int | None, sample_rate: int) -> Iterator[Floats]:
    with _naming(recording):
        for rate, run in groupby(_native_blocks(recording), lambda block: block[1]):
            resampler = Resampler(rate, sample_rate)
            for samples, _ in run:
                yield resampler.feed(to_mono(samples, channel))
            yield resampler.flush()


def _within(
    blocks: Iterable[Floats], spans: Iterable[tuple[float, float]], sample_rate: int
) -> Iterator[Floats]:
    remaining = [(start * sample_rate, end * sample_rate) for start, end in spans][::-1]
    position = 0
    for block in blocks:
        following = position + len(block)
        while remaining and remaining[-1][0] < following:
            start, end = remaining[-1]
            yield block[round(max(start, position)) - position : round(min(end, following)) - position]
            if end > following:
                break
            remaining.pop()
        if not remaining:
            return
        position = following


@contextmanager
def _naming(recording: Recording) -> Iterator[None]:
    name = source_name(recording)
    try:
        yield
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error
    except av.FFmpegError as error:
        raise AudioError(f"{name}: {_CUT_OFF.format(f' ({error.strerror})')}") from error
    except OSError as error:
        raise AudioError(f"{name}: cannot be read ({error.strerror or error}).") from error


def _native_blocks(recording: Recording) -> Iterator[tuple[Floats, int]]:
    """[frames, channels] blocks, each with its rate: joined MP3s can change it midway."""
    if isinstance(recording, Audio):
        for part in slices(len(recording.samples), _BLOCK_VALUES):
            yield recording.samples[part], recording.sample_rate
        return
    with _opened(recording) as (container, stream):
        promised = _promised_seconds(container, stream)
        _check_duration(promised)
        seconds = 0.0
        frames = container.decode(stream)
        for (rate, channels), run in groupby(frames, lambda f: (f.rate, f.layout.nb_channels)):
            check_layout(rate, channels)
            for samples in _gathered(run, channels):
                seconds += len(samples) / rate
                _check_duration(seconds)
                yield samples, rate
        # Encoders' lead-in and padding account for up to about 0.2 s.
        if seconds < promised - 0.25 or (promised and not seconds):
            raise AudioError(_CUT_OFF.format(f": it holds {seconds:.1f} of {promised:.1f} s"))


def _gathered(frames: Iterable[av.AudioFrame], channels: int) -> Iterator[Floats]:
    waiting, values = [], 0
    for frame in frames:
        samples = frame.to_ndarray()
        waiting.append(samples.T if frame.format.is_planar else samples.reshape(-1, channels))
        values += samples.size
        if values >= _BLOCK_VALUES:
            yield full_scale(np.concatenate(waiting))
            waiting, values = [], 0
    if waiting:
        yield full_scale(np.concatenate(waiting))


def _check_duration(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise AudioError(f"it is longer than {MAX_SECONDS // 3600} hours; split it.")


def _promised_seconds(container: InputContainer, stream: av.AudioStream) -> float:
    kind = container.format.name.partition(",")[0]
    # An MP3 has a start time only if it has the encoder's header, which also counts its frames.
    if kind not in _STATES_DURATION and not (kind == "mp3" and stream.start_time):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    return 0.0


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
def _opened(recording: Recording) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    with ExitStack() as stack:
        file = _seekable_file(recording, stack)
        if not file.seek(0, os.SEEK_END):
            raise AudioError("the file is empty.")
        if is_cut_off(file):
            raise AudioError(_CUT_OFF.format(": it ends before its header says it does"))
        try:
            container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="ignore")
        except av.FFmpegError as error:
            raise AudioError(
                f"this is not audio that FFmpeg can read, or it is damaged ({error.strerror})."
            ) from error
        stack.enter_context(container)
        if not container.streams.audio:
            raise AudioError("the file has no audio track.")
        stream = container.streams.audio[0]
        if stream.codec_context is None:
            raise AudioError("FFmpeg has no decoder for this encoding; convert it to 16-bit PCM.")
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
        yield container, stream
