"""How fast features change."""

import numpy as np

from earmark.arrays import Floats


def deltas(frames: Floats) -> Floats:
    """The least-squares slope over five frames, with the end frames repeated."""
    padded = np.concatenate([frames[:1], frames[:1], frames, frames[-1:], frames[-1:]])
    slopes: Floats = (padded[3:-1] - padded[1:-3]) * 0.1 + (padded[4:] - padded[:-4]) * 0.2
    return slopes
