"""The first paper's selection of voiced frames.

The paper names no method. This is Boersma's (1993): a frame is voiced if its autocorrelation,
divided by the window's own, peaks at a lag that a pitch could have.
"""

import numpy as np

from earmark.arrays import Floats, Mask, as_float32
from earmark.features.framing import Framing, autocorrelation, load_frames, staging_area
from earmark.runtime.compiling import kernel
from earmark.runtime.simd import LANES, maximum, scratch, splat, store
from earmark.runtime.tiles import unload

_LOWEST_PITCH_HZ, _HIGHEST_PITCH_HZ = 70, 450
_PERIODICITY = 0.45
#: Hum in a pause is periodic too, so a voiced frame is also within 40 dB of the loud ones.
_QUIETEST = 1e-4


def voiced_frames(samples: Floats, framing: Framing) -> Mask:
    """One flag for each frame."""
    shortest = framing.sample_rate // _HIGHEST_PITCH_HZ
    longest = min(framing.sample_rate // _LOWEST_PITCH_HZ, framing.length // 2)
    window = np.correlate(framing.taper, framing.taper, "full")[framing.length - 1 :]
    # Pre-emphasis would weaken the low harmonics that carry the pitch.
    settings = (framing.hop, framing.taper, shortest, as_float32(window[0] / window[: longest + 1]))
    peaks = framing.analyse(samples, 2, _peaks, settings)
    energy, peak = peaks.T
    loud = np.percentile(energy, 95) if len(energy) else 0.0
    voiced: Mask = (peak > _PERIODICITY * energy) & (energy > _QUIETEST * loud)
    return voiced


@kernel
def _peaks(
    samples: Floats, rows: Floats, hop: int, taper: Floats, shortest: int, gains: Floats
) -> None:
    staged, tile, found = staging_area(len(taper), hop), scratch(len(taper)), scratch(2)
    for first in range(0, len(rows), LANES):
        load_frames(samples, first, taper, 0.0, True, staged, tile)
        peak = splat(0.0)
        for lag in range(shortest, len(gains)):
            peak = maximum(peak, autocorrelation(tile, lag) * gains[lag])
        store(found, 0, 0, autocorrelation(tile, 0))
        store(found, 1, 0, peak)
        unload(found, first, rows)
