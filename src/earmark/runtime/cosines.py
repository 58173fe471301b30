"""Cosines between one vector and many that are stored as bytes.

Bytes take a quarter of the memory and of the time to read, and move a cosine by about 0.001.
"""

import numpy as np

from earmark.arrays import Floats, Ints
from earmark.runtime.compiling import kernel
from earmark.runtime.simd import LANES, add_lanes, load, splat
from earmark.runtime.threads import parallel_map, slices

_VALUES_PER_TASK = 1 << 22


def to_bytes(vector: Floats) -> Ints:
    """The vector's direction as int8, padded with zeros to whole lanes."""
    padded = np.zeros(padded_size(len(vector)), np.int8)
    padded[: len(vector)] = np.round(vector * (127 / max(np.abs(vector).max(), 1e-30)))
    return padded


def padded_size(size: int) -> int:
    return -(-size // LANES) * LANES


def cosines(matrix: Ints, rows: Ints, start: int, unit_vector: Floats) -> Floats:
    """With the stored vectors that begin at column `start` of those `rows`; 0 for zero vectors."""
    padded = np.zeros((1, padded_size(len(unit_vector))), np.float32)
    padded[0, : len(unit_vector)] = unit_vector
    if start + padded.size > matrix.shape[1]:
        raise ValueError(f"{padded.size} values from {start} overrun {matrix.shape[1]} columns")
    found = np.empty(len(rows), np.float32)
    parallel_map(
        lambda part: _cosines(matrix, rows[part], start, padded, found[part]),
        slices(len(rows), _VALUES_PER_TASK // padded.size),
    )
    return found


@kernel
def _cosines(matrix: Ints, rows: Ints, start: int, vector: Floats, found: Floats) -> None:
    for index, row in enumerate(rows):
        products = squares = splat(0.0)
        for column in range(0, vector.shape[1], LANES):
            stored = load(matrix, row, start + column)
            products += stored * load(vector, 0, column)
            squares += stored * stored
        found[index] = add_lanes(products) / np.sqrt(max(add_lanes(squares), np.float32(1)))
