"""Arithmetic on stretches of time, each a (start, end) pair."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np

from earmark.arrays import Ints, Mask

_Time = TypeVar("_Time", int, float)


def merged(spans: Iterable[tuple[_Time, _Time]], gap: float = 0) -> list[tuple[_Time, _Time]]:
    """In order, with spans joined where they overlap or lie no more than `gap` apart."""
    joined: list[tuple[_Time, _Time]] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] <= gap:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def without(
    spans: Iterable[tuple[_Time, _Time]], holes: Iterable[tuple[_Time, _Time]]
) -> list[tuple[_Time, _Time]]:
    """The parts of `spans` that no hole covers, in order."""
    ahead = merged(holes)[::-1]  # The next hole is the last, so that it is cheap to drop.
    left = []
    for start, end in merged(spans):
        while ahead and ahead[-1][0] < end:
            hole_start, hole_end = ahead[-1]
            if hole_start > start:
                left.append((start, hole_start))
            start = max(start, hole_end)
            if hole_end > end:
                break
            ahead.pop()
        if start < end:
            left.append((start, end))
    return left


def runs(starts: Mask) -> Iterator[tuple[int, int]]:
    """The (start, end) of each run, given flags on the first places of all but the first run."""
    edges = [0, *(np.flatnonzero(starts[1:]) + 1).tolist(), len(starts)]
    return pairwise(edges if len(starts) else [])


def changes(values: Ints | Mask) -> Mask:
    """Where a value differs from the one before it."""
    return np.concatenate([np.zeros(min(len(values), 1), bool), values[1:] != values[:-1]])
