"""What a clip and an enrolment show of how like that person an impostor would sound.

Each measure runs from 0 to 1.
"""

import math

import numpy as np

from earmark.arrays import Floats, Ints
from earmark.engines.base import Scorer
from earmark.engines.probe import Probe

#: Noise floors this far apart come from different places; this near, from the same one.
_APART_DB, _TOGETHER_DB = 5.0, 1.6
#: In a clip this long, what is said moves an embedding as much as who says it.
_NOISE_SECONDS = 1.3
#: How far outside the cohort a voice begins to be unfamiliar, and is wholly so, in deviations.
_FAMILIAR, _UNFAMILIAR = 1.0, 2.4
#: Few strangers recorded apart pass the first of these with a GMM, and next to none the second.
_UNCOLOURED_COSINE, _COLOURED_COSINE = 0.035, 0.12


def ramp(value: float, at_zero: float, at_one: float) -> float:
    """From 0 to 1 in a straight line, and flat beyond."""
    return min(max((value - at_zero) / (at_one - at_zero), 0.0), 1.0)


def reliability(seconds: float) -> float:
    """Roughly the cosine between a clip's embedding and that of hours of the same voice."""
    return math.sqrt(seconds / (seconds + _NOISE_SECONDS))


def sharing(scorer: Scorer, probe: Probe, rows: Ints) -> Floats:
    """How surely a clip came through the channel of each of those speakers' enrolment."""
    distances_db = np.maximum(scorer.channel_distances_db(probe, rows), _TOGETHER_DB)
    remoteness = np.log(distances_db / _TOGETHER_DB) / math.log(_APART_DB / _TOGETHER_DB)
    # Calls share a network and its codec, even where they do not share a handset.
    are_both_calls = scorer.are_callers(rows) & probe.narrowband
    return np.where(are_both_calls, 1.0, np.maximum(1 - remoteness, 0))


def colouring(scorer: Scorer, probe: Probe, row: int) -> float:
    """How surely a clip is coloured like that speaker's enrolment, for engines with a GMM.

    A studio leaves no noise floor to compare, but a GMM hears its microphone and its processing.
    """
    return ramp(scorer.gmm_cosine(probe, row), _UNCOLOURED_COSINE, _COLOURED_COSINE)


class Novelty:
    """How unlike the cohort a voice is: a child's, say, or one in another language.

    Such voices lie off to one side of the cohort, all together, in directions where its speakers
    hardly differ. The Mahalanobis distance shows that.
    """

    def __init__(self, cohort: Floats) -> None:
        """`cohort` is [speakers, size], centred unit vectors."""
        scatter = cohort.T @ cohort
        # A cohort has about as many speakers as dimensions, so its scatter is shrunk by half.
        self._precision = np.linalg.inv(scatter + np.diag(scatter).mean() * np.eye(len(scatter)))
        within = (cohort @ self._precision * cohort).sum(axis=1)
        left_out = within / (1 - within)  # Each speaker's distance from all the others.
        self._usual, self._deviation = float(left_out.mean()), float(left_out.std())

    def __call__(self, vector: Floats) -> float:
        distance = float(np.einsum("ij,j->i", self._precision, vector) @ vector)
        return ramp((distance - self._usual) / self._deviation, _FAMILIAR, _UNFAMILIAR)
