"""Any format FFmpeg reads, as a stream of mono blocks."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import BinaryIO

import numpy as np

from earmark.arrays import Floats
from earmark.audio.files import CUT_OFF, checked_file, naming_errors
from earmark.audio.mixing import to_mono
from earmark.audio.plain_wav import open_plain_wav, plain_blocks
from earmark.audio.resample import Resampler
from earmark.audio.signal import SPEECH_RATE, Audio, check_layout
from earmark.audio.source import Excerpt, Recording, Source
from earmark.errors import AudioError
from earmark.results import Progress, no_progress
from earmark.runtime.threads import slices

MAX_SECONDS = 48 * 3600
_BLOCK_VALUES = 1 << 18


def read_audio(source: Source, sample_rate: int = SPEECH_RATE) -> Audio:
    """A whole source in memory, as mono at `sample_rate`."""
    blocks = read_blocks(source, sample_rate)
    return Audio(np.concatenate([np.zeros(0, np.float32), *blocks]), sample_rate)


def read_blocks(
    source: Source, sample_rate: int = SPEECH_RATE, progress: Progress = no_progress
) -> Iterator[Floats]:
    """Mono samples, some seconds at a time. A broken file raises `AudioError` by the end."""
    recording, channel = (
        (source.recording, source.channel) if isinstance(source, Excerpt) else (source, None)
    )
    native = _native_blocks(recording, progress)
    tracks = _tracks(recording, native, lambda samples: [to_mono(samples, channel)], sample_rate)
    blocks = (mono for (mono,) in tracks)
    return _within(blocks, source.spans, sample_rate) if isinstance(source, Excerpt) else blocks


def read_sides(source: Source, progress: Progress = no_progress) -> Iterator[list[Floats]]:
    """Like `read_blocks`, but a block of two-channel audio is [left, right] rather than [mono]."""
    if isinstance(source, Excerpt):
        return ([block] for block in read_blocks(source, progress=progress))

    def split(samples: Floats) -> list[Floats]:
        sides = (1, 2) if samples.shape[1:] == (2,) else (None,)
        return [to_mono(samples, side) for side in sides]

    return _tracks(source, _native_blocks(source, progress), split, SPEECH_RATE)


def read_pipe(pipe: BinaryIO) -> Iterator[Floats]:
    """Mono samples at 16 kHz, as soon as they arrive and for as long as they do."""
    tracks = _tracks(pipe, _live_blocks(pipe), lambda samples: [to_mono(samples)], SPEECH_RATE)
    return (mono for (mono,) in tracks)


def _tracks(
    recording: Recording,
    native: Iterable[tuple[Floats, int]],
    pick: Callable[[Floats], list[Floats]],
    sample_rate: int,
) -> Iterator[list[Floats]]:
    with naming_errors(recording):
        picked = ((pick(samples), rate) for samples, rate in native)
        for (count, rate), run in groupby(picked, lambda block: (len(block[0]), block[1])):
            resamplers = [Resampler(rate, sample_rate) for _ in range(count)]
            for tracks, _ in run:
                yield list(map(Resampler.feed, resamplers, tracks))
            if rate != sample_rate:
                yield list(map(Resampler.flush, resamplers))


def _within(
    blocks: Iterable[Floats], spans: Iterable[tuple[float, float]], sample_rate: int
) -> Iterator[Floats]:
    remaining = [(start * sample_rate, end * sample_rate) for start, end in spans][::-1]
    position = 0
    for block in blocks:
        following = position + len(block)
        while remaining and remaining[-1][0] < following:
            start, end = remaining[-1]
            first, last = round(max(start, position)), round(min(end, following))
            yield block[first - position : last - position]
            if end > following:
                break
            remaining.pop()
        if not remaining:
            return
        position = following


def _native_blocks(recording: Recording, progress: Progress) -> Iterator[tuple[Floats, int]]:
    """[frames, channels] blocks, each with its rate: joined MP3s can change it midway."""
    if isinstance(recording, Audio):
        for part in slices(len(recording.samples), _BLOCK_VALUES):
            yield recording.samples[part], recording.sample_rate
        return
    with checked_file(recording) as (file, size):
        if reader := open_plain_wav(file, size):
            check_layout(rate := reader.getframerate(), reader.getnchannels())
            blocks = ((block, rate) for block in plain_blocks(reader, _BLOCK_VALUES))
            yield from _measured(blocks, reader.getnframes() / rate, 0, progress)
            return
        from earmark.audio.ffmpeg import decoding  # Loading it takes as long as ten clips do.

        with decoding(file, _BLOCK_VALUES) as track:
            _check_duration(track.least_seconds)
            promised, guessed = track.promised_seconds, track.guessed_seconds
            yield from _measured(track.blocks, promised, guessed, progress)


def _live_blocks(pipe: BinaryIO) -> Iterator[tuple[Floats, int]]:
    """The same, a frame at a time, and with no length to check."""
    from earmark.audio.ffmpeg import decoding

    with decoding(pipe, 1, live=True) as track:
        yield from track.blocks


def _measured(
    blocks: Iterable[tuple[Floats, int]], promised: float, guessed: float, progress: Progress
) -> Iterator[tuple[Floats, int]]:
    """Hold the blocks to the limit on duration, and to the seconds that the file `promised`."""
    _check_duration(promised)
    seconds = 0.0
    for samples, rate in blocks:
        _check_duration(seconds := seconds + len(samples) / rate)
        progress(seconds, promised or guessed or None)
        yield samples, rate
    # Encoders' lead-in and padding account for up to about 0.2 s.
    if seconds < promised - 0.25 or (promised and not seconds):
        raise AudioError(CUT_OFF.format(f": it holds {seconds:.1f} of {promised:.1f} s"))


def _check_duration(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise AudioError(f"it is longer than {MAX_SECONDS // 3600} hours; split it.")
