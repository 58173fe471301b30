"""The kernels under VQ and GMM: frames against tables of diagonal Gaussians.

A table has a row per component: a scale and an offset for each dimension, then a bias. Its
score for a frame x is bias - sum((scale * x + offset)**2). That is a weighted log density for
a mixture, and minus the squared distance for a codebook. It costs the same two multiply-adds
as the usual expansion into x and x**2, without that form's cancellation in float32.
"""

from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from earmark.arrays import Floats, Ints, as_float32
from earmark.errors import InputError
from earmark.runtime.compiling import inlined, kernel
from earmark.runtime.simd import (
    LANES,
    Lanes,
    add_lanes,
    exp,
    lanes_above,
    load,
    log,
    maximum,
    scratch,
    splat,
    store,
    where_less,
)
from earmark.runtime.threads import parallel_map, slices
from earmark.runtime.tiles import load_tile, unload

#: Most frames belong to a few components. Smaller shares than this are left out of the sums.
_NEGLIGIBLE = 1e-5
_TILES_PER_TASK = 256
_PRODUCTS_PER_TASK = 1 << 23


def make_table(scales: Floats, centres: Floats, biases: Floats) -> Floats:
    """[..., components, 2 * dimensions + 1] from [..., components, dimensions]."""
    if centres.ndim < 2 or not all(centres.shape[-2:]):
        raise InputError(f"A model must be [size, dimensions], not {centres.shape}.")
    table = np.empty((*centres.shape[:-1], 2 * centres.shape[-1] + 1), np.float32)
    table[..., :-1:2], table[..., 1:-1:2], table[..., -1] = scales, -scales * centres, biases
    return table


def checked_frames(frames: Floats, at_least: int = 1) -> Floats:
    frames = as_float32(frames)
    if frames.ndim != 2 or not frames.shape[1] or not np.isfinite(frames).all():
        raise InputError("Frames must be a [frames, dimensions] array of finite numbers.")
    if len(frames) < at_least:
        raise InputError(f"There are {len(frames)} frames, and this model needs {at_least}.")
    return frames


@dataclass(frozen=True)
class Tiled:
    """Frames laid out for the kernels, once for any number of passes over them."""

    tiles: Floats
    #: [tiles, 16]: 1 for a frame, 0 for the padding after the last.
    present: Floats
    count: int

    @classmethod
    def of(cls, frames: Floats) -> "Tiled":
        frames = checked_frames(frames)
        tiles = np.zeros((-(-len(frames) // LANES), frames.shape[1], LANES), np.float32)
        _tile(frames, tiles)
        present = np.zeros(len(tiles) * LANES, np.float32)
        present[: len(frames)] = 1
        return cls(tiles, present.reshape(-1, LANES), len(frames))

    def check(self, table: Floats, stacked: bool = False) -> None:
        if table.ndim != 2 + stacked:
            raise InputError("This needs one model, not a stack of them.")
        if table.shape[-1] != 2 * self.tiles.shape[1] + 1:
            raise InputError(
                f"The frames have {self.tiles.shape[1]} dimensions and the model "
                f"{table.shape[-1] // 2}."
            )

    def component_scores(self, table: Floats) -> Floats:
        """[frames, components]."""
        self.check(table)
        rows = np.empty((self.count, len(table)), np.float32)
        _component_scores(self.tiles, table, rows)
        return rows

    def mean_scores(self, tables: Floats, hard: bool) -> Floats:
        """Each model's mean score: of a codebook's best cell if `hard`, else of a whole mixture."""
        self.check(tables, stacked=True)
        totals = np.zeros(len(tables))
        per_task = max(1, _PRODUCTS_PER_TASK // (self.tiles.size * tables.shape[1]))
        parallel_map(
            lambda part: _total_scores(self.tiles, self.present, tables[part], hard, totals[part]),
            slices(len(tables), per_task),
        )
        return totals / self.count


class Tally:
    """Sums the rows of `values` (see `value_rows`) by component, pass after pass.

    Each row is shared out by posterior probability or, if `hard`, goes whole to the best cell of
    a codebook, which `labels` then holds. All is laid out here, since a pass takes microseconds.
    """

    def __init__(self, tiled: Tiled, values: Floats, components: int, hard: bool = False) -> None:
        if len(values) != tiled.count or values.shape[1] % LANES:
            raise InputError(f"{values.shape} values do not fit {tiled.count} frames.")
        self._tiled, self.labels = tiled, np.empty(tiled.count * hard, np.int32)
        parts = slices(len(tiled.tiles), _TILES_PER_TASK)
        self._sums = np.empty((len(parts), components, values.shape[1]), np.float32)
        self._tasks = []
        for part, sums in zip(parts, self._sums, strict=True):
            rows = slice(part.start * LANES, part.stop * LANES)
            self._tasks.append(
                (tiled.tiles[part], tiled.present[part], values[rows], self.labels[rows], sums)
            )

    def __call__(self, table: Floats) -> tuple[Floats, float]:
        """[components, columns] in double precision, and the mean score of a frame."""
        self._tiled.check(table)
        if len(table) != self._sums.shape[1]:
            raise ValueError(f"{len(table)} components do not fit sums of {self._sums.shape}")
        totals = parallel_map(lambda task: _weighted_sums(table, *task), self._tasks)
        sums = self._sums[0].astype(float) if len(totals) == 1 else self._sums.sum(0, float)
        return sums, sum(totals) / self._tiled.count


def value_rows(*parts: Floats) -> Floats:
    """A one (whose sum is the count), then `parts` side by side, padded to whole vectors."""
    width = 1 + sum(part.shape[1] for part in parts)
    rows = np.zeros((len(parts[0]), -(-width // LANES) * LANES), np.float32)
    rows[:, 0] = 1
    np.concatenate(parts, axis=1, out=rows[:, 1:width])
    return rows


@kernel
def _tile(frames: Floats, tiles: Floats) -> None:
    for index in range(len(tiles)):
        load_tile(frames, index * LANES, tiles[index])


@inlined
def _less(score: Lanes, x: Lanes, table: Floats, row: np.uint64, d: int, hard: bool) -> Lanes:
    """A codebook's scales are all 1. Leaving them out lets the adders share the work."""
    offset = table[row, np.uint64(2 * d + 1)]
    gap = x + offset if hard else x * table[row, np.uint64(2 * d)] + offset
    return score - gap * gap


@inlined
def _score_tile(tile: Floats, table: Floats, scores: Floats, hard: bool) -> Lanes:
    """Fill scores[component] and return the best. Four at a time keep the multipliers busy."""
    last, best = len(table) - 1, splat(-3e38)
    for first in range(0, len(table), 4):
        i, j = np.uint64(first), np.uint64(min(first + 1, last))
        k, m = np.uint64(min(first + 2, last)), np.uint64(min(first + 3, last))
        a, b = splat(table[i, -1]), splat(table[j, -1])
        c, e = splat(table[k, -1]), splat(table[m, -1])
        for d in range(len(tile)):
            x = load(tile, d, 0)
            a, b = _less(a, x, table, i, d, hard), _less(b, x, table, j, d, hard)
            c, e = _less(c, x, table, k, d, hard), _less(e, x, table, m, d, hard)
        store(scores, i, 0, a)
        store(scores, j, 0, b)
        store(scores, k, 0, c)
        store(scores, m, 0, e)
        best = maximum(best, maximum(maximum(a, b), maximum(c, e)))
    return best


@inlined
def _exponentiate(scores: Floats, best: Lanes) -> Lanes:
    """Replace scores by exp(score - best), and return their sum."""
    total = splat(0.0)
    for component in range(len(scores)):
        share = exp(load(scores, component, 0) - best)
        store(scores, component, 0, share)
        total += share
    return total


@kernel
def _component_scores(tiles: Floats, table: Floats, rows: Floats) -> None:
    scores = scratch(len(table))
    for index in range(len(tiles)):
        _score_tile(tiles[index], table, scores, False)
        unload(scores, index * LANES, rows)


@kernel
def _total_scores(
    tiles: Floats, present: Floats, tables: Floats, hard: bool, totals: Floats
) -> None:
    scores = scratch(tables.shape[1])
    for model in range(len(tables)):
        for index in range(len(tiles)):
            if hard:
                score = _score_tile(tiles[index], tables[model], scores, True)
            else:
                score = _score_tile(tiles[index], tables[model], scores, False)
                score += log(_exponentiate(scores, score))
            totals[model] += add_lanes(where_less(0.0, load(present, index, 0), score, 0.0))


@inlined
def _add_row(sums: Floats, component: int, values: Floats, frame: int, weight: float) -> None:
    for column in range(0, values.shape[1], LANES):
        added = load(sums, component, column) + load(values, frame, column) * weight
        store(sums, component, column, added)


@kernel
def _weighted_sums(
    table: Floats, tiles: Floats, present: Floats, values: Floats, labels: Ints, sums: Floats
) -> float:
    scores, total = scratch(len(table)), 0.0
    for component in range(len(table)):
        for column in range(0, sums.shape[1], LANES):
            store(sums, component, column, splat(0.0))
    for index in range(len(tiles)):
        first, is_frame = index * LANES, load(present, index, 0)
        if len(labels):
            score = _score_tile(tiles[index], table, scores, True)
            winner = splat(0.0)
            for component in range(len(table) - 1, -1, -1):
                winner = where_less(load(scores, component, 0), score, winner, component)
            store(scores, 0, 0, winner)
            for lane in range(min(LANES, len(labels) - first)):
                labels[first + lane] = scores[0, lane]
                _add_row(sums, labels[first + lane], values, first + lane, 1.0)
        else:
            score = _score_tile(tiles[index], table, scores, False)
            evidence = _exponentiate(scores, score)
            score += log(evidence)
            scale = is_frame / evidence
            for component in range(len(table)):
                posterior = load(scores, component, 0) * scale
                store(scores, component, 0, posterior)
                lanes = lanes_above(posterior, _NEGLIGIBLE)
                while lanes:
                    lane = trailing_zeros(lanes)
                    _add_row(sums, component, values, first + lane, scores[component, lane])
                    lanes &= lanes - 1
        total += add_lanes(where_less(0.0, is_frame, score, 0.0))
    return total
