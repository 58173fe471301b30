"""The third stage: grouping pieces of speech by voice.

A short piece's embedding is mostly noise, so its cosine is low even with its own voice. Cosines
are therefore divided by what one voice would give at those lengths, as measured in the recording
itself. The result, an *agreement*, is near 1 for one voice with any network and in any room.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from earmark.arrays import Floats, Ints, as_float32
from earmark.diarization.settings import Settings, SpeakerCount

#: How many pairs of pieces the usual noise counts for, beside those that were measured.
_ASSUMED_PAIRS = 3
_HALF_NOISE_RANGE_SECONDS = np.geomspace(0.2, 8, 60)


def link(similarities: Floats, least: float, fewest: int = 1) -> Ints:
    """A group for each row, from 0, by average linkage down to `least` or to `fewest` groups."""
    if len(similarities) < 2:
        return np.zeros(len(similarities), np.int32)
    top = float(similarities.max())
    tree = linkage(top - similarities[np.triu_indices(len(similarities), 1)], "average")
    groups: Ints = fcluster(tree, top - least, "distance")
    if groups.max() < fewest:
        groups = fcluster(tree, fewest, "maxclust")
    return groups - 1


@dataclass(frozen=True, eq=False)
class Embedded:
    """The pieces that the engine has heard."""

    #: [pieces, size], at length one.
    vectors: Floats
    #: For each piece: its length, its channel and its draft voice.
    seconds: Floats
    channels: Ints
    drafts: Ints


def cluster(pieces: Embedded, count: SpeakerCount, settings: Settings) -> tuple[Ints, Floats]:
    """Each piece's voice, from 0, and [pieces, voices]: its agreement with each."""
    clarity = _voice_share(pieces.seconds, _half_noise_seconds(pieces, settings))
    scaled = as_float32(pieces.vectors / np.sqrt(clarity)[:, None])
    agreements = scaled @ scaled.T
    np.fill_diagonal(agreements, 1)
    agreements -= settings.other_channel_penalty * (pieces.channels[:, None] != pieces.channels)

    longest_first = np.argsort(-pieces.seconds, kind="stable")
    long_enough = int((pieces.seconds >= settings.shortest_voice_seconds).sum())
    founders = longest_first[: max(long_enough, count.least)]
    # Asked for more voices than it hears, linkage would part with stray pieces first.
    for fewest in range(count.least, max(len(founders), count.least) + 1):
        groups = link(agreements[np.ix_(founders, founders)], settings.same_voice_agreement, fewest)
        sizes = np.bincount(groups, pieces.seconds[founders])
        fair = min(settings.piece_seconds, sizes.sum() / count.least / 2)
        if count.least == 1 or (sizes >= fair).sum() >= count.least:
            break
    weights = np.zeros((len(clarity), len(sizes)), np.float32)
    weights[founders, groups] = clarity[founders]
    weights = _joined(weights, agreements, pieces.seconds, count, settings)

    with_voices = agreements @ (weights / weights.sum(axis=0))
    return np.where(weights.any(axis=1), weights.argmax(1), with_voices.argmax(1)), with_voices


def _voice_share(seconds: Floats, half_noise_seconds: float) -> Floats:
    """The share of an embedding's energy that is the voice. Noise falls as speech lengthens."""
    return seconds / (seconds + half_noise_seconds)


def _half_noise_seconds(pieces: Embedded, settings: Settings) -> float:
    """The value that best explains the cosines between pieces of the same draft voice."""
    first, second = np.nonzero(np.triu(pieces.drafts[:, None] == pieces.drafts, 1))
    first, second = (each[:: 1 + len(each) // settings.most_linked] for each in (first, second))
    cosines = np.vecdot(pieces.vectors[first], pieces.vectors[second])
    usual = _voice_share(np.full(_ASSUMED_PAIRS, 2.0), settings.usual_half_noise_seconds)

    def misfit(candidate: float) -> float:
        shares = _voice_share(pieces.seconds, candidate)
        expected = np.sqrt(shares[first] * shares[second])
        assumed = usual - _voice_share(np.full(_ASSUMED_PAIRS, 2.0), candidate)
        # Absolute errors, so that the few pairs which are two people count for little.
        return float(np.abs(cosines - expected).sum() + np.abs(assumed).sum())

    return float(min(_HALF_NOISE_RANGE_SECONDS, key=misfit))


def _joined(
    weights: Floats, agreements: Floats, seconds: Floats, count: SpeakerCount, settings: Settings
) -> Floats:
    """Join the groups that chance could have parted, and more if there are too many.

    `weights` is [pieces, groups]: what each piece counts for in its group, and 0 in the others.
    """
    weights = weights.copy()
    sums, totals = weights.T @ agreements @ weights, weights.sum(axis=0)
    lengths, alive = seconds @ (weights > 0), list(range(weights.shape[1]))
    while len(alive) > count.least:
        between = sums[np.ix_(alive, alive)] / np.outer(totals[alive], totals[alive])
        doubt = settings.agreement_doubt * np.sqrt(np.add.outer(*[1 / lengths[alive]] * 2))
        surplus = between + doubt - settings.same_voice_agreement
        np.fill_diagonal(surplus, -np.inf)
        if surplus.max() < 0:
            if len(alive) <= count.most:
                break
            # Two people who talk at length are not made one to leave room for a cough.
            surplus /= np.add.outer(*[1 / lengths[alive]] * 2)
        kept, dropped = (alive[i] for i in np.unravel_index(surplus.argmax(), surplus.shape))
        for table in (weights.T, sums, sums.T, totals, lengths):
            table[kept] += table[dropped]
        alive.remove(dropped)
    return weights[:, alive]
