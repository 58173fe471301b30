"""Making log-mel crops differ as one person's recordings do from day to day.

Most training speakers were recorded once. Left alone, a network would know them by their
microphone, their noise floor and their pitch that day.
"""

from functools import cache

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.features.kaldi import POVEY_BANK

_NEPERS_PER_DB = np.log(10) / 10
_PITCH_FACTORS = np.geomspace(1 / 1.12, 1.12, 24)


@cache
def _pitch_shifter(factor: float) -> Floats:
    """A [bands, bands] matrix that moves the harmonics in log-mel frames but not the envelope."""
    weights = POVEY_BANK.weights
    centres = weights @ np.arange(weights.shape[1]) / weights.sum(axis=1)
    bins_apart = centres[:, None] - centres
    envelope = np.exp(-0.5 * (bins_apart / 4) ** 2) * np.gradient(centres)
    envelope /= envelope.sum(axis=1, keepdims=True)
    moved = np.sinc(
        np.interp(centres / factor, centres, range(len(centres)))[:, None] - np.arange(len(centres))
    )
    resolved = np.clip((70 - centres[:, None]) / 20, 0, 1)  # Harmonics merge above about 2 kHz.
    same = np.eye(len(centres))
    return as_float32((same + resolved * (moved - same) @ (same - envelope)).T)


def _ripple(bands: int, spread_db: float, rng: np.random.Generator) -> Floats:
    """A microphone's and a desk's fine peaks and dips, and its own way with the band's two ends."""
    knots = rng.normal(0, spread_db * rng.uniform(0.3, 1.4), rng.integers(8, 32))
    gain_db = np.interp(np.arange(bands), np.sort(rng.uniform(-4, bands + 3, len(knots))), knots)
    gain_db += rng.normal(0, 2 * spread_db) * np.exp(-np.arange(bands) / rng.uniform(1, 5))
    if rng.random() < 0.2:
        gain_db -= np.clip(
            (np.arange(bands) - rng.uniform(bands - 12, bands - 2)) * rng.uniform(3, 12), 0, 45
        )
    return as_float32(gain_db * _NEPERS_PER_DB)


def _denoised(crop: Floats, rng: np.random.Generator) -> Floats:
    """As an editor's noise reduction leaves it: what is near each band's floor is pushed down."""
    floor = np.partition(crop, len(crop) // 10, axis=0)[len(crop) // 10]
    nearness = np.clip(1 - (crop - floor) / rng.uniform(1.5, 4), 0, 1)
    return as_float32(crop - nearness * rng.uniform(3, 18) * _NEPERS_PER_DB)


def vary_sessions(
    crops: Floats, pitch_share: float, ripple_db: float, rng: np.random.Generator
) -> None:
    """Alter [batch, frames, bands] in place."""
    bands = crops.shape[2]
    for crop in crops:
        if rng.random() < pitch_share:
            crop[:] = crop @ _pitch_shifter(rng.choice(_PITCH_FACTORS))
        if ripple_db and rng.random() < 0.3:
            crop[:] = _denoised(crop, rng)
        if ripple_db and rng.random() < 0.9:
            crop += _ripple(bands, ripple_db, rng)
        if rng.random() < (0.15 if ripple_db else 0.33):
            low = rng.integers(bands - 8)
            hidden = crop[:, low : low + rng.integers(1, 9)]
            hidden[:] = hidden.mean()
