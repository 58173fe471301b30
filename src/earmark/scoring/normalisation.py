"""Using the rest of the gallery as a cohort (test normalisation). The ranking never changes.

People who share a microphone, a room or a manner of speaking all score high against each other,
strangers included. A clip's rivals, which are all its scores but the best, show by how much.
"""

import math

import numpy as np

from earmark.arrays import Floats
from earmark.scoring.calibration import Calibration, Origin

#: By origin: how far above the ordinary to expect rivals, and how many rivals that counts for.
#: Held-out speakers were each recorded on their own, so a gallery is assumed to be more alike.
_PRIORS: dict[Origin, tuple[float, int]] = {"held-out": (0.9, 2), "user": (0, 4), "rough": (0, 6)}
#: Leaving out the best score narrows the others' variance by about this factor.
_TRIMMED_VARIANCE = 1.2
_MOST_RIVALS = 1000
_LIKELY_MATCH = 2.0


def t_norm(scores: Floats, calibration: Calibration) -> Floats:
    """Standard scores are only ever lowered, unless the calibration is a rough one."""
    return _corrected(scores, _ranked(scores)[:-1], calibration)


def among_voices(scores: Floats, calibration: Calibration) -> Floats:
    """The same for a recording's [voices, names]. They pool rivals to outvote a rough start."""
    if calibration.origin != "rough":
        return np.array([t_norm(row, calibration) for row in scores])
    # A guest's best score is a rival too, and leaving out many would understate the rest.
    rivals = [row[:-1] if row[-1] > _LIKELY_MATCH else row for row in map(_ranked, scores)]
    return _corrected(scores, np.concatenate(rivals), calibration)


def _ranked(scores: Floats) -> Floats:
    return np.sort(scores[:: 1 + len(scores) // _MOST_RIVALS])


def _corrected(scores: Floats, rivals: Floats, calibration: Calibration) -> Floats:
    rivals = rivals - calibration.ordinary
    expected, weight = _PRIORS[calibration.origin]
    shift = (float(rivals.sum()) + weight * expected) / (len(rivals) + weight)
    if calibration.origin != "rough":
        return scores - max(0.0, shift)
    scatter = _TRIMMED_VARIANCE * len(rivals) * float(rivals.var()) if len(rivals) else 0.0
    spread = math.sqrt((scatter + weight) / (max(len(rivals) - 1, 0) + weight))
    return (scores - shift) / spread
