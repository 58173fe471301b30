"""Drawing high voices as often as low ones.

Few corpora say who is a woman, and most hold far more men. Pitch stands in for the label.
"""

from collections.abc import Sequence

import numpy as np

from earmark.arrays import Floats
from earmark.audio.signal import SPEECH_RATE
from earmark.features.pitch import median_pitch_hz
from earmark.runtime.threads import parallel_map

#: Nearly all men speak below this pitch, and nearly all women and children above it.
_DIVIDING_HZ = 160
_PITCH_SAMPLES = 4 * SPEECH_RATE


def balanced(shares: Floats, voices: Sequence[np.ndarray], corpora: np.ndarray) -> Floats:
    """`shares`, with each corpus's total split evenly between its high and its low voices."""
    pitches_hz = parallel_map(lambda voice: median_pitch_hz(voice[:_PITCH_SAMPLES]) or 0, voices)
    is_high = np.array(pitches_hz) > _DIVIDING_HZ
    result = shares.astype(float)
    for corpus in np.unique(corpora):
        high, low = (corpora == corpus) & is_high, (corpora == corpus) & ~is_high
        # Low voices are never drawn more: a corpus of children should stay one.
        if 0 < (high_total := shares[high].sum()) < (low_total := shares[low].sum()):
            half = (high_total + low_total) / 2
            result[high] *= half / high_total
            result[low] *= half / low_total
    return result
