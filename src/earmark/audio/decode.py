"""Any recording as a stream of samples, on the player's clock.

A track that starts late, or has gaps, is filled with silence here, so that the count of samples
is the time, and nothing later corrects it.
"""

import math
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import BinaryIO, NamedTuple, TypeAlias

import numpy as np

from earmark.arrays import Floats
from earmark.audio.clock import BLOCK_VALUES, MAX_SECONDS, Block, check_duration
from earmark.audio.files import NO_AUDIO, FileView, naming_errors, seekable_file
from earmark.audio.joins import find_parts
from earmark.audio.mixing import to_mono
from earmark.audio.readers import MemoryReader, PlainWavReader, Reader
from earmark.audio.resample import Resampler
from earmark.audio.signal import SPEECH_RATE, Audio, check_layout
from earmark.audio.source import Excerpt, Recording, Source
from earmark.audio.tracks import heard_tracks
from earmark.errors import AudioError
from earmark.results import Progress, no_progress

#: Spans closer together than this are read straight through, which is quicker than a seek.
_SEEK_SECONDS = 10
#: The resampler's filter reaches less far than this to either side of a sample.
_FILTER_SECONDS = 0.25
#: The rows that are wanted of a track: channels' numbers, or None for their mix.
_Channels: TypeAlias = Sequence[int | None]


class Origin(NamedTuple):
    """Where a row of samples came from, as `Excerpt` takes it. None: there was no choice."""

    track: int | None
    channel: int | None


@dataclass(frozen=True, eq=False)
class ChannelBlock:
    """[channels, frames] samples at 16 kHz. Every block of a recording has the same `origins`."""

    samples: Floats
    origins: tuple[Origin, ...]


def read_audio(source: Source, sample_rate: int = SPEECH_RATE) -> Audio:
    """A whole source in memory, as mono at `sample_rate`.

    Raises:
        AudioError: The source is missing, damaged or past a limit.
    """
    blocks = read_blocks(source, sample_rate)
    return Audio(np.concatenate([np.zeros(0, np.float32), *blocks]), sample_rate)


def read_blocks(
    source: Source, sample_rate: int = SPEECH_RATE, progress: Progress = no_progress
) -> Iterator[Floats]:
    """Mono samples, some seconds at a time. An excerpt's spans follow each other directly.

    Raises:
        AudioError: As `read_audio`, by the end of the stream at the latest.
    """
    excerpt = Excerpt.of(source)
    with _opened(excerpt) as (reader, tracks):
        for _, samples in _mono_spans(reader, tracks, excerpt, sample_rate, progress):
            yield samples


def read_spans(
    source: Source, spans: Iterable[tuple[float, float]], sample_rate: int | None = SPEECH_RATE
) -> Iterator[Audio]:
    """The mono audio of each (start, end) span, in the order given, from one pass over the file.

    Spans may overlap. They are in the recording's times, and replace an `Excerpt`'s own. What
    lies past the end of the recording is left out. A `sample_rate` of None is the recording's.
    """
    spans, whole = list(spans), Excerpt.of(source)
    excerpt = Excerpt(whole.recording, tuple(spans), whole.channel, whole.track)
    # The excerpt has sorted the spans and merged those that overlap. Each is cut from its home.
    starts = [start for start, _ in excerpt.spans]
    homes = [bisect_right(starts, start) - 1 for start, _ in spans]
    last_uses = {home: place for place, home in enumerate(homes)}
    with _opened(excerpt) as (reader, tracks):
        rate = sample_rate or reader.labels[tracks[0] - 1].rate or SPEECH_RATE
        merged = groupby(_mono_spans(reader, tracks, excerpt, rate), lambda piece: piece[0])
        held: dict[int, Floats] = {}
        for place, ((start, end), home) in enumerate(zip(spans, homes, strict=True)):
            while home not in held and (following := next(merged, None)):
                held[following[0]] = np.concatenate([samples for _, samples in following[1]])
            samples = held.get(home, np.zeros(0, np.float32))
            if last_uses[home] == place:
                held.pop(home, None)
            offset = _sample_at(starts[home], rate)
            first, last = (_sample_at(time, rate) - offset for time in (start, end))
            yield Audio(samples[first:last], rate)


def read_channels(source: Source, progress: Progress = no_progress) -> Iterator[ChannelBlock]:
    """Each channel of each track that is heard, side by side, at the recording's own times.

    The stream starts at 0 s. For an `Excerpt` it is silent outside the spans, and ends with the
    last of them. A surround mix is one programme, and so one row.
    """
    excerpt = Excerpt.of(source)
    with _opened(excerpt) as (reader, tracks):
        wanted = {track: _separate_channels(reader, track, excerpt.channel) for track in tracks}
        is_chosen = len(tracks) > 1 or excerpt.track is not None
        origins = tuple(
            Origin(track if is_chosen else None, channel)
            for track, channels in wanted.items()
            for channel in channels
        )
        position = 0
        for _, start, rows in _spans(reader, wanted, excerpt, SPEECH_RATE, progress):
            for silent in range(position, start, BLOCK_VALUES):
                shape = len(origins), min(BLOCK_VALUES, start - silent)
                yield ChannelBlock(np.zeros(shape, np.float32), origins)
            yield ChannelBlock(rows, origins)
            position = start + rows.shape[1]


def read_pipe(pipe: BinaryIO) -> Iterator[Floats]:
    """Mono samples at 16 kHz, as soon as they arrive and for as long as they do."""
    from earmark.audio.ffmpeg import live_blocks

    with naming_errors(pipe):
        for rows in _resampled(live_blocks(pipe), [None], SPEECH_RATE):
            yield rows[0]


@contextmanager
def _opened(excerpt: Excerpt) -> Iterator[tuple[Reader, list[int]]]:
    """A reader of the recording, and the numbers of the tracks to hear."""
    with naming_errors(excerpt.recording), ExitStack() as stack:
        reader = _reader(excerpt.recording, stack)
        if not (count := len(reader.labels)):
            raise AudioError(NO_AUDIO)
        if excerpt.track and excerpt.track > count:
            raise AudioError(f"there is no track {excerpt.track}; choose from 1 to {count}.")
        yield reader, [excerpt.track] if excerpt.track else heard_tracks(reader)


def _reader(recording: Recording, stack: ExitStack) -> Reader:
    if isinstance(recording, Audio):
        return MemoryReader(recording)
    file = seekable_file(recording, stack)
    if not (size := file.seek(0, os.SEEK_END)):
        raise AudioError("the file is empty.")
    if plain := PlainWavReader.open(file, size):
        return plain
    from earmark.audio.ffmpeg import FfmpegReader  # Loading it takes as long as ten clips do.

    return stack.enter_context(closing(FfmpegReader(find_parts(FileView(file, [(0, size)])))))


def _separate_channels(reader: Reader, track: int, chosen: int | None) -> _Channels:
    count = reader.labels[track - 1].channels
    return range(1, count + 1) if chosen is None and count > 1 else [chosen]


def _mono_spans(
    reader: Reader, tracks: list[int], excerpt: Excerpt, rate: int, progress: Progress = no_progress
) -> Iterator[tuple[int, Floats]]:
    """Mono samples, each with the index of its span."""
    check_layout(rate, 1)
    wanted: dict[int, _Channels] = {track: [excerpt.channel] for track in tracks}
    for index, _, rows in _spans(reader, wanted, excerpt, rate, progress):
        yield index, rows[0] if len(rows) == 1 else to_mono(rows.T)


def _spans(
    reader: Reader, wanted: dict[int, _Channels], excerpt: Excerpt, rate: int, progress: Progress
) -> Iterator[tuple[int, int, Floats]]:
    """The excerpt in pieces: a span's index, the piece's first sample, and [rows, frames]."""
    total = min(reader.seconds, excerpt.spans[-1][1]) if excerpt.spans else 0
    for run in _runs(excerpt.spans, reader.can_seek):
        # On a whole second, the resampler's samples fall where they do when reading from 0.
        start = int(max(0, min(run[0][1], MAX_SECONDS) - _FILTER_SECONDS)) * reader.can_seek
        stop = run[-1][2] + _FILTER_SECONDS
        tracks = [
            _resampled(_limited(reader.blocks(track, start, stop)), channels, rate)
            for track, channels in wanted.items()
        ]
        waiting = [(index, _sample_at(a, rate), _sample_at(b, rate)) for index, a, b in run[::-1]]
        position = start * rate
        for rows in tracks[0] if len(tracks) == 1 else _side_by_side(tracks, wanted.values()):
            following = position + rows.shape[1]
            progress(following / rate, max(total, following / rate) if total else None)
            while waiting and waiting[-1][1] < following:
                index, first, last = waiting[-1]
                first = max(first, position)
                yield index, first, rows[:, first - position : last - position]
                if last > following:
                    break
                waiting.pop()
            position = following


def _sample_at(seconds: float, rate: int) -> int:
    return round(min(seconds, 2 * MAX_SECONDS) * rate)


def _runs(
    spans: Sequence[tuple[float, float]], can_seek: bool
) -> list[list[tuple[int, float, float]]]:
    """The spans as (index, start, end), in groups that are each read without a seek."""
    runs: list[list[tuple[int, float, float]]] = []
    previous_end = -math.inf
    for index, (start, end) in enumerate(spans):
        if not runs or (can_seek and start - previous_end > _SEEK_SECONDS):
            runs.append([])
        runs[-1].append((index, start, end))
        previous_end = end
    return runs


def _limited(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        check_duration(block.end)
        yield block


def _resampled(blocks: Iterable[Block], channels: _Channels, sample_rate: int) -> Iterator[Floats]:
    """[rows, frames] at `sample_rate`."""

    def stacked(rows: list[Floats]) -> Floats:
        return rows[0][None] if len(rows) == 1 else np.stack(rows)

    for rate, run in groupby(blocks, lambda block: block.rate):
        resamplers = [Resampler(rate, sample_rate) for _ in channels]
        for _, samples, _ in run:
            if len(channels) in (1, samples.shape[1]):
                rows = [to_mono(samples, channel) for channel in channels]
            else:  # A joined file has changed its number of channels.
                rows = [to_mono(samples)] * len(channels)
            yield stacked(list(map(Resampler.feed, resamplers, rows)))
        if rate != sample_rate:
            yield stacked(list(map(Resampler.flush, resamplers)))


def _side_by_side(tracks: list[Iterator[Floats]], wanted: Iterable[_Channels]) -> Iterator[Floats]:
    """The rows of all tracks together. A track that has ended is silent."""
    waiting = [np.zeros((len(channels), 0), np.float32) for channels in wanted]
    while True:
        for index, track in enumerate(tracks):
            while not waiting[index].size and (rows := next(track, None)) is not None:
                waiting[index] = rows
        if not (length := min((rows.shape[1] for rows in waiting if rows.size), default=0)):
            return
        yield np.concatenate(
            [r[:, :length] if r.size else np.zeros((len(r), length), np.float32) for r in waiting]
        )
        waiting = [rows[:, length:] for rows in waiting]
