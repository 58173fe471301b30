"""Linear prediction by the autocorrelation method, and the cepstra that follow from it.

A predictor is a[1..p] of A(z) = 1 + a[1] z^-1 + ... + a[p] z^-p, without the leading 1.
"""

from functools import cache

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.errors import InputError
from earmark.features.framing import Framing, autocorrelation, load_frames, staging_area
from earmark.runtime.compiling import inlined, kernel
from earmark.runtime.simd import LANES, load, maximum, minimum, scratch, store
from earmark.runtime.tiles import load_tile, unload

MAX_ORDER = 40
#: A noise floor 60 dB down keeps the recursion stable in float32, even for a pure tone.
_WHITE_NOISE = 1e-6
LARGEST_REFLECTION = 0.999999


def lpc(samples: Floats, framing: Framing, order: int = 10, expansion_hz: float = 0.0) -> Floats:
    """[frames, order] predictors, with every resonance widened by `expansion_hz`."""
    if not 1 <= order <= min(MAX_ORDER, framing.length - 1):
        raise InputError(f"The LPC order is {order}; use 1 to {MAX_ORDER}, under a frame's length.")
    settings = (*framing.kernel_arguments, _damping(order, expansion_hz / framing.sample_rate))
    return framing.analyse(samples, order, _lpc, settings)


@cache
def _damping(order: int, cycles_per_sample: float) -> Floats:
    return as_float32(np.exp(-np.pi * cycles_per_sample * np.arange(1, order + 1)))


def lpc_cepstra(predictors: Floats) -> Floats:
    """[frames, order] cepstra c[1..p] of the all-pole spectra 1 / A(z)."""
    predictors = checked_predictors(predictors)
    cepstra = np.empty_like(predictors)
    _cepstra(predictors, cepstra)
    return cepstra


def checked_predictors(predictors: Floats) -> Floats:
    if (predictors := as_float32(predictors)).ndim != 2 or not predictors.shape[1]:
        raise InputError(f"Predictors must be [frames, order], not {predictors.shape}.")
    return predictors


@inlined
def _levinson(lags: Floats, predictor: Floats) -> None:
    error = load(lags, 0, 0) * (1 + _WHITE_NOISE) + 1e-20
    for m in range(len(predictor)):
        residue = load(lags, m + 1, 0)
        for i in range(m):
            residue += load(predictor, i, 0) * load(lags, m - i, 0)
        reflection = maximum(
            minimum((0.0 - residue) / error, LARGEST_REFLECTION), -LARGEST_REFLECTION
        )
        for i in range((m + 1) // 2):
            near, far = load(predictor, i, 0), load(predictor, m - 1 - i, 0)
            store(predictor, i, 0, near + reflection * far)
            store(predictor, m - 1 - i, 0, far + reflection * near)
        store(predictor, m, 0, reflection)
        error = maximum(error * (1.0 - reflection * reflection), 1e-30)


@kernel
def _lpc(
    samples: Floats,
    rows: Floats,
    hop: int,
    taper: Floats,
    preemphasis: float,
    remove_dc: bool,
    damping: Floats,
) -> None:
    order = len(damping)
    staged, tile = staging_area(len(taper), hop), scratch(len(taper))
    lags, predictor = scratch(order + 1), scratch(order)
    for first in range(0, len(rows), LANES):
        load_frames(samples, first, taper, preemphasis, remove_dc, staged, tile)
        for lag in range(order + 1):
            store(lags, lag, 0, autocorrelation(tile, lag))
        _levinson(lags, predictor)
        for i in range(order):
            store(predictor, i, 0, load(predictor, i, 0) * damping[i])
        unload(predictor, first, rows)


@kernel
def _cepstra(predictors: Floats, rows: Floats) -> None:
    order = predictors.shape[1]
    predictor, cepstrum = scratch(order), scratch(order)
    for first in range(0, len(rows), LANES):
        load_tile(predictors, first, predictor)
        for n in range(1, order + 1):
            total = load(predictor, n - 1, 0)
            for k in range(1, n):
                total += load(cepstrum, k - 1, 0) * load(predictor, n - k - 1, 0) * (k / n)
            store(cepstrum, n - 1, 0, 0.0 - total)
        unload(cepstrum, first, rows)
