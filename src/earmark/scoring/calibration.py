"""What a stranger's score looks like, and so where a match begins.

Scores depend on the clip's length and bandwidth. A calibration holds the place and spread of
strangers' scores for each, which puts every score on one scale: standard deviations above a
stranger. A threshold on that scale depends only on the false-accept rate and the gallery's size.
"""

import json
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from earmark.arrays import Floats
from earmark.engines.base import Scores

Origin = Literal["held-out", "rough", "user"]
#: The clip lengths at which scores are measured. Longer clips count as the last.
SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each table is [wideband or narrowband, SECONDS]."""

    location: Floats
    scale: Floats
    #: Fitted on held-out speakers, on the four reference voices, or on the user's own corpus.
    origin: Origin = "held-out"
    #: The mean standard score of the strangers it was fitted on.
    ordinary: float = 0.0
    #: The line from a standard score to a log-likelihood ratio, if fitted on the user's audio.
    llr_slope: Floats | None = None
    llr_offset: Floats | None = None

    def standardise(self, scores: Scores, seconds: float) -> Floats:
        location, scale = (_at(table, scores, seconds) for table in (self.location, self.scale))
        standard: Floats = (scores.values - location) / scale
        return standard

    def llrs(self, standard: Scores, seconds: float) -> Floats | None:
        if self.llr_slope is None or self.llr_offset is None:
            return None
        slope, offset = (
            _at(table, standard, seconds) for table in (self.llr_slope, self.llr_offset)
        )
        ratios: Floats = slope * standard.values + offset
        return ratios

    def to_json(self) -> str:
        return json.dumps(
            {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}
        )

    @classmethod
    def from_json(cls, text: str) -> "Calibration":
        fields: dict[str, Any] = {
            k: np.array(v) if isinstance(v, list) else v for k, v in json.loads(text).items()
        }
        return cls(**fields)


def _at(table: Floats, scores: Scores, seconds: float) -> Floats:
    last = len(SECONDS) - 1
    place = min(math.log2(max(seconds, SECONDS[0]) / SECONDS[0]), last)  # SECONDS doubles.
    below = min(int(place), last - 1)
    wide, narrow = (
        np.float32(row[below] + (place - below) * (row[below + 1] - row[below]))
        for row in table.tolist()
    )
    return np.where(scores.narrowband, narrow, wide)
