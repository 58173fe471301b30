"""Grouping a recording's windows by voice.

The yardstick is the recording's own: how alike neighbouring windows are, which mostly hold one
voice. So no threshold belongs to any one network, and none needs setting for a noisy room.
"""

import numpy as np

from earmark.arrays import Floats, Ints, as_float32, unit_length
from earmark.runtime.threads import slices

#: Groups are one voice if their windows are at least this share as alike as neighbours are.
_SAME_VOICE = 0.76
#: The similarity of neighbours that is assumed until some have been heard.
USUAL_SIMILARITY = 0.5
#: Groups whose mean vectors agree this well are one voice, however scattered their windows.
_SAME_DIRECTION = 0.72
_FEWEST_WINDOWS = 3
_WINDOWS_AT_ONCE = 400


def _neighbour_similarity(vectors: Floats, windows: Ints) -> float:
    following = np.searchsorted(windows[:, 0], windows[:, 1])  # The next that shares no audio.
    pairs = np.flatnonzero(following < len(windows))[:: 1 + len(windows) // 4000]
    similarity = np.einsum(
        "ij,ij->i", as_float32(vectors[pairs]), as_float32(vectors[following[pairs]])
    )
    return float(np.percentile([*similarity, *[USUAL_SIMILARITY] * 2], 65))


def _merge(
    sums: Floats, counts: Floats, least: float, fewest: int = 1, by_direction: bool = False
) -> tuple[Floats, Floats]:
    """Join the most alike groups, while they are `least` alike and more than `fewest` remain.

    Similarity is the mean over pairs of windows or, `by_direction`, the cosine of the means.
    Each group is the sum of its windows' vectors, and their count.
    """
    sums, counts = sums.copy(), counts.copy()
    means = unit_length(sums) if by_direction else sums / counts[:, None]
    similarity = means @ means.T
    np.fill_diagonal(similarity, -np.inf)
    for _ in range(len(sums) - fewest):
        keep, drop = np.unravel_index(similarity.argmax(), similarity.shape)
        if similarity[keep, drop] < least:
            break
        sums[keep] += sums[drop]
        counts[keep], counts[drop] = counts[keep] + counts[drop], 0
        means[keep] = unit_length(sums[keep]) if by_direction else sums[keep] / counts[keep]
        similarity[keep] = similarity[:, keep] = np.where(counts > 0, means @ means[keep], -np.inf)
        similarity[drop] = similarity[:, drop] = similarity[keep, keep] = -np.inf
    return sums[counts > 0], counts[counts > 0]


def _substantial(
    sums: Floats, counts: Floats, fewest_windows: float, fewest: int
) -> tuple[Floats, Floats]:
    """Drop the small groups, which are coughs, overlaps and windows that straddle two turns."""
    kept = np.argsort(-counts, kind="stable")[: max(fewest, int((counts >= fewest_windows).sum()))]
    return sums[kept], counts[kept]


def find_voices(vectors: Floats, windows: Ints, speakers: int | None) -> Floats:
    """A unit vector for each voice: `speakers` of them if given and there are windows enough."""
    least, fewest = _SAME_VOICE * _neighbour_similarity(vectors, windows), speakers or 1
    # Some minutes at a time first, which keeps the work linear in the recording's length.
    groups = []
    for part in slices(len(vectors), _WINDOWS_AT_ONCE):
        ones = np.ones(part.stop - part.start, np.float32)
        groups.append(
            _substantial(*_merge(as_float32(vectors[part]), ones, least, fewest), 2, fewest)
        )
    sums, counts = (np.concatenate(each) for each in zip(*groups, strict=True))
    sums, counts = _merge(sums, counts, least, fewest)
    sums, counts = _substantial(sums, counts, _FEWEST_WINDOWS + len(vectors) ** 0.5 / 10, fewest)
    sums, _ = _merge(sums, counts, -2 if speakers else _SAME_DIRECTION, fewest, by_direction=True)
    return unit_length(sums)
