"""Removing directions from a long vector.

Two matrix products would read every direction twice, and BLAS would start threads for them.
"""

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.runtime.compiling import inlined, kernel
from earmark.runtime.simd import LANES, add_lanes, load, splat, store


def unit_remainder(vector: Floats, directions: Floats) -> Floats:
    """`vector` less its part along the orthonormal [directions, size], at length one."""
    if len(vector) % (2 * LANES) or directions.shape[1] != len(vector):
        raise ValueError(f"{len(vector)} values do not fit directions of {directions.shape}")
    remainder = np.array([vector], np.float32)
    _remove(as_float32(vector[None]), as_float32(directions), remainder)
    return remainder.ravel()


@inlined
def _dot(vector: Floats, matrix: Floats, row: int) -> np.float32:
    even = odd = splat(0.0)
    for column in range(0, vector.shape[1], 2 * LANES):
        even += load(vector, 0, column) * load(matrix, row, column)
        odd += load(vector, 0, column + LANES) * load(matrix, row, column + LANES)
    total: np.float32 = add_lanes(even + odd)
    return total


@kernel
def _remove(vector: Floats, directions: Floats, remainder: Floats) -> None:
    for row in range(len(directions)):
        part = _dot(vector, directions, row)
        for column in range(0, vector.shape[1], LANES):
            less = load(remainder, 0, column) - load(directions, row, column) * part
            store(remainder, 0, column, less)
    scale = 1 / max(np.sqrt(_dot(remainder, remainder, 0)), 1e-12)
    for column in range(0, vector.shape[1], LANES):
        store(remainder, 0, column, load(remainder, 0, column) * scale)
