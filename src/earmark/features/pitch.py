"""A voice's usual pitch, by YIN (de Cheveigné and Kawahara, 2002)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.arrays import Floats
from earmark.audio.signal import SPEECH_RATE

_SHORTEST_LAG, _LONGEST_LAG = SPEECH_RATE // 500, SPEECH_RATE // 60
#: In samples: how much is compared at each lag, and the step from frame to frame.
_COMPARED, _HOP = 400, 320
_FFT_SIZE = 1024
#: A frame is voiced if at most this share of its power is not periodic.
_APERIODIC_SHARE = 0.25
#: Hum in a pause is periodic too, so a voiced frame is also within 20 dB of the loud ones.
_QUIETEST = 0.01
_FEWEST_VOICED_FRAMES = 10


def median_pitch_hz(samples: Floats) -> float | None:
    """Of a few seconds at 16 kHz. None if next to nothing is voiced, as in a whisper."""
    if len(samples) < _COMPARED + _LONGEST_LAG:
        return None
    frames = sliding_window_view(samples.astype(float), _COMPARED + _LONGEST_LAG)[::_HOP]
    powers = frames.var(axis=1)
    loud = frames[powers > _QUIETEST * np.percentile(powers, 95)]
    shares = _aperiodic_shares(loud)[:, _SHORTEST_LAG - 1 :]

    # Multiples of the period dip too, so the period is the bottom of the first deep dip.
    is_bottom = (shares[:, :-1] < _APERIODIC_SHARE) & (shares[:, :-1] <= shares[:, 1:])
    periods = _SHORTEST_LAG + is_bottom[is_bottom.any(axis=1)].argmax(axis=1)
    if len(periods) < _FEWEST_VOICED_FRAMES:
        return None
    return SPEECH_RATE / float(np.median(periods))


def _aperiodic_shares(frames: Floats) -> Floats:
    """[frames, lags from 1]: YIN's cumulative mean normalised difference."""
    lags = np.arange(1, _LONGEST_LAG + 1)
    whole, head = (np.fft.rfft(each, _FFT_SIZE) for each in (frames, frames[:, :_COMPARED]))
    products = np.fft.irfft(whole * head.conj())[:, lags]
    running_energy = np.cumsum(np.square(frames), axis=1)
    head_energy = running_energy[:, [_COMPARED - 1]]
    shifted_energy = running_energy[:, lags + _COMPARED - 1] - running_energy[:, lags - 1]
    differences = head_energy + shifted_energy - 2 * products
    shares: Floats = differences * lags / np.maximum(np.cumsum(differences, axis=1), 1e-20)
    return shares
