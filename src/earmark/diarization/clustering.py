"""The third stage: grouping pieces of speech by voice.

A short piece's embedding is mostly noise, so its cosine is low even with its own voice. Cosines
are therefore divided by what one voice would give at those lengths, as measured in the recording
itself. The result, an *agreement*, is near 1 for one voice with any network and in any room.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from earmark.arrays import Floats, Ints, Mask, as_float32
from earmark.diarization.segmenters import NOBODY
from earmark.diarization.settings import Settings, SpeakerCount

#: How many pairs of pieces the usual noise counts for, beside those that were measured.
_ASSUMED_PAIRS = 1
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
    #: For each piece: its length, its channel, its draft voice and its local speaker.
    seconds: Floats
    channels: Ints
    drafts: Ints
    local_speakers: Ints


def cluster(pieces: Embedded, count: SpeakerCount, settings: Settings) -> tuple[Ints, Floats]:
    """Each piece's voice, from 0, and [pieces, voices]: its agreement with each."""
    shares = _voice_share(pieces.seconds, _half_noise_seconds(pieces, settings))
    scaled = as_float32(pieces.vectors / np.sqrt(shares)[:, None])
    agreements = scaled @ scaled.T
    np.fill_diagonal(agreements, 1)
    agreements -= settings.other_channel_penalty * (pieces.channels[:, None] != pieces.channels)

    members = _linked(agreements, pieces.seconds, count.least, settings)
    groups = _Groups(members * shares[:, None], agreements, pieces, settings)
    while len(groups) > count.least:
        if not (groups.join_one_voice() or groups.drop_a_mixture()):
            if len(groups) <= count.most:
                break
            groups.join_cheapest()

    weights = groups.weights
    with_voices = agreements @ (weights / weights.sum(axis=0))
    return np.where(weights.any(axis=1), weights.argmax(1), with_voices.argmax(1)), with_voices


def _linked(agreements: Floats, seconds: Floats, fewest: int, settings: Settings) -> Mask:
    """[pieces, groups]: who is in which. Pieces too short to found a voice are in none."""
    long_enough = int((seconds >= settings.shortest_voice_seconds).sum())
    founders = np.argsort(-seconds, kind="stable")[: max(long_enough, fewest)]
    among_founders = agreements[np.ix_(founders, founders)]
    # Asked for more voices than it hears, linkage would part with stray pieces first.
    fair_seconds = min(settings.piece_seconds, seconds[founders].sum() / fewest / 2)
    for cut in range(fewest, 3 * fewest + 1):
        groups = link(among_founders, settings.same_voice_agreement, cut)
        if (np.bincount(groups, seconds[founders]) >= fair_seconds).sum() >= fewest:
            break
    members = np.zeros((len(seconds), groups.max() + 1), bool)
    members[founders, groups] = True
    return members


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


class _Groups:
    """Groups of pieces, joined one step at a time. Unlike linkage, it weighs their lengths."""

    def __init__(
        self, weights: Floats, agreements: Floats, pieces: Embedded, settings: Settings
    ) -> None:
        #: [pieces, groups]: what each piece counts for in its own group, and 0 in the others.
        self.weights = weights
        self._sums = weights.T @ agreements @ weights
        # Audio that comes again, as an announcement does, is no further evidence of a voice.
        copies = (pieces.vectors @ pieces.vectors.T > settings.repeat_cosine).sum(axis=1)
        seconds = pieces.seconds / np.maximum(copies, 1)
        self._totals, self._seconds = weights.sum(axis=0), seconds @ (weights > 0)

        def seconds_by(labels: Ints) -> Floats:
            has_label = labels[:, None] == np.setdiff1d(labels, NOBODY)
            return as_float32((weights > 0).T @ (has_label * seconds[:, None]))

        #: [groups, local speakers] and [groups, drafts], in seconds.
        self._local, self._drafts = seconds_by(pieces.local_speakers), seconds_by(pieces.drafts)
        self._settings = settings

    def __len__(self) -> int:
        return len(self._seconds)

    def join_one_voice(self) -> bool:
        """Join the two groups most surely one voice, if any two are."""
        surplus = self._surplus()
        if surplus.max() < 0:
            return False
        self._join(surplus)
        return True

    def join_cheapest(self) -> None:
        """Two people who talk at length are not made one to leave room for a cough."""
        self._join(self._surplus() * np.minimum.outer(self._seconds, self._seconds))

    def drop_a_mixture(self) -> bool:
        """Drop a small group that is two longer ones together: an overlap, or a missed change."""
        between, needed = self._between(), self._needed()
        for group in np.argsort(self._seconds, kind="stable"):
            longer = np.flatnonzero(self._seconds > self._seconds[group])
            if len(longer) < 2 or self._seconds[group] > self._settings.longest_mixture_seconds:
                break
            first, second = longer[np.argsort(between[group, longer])[-2:]]
            length_of_sum = np.sqrt(max(2 + 2 * between[first, second], 1))
            if between[group, [first, second]].sum() / length_of_sum > needed[group].min():
                self._drop(group)
                return True
        return False

    def _between(self) -> Floats:
        return as_float32(self._sums / np.outer(self._totals, self._totals))

    def _needed(self) -> Floats:
        """[groups, groups]: the agreement above which two may be one voice.

        Among a voice's many pieces, a few agree poorly by chance. So a small group beside a large
        one gets the benefit of the doubt, which two groups of like length do not.
        """
        settings = self._settings
        shorter = np.minimum.outer(self._seconds, self._seconds).clip(
            settings.most_doubtful_seconds
        )
        longer = np.maximum(
            np.maximum.outer(self._seconds, self._seconds), settings.settled_seconds
        )
        unevenness = shorter**-settings.doubt_exponent - longer**-settings.doubt_exponent
        needed: Floats = settings.same_voice_agreement - settings.agreement_doubt * unevenness
        return needed

    def _surplus(self) -> Floats:
        bonus = self._settings.same_local_speaker_bonus * self._in_common(self._local)
        bonus += self._settings.same_draft_bonus * self._in_common(self._drafts)
        surplus: Floats = self._between() + bonus - self._needed()
        np.fill_diagonal(surplus, -np.inf)
        return surplus

    def _in_common(self, labelled: Floats) -> Floats:
        """[groups, groups]: the share of either's speech whose labels are in the other too."""
        shares = labelled @ as_float32(labelled > 0).T / self._seconds[:, None]
        return as_float32(np.maximum(shares, shares.T))

    def _join(self, preference: Floats) -> None:
        kept, dropped = np.unravel_index(preference.argmax(), preference.shape)
        tables = self.weights.T, self._sums, self._sums.T, self._totals, self._seconds
        for table in (*tables, self._local, self._drafts):
            table[kept] += table[dropped]
        self._drop(dropped)

    def _drop(self, group: np.intp) -> None:
        others = np.arange(len(self)) != group
        self.weights, self._sums = self.weights[:, others], self._sums[np.ix_(others, others)]
        self._totals, self._seconds = self._totals[others], self._seconds[others]
        self._local, self._drafts = self._local[others], self._drafts[others]
