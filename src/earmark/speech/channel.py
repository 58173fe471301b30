"""What a clip's sound says of the room and microphone that it came through."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.features.kaldi import PCM_SCALE
from earmark.speech.detector import DETECTOR_BANK

FLOOR_BANDS = DETECTOR_BANK.bands
#: The share of a band's frames that counts as its floor, and as its peaks.
_EXTREME_SHARE = 0.15
_NOISY_DB, _CLEAR_DB = 20.0, 34.0
_DB_PER_NEPER = 10 / np.log(10)


@dataclass(frozen=True, eq=False)
class Channel:
    """Between sounds a speaker falls silent, and what is left belongs to the place."""

    #: Each mel band's noise floor in dB, less their mean, so that gain changes nothing.
    floor_db: Floats
    #: How far the peaks stand above the floor: about 35 in a quiet room, and 15 in a noisy one.
    range_db: float

    @classmethod
    def of(cls, samples: Floats) -> "Channel":
        """From at least 32 ms of 16 kHz samples."""
        levels = np.sort(DETECTOR_BANK.log_energies(samples * PCM_SCALE).T)
        count = max(3, int(_EXTREME_SHARE * levels.shape[1]))
        floor, peaks = levels[:, :count].mean(axis=1), levels[:, -count:].mean()
        level = floor.mean()
        return cls(
            as_float32((floor - level) * _DB_PER_NEPER), float((peaks - level) * _DB_PER_NEPER)
        )

    @classmethod
    def mean(cls, channels: Sequence["Channel"], weights: Sequence[float]) -> "Channel":
        return cls(
            as_float32(np.average([each.floor_db for each in channels], 0, weights)),
            float(np.average([each.range_db for each in channels], 0, weights)),
        )

    @property
    def clarity(self) -> float:
        """From 0, where noise hides the fine likenesses between voices, to 1, where it does not."""
        return min(max((self.range_db - _NOISY_DB) / (_CLEAR_DB - _NOISY_DB), 0.0), 1.0)

    def distances_db(self, floors_db: Floats) -> Floats:
        """To each speaker's nearest of [speakers, floors, bands].

        It is under 2 within one room, and about 5 between two.
        """
        squares = np.square(floors_db - self.floor_db).sum(axis=2).min(axis=1)
        distances: Floats = np.sqrt(squares / FLOOR_BANDS)
        return distances
