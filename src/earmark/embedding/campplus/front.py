"""The 2-D convolutions in front of the TDNN.

An image is [bands, frames * 32], with each pixel's 32 channels side by side. The 3x3
convolutions use Winograd's F(4, 3) (Lavin and Gray, 2016): six inputs are spread to six points,
multiplied there, and gathered into four outputs. That is 6 products for 12 along one axis, and 36
for 144 along both.
"""

from typing import TypeAlias

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.runtime.compiling import inlined, kernel
from earmark.runtime.simd import LANES, Lanes, load, maximum, scratch, splat, store

CHANNELS = 32
_POINTS, _OUTPUTS = 6, 4
#: So many tiles of four frames are multiplied together, while their points are in the cache.
_TILES = 10
#: From three taps to the six points.
_SPREAD_TAPS = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_Several: TypeAlias = tuple[Lanes, ...]


def table_of(weights: Floats, bias: Floats, band_stride: int) -> Floats:
    """[outputs, inputs, bands, frames] as the kernels take it: rows of 32, the last the bias."""
    if weights.shape[1:] != (CHANNELS, 3, 3):
        rows = weights.reshape(CHANNELS, -1).T
    elif band_stride == 1:
        rows = np.einsum("pb,qf,oibf->pqio", _SPREAD_TAPS, _SPREAD_TAPS, weights)
    else:
        rows = np.einsum("qf,oibf->qbio", _SPREAD_TAPS, weights)
    return as_float32(np.vstack([rows.reshape(-1, CHANNELS), bias]))


@inlined
def _spread(inputs: _Several) -> _Several:
    a, b, c, d, e, f = inputs
    near_even, near_odd = e - 4.0 * c, d - 4.0 * b
    far_even, far_odd = e - c, d - b
    return (
        4.0 * a + (e - 5.0 * c),
        near_even + near_odd,
        near_even - near_odd,
        far_even + 2.0 * far_odd,
        far_even - 2.0 * far_odd,
        4.0 * b + (f - 5.0 * d),
    )


@inlined
def _gather(points: _Several) -> _Several:
    a, b, c, d, e, f = points
    near_sum, near_difference, far_sum, far_difference = b + c, b - c, d + e, d - e
    return (
        a + near_sum + far_sum,
        near_difference + 2.0 * far_difference,
        near_sum + 4.0 * far_sum,
        near_difference + 8.0 * far_difference + f,
    )


@inlined
def _six_frames(image: Floats, band: int, frame: int, channel: int) -> _Several:
    """Those around the tile that starts at `frame`. Outside the image they are zeros."""
    column = frame * CHANNELS + channel
    return (
        _pixel(image, band, column - CHANNELS),
        _pixel(image, band, column),
        _pixel(image, band, column + CHANNELS),
        _pixel(image, band, column + 2 * CHANNELS),
        _pixel(image, band, column + 3 * CHANNELS),
        _pixel(image, band, column + 4 * CHANNELS),
    )


@inlined
def _pixel(image: Floats, band: int, column: int) -> Lanes:
    is_inside = (band >= 0) & (band < image.shape[0]) & (column >= 0) & (column < image.shape[1])
    return load(image, band, column) if is_inside else splat(0.0)


@inlined
def _six_rows(matrix: Floats, row: int, step: int, column: int) -> _Several:
    return (
        load(matrix, row, column),
        load(matrix, row + step, column),
        load(matrix, row + 2 * step, column),
        load(matrix, row + 3 * step, column),
        load(matrix, row + 4 * step, column),
        load(matrix, row + 5 * step, column),
    )


@inlined
def _store_rows(matrix: Floats, row: int, step: int, column: int, vectors: _Several) -> None:
    for index, vector in enumerate(vectors):
        store(matrix, row + index * step, column, vector)


@inlined
def _store_frames(
    out: Floats, band: int, column: int, sums: _Several, bias: Lanes, is_residual: bool
) -> None:
    """Rectify four frames into `out`, leaving out any past its end."""
    for index, total in enumerate(sums):
        place = column + index * CHANNELS
        if place < out.shape[1]:
            base = bias + load(out, band, place) if is_residual else bias
            store(out, band, place, maximum(total + base, 0.0))


@inlined
def _multiply(
    inputs: Floats, first: int, count: int, table: Floats, table_row: int, products: Floats
) -> None:
    """`count` rows from `first`, times the matrix at `table_row`. Two rows share each load."""
    for upper in range(first, first + count, 2):
        lower = min(upper + 1, first + count - 1)
        upper_left = upper_right = lower_left = lower_right = splat(0.0)
        for channel in range(inputs.shape[1]):
            left, right = (
                load(table, table_row + channel, 0),
                load(table, table_row + channel, LANES),
            )
            upper_value = inputs[np.uint64(upper), channel]  # Unsigned, it needs no check for -1.
            lower_value = inputs[np.uint64(lower), channel]
            upper_left += upper_value * left
            upper_right += upper_value * right
            lower_left += lower_value * left
            lower_right += lower_value * right
        store(products, upper, 0, upper_left)
        store(products, upper, LANES, upper_right)
        store(products, lower, 0, lower_left)
        store(products, lower, LANES, lower_right)


@kernel
def widen(padded: Floats, table: Floats, out: Floats) -> None:
    """3x3 from one channel, rectified. `padded` is [bands + 2, frames + 2]."""
    for band in range(out.shape[0]):
        for frame in range(out.shape[1] // CHANNELS):
            left, right = load(table, 9, 0), load(table, 9, LANES)
            for tap in range(9):
                value = padded[band + tap // 3, frame + tap % 3]
                left += value * load(table, tap, 0)
                right += value * load(table, tap, LANES)
            store(out, band, frame * CHANNELS, maximum(left, 0.0))
            store(out, band, frame * CHANNELS + LANES, maximum(right, 0.0))


@kernel
def project(image: Floats, table: Floats, out: Floats) -> None:
    """1x1 on every other band, with no bias and not rectified."""
    for band in range(out.shape[0]):
        pixels = image[2 * band].reshape(-1, CHANNELS)
        _multiply(pixels, 0, len(pixels), table, 0, out[band].reshape(-1, CHANNELS))


@kernel
def halve(image: Floats, table: Floats, out: Floats) -> None:
    """3x3 on every other band, rectified. Winograd's algorithm serves along time alone."""
    frames, bias_row, depth = out.shape[1] // CHANNELS, len(table) - 1, 3 * CHANNELS
    points, products = scratch(_POINTS * _TILES, depth), scratch(_POINTS * _TILES, CHANNELS)
    for band in range(out.shape[0]):
        for start in range(0, frames, _OUTPUTS * _TILES):
            tiles = range(start, min(frames, start + _OUTPUTS * _TILES), _OUTPUTS)
            for tile, frame in enumerate(tiles):
                for column in range(0, depth, LANES):
                    source_band, channel = 2 * band - 1 + column // CHANNELS, column % CHANNELS
                    spread = _spread(_six_frames(image, source_band, frame, channel))
                    _store_rows(points, tile, _TILES, column, spread)
            for point in range(_POINTS):
                _multiply(points, point * _TILES, len(tiles), table, point * depth, products)
            for tile, frame in enumerate(tiles):
                for channel in range(0, CHANNELS, LANES):
                    sums = _gather(_six_rows(products, tile, _TILES, channel))
                    bias = load(table, bias_row, channel)
                    _store_frames(out, band, frame * CHANNELS + channel, sums, bias, False)


@kernel
def convolve(image: Floats, table: Floats, out: Floats, is_residual: bool) -> None:
    """3x3, added to what `out` holds if `is_residual`, and rectified. Bands come in fours."""
    frames, bias_row = out.shape[1] // CHANNELS, len(table) - 1
    # `square` holds one tile that is transformed along one axis but not yet the other.
    square, points = scratch(_POINTS**2, LANES), scratch(_POINTS**2 * _TILES, CHANNELS)
    band_step = _POINTS * _TILES
    for band in range(0, out.shape[0], _OUTPUTS):
        for start in range(0, frames, _OUTPUTS * _TILES):
            tiles = range(start, min(frames, start + _OUTPUTS * _TILES), _OUTPUTS)
            for tile, frame in enumerate(tiles):
                for channel in range(0, CHANNELS, LANES):
                    for row in range(_POINTS):
                        spread = _spread(_six_frames(image, band - 1 + row, frame, channel))
                        _store_rows(square, row * _POINTS, 1, 0, spread)
                    for point in range(_POINTS):
                        spread = _spread(_six_rows(square, point, _POINTS, 0))
                        _store_rows(points, point * _TILES + tile, band_step, channel, spread)
            for point in range(_POINTS**2):
                _multiply(points, point * _TILES, len(tiles), table, point * CHANNELS, points)
            for tile, frame in enumerate(tiles):
                for channel in range(0, CHANNELS, LANES):
                    for point in range(_POINTS):
                        sums = _gather(_six_rows(points, point * _TILES + tile, band_step, channel))
                        _store_rows(square, point, _POINTS, 0, sums)
                    bias, column = load(table, bias_row, channel), frame * CHANNELS + channel
                    for row in range(_OUTPUTS):
                        sums = _gather(_six_rows(square, row * _POINTS, 1, 0))
                        _store_frames(out, band + row, column, sums, bias, is_residual)
