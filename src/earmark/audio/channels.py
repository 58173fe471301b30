"""Simulated channels: microphones, telephone lines, rooms and noise.

The pieces are frequency responses, so that a whole chain costs one FFT.
"""

from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.audio.signal import Audio

TELEPHONE_BAND_HZ = (300.0, 3400.0)


def random_colour(hz: Floats, spread_db: float, rng: np.random.Generator) -> Floats:
    """The gain at `hz` of a random microphone: a tilt, and bumps about `spread_db` high."""
    knots = np.linspace(0, 1, rng.integers(5, 14))
    gain_db = rng.normal(0, spread_db, len(knots)) + rng.normal(0, spread_db) * (2 * knots - 1)
    position = (hz / 8000) ** rng.uniform(0.4, 1.0)
    return as_float32(10 ** (np.interp(position, knots, gain_db) / 20))


def band_pass(hz: Floats, low_hz: float, high_hz: float, order: int = 4) -> Floats:
    """The gain at `hz` of Butterworth slopes at either end of a band."""
    below = (low_hz / np.maximum(hz, 1.0)) ** (2 * order)
    return as_float32(((1 + below) * (1 + (hz / high_hz) ** (4 * order))) ** -0.5)


def line_limit(hz: Floats) -> Floats:
    """The gain at `hz` of a trip through 8 kHz sampling."""
    return as_float32(np.clip((4000 - hz) / 250, 0, 1))


def random_room(sample_rate: int, rng: np.random.Generator, distant: bool = False) -> Floats:
    """An impulse response: the direct sound, then a noise tail whose treble dies sooner.

    A `distant` speaker is across a hall, which rings twice as long and drowns the direct sound.
    """
    size, extra_tail_db = (2, 9) if distant else (1, 0)
    seconds = np.arange(int(0.6 * size * sample_rate)) / sample_rate
    reverberation_seconds = size * rng.uniform(0.2, 0.8)
    noise = rng.standard_normal(len(seconds))
    bass = np.convolve(noise, np.hanning(9) / 4, "same")
    decay = 1000 ** (-seconds / reverberation_seconds)
    tail = (bass * decay + (noise - bass) * decay**1.5) * (seconds > rng.uniform(0.001, 0.008))
    tail *= 10 ** ((extra_tail_db - rng.uniform(-6, 8)) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return as_float32(tail)


def _frequencies(audio: Audio, spare: int) -> Floats:
    """The FFT bins for filtering `audio`, with `spare` samples to keep a tail from wrapping."""
    needed = len(audio.samples) + spare
    step = 1 << max(needed.bit_length() - 4, 1)  # Lengths with small factors transform quickly.
    return as_float32(np.fft.rfftfreq(-(-needed // step) * step, 1 / audio.sample_rate))


def _filtered(audio: Audio, gain: np.ndarray) -> Floats:
    size = 2 * (len(gain) - 1)
    return as_float32(np.fft.irfft(np.fft.rfft(audio.samples, size) * gain)[: len(audio.samples)])


def _hiss(audio: Audio, rng: np.random.Generator) -> Audio:
    return Audio(rng.standard_normal(len(audio.samples), np.float32), audio.sample_rate)


def _coloured_noise(audio: Audio, rng: np.random.Generator) -> Floats:
    hz = _frequencies(audio, 0)
    slope = (1 + hz / 100) ** -rng.uniform(0, 1)
    return _filtered(_hiss(audio, rng), random_colour(hz, 4, rng) * slope)


def _mixed(speech: Floats, noise: Floats, snr_db: float, sample_rate: int) -> Audio:
    gain = float(speech.std() / max(float(noise.std()), 1e-9)) * 10 ** (-snr_db / 20)
    return Audio(speech + gain * noise, sample_rate)


def through_telephone(audio: Audio, rng: np.random.Generator) -> Audio:
    """A random handset, the 300-3400 Hz band, and line noise 20-35 dB down. The rate is kept."""
    hz = _frequencies(audio, 256)
    line = line_limit(hz)
    speech = _filtered(
        audio, random_colour(hz, 2.5, rng) * band_pass(hz, *TELEPHONE_BAND_HZ) * line
    )
    noise = _filtered(_hiss(audio, rng), line)
    return _mixed(speech, noise, rng.uniform(20, 35), audio.sample_rate)


def with_noise(
    audio: Audio, rng: np.random.Generator, snr_db: float, noise: Floats | None = None
) -> Audio:
    """Add `noise`, looped to length, or else noise of a random colour."""
    if noise is None:
        noise = _coloured_noise(audio, rng)
    return _mixed(audio.samples, np.resize(noise, len(audio.samples)), snr_db, audio.sample_rate)


def through_room(audio: Audio, rng: np.random.Generator, response: Floats | None = None) -> Audio:
    """Reverberate with the impulse `response`, or else with a random room's."""
    if response is None:
        response = random_room(audio.sample_rate, rng)
    response = response[np.abs(response).argmax() :]
    size = 2 * (len(_frequencies(audio, len(response))) - 1)
    return Audio(_filtered(audio, np.fft.rfft(response, size)), audio.sample_rate)


@dataclass(frozen=True, eq=False)
class Room:
    """One random room, with its microphone and its steady noise, for several people to share."""

    response: Floats
    microphone_seed: int
    noise: Floats
    snr_db: float

    @classmethod
    def random(cls, sample_rate: int, rng: np.random.Generator) -> "Room":
        noise = _coloured_noise(Audio(np.zeros(4 * sample_rate, np.float32), sample_rate), rng)
        return cls(
            random_room(sample_rate, rng), int(rng.integers(1 << 30)), noise, rng.uniform(10, 25)
        )

    def __call__(self, audio: Audio, rng: np.random.Generator) -> Audio:
        heard = through_room(audio, rng, self.response)
        colour = random_colour(
            _frequencies(heard, 256), 3, np.random.default_rng(self.microphone_seed)
        )
        noise = np.roll(self.noise, rng.integers(len(self.noise)))
        return with_noise(
            Audio(_filtered(heard, colour), audio.sample_rate), rng, self.snr_db, noise
        )


def band_limited(audio: Audio) -> Audio:
    """The telephone band alone, with no handset and no noise."""
    hz = _frequencies(audio, 256)
    return Audio(
        _filtered(audio, band_pass(hz, *TELEPHONE_BAND_HZ) * line_limit(hz)), audio.sample_rate
    )
