"""Putting decoded audio where a player would, so that counting samples gives the player's time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from earmark.audio.signal import check_layout, full_scale
from earmark.errors import AudioError

MAX_SECONDS = 48 * 3600
BLOCK_VALUES = 1 << 18
#: Timestamps wander by up to this much in recordings that have lost nothing.
_JITTER_SECONDS = 0.1
_ROUNDING_SECONDS = 0.002
#: A step back of more than this is a new recording's clock, not audio that overlaps.
_RESTART_SECONDS = 1.0


class Block(NamedTuple):
    """[frames, channels] samples that start `time` seconds in. Joined files can change `rate`."""

    time: float
    samples: np.ndarray
    rate: int

    @property
    def end(self) -> float:
        return self.time + len(self.samples) / self.rate


def check_duration(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise AudioError(f"it is longer than {MAX_SECONDS // 3600} hours; split it.")


def unbroken(
    frames: Iterable[Block], start: float, longest_gap: float, on_gap: Callable[[], None]
) -> Iterator[Block]:
    """Frames that follow on from `start`: gaps become silence, and overlaps are dropped.

    Args:
        frames: Each at its timestamp, or at NaN if it has none.
        start: The time of the first sample to give.
        longest_gap: A longer step forward is taken for a new recording's clock.
        on_gap: Called before a gap is filled.
    """
    position, shift, is_first = start, 0.0, True
    for time, samples, rate in frames:
        lateness = time + shift - position
        tolerance = _ROUNDING_SECONDS if is_first else _JITTER_SECONDS
        if lateness < -_RESTART_SECONDS or lateness > longest_gap:
            shift -= lateness
        elif lateness < -tolerance:
            samples = samples[round(-lateness * rate) :]
        elif lateness > tolerance:
            check_duration(position + lateness)
            on_gap()
            for silence in _silence(round(lateness * rate), samples.shape[1]):
                yield Block(position, silence, rate)
                position += len(silence) / rate
        yield Block(position, samples, rate)
        position += len(samples) / rate
        is_first = False


def _silence(frames: int, channels: int) -> Iterator[np.ndarray]:
    step = BLOCK_VALUES // channels
    for done in range(0, frames, step):
        yield np.zeros((min(step, frames - done), channels), np.float32)


def gathered(frames: Iterable[Block], values: int = BLOCK_VALUES) -> Iterator[Block]:
    """A decoder's short frames as float blocks of about this many `values`."""

    def joined(waiting: list[Block]) -> Block:
        samples = full_scale(np.concatenate([frame.samples for frame in waiting]))
        return waiting[0]._replace(samples=samples)

    for (rate, channels, _), run in groupby(
        frames, lambda frame: (frame.rate, frame.samples.shape[1], frame.samples.dtype)
    ):
        check_layout(rate, channels)
        waiting, count = [], 0
        for frame in run:
            waiting.append(frame)
            count += frame.samples.size
            if count >= values:
                yield joined(waiting)
                waiting, count = [], 0
        if waiting:
            yield joined(waiting)


def starting_at(blocks: Iterable[Block], start: float) -> Iterator[Block]:
    for time, samples, rate in blocks:
        early = max(0, round((start - time) * rate))
        if early < len(samples):
            yield Block(time + early / rate, samples[early:], rate)
