"""Allowing for what makes one clip's impostors score higher than the calibration's did.

People who share a room, a line, a language or an age all score high against each other, and so
do strangers who join them. With one person enrolled, only the audio can show that. As more are
enrolled, their own scores take over. Every score of a clip is moved alike, so the ranking stays.

The constants are in standard deviations, so they belong to no one network.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from earmark.arrays import Floats
from earmark.engines.base import MUTUAL_SECONDS, Scorer, Scores, sample_rows
from earmark.engines.probe import Probe
from earmark.scoring.calibration import Calibration
from earmark.scoring.evidence import colouring, ramp, reliability, sharing

#: Some real rooms lift scores this many times as much as the mean simulated one does.
_WORST_ROOM = 1.8
#: The cohort all read English aloud, each at home. People who share a channel, or are unlike the
#: cohort, mostly share more, such as an accent or a family. No simulation gives that.
_POPULATION_LIFT = 2.5
#: Callers share a network and its codec, but seldom a handset or a home.
_CALLERS_KINSHIP = 0.75
#: A GMM spreads strangers this much more, where it and the noise floor point to one microphone.
_MICROPHONE_SPREAD = 0.35
#: No gallery is quite like the cohort. This allows for that until its own scores outvote it.
_FIRST_MARGIN = 0.2
#: The cohort gives few clips of 1 s, so their tail is less well known. By 2 s this is gone.
_SHORT_CLIP_MARGIN = 0.1
#: Among people unlike the cohort, or all alike, a few strangers come far closer than the rest:
#: the one other child, say. These margins are for that, with one speaker and a clear clip.
_UNFAMILIAR_MARGIN, _ALIKE_MARGIN = 1.7, 1.1
#: A gallery's voices begin to count as alike, and wholly so, when their scores are lifted this far.
_UNLIKE_SHIFT, _ALIKE_SHIFT = 0.7, 2.0
#: A larger gallery has shown more of its tail, so that margin shrinks by this power of its size.
_ALIKE_POWER = 0.4
#: A line hides half of what the margins, and the doubt, are for.
_CALL_MARGIN_SHARE = 0.5
#: How many speakers' scores the audio's evidence counts for, in the shift and in the spread.
_SHIFT_WEIGHT, _SPREAD_WEIGHT = 1.4, 5.0
#: Taking off the mean of the others' scores narrows the spread by up to this much.
_LEAST_SPREAD = 0.93
#: A gallery that spreads further than this holds two kinds of voice, and not one wide kind.
_MOST_SPREAD = 3.0
#: A noisy clip shows less of how a gallery's voices differ: only this power of their spread.
_NOISY_SPREAD_POWER = 0.15
#: A score further than this above the rest is one person under two names, not an impostor.
_MOST_EVIDENCE = 6.0
#: The spread is read from this share of the highest scores, since false accepts come from those.
_TAIL_SHARE = 0.05
#: A GMM gives impostors a long tail, where two microphones happen to be alike. With no say for it,
#: their scores beyond this one reach only this share as far as the calibration's.
_TAIL_START, _NETWORK_TAIL = 2.5, 0.72


@dataclass(frozen=True)
class Caution:
    """Allowances for the strangers that a calibration's speakers cannot stand for."""

    #: The audio misses many who are akin, and a lone speaker has nobody else to show it. So this
    #: much kinship is assumed, from 0 to 1.
    doubt: float
    #: A margin that no gallery outvotes.
    lasting: float
    #: A larger gallery has shown more of its own tail, so the margin for an unfamiliar voice
    #: shrinks by this power of its size.
    power: float
    #: The most that a gallery counts as all alike. A GMM's own evidence covers the rest.
    most_alike: float = 1.0


#: By a calibration's origin. Held-out speakers come from several corpora, so they leave less doubt.
#: But they calibrate a small network and a GMM, whose strangers come closer in a large gallery. A
#: user's own corpus has shown the very population.
_CAUTIONS = {
    "cohort": Caution(doubt=0.45, lasting=0.1, power=0.4),
    "held-out": Caution(doubt=0.1, lasting=0.2, power=0.1, most_alike=0.6),
    "user": None,
}


@dataclass(frozen=True)
class Impostors:
    """How impostors' standard scores are expected to be moved, and stretched about their mean."""

    shift: float = 0.0
    spread: float = 1.0


class Normaliser:
    """Turns one gallery's standard scores into the scores that decisions are made on."""

    def __init__(
        self,
        scorer: Scorer,
        speakers: int,
        calibration: Calibration,
        novelty: Callable[[int], float],
    ) -> None:
        """`novelty` says how unlike the cohort the speaker in a row is."""
        self._scorer, self._calibration, self._novelty = scorer, calibration, cache(novelty)
        self._sample = sample_rows(speakers)
        self._caution = _CAUTIONS[calibration.origin]
        self._among_enrolled = self._from_mutual_scores()

    def __call__(self, standard: Scores, probe: Probe, claimed: int | None = None) -> Floats:
        """The audio's evidence is taken for the `claimed` row, or else for the best."""
        best = int(standard.values.argmax())
        row = best if claimed is None else claimed
        narrowband = bool(standard.narrowband[row])
        mean = self._calibration.bands[narrowband].mean
        others = standard.values[self._sample[self._sample != best]] - mean
        gallery_shift = self._gallery_shift(others, probe)
        prior = self._from_audio(probe, row, narrowband)
        expected = self._with_gallery(prior, gallery_shift, len(others), probe)
        margin = self._margin(probe, row, narrowband, gallery_shift)
        scores = (standard.values - (mean + expected.shift + margin)) / expected.spread + mean
        if not self._caution or narrowband:  # Their calibrations have the right tail already.
            return scores
        tail = 1 - (1 - _NETWORK_TAIL) * self._scorer.gmm_silence(probe, row)
        return _TAIL_START + (scores - _TAIL_START) / tail

    def _margin(self, probe: Probe, row: int, narrowband: bool, gallery_shift: float) -> float:
        if not (caution := self._caution):
            return 0.0
        # One pair says little of a population, and the audio's evidence still outweighs it.
        alike = ramp(gallery_shift, _UNLIKE_SHIFT, _ALIKE_SHIFT) if len(self._sample) > 2 else 0.0
        size = len(self._sample)
        margin = _UNFAMILIAR_MARGIN * self._novelty(row) / math.pow(size, caution.power)
        margin += _ALIKE_MARGIN * min(alike, caution.most_alike) / math.pow(size, _ALIKE_POWER)
        heard = _CALL_MARGIN_SHARE if narrowband else probe.clarity
        heard *= reliability(probe.seconds) / reliability(MUTUAL_SECONDS)
        return caution.lasting + margin * heard + _SHORT_CLIP_MARGIN * ramp(probe.seconds, 2.0, 1.0)

    def _from_audio(self, probe: Probe, row: int, narrowband: bool) -> Impostors:
        calibration, bands = self._calibration, self._calibration.bands
        shared = float(sharing(self._scorer, probe, np.array([row]))[0])
        shared = max(0.0, shared - bands[narrowband].sharing)
        # Real lines have codecs, and do more than simulated ones: at least what a room does.
        alike = bands if narrowband else bands[:1]
        lift = max(band.shared_lift for band in alike) / calibration.scale_at(
            narrowband, probe.seconds
        )
        shift, reliable = _WORST_ROOM * lift * shared, reliability(probe.seconds)
        spread = 1 + shared * (max(band.shared_spread for band in alike) - 1)
        if not self._caution:
            return Impostors(shift * reliable, spread)
        coloured = colouring(self._scorer, probe, row)
        doubt = self._caution.doubt / len(self._sample) ** 2
        if narrowband:  # A line's own noise hides how clear the caller is, so all count as clear.
            kinship = max(_CALLERS_KINSHIP * shared, self._novelty(row))
            clarity, doubt = 1.0, _CALL_MARGIN_SHARE * doubt
        else:
            kinship = max(shared, self._novelty(row), coloured)
            clarity = probe.clarity
        kinship, clarity = (doubt + (1 - doubt) * each for each in (kinship, clarity))
        shift = max(shift, _POPULATION_LIFT * kinship * clarity)
        spread += _MICROPHONE_SPREAD * shared * coloured * clarity
        return Impostors(shift * reliable + _FIRST_MARGIN, spread)

    def _gallery_shift(self, others: Floats, probe: Probe) -> float:
        """From the clip's scores against the others (T-norm), and theirs among themselves."""
        if not len(others):
            return 0.0
        shift = float(_capped(others).mean())
        if mutual := self._among_enrolled:
            length = reliability(probe.seconds) / reliability(MUTUAL_SECONDS)
            return (shift + mutual.shift * length) / 2
        return shift

    def _with_gallery(self, prior: Impostors, shift: float, count: int, probe: Probe) -> Impostors:
        """Weigh the `shift` and the spread that `count` other speakers show against the audio's."""
        if not count:
            return prior
        spread = prior.spread
        if mutual := self._among_enrolled:
            spread = _weighted(mutual.spread, max(count - 2, 0), spread, _SPREAD_WEIGHT)
            spread **= _NOISY_SPREAD_POWER + (1 - _NOISY_SPREAD_POWER) * probe.clarity
        shift = _weighted(shift, count, prior.shift, _SHIFT_WEIGHT)
        return Impostors(max(shift, 0.0), max(spread, _LEAST_SPREAD))

    def _from_mutual_scores(self) -> Impostors | None:
        """From whichever bandwidth more people were enrolled in; None if there is no pair."""
        by_band = [self._scorer.mutual_scores(self._sample, band) for band in (False, True)]
        narrowband = len(by_band[1]) > len(by_band[0])
        if not len(raw := by_band[narrowband]):
            return None
        mean = self._calibration.bands[narrowband].mean
        pairs = Scores(raw, np.full(len(raw), narrowband))
        scores = np.sort(_capped(self._calibration.standardise(pairs, MUTUAL_SECONDS) - mean))
        return Impostors(float(scores.mean()), min(_tail_spread(scores, mean), _MOST_SPREAD))


def _weighted(value: float, weight: float, prior: float, prior_weight: float) -> float:
    return (value * weight + prior * prior_weight) / (weight + prior_weight)


def _capped(scores: Floats) -> Floats:
    usual = float(np.sort(scores)[(len(scores) - 1) // 2]) if len(scores) > 2 else 0.0
    return np.minimum(scores, max(usual, 0.0) + _MOST_EVIDENCE)


def _tail_spread(rising: Floats, calibration_mean: float) -> float:
    """How far the highest scores stand above their mean, over how far the calibration's would."""
    if len(rising) < 6:
        return 1.0
    count = int(np.ceil(_TAIL_SHARE * len(rising)))
    # Blom's places for the highest of so many normal values.
    usual = [-NormalDist().inv_cdf((n + 0.625) / (len(rising) + 0.25)) for n in range(count)]
    return float(
        (rising[-count:].mean() - rising.mean()) / max(np.mean(usual) - calibration_mean, 0.5)
    )
