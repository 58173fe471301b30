"""What an impostor's score looks like, and so where a match begins.

Scores depend on the clip's length and bandwidth. A calibration holds the place and spread of
impostors' scores for each, which puts every score on one scale: standard deviations above an
impostor. A threshold on that scale depends only on the false-accept rate and the gallery's size.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import msgspec
import numpy as np

from earmark.arrays import Floats, Mask
from earmark.engines.base import Scores

#: The clip lengths at which scores are measured.
SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0)
#: Past the last, impostors' highest scores still rise this much with each doubling, up to a limit.
_SPREAD_PER_DOUBLING, _SETTLED_SECONDS = 0.05, 48.0
#: [wideband or narrowband][SECONDS].
Table: TypeAlias = list[list[float]]


@dataclass(frozen=True)
class BandStatistics:
    """What else is known of impostors in one bandwidth."""

    #: The mean of their standard scores. Only the tail follows the normal curve.
    mean: float = 0.0
    #: What sharing a room, or a line, adds to the raw score between two long recordings.
    shared_lift: float = 0.0
    #: What it multiplies their deviation by, over all such rooms or lines.
    shared_spread: float = 1.0
    #: How far those who were measured shared one already, from 0 to 1.
    sharing: float = 0.0


@dataclass(frozen=True)
class Calibration:
    location: Table
    scale: Table
    #: Fitted on the shipped cohort, on speakers kept out of training, or on the user's own corpus.
    origin: Literal["cohort", "held-out", "user"] = "cohort"
    #: The line from a standard score to a log-likelihood ratio, if fitted on the user's audio.
    llr_slope: Table | None = None
    llr_offset: Table | None = None
    #: Wideband, then narrowband.
    bands: tuple[BandStatistics, BandStatistics] = (BandStatistics(), BandStatistics())

    def standardise(self, scores: Scores, seconds: float) -> Floats:
        location, scale = (_at(t, scores.narrowband, seconds) for t in (self.location, self.scale))
        standard: Floats = (scores.values - location) / (scale * _widening(seconds))
        return standard

    def scale_at(self, narrowband: bool, seconds: float) -> float:
        """The raw score that one standard deviation stands for."""
        return _interpolated(self.scale[narrowband], seconds) * _widening(seconds)

    def llrs(self, standard: Scores, seconds: float) -> Floats | None:
        if self.llr_slope is None or self.llr_offset is None:
            return None
        slope, offset = (
            _at(table, standard.narrowband, seconds) for table in (self.llr_slope, self.llr_offset)
        )
        ratios: Floats = slope * standard.plain + offset  # The line was fitted on plain scores.
        return ratios

    def with_sharing_of(self, other: "Calibration") -> "Calibration":
        """This one, with what `other` knows of shared channels."""
        wide, narrow = (
            replace(own, shared_lift=theirs.shared_lift, shared_spread=theirs.shared_spread)
            for own, theirs in zip(self.bands, other.bands, strict=True)
        )
        return replace(self, bands=(wide, narrow))

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def from_json(cls, text: str) -> "Calibration":
        """Raises `ValueError` if the text is not a calibration's."""
        return msgspec.json.decode(text, type=cls)

    def __post_init__(self) -> None:
        tables = np.array([self.location, self.scale])
        if tables.shape != (2, 2, len(SECONDS)) or not (tables[1] > 0).all():
            raise ValueError("a calibration needs a positive scale for each length and bandwidth")


def _widening(seconds: float) -> float:
    doublings = math.log2(min(max(seconds, SECONDS[-1]), _SETTLED_SECONDS) / SECONDS[-1])
    return 1 + _SPREAD_PER_DOUBLING * doublings


def _interpolated(row: list[float], seconds: float) -> float:
    """Between the lengths, each of which is twice the last, on a logarithmic axis."""
    place = min(math.log2(max(seconds, SECONDS[0]) / SECONDS[0]), len(SECONDS) - 1)
    below = min(int(place), len(SECONDS) - 2)
    return row[below] + (place - below) * (row[below + 1] - row[below])


def _at(table: Table, narrowband: Mask, seconds: float) -> Floats:
    wide, narrow = (np.float32(_interpolated(row, seconds)) for row in table)
    return np.where(narrowband, narrow, wide)
