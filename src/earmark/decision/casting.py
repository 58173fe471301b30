"""Naming all the voices of one recording together, at the same false-accept rate for each.

Once a name has gone to one voice, the others have fewer names to be mistaken for, so a lower
score will do for those that are left.
"""

import numpy as np

from earmark.arrays import Floats
from earmark.decision.calibration import Calibration, threshold
from earmark.decision.normalisation import among_voices

#: The share of the rate that is spent on names already given: one person may be heard as two.
_SECOND_VOICE_SHARE = 0.1


def cast(scores: Floats, calibration: Calibration, false_accept: float) -> list[int | None]:
    """From standard scores, [voices, names], each voice's name or None."""
    scores = among_voices(scores, calibration)
    chosen: list[int | None] = [None] * len(scores)
    taken: set[int] = set()
    for voice in np.argsort(-scores.max(axis=1), kind="stable"):
        if (best := int(scores[voice].argmax())) in taken:
            share, names = _SECOND_VOICE_SHARE, len(taken)
        else:
            share, names = 1 - _SECOND_VOICE_SHARE * bool(taken), scores.shape[1] - len(taken)
        # A share of the rate for these names is, near enough, the whole rate for more of them.
        if scores[voice, best] >= threshold(false_accept, names / share):
            chosen[voice] = best
            taken.add(best)
    return chosen
