"""Decoding with FFmpeg, safely, on the player's clock, and saying why when that fails."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.audio.plane import AudioPlane
from av.container import InputContainer
from av.stream import Discard, Disposition

from earmark.audio.clock import Block, check_duration, gathered, starting_at, unbroken
from earmark.audio.completeness import is_intact
from earmark.audio.files import CUT_OFF, NO_AUDIO, FileView
from earmark.audio.joins import Part
from earmark.audio.readers import TrackLabel
from earmark.audio.signal import MAX_CHANNELS, check_layout
from earmark.errors import AudioError

#: With no protocol allowed, a playlist or concat list cannot open other files or addresses.
_OPTIONS = {"protocol_whitelist": "none"}
#: Few, large packets: each costs a trip through Python.
_WAV_OPTIONS = _OPTIONS | {"max_size": "32768"}
_LIVE_OPTIONS = _OPTIONS | {"probesize": "4096"}
#: For formats that announce a track only when its first packet comes: ten minutes, in µs.
_PATIENT_OPTIONS = _OPTIONS | {"analyzeduration": "600000000", "probesize": str(1 << 27)}
#: Before PyAV 19, a tag that is not UTF-8 stops a file from opening unless this is given.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
#: Broadcast formats may begin in the middle of a frame, and restart their clock anywhere.
_BROADCAST = {"mpeg", "mpegts"}
_LONGEST_BROADCAST_GAP_SECONDS = 600
#: These formats store when each packet plays. In the others, one sample follows another.
_TIMED = _BROADCAST | {"asf", "avi", "flac", "flv", "matroska", "mov", "mxf", "nut", "ogg", "rm"}
#: These store their duration. Others leave FFmpeg to guess it from the bit rate.
_STATES_DURATION = {"aiff", "ape", "caf", "flac", "matroska", "mov", "mxf", "ogg", "tta", "wv"}
#: After a seek in these, or in any plain PCM, timestamps say exactly where the decoder is.
_SEEKS_EXACTLY = {"flac", "matroska", "mov", "mp3", "ogg"}
#: A lossy decoder needs some audio before its output is right.
_RUN_UP_SECONDS = 0.5
#: A track that starts no later than this is on time: the rest is its encoder's lead-in.
_LEAD_IN_SECONDS = 0.03
#: Encoders' lead-in and padding account for up to about 0.2 s.
_SHORTFALL_SECONDS = 0.25
_ALTERNATIVE = (
    Disposition.dub
    | Disposition.comment
    | Disposition.karaoke
    | Disposition.hearing_impaired
    | Disposition.visual_impaired
    | Disposition.descriptions
)
_ALTERNATIVE_TITLE = re.compile(r"\b(dub|dubbed|commentary|audio description)\b", re.IGNORECASE)
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_NO_DECODER = "FFmpeg has no decoder for this encoding; convert it to 16-bit PCM."


class FfmpegReader:
    """The tracks of a file, which may be several `parts` joined end to end."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        container = _open_file(parts[0].file)
        self._unused: InputContainer | None = container
        self._tracks: dict[int, _Track] = {}
        self.labels = _labels(container)
        self.seconds = (container.duration or 0) / av.time_base
        self.can_seek = len(parts) == 1 and _seeks_exactly(container)
        if len(parts) > 1:
            self.seconds *= sum(part.file.size for part in parts) / parts[0].file.size

    def blocks(self, track: int, start: int, stop: float) -> Iterator[Block]:
        with _explaining_errors():
            yield from starting_at(gathered(self._frames(track, start, stop)), start)

    def _frames(self, number: int, start: int, stop: float) -> Iterator[Block]:
        if number not in self._tracks:
            # Each track has its own demuxer, so no track's audio waits in memory for another's.
            self._tracks[number] = _Track(self._parts[0], number, self._unused)
            self._unused = None
        frames = self._tracks[number].frames(start if self.can_seek else 0)
        if len(self._parts) > 1:
            frames = unbroken(chain(frames, self._later_parts(number)), 0, math.inf, lambda: None)
        for frame in frames:
            if frame.time >= stop:
                return
            yield frame

    def _later_parts(self, number: int) -> Iterator[Block]:
        for part in self._parts[1:]:
            track = _Track(part, number)
            try:
                yield from (frame._replace(time=math.nan) for frame in track.frames(0))
            finally:
                track.container.close()

    def close(self) -> None:
        for container in (self._unused, *(track.container for track in self._tracks.values())):
            if container is not None:
                container.close()


class _Track:
    """One audio track of one part."""

    def __init__(self, part: Part, number: int, container: InputContainer | None = None) -> None:
        self._part, self._number, self._is_checked = part, number, False
        self._rewind(container)

    def _rewind(self, container: InputContainer | None = None) -> None:
        self.container = container or _open_file(self._part.file)
        self._stream = _prepared(self.container, self._number)
        # FFmpeg reads big-endian WAV as little-endian, which turns it into noise.
        if self._part.file.at(0, 4) == b"RIFX" and self._stream.codec_context.name.endswith("le"):
            raise AudioError(_NO_DECODER)
        self._promised_seconds = self._part.promised_seconds
        if self._promised_seconds is None:
            self._promised_seconds = _promised_seconds(self.container, self._stream)
        check_duration(max(self._promised_seconds, _least_seconds(self.container, self._stream)))
        self._origin, frames = _from_the_start(self.container, self._stream)
        first = next(frames, None)
        self._first_end = _end(first) - self._origin if first and first.rate else math.nan
        self._unread: Iterator[av.AudioFrame] | None = chain([first] if first else [], frames)

    def frames(self, start: float) -> Iterator[Block]:
        """From `start` or earlier to the end, which must be where the file says that it is."""
        time, frames = self._seek(start) or self._restart()
        last = None
        for last in _on_clock(self.container, frames, self._origin, time, self._check_gap):
            yield last
        self._check_end(last.end if last else 0.0)

    def _restart(self) -> tuple[float, Iterator[av.AudioFrame]]:
        if self._unread is None:
            self.container.close()
            self._rewind()
        frames, self._unread = self._unread, None
        return 0.0, frames or iter(())

    def _seek(self, start: float) -> tuple[float, Iterator[av.AudioFrame]] | None:
        """Frames from a little before `start`, and their time, unless the seek misses."""
        if start <= _RUN_UP_SECONDS:
            return None
        self._unread = None
        # A Matroska video has an index for its pictures alone.
        pictures = self.container.streams.video if _kind(self.container) == "matroska" else ()
        moving = (each for each in pictures if not each.disposition & Disposition.attached_pic)
        guide = next(moving, self._stream)
        target = (self._origin + start - _RUN_UP_SECONDS) / (guide.time_base or 1)
        try:
            self.container.seek(int(target), stream=guide)
            first = next(frames := self.container.decode(self._stream), None)
        except av.FFmpegError:
            return None
        if first is None or not first.samples * first.rate:
            return None
        if not 0 <= (time := _timestamp(first) - self._origin) <= start:
            return None
        # Matroska rounds timestamps to 1 ms. A whole number of frames gives the very sample.
        rounding = math.remainder(time - self._first_end, first.samples / first.rate)
        if abs(rounding) < 1.5 * (first.time_base or 0):
            time -= rounding
        return time, chain([first], frames)

    def _check_gap(self) -> None:
        if not self._is_checked and not is_intact(self._part.file, to_the_end=False):
            raise AudioError(CUT_OFF.format(": a part of it cannot be read"))
        self._is_checked = True

    def _check_end(self, seconds: float) -> None:
        promised = self._promised_seconds or 0.0
        whole = (self.container.duration or 0) / av.time_base
        is_short = seconds < promised - _SHORTFALL_SECONDS or (promised and not seconds)
        # A video's sound may well stop before its pictures do.
        is_early = seconds < whole - _SHORTFALL_SECONDS
        if is_short or (is_early and not is_intact(self._part.file, to_the_end=True)):
            raise AudioError(
                CUT_OFF.format(f": it holds {seconds:.1f} of {promised or whole:.1f} s")
            )


def live_blocks(pipe: BinaryIO) -> Iterator[Block]:
    """A pipe's first audio track, a frame at a time, and with no length to check."""
    with _explaining_errors(), _open(pipe, _LIVE_OPTIONS) as container:
        origin, frames = _from_the_start(container, _prepared(container, 1))
        yield from gathered(_on_clock(container, frames, origin, 0, lambda: None), values=1)


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise AudioError("it is damaged, or there is too little memory to read it.") from error
        raise AudioError(CUT_OFF.format(f" ({error.strerror})")) from error


def _open(file: BinaryIO | FileView, options: dict[str, str]) -> InputContainer:
    is_live = options is _LIVE_OPTIONS
    size = 4096 if is_live else 1 << 17
    try:
        container: InputContainer = av.open(
            cast(BinaryIO, file), "r", container_options=options, buffer_size=size, **_LENIENT_TAGS
        )
    except av.FFmpegError as error:
        hint = " For raw samples, give --rate." * is_live
        raise AudioError(
            f"this is not audio that FFmpeg can read, or it is damaged ({error.strerror}).{hint}"
        ) from error
    return container


def _open_file(file: FileView) -> InputContainer:
    container = _open(file.copy(), _WAV_OPTIONS if file.at(8, 4) == b"WAVE" else _OPTIONS)
    if not container.streams.audio and _kind(container) in _BROADCAST | {"flv"}:
        container.close()
        return _open(file.copy(), _PATIENT_OPTIONS)
    return container


def _kind(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def _labels(container: InputContainer) -> list[TrackLabel]:
    return [
        TrackLabel(
            number,
            rate=stream.codec_context.sample_rate if stream.codec_context else 0,
            channels=_separable_channels(stream),
            language=None if stream.language in ("und", "unk", "") else stream.language,
            is_default=bool(stream.disposition & Disposition.default),
            is_alternative=bool(stream.disposition & _ALTERNATIVE)
            or _is_titled_alternative(stream),
            is_readable=stream.codec_context is not None,
        )
        for number, stream in enumerate(container.streams.audio, 1)
    ]


def _is_titled_alternative(stream: av.AudioStream) -> bool:
    titles = (stream.metadata.get(key, "") for key in ("title", "name", "handler_name"))
    return any(map(_ALTERNATIVE_TITLE.search, titles))


def _separable_channels(stream: av.AudioStream) -> int:
    """Recorders label six microphones as 5.1 too, but do not compress them with loss."""
    if (codec := stream.codec_context) is None or not 0 < codec.channels <= MAX_CHANNELS:
        return 1
    is_lossless = codec.name.startswith(("pcm_", "flac", "alac", "wavpack"))
    return 1 if codec.channels > 4 and not is_lossless else codec.channels


def _prepared(container: InputContainer, number: int) -> av.AudioStream:
    """Track `number`, set to fail on damage, with every other stream left unread."""
    if not (count := len(container.streams.audio)):
        raise AudioError(NO_AUDIO)
    if number > count:
        raise AudioError(f"there is no track {number}; choose from 1 to {count}.")
    stream = container.streams.audio[number - 1]
    if stream.codec_context is None:
        raise AudioError(_NO_DECODER)
    stream.codec_context.options = {"err_detect": "crccheck+explode"}
    if _kind(container) == "mov":  # Elsewhere little is saved, and seeking needs the pictures.
        for other in container.streams:
            if other.index != stream.index:
                other.discard = Discard.all
    return stream


def _seeks_exactly(container: InputContainer) -> bool:
    codecs = [stream.codec_context for stream in container.streams.audio]
    is_plain = all(codec is not None and codec.name.startswith("pcm_") for codec in codecs)
    return _kind(container) in _SEEKS_EXACTLY or (is_plain and _kind(container) not in _TIMED)


def _from_the_start(
    container: InputContainer, stream: av.AudioStream
) -> tuple[float, Iterator[av.AudioFrame]]:
    """The timestamp that a player shows as 0:00, and all of the track's frames."""
    frames = _decoded(container, stream)
    if (first := next(frames, None)) is None:
        return 0.0, frames
    origin = 0.0 if first.pts is None else _timestamp(first)
    if (
        _kind(container) in _TIMED
        and len(container.streams) > 1
        and container.start_time is not None
    ):
        delay = origin - container.start_time / av.time_base
        if _LEAD_IN_SECONDS < delay <= _longest_gap_seconds(container):
            origin -= delay
    return origin, chain([first], frames)


def _decoded(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    packets = container.demux(stream)
    if _kind(container) in _BROADCAST:
        for _, packet in zip(range(3), packets, strict=False):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                continue  # The recording began in the middle of this frame.
    for packet in packets:
        yield from packet.decode()


def _timestamp(frame: av.AudioFrame) -> float:
    time = frame.time
    return math.nan if time is None else time


def _end(frame: av.AudioFrame) -> float:
    return _timestamp(frame) + frame.samples / frame.rate


def _on_clock(
    container: InputContainer,
    frames: Iterator[av.AudioFrame],
    origin: float,
    start: float,
    on_gap: Callable[[], None],
) -> Iterator[Block]:
    if _kind(container) not in _TIMED:
        origin = math.nan
    stamped = (Block(_timestamp(frame) - origin, _samples(frame), frame.rate) for frame in frames)
    return unbroken(stamped, start, _longest_gap_seconds(container), on_gap)


def _longest_gap_seconds(container: InputContainer) -> float:
    return _LONGEST_BROADCAST_GAP_SECONDS if _kind(container) in _BROADCAST else math.inf


def _samples(frame: av.AudioFrame) -> np.ndarray:
    """[frames, channels]. PyAV's own `to_ndarray` is slower, and lacks 64-bit integers."""
    channels, form = frame.layout.nb_channels, frame.format
    check_layout(frame.rate, channels)
    kind = _SAMPLE_TYPES[form.name.removesuffix("p")]
    if channels > 1 and form.is_planar:
        planes = [AudioPlane(frame, index) for index in range(channels)]
        return np.array([np.frombuffer(cast(bytes, p), kind, frame.samples) for p in planes]).T
    plane = cast(bytes, AudioPlane(frame, 0))
    return np.frombuffer(plane, kind, frame.samples * channels).reshape(-1, channels)


def _least_seconds(container: InputContainer, stream: av.AudioStream) -> float:
    """A guess from the first frames' bit rate can be ten times out, unless that rate is fixed."""
    if _kind(container) in _BROADCAST:
        return 0.0  # Its guess is the last timestamp less the first, whatever came between.
    guessed = (container.duration or 0) / av.time_base
    return guessed if "pcm" in stream.codec_context.name else guessed / 10


def _promised_seconds(container: InputContainer, stream: av.AudioStream) -> float:
    if _kind(container) not in _STATES_DURATION:
        return 0.0
    if stream.duration and stream.time_base and _kind(container) != "matroska":
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return (container.duration - max(0, container.start_time or 0)) / av.time_base
    return 0.0
