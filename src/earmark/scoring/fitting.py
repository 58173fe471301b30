"""Fitting a calibration on trials of the user's own labelled speakers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from earmark.arrays import Floats
from earmark.audio.channels import through_telephone
from earmark.audio.signal import SPEECH_RATE
from earmark.engines.base import Engine
from earmark.errors import InputError
from earmark.results import Progress, no_progress, reported
from earmark.runtime.threads import parallel_map, stream_map
from earmark.scoring.calibration import SECONDS, BandStatistics, Calibration
from earmark.scoring.evidence import sharing
from earmark.speech.clips import Speech

_FEWEST_IMPOSTOR_SCORES = 40
_CLIPS_OF_EACH_LENGTH = 4


@dataclass(frozen=True, eq=False)
class TrialSpeaker:
    """One person's speech to enrol, and other speech of theirs to test."""

    enrolment: Speech
    test: Speech


@dataclass(frozen=True, eq=False)
class Trials:
    """The scores at one length and bandwidth."""

    targets: Floats
    impostors: Floats
    #: How far each clip shared a channel with the nearest other speaker, from 0 to 1. Those are
    #: the trials that make the tail.
    sharing: float = 0.0

    @classmethod
    def join(cls, parts: Sequence["Trials"]) -> "Trials":
        return cls(
            np.concatenate([np.zeros(0), *(part.targets for part in parts)]),
            np.concatenate([np.zeros(0), *(part.impostors for part in parts)]),
            sum(part.sharing for part in parts) / max(len(parts), 1),
        )


def _test_clips(test: Speech, seed: int) -> Iterator[tuple[int, Speech]]:
    """Clips of each length, after its place in SECONDS: as they are, and down a simulated line."""
    call = Speech(through_telephone(test.audio, np.random.default_rng(seed)).samples)
    for speech in [test] if test.narrowband else [test, call]:
        for column, seconds in enumerate(SECONDS):
            length = round(seconds * SPEECH_RATE)
            count = min(_CLIPS_OF_EACH_LENGTH, len(speech.samples) // length)
            for start in np.linspace(0, len(speech.samples) - length, count).astype(int):
                yield column, Speech(speech.samples[start : start + length])


def run_trials(
    engine: Engine, speakers: Sequence[TrialSpeaker], progress: Progress = no_progress
) -> list[list[Trials]]:
    """Everybody's clips against everybody's voiceprint, by [bandwidth][length]."""
    voiceprints = parallel_map(lambda speaker: engine.voiceprint(speaker.enrolment), speakers)
    scorer, rows = engine.scorer(np.array(voiceprints)), np.arange(len(speakers))

    def try_speaker(row: int) -> list[tuple[int, int, Trials]]:
        found, others = [], rows[rows != row]
        for column, clip in _test_clips(speakers[row].test, row):
            probe = engine.probe(clip, scorer.needs_telephone)
            scores, shared = scorer(probe), float(sharing(scorer, probe, others).max())
            for band in set(scores.narrowband.tolist()):
                values, is_own = (
                    a[scores.narrowband == band] for a in (scores.values, rows == row)
                )
                found.append((int(band), column, Trials(values[is_own], values[~is_own], shared)))
        return found

    cells = defaultdict(list)
    for found in reported(stream_map(try_speaker, range(len(speakers))), progress, len(speakers)):
        for band, column, trials in found:
            cells[band, column].append(trials)
    return [[Trials.join(cells[band, n]) for n in range(len(SECONDS))] for band in (0, 1)]


def fit_tail(impostors: Floats) -> tuple[float, float]:
    """The mean and deviation of the normal curve that fits the highest scores.

    False accepts come from those alone, and real scores have a longer tail than their bulk shows.
    """
    rarest = min(max(8 / len(impostors), 5e-4), 0.05)
    shares = np.geomspace(min(100 * rarest, 0.4), rarest, 12)
    normal = [-NormalDist().inv_cdf(share) for share in shares]
    scale, location = np.polyfit(normal, np.quantile(impostors, 1 - shares), 1)
    return float(location), max(float(scale), 0.5 * float(impostors.std()), 1e-9)


def logistic_line(targets: Floats, impostors: Floats) -> tuple[float, float]:
    """The slope and offset that turn scores into log-likelihood ratios with the least Cllr.

    Platt's softened labels keep the line finite when the two sets do not overlap.
    """
    counts = [len(targets), len(impostors)]
    inputs = np.stack([np.concatenate([targets, impostors]), np.ones(sum(counts))], axis=1)
    labels = np.repeat([(counts[0] + 1) / (counts[0] + 2), 1 / (counts[1] + 2)], counts)
    weights = np.repeat(1 / np.array(counts), counts)
    line = np.zeros(2)
    for _ in range(30):
        predicted = 0.5 + 0.5 * np.tanh(inputs @ line / 2)
        curvature = (inputs.T * (weights * predicted * (1 - predicted))) @ inputs
        line += np.linalg.solve(
            curvature + 1e-9 * np.eye(2), inputs.T @ (weights * (labels - predicted))
        )
    return line[0], line[1]


def _nearest_usable(trials: list[list[Trials]], band: int, column: int) -> Trials:
    """A length or bandwidth with too few trials borrows from the nearest that has enough."""
    usable = [
        ((other_band != band, abs(other_column - column)), cell)
        for other_band, row in enumerate(trials)
        for other_column, cell in enumerate(row)
        if len(cell.impostors) >= _FEWEST_IMPOSTOR_SCORES and len(cell.targets)
    ]
    if not usable:
        raise InputError("There is too little speech to calibrate on; add speakers or recordings.")
    return min(usable, key=lambda candidate: candidate[0])[1]


def fit_calibration(trials: list[list[Trials]]) -> Calibration:
    locations, scales, slopes, offsets = np.zeros((4, 2, len(SECONDS)))
    means, shares = np.zeros((2, 2, len(SECONDS)))
    for band, column in np.ndindex(2, len(SECONDS)):
        cell = _nearest_usable(trials, band, column)
        locations[band, column], scales[band, column] = location, scale = fit_tail(cell.impostors)
        targets, impostors = ((each - location) / scale for each in (cell.targets, cell.impostors))
        slopes[band, column], offsets[band, column] = logistic_line(targets, impostors)
        means[band, column], shares[band, column] = impostors.mean(), cell.sharing
    wide, narrow = (
        BandStatistics(float(means[band].mean()), sharing=float(shares[band].mean()))
        for band in (0, 1)
    )
    return Calibration(
        locations.tolist(),
        scales.tolist(),
        "user",
        slopes.tolist(),
        offsets.tolist(),
        (wide, narrow),
    )
