"""From several channels to one."""

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.errors import AudioError


def to_mono(samples: Floats, channel: int | None = None) -> Floats:
    """Channel number `channel` (from 1) of [frames, channels], or else their average.

    A channel wired in opposite phase to the loudest is inverted first, or they would cancel.
    """
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    if channel is not None and not 1 <= channel <= channels:
        raise AudioError(f"there is no channel {channel}; choose from 1 to {channels}.")
    if samples.ndim == 1:
        return samples
    if channel is not None or channels == 1 or not len(samples):
        return as_float32(samples[:, (channel or 1) - 1])
    tracks = as_float32(samples.T)
    centred = tracks - tracks.mean(axis=1, keepdims=True)
    energies = np.einsum("ij,ij->i", centred, centred)
    agreement = np.einsum("ij,j->i", centred, centred[energies.argmax()])
    opposed = agreement < -0.3 * np.sqrt(energies) * np.sqrt(energies.max())
    return as_float32(np.einsum("i,ij->j", as_float32(np.where(opposed, -1, 1) / channels), tracks))
