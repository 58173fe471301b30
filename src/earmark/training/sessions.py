"""Making log-mel crops differ as one person's recordings do from day to day.

Most training speakers were recorded once. Left alone, a network would know them by their
microphone, their noise floor and their pitch that day.
"""

from functools import cache

import numpy as np
from scipy.ndimage import uniform_filter1d

from earmark.arrays import Floats, as_float32
from earmark.features.kaldi import POVEY_BANK
from earmark.training.recipe import Stage

_NEPERS_PER_DB = np.log(10) / 10
#: Pitch moves in steps of this size, so that few matrices are needed.
_STEPS_PER_SEMITONE = 6


@cache
def _pitch_shifter(steps: int) -> Floats:
    """A [bands, bands] matrix that moves the harmonics in log-mel frames but not the envelope."""
    factor, weights = 2 ** (steps / _STEPS_PER_SEMITONE / 12), POVEY_BANK.weights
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


def _denoised(crops: Floats, rng: np.random.Generator) -> Floats:
    """As an editor's noise reduction leaves it: what is near each band's floor is pushed down."""
    tenth = crops.shape[1] // 10
    floors = np.partition(crops, tenth, axis=1)[:, tenth, None]
    nearness = np.clip(1 - (crops - floors) / rng.uniform(1.5, 4), 0, 1)
    return as_float32(crops - nearness * rng.uniform(3, 18) * _NEPERS_PER_DB)


def _compressed(crops: Floats, rng: np.random.Generator) -> Floats:
    """As a compressor or an expander leaves them: loud and quiet frames move together or apart."""
    levels = crops.max(axis=2, keepdims=True)
    levels = uniform_filter1d(levels, int(rng.integers(3, 20)), axis=1)
    return as_float32(crops + rng.uniform(-0.4, 0.25) * (levels - levels.mean(1, keepdims=True)))


def vary_delivery(crop: Floats, stage: Stage, rng: np.random.Generator) -> None:
    """Alter one person's [frames, bands] in place, as another mood or day would."""
    frames, bands = crop.shape
    if rng.random() < stage.pitch_share:
        furthest = round(stage.pitch_semitones * _STEPS_PER_SEMITONE)
        crop[:] = crop @ _pitch_shifter(int(rng.integers(-furthest, furthest + 1)))
    if rng.random() < stage.tempo_share:
        # Speaking faster runs off the end of the crop, so it wraps round.
        places = np.arange(frames) * np.exp(rng.uniform(-0.2, 0.2))
        crop[:] = crop[places.round().astype(int) % frames]
    if rng.random() < (0.15 if stage.ripple_db else 0.33):
        low = rng.integers(bands - 8)
        hidden = crop[:, low : low + rng.integers(1, 9)]
        hidden[:] = hidden.mean()


def vary_channel(crops: Floats, stage: Stage, rng: np.random.Generator) -> None:
    """Alter a household's [crops, frames, bands] in place, all by one microphone and editor."""
    if not stage.ripple_db:
        return
    if rng.random() < 0.3:
        crops[:] = _denoised(crops, rng)
    if rng.random() < stage.compressor_share:
        crops[:] = _compressed(crops, rng)
    if rng.random() < 0.9:
        crops += _ripple(crops.shape[2], stage.ripple_db, rng)
