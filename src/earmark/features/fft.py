"""The power spectrum of 16 real frames at once.

A real frame of 2N samples is read as N complex ones: rows 2n and 2n + 1 of a tile are the
real and imaginary parts of point n. Library FFTs make a pass over memory for each step of a
front end; this one lets the whole chain stay in the cache.
"""

from functools import cache

import numpy as np

from earmark.arrays import Floats, Ints, as_float32
from earmark.runtime.compiling import inlined
from earmark.runtime.simd import Lanes, load, store


@cache
def fft_tables(size: int) -> tuple[Floats, Ints]:
    """exp(-2 pi i k / size) as [size, 2], and the bit-reversed order of size / 2 points."""
    angles = -2 * np.pi * np.arange(size) / size
    bits = size.bit_length() - 2
    order = [int(f"{point:0{bits}b}"[::-1], 2) for point in range(size // 2)]
    return as_float32(np.stack([np.cos(angles), np.sin(angles)], 1)), np.array(order, np.uint32)


@inlined
def _point(tile: Floats, n: int) -> tuple[Lanes, Lanes]:
    return load(tile, 2 * n, 0), load(tile, 2 * n + 1, 0)


@inlined
def _put(tile: Floats, n: int, real: Lanes, imag: Lanes) -> None:
    store(tile, 2 * n, 0, real)
    store(tile, 2 * n + 1, 0, imag)


@inlined
def _turned(real: Lanes, imag: Lanes, twiddles: Floats, k: int) -> tuple[Lanes, Lanes]:
    cos, sin = twiddles[np.uint64(k), 0], twiddles[np.uint64(k), 1]
    return real * cos - imag * sin, real * sin + imag * cos


@inlined
def _transform(tile: Floats, twiddles: Floats) -> None:
    """In-place decimation in frequency, two radix-2 stages a pass; the output is bit-reversed."""
    points = len(tile) // 2
    span = points
    while span >= 4:
        quarter, stride = span // 4, 2 * points // span
        for start in range(0, points, span):
            for k in range(quarter):
                n = start + k
                ar, ai = _point(tile, n)
                cr, ci = _point(tile, n + 2 * quarter)
                ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
                br, bi = _point(tile, n + quarter)
                dr, di = _point(tile, n + 3 * quarter)
                br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
                _put(tile, n, ar + br, ai + bi)
                real, imag = _turned(ar - br, ai - bi, twiddles, 2 * k * stride)
                _put(tile, n + quarter, real, imag)
                real, imag = _turned(cr + di, ci - dr, twiddles, k * stride)
                _put(tile, n + 2 * quarter, real, imag)
                real, imag = _turned(cr - di, ci + dr, twiddles, 3 * k * stride)
                _put(tile, n + 3 * quarter, real, imag)
        span = quarter
    if span == 2:
        for n in range(0, points, 2):
            ar, ai = _point(tile, n)
            br, bi = _point(tile, n + 1)
            _put(tile, n, ar + br, ai + bi)
            _put(tile, n + 1, ar - br, ai - bi)


@inlined
def power_spectrum(tile: Floats, twiddles: Floats, order: Ints, power: Floats) -> None:
    """Write bins 0 to N of a tile of 2N rows into `power`. The tile is overwritten."""
    _transform(tile, twiddles)
    points = len(order)
    for k in range(points // 2 + 1):
        ar, ai = _point(tile, order[k])
        br, bi = _point(tile, order[(points - k) & (points - 1)])
        # Untangle the spectra of the even and the odd samples, then join them.
        even_real, even_imag = ar + br, ai - bi
        odd_real, odd_imag = _turned(ai + bi, br - ar, twiddles, k)
        real, imag = even_real + odd_real, even_imag + odd_imag
        store(power, k, 0, (real * real + imag * imag) * 0.25)
        real, imag = even_real - odd_real, even_imag - odd_imag
        store(power, points - k, 0, (real * real + imag * imag) * 0.25)
