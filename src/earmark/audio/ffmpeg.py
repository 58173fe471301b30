"""Decoding with FFmpeg, safely, and saying why when that fails."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer

from earmark.arrays import Floats
from earmark.audio.files import CUT_OFF
from earmark.audio.signal import check_layout, full_scale
from earmark.errors import AudioError

_OPTIONS = {
    # With no protocol allowed, a playlist or concat list cannot open other files or addresses.
    "protocol_whitelist": "none",
    "max_size": "32768",  # Few, large WAV packets: each costs a trip through Python.
}
_LIVE_OPTIONS = {"protocol_whitelist": "none", "probesize": "4096", "max_size": "4096"}
#: These formats store their duration. Others leave FFmpeg to guess it from the bit rate.
_STATES_DURATION = {"aiff", "caf", "flac", "matroska", "mov", "ogg", "wv"}
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


@dataclass(frozen=True)
class Decoding:
    #: [frames, channels], each with its rate.
    blocks: Iterator[tuple[Floats, int]]
    #: What the file states, or 0.
    promised_seconds: float
    #: FFmpeg's estimate, and the least that the truth can be.
    guessed_seconds: float
    least_seconds: float


@contextmanager
def decoding(file: BinaryIO, block_values: int, live: bool = False) -> Iterator[Decoding]:
    """The first audio track. A `live` pipe is read as it arrives."""
    is_big_endian_wav = False
    if not live:
        is_big_endian_wav = file.read(4) == b"RIFX"
        file.seek(0)
    try:
        with _open(file, live) as container:
            stream = _audio_track(container, is_big_endian_wav)
            guessed = (container.duration or 0) / av.time_base
            # A guess from the first frames' bit rate can be ten times out, unless that is fixed.
            is_fixed = "pcm" in stream.codec_context.name
            yield Decoding(
                _decoded(container, stream, block_values),
                _promised_seconds(container, stream),
                guessed,
                guessed if is_fixed else guessed / 10,
            )
    except av.FFmpegError as error:
        raise AudioError(CUT_OFF.format(f" ({error.strerror})")) from error


def _open(file: BinaryIO, live: bool) -> InputContainer:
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


def _audio_track(container: InputContainer, is_big_endian_wav: bool) -> av.AudioStream:
    if not container.streams.audio:
        raise AudioError("the file has no audio track.")
    stream = container.streams.audio[0]
    codec = stream.codec_context
    # FFmpeg reads big-endian WAV as little-endian, which turns it into noise.
    if codec is None or (is_big_endian_wav and codec.name.endswith("le")):
        raise AudioError("FFmpeg has no decoder for this encoding; convert it to 16-bit PCM.")
    codec.options = {"err_detect": "crccheck+explode"}
    return stream


def _decoded(
    container: InputContainer, stream: av.AudioStream, block_values: int
) -> Iterator[tuple[Floats, int]]:
    frames = container.decode(stream)
    for (rate, channels), run in groupby(frames, lambda f: (f.rate, f.layout.nb_channels)):
        check_layout(rate, channels)
        yield from ((samples, rate) for samples in _gathered(run, channels, block_values))


def _samples(frame: av.AudioFrame, channels: int) -> np.ndarray:
    """[frames, channels]. PyAV's own `to_ndarray` is slower, and lacks 64-bit integers."""
    kind = _SAMPLE_TYPES[frame.format.name.removesuffix("p")]
    planes = cast(list[bytes], frame.planes)
    if frame.format.is_planar and channels > 1:
        return np.stack([np.frombuffer(p, kind, frame.samples) for p in planes[:channels]], axis=1)
    return np.frombuffer(planes[0], kind, frame.samples * channels).reshape(-1, channels)


def _gathered(
    frames: Iterable[av.AudioFrame], channels: int, block_values: int
) -> Iterator[Floats]:
    waiting, values = [], 0
    for frame in frames:
        waiting.append(_samples(frame, channels))
        values += waiting[-1].size
        if values >= block_values:
            yield full_scale(np.concatenate(waiting))
            waiting, values = [], 0
    if waiting:
        yield full_scale(np.concatenate(waiting))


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
