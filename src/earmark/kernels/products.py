"""A matrix-vector product that is safe to call from many threads at once.

BLAS would start its own threads, which compete with ours and change the order of its sums.
"""

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.kernels.simd import LANES, add_lanes, kernel, load, splat
from earmark.kernels.threads import parallel_map, slices

_VALUES_PER_TASK = 1 << 22


def dot_rows(matrix: Floats, vector: Floats, start: int = 0) -> Floats:
    """matrix[:, start : start + len(vector)] @ vector, in float32."""
    if start + len(vector) > matrix.shape[1]:
        raise ValueError(f"{len(vector)} values from {start} overrun {matrix.shape[1]} columns")
    matrix, row = as_float32(matrix), as_float32(vector)[None]
    products = np.empty(len(matrix), np.float32)
    parallel_map(
        lambda part: _dot_rows(matrix[part], row, start, products[part]),
        slices(len(matrix), _VALUES_PER_TASK // len(vector)),
    )
    return products


@kernel
def _dot_rows(matrix: Floats, vector: Floats, start: int, products: Floats) -> None:
    length = vector.shape[1]
    whole = length - length % (2 * LANES)
    for row in range(len(matrix)):
        even = odd = splat(0.0)
        for column in range(0, whole, 2 * LANES):
            even += load(matrix, row, start + column) * load(vector, 0, column)
            odd += load(matrix, row, start + column + LANES) * load(vector, 0, column + LANES)
        total = add_lanes(even + odd)
        for column in range(whole, length):
            total += matrix[row, start + column] * vector[0, column]
        products[row] = total
