"""Batches of training crops, each heard at another speed and through another channel."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from earmark.arrays import Floats, Ints, as_float32
from earmark.audio import channels
from earmark.audio.codecs import G723_1, Codec
from earmark.audio.signal import SPEECH_RATE, Audio

#: A voice played 10% slower or faster counts as another speaker.
SPEEDS = (1.0, 0.9, 1.1)
_VARIANTS = 600
#: Their delays are a few milliseconds at most, so crops can pass through end to end.
_CALL_CODECS = (G723_1, Codec("libopus", 8000, 6000), Codec("libopus", 8000, 9000))


def excerpt(samples: np.ndarray, length: int, rng: np.random.Generator) -> Floats:
    """`length` samples from a random place, looping a recording that is too short."""
    start = rng.integers(max(len(samples) - length, 0) + 1)
    return as_float32(np.resize(samples[start : start + length], length))


def _levelled(spectra: np.ndarray) -> np.ndarray:
    parts = spectra.view(np.float32)
    levels: Floats = np.sqrt(np.einsum("...i,...i->...", parts, parts))[..., None]
    spectra *= 1 / (levels + 1e-9)
    return spectra


class Augmenter:
    """Applies speed, room, noise, microphone and telephone between one FFT and its inverse.

    Convolution is circular: a crop's tail wraps round, as the speech before it would have rung.
    """

    def __init__(
        self,
        length: int,
        noises: Sequence[Floats] = (),
        rooms: Sequence[Floats] = (),
        colour_db: float = 2.0,
        clean_share: float = 0.35,
        distant_share: float = 0.0,
    ) -> None:
        rng = np.random.default_rng(0)
        hz = as_float32(np.fft.rfftfreq(length, 1 / SPEECH_RATE))
        self.length = length
        self._clean_share = clean_share
        self._line = channels.line_limit(hz)
        variants = range(_VARIANTS)
        self._colours = [channels.random_colour(hz, colour_db, rng) for _ in variants]
        self._bands = [
            channels.band_pass(
                hz, rng.uniform(100, 400), rng.uniform(3100, 3900), int(rng.integers(2, 6))
            )
            * channels.random_colour(hz, 2.5, rng)
            for _ in variants
        ]
        # Cheap microphones and codecs cut the deep bass and the top octave at will.
        self._edges = [
            channels.band_pass(
                hz, rng.uniform(10, 130), rng.uniform(5500, 12000), int(rng.integers(1, 7))
            )
            for _ in variants
        ]
        self._rooms = [self._room(rooms if index % 2 else (), rng) for index in variants]
        for index in range(round(distant_share * _VARIANTS)):
            self._rooms[index] = fft.rfft(channels.random_room(SPEECH_RATE, rng, True), length)
        self._hisses = [
            _levelled(fft.rfft(rng.standard_normal(length, np.float32))) for _ in variants
        ]
        self._noises = [
            _levelled(
                hiss * channels.random_colour(hz, 5, rng) / (1 + hz / 100) ** rng.uniform(0, 1.2)
            )
            for hiss in self._hisses
        ]
        for index in range(3 * _VARIANTS if noises else 0):
            self._noises.append(
                _levelled(fft.rfft(excerpt(noises[index % len(noises)], length, rng)))
            )

    def _room(self, measured: Sequence[Floats], rng: np.random.Generator) -> np.ndarray:
        if measured:
            response = measured[int(rng.integers(len(measured)))]
            response = response[np.abs(response).argmax() :][:12000]
            # A quicker decay makes smaller rooms of the few that were measured.
            response = response * np.exp(
                -rng.uniform(0, 12) * np.arange(len(response)) / SPEECH_RATE
            )
        else:
            response = channels.random_room(SPEECH_RATE, rng)
        return np.asarray(fft.rfft(as_float32(response), self.length))

    def spectra(
        self, recordings: Sequence[np.ndarray], speeds: Ints, rng: np.random.Generator
    ) -> np.ndarray:
        """The spectrum of a random crop of each recording, at SPEEDS[speeds]."""
        bins = self.length // 2 + 1
        spectra = np.empty((len(recordings), bins), np.complex64)
        for index, speed in enumerate(SPEEDS):
            if len(rows := np.flatnonzero(speeds == index)):
                crops = [
                    excerpt(recordings[row], round(self.length * speed), rng)
                    for row in rows.tolist()
                ]
                played = fft.rfft(np.array(crops))[:, :bins]
                # Slowing empties the top of the band; mirror it in, or that gives the speed away.
                spectra[rows] = np.pad(played, ((0, 0), (0, bins - played.shape[1])), "reflect")
        return spectra

    def degrade(
        self,
        spectra: np.ndarray,
        rng: np.random.Generator,
        telephone_share: float = 0.2,
        household: int = 1,
        codec_share: float = 0.0,
    ) -> Floats:
        """Waveforms [batch, length] at the level of loud 16-bit speech.

        Each run of `household` crops shares one room, noise, microphone, line and codec.
        """

        def pick(options: Sequence[np.ndarray]) -> np.ndarray:
            return options[int(rng.integers(len(options)))]

        def down(low_db: float, high_db: float) -> float:
            return 10 ** (-rng.uniform(low_db, high_db) / 20)

        coded = []
        for first in range(0, len(spectra), household):
            spectrum = spectra[first : first + household]
            is_call = rng.random() < telephone_share
            is_clean = rng.random() < (0.7 if is_call else self._clean_share)
            if not is_clean and rng.random() < 0.7:
                spectrum *= pick(self._rooms)
            _levelled(spectrum)
            if rng.random() < 0.8:
                spectrum += pick(self._noises) * (down(25, 50) if is_clean else down(6, 28))
            if rng.random() < 0.8:
                spectrum *= pick(self._colours) * pick(self._edges)
            if is_call:
                spectrum *= pick(self._bands)
                _levelled(spectrum)
                spectrum += pick(self._hisses) * down(13, 40)
                spectrum *= self._line
                if codec_share and rng.random() < codec_share:
                    coded.append(slice(first, first + household))
        waves = as_float32(fft.irfft(_levelled(spectra)) * np.float32(2000 * self.length))
        for rows in coded:
            waves[rows] = _through(_CALL_CODECS[rng.integers(len(_CALL_CODECS))], waves[rows])
        return waves


def _through(codec: Codec, crops: Floats) -> Floats:
    heard = np.resize(codec(Audio(crops.ravel(), SPEECH_RATE)).samples, crops.shape)
    return as_float32(heard * crops.std() / (heard.std() + 1e-9))
