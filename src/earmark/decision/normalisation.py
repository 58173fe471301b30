"""Using the rest of the gallery as a cohort (test normalisation). The ranking never changes."""

import numpy as np

from earmark.arrays import Floats

#: A calibration's word counts for as much as this many rivals' scores.
_PRIOR_RIVALS = 6
#: A mean of rivals up to this standard score is ordinary.
_ORDINARY = 0.3
#: Leaving out the best score narrows the others' variance by about this factor.
_TRIMMED_VARIANCE = 1.2
_MOST_RIVALS = 1000


def against_rivals(scores: Floats, rough: bool = False) -> Floats:
    """Correct a clip's standard scores by those of all but its best speaker.

    Rivals score high when a whole gallery shares a room, a microphone or a language that the
    engine was not calibrated on, and that would let strangers in. So scores are lowered then.
    A `rough` calibration is corrected both ways, and in its spread too.
    """
    rivals = np.sort(scores[:: 1 + len(scores) // _MOST_RIVALS])[:-1]
    if len(rivals) < 2:
        return scores
    trust, mean = len(rivals) / (len(rivals) + _PRIOR_RIVALS), float(rivals.mean())
    if not rough:
        return scores - trust * max(0.0, mean - _ORDINARY)
    variance = trust * _TRIMMED_VARIANCE * float(rivals.var(ddof=1)) + 1 - trust
    return (scores - trust * mean) / variance**0.5
