import numpy as np
import pytest
from support import RATE, samples, silence

from earmark.features.pitch import _aperiodic_shares, median_pitch_hz


@pytest.mark.parametrize("hz", [70, 110, 233, 440])
@pytest.mark.parametrize("lowest_harmonic", [1, 3])  # A telephone loses the first few.
def test_the_pitch_of_a_buzz_in_noise(hz, lowest_harmonic):
    times = np.arange(RATE) / RATE
    buzz = sum(np.sin(2 * np.pi * hz * n * times) / n for n in range(lowest_harmonic, 9))
    noise = np.random.default_rng(0).normal(0, 0.03, RATE)
    assert median_pitch_hz(buzz + noise) == pytest.approx(hz, rel=0.02)


def test_the_differences_are_those_of_the_papers_equations():
    frame = samples("june-2", 1, 2)[:666].astype(float)
    differences = [np.square(frame[:400] - frame[lag : lag + 400]).sum() for lag in range(1, 267)]
    expected = [value / np.mean(differences[: lag + 1]) for lag, value in enumerate(differences)]
    assert _aperiodic_shares(frame[None])[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "sound", [silence(0), silence(1), np.random.default_rng(0).normal(0, 0.1, RATE)]
)
def test_silence_and_hiss_have_no_pitch(sound):
    assert median_pitch_hz(sound) is None
