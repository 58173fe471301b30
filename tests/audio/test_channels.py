import numpy as np
import pytest
from scipy.signal import fftconvolve, welch
from support import RATE

from earmark import Audio
from earmark.audio import channels


@pytest.fixture
def hiss():
    return Audio(np.random.default_rng(1).normal(size=2 * RATE), RATE)


def test_a_telephone_passes_its_band_alone(hiss):
    hz, power = welch(
        channels.through_telephone(hiss, np.random.default_rng(0)).samples, RATE, nperseg=1024
    )
    inside = power[(hz > 500) & (hz < 3000)].mean()
    assert power[hz < 100].mean() < inside / 50
    assert power[hz > 4200].mean() < inside / 1e5


def test_a_room_is_a_convolution_from_the_direct_sound(hiss):
    response = channels.random_room(RATE, np.random.default_rng(0))
    heard = channels.through_room(hiss, None, np.pad(response, (50, 0)))
    np.testing.assert_allclose(
        heard.samples, fftconvolve(hiss.samples, response)[: 2 * RATE], atol=1e-4
    )


def test_noise_comes_at_the_ratio_asked_for(hiss):
    added = channels.with_noise(hiss, np.random.default_rng(0), 20).samples - hiss.samples
    assert added.std() == pytest.approx(0.1, rel=0.02)
