"""Fitting a calibration on trials of known speakers."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from earmark.arrays import Floats, Mask
from earmark.audio.channels import through_telephone
from earmark.audio.signal import SPEECH_RATE
from earmark.engines.base import Engine
from earmark.errors import InputError
from earmark.results import Progress, no_progress, reported
from earmark.runtime.threads import parallel_map, stream_map
from earmark.scoring.calibration import SECONDS, Calibration, Origin
from earmark.speech.clips import Speech

_FEWEST_STRANGER_SCORES = 40


@dataclass(frozen=True, eq=False)
class TrialSpeaker:
    """One person's speech to enrol, and other speech of theirs to test."""

    enrolment: Speech
    test: Speech


@dataclass(frozen=True, eq=False)
class Trials:
    """The scores at one length and bandwidth."""

    targets: Floats
    strangers: Floats


def run_trials(
    engine: Engine,
    voices: Sequence[TrialSpeaker],
    rivals: Mask | None = None,
    clips: int = 4,
    progress: Progress = no_progress,
) -> list[list[Trials]]:
    """Trials by [bandwidth][length], from up to `clips` clips of each voice at each.

    `rivals[i, j]` says whether voice j counts as a stranger to voice i; by default all others do.
    """
    scorer = engine.scorer(np.array(parallel_map(lambda v: engine.voiceprint(v.enrolment), voices)))
    others = ~np.eye(len(voices), dtype=bool) & (True if rivals is None else rivals)

    def try_voice(index: int) -> list[tuple[int, int, Floats, Floats]]:
        test, found = voices[index].test, []
        call = Speech(through_telephone(test.audio, np.random.default_rng(index)).samples)
        for speech in [test] if test.narrowband else [test, call]:
            for column, seconds in enumerate(SECONDS):
                length = round(seconds * SPEECH_RATE)
                count = min(clips, len(speech.samples) // length)
                for start in np.linspace(0, len(speech.samples) - length, count).astype(int):
                    clip = Speech(speech.samples[start : start + length])
                    scores = scorer(engine.probe(clip, scorer.needs_telephone))
                    for band in (0, 1):
                        in_band = scores.narrowband == band
                        own = scores.values[index : index + 1][in_band[index : index + 1]]
                        found.append((band, column, own, scores.values[in_band & others[index]]))
        return found

    tried = reported(stream_map(try_voice, range(len(voices))), progress, len(voices))
    rows = [row for found in tried for row in found]

    def gather(band: int, column: int) -> Trials:
        cell = [row[2:] for row in rows if row[:2] == (band, column)]
        return Trials(
            *(np.concatenate([np.zeros(0), *(row[part] for row in cell)]) for part in (0, 1))
        )

    return [[gather(band, column) for column in range(len(SECONDS))] for band in (0, 1)]


def _place(strangers: Floats, origin: Origin) -> tuple[float, float]:
    """The normal curve that fits the highest scores, since false accepts come from those alone."""
    if origin == "rough":  # The tail of four people's scores says nothing.
        return float(strangers.mean()), max(float(strangers.std()), 1e-9)
    rarest = min(max(8 / len(strangers), 5e-4), 0.05)
    shares = np.geomspace(min(100 * rarest, 0.4), rarest, 12)
    normal = [-NormalDist().inv_cdf(share) for share in shares]
    scale, location = np.polyfit(normal, np.quantile(strangers, 1 - shares), 1)
    return location, max(scale, 0.5 * float(strangers.std()), 1e-9)


def logistic_line(targets: Floats, strangers: Floats) -> tuple[float, float]:
    """The slope and offset that turn scores into log-likelihood ratios with the least Cllr.

    Platt's softened labels keep the line finite when the two sets do not overlap.
    """
    counts = [len(targets), len(strangers)]
    inputs = np.stack([np.concatenate([targets, strangers]), np.ones(sum(counts))], axis=1)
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


def fit_calibration(trials: list[list[Trials]], origin: Origin = "held-out") -> Calibration:
    """Lengths and bandwidths with too few trials borrow from the nearest that has enough."""
    usable = [
        (band, column)
        for band, row in enumerate(trials)
        for column, cell in enumerate(row)
        if len(cell.strangers) >= _FEWEST_STRANGER_SCORES and len(cell.targets)
    ]
    if not usable:
        raise InputError("There is too little speech to calibrate on; add speakers or recordings.")
    tables, means = np.zeros((4, 2, len(SECONDS))), []
    for band, column in np.ndindex(2, len(SECONDS)):
        _, _, row, place = min((b != band, abs(c - column), b, c) for b, c in usable)
        cell = trials[row][place]
        tables[:2, band, column] = location, scale = _place(cell.strangers, origin)
        means.append((cell.strangers.mean() - location) / scale)
        if origin == "user":
            standard = ((scores - location) / scale for scores in (cell.targets, cell.strangers))
            tables[2:, band, column] = logistic_line(*standard)
    return Calibration(
        tables[0],
        tables[1],
        origin,
        float(np.mean(means)),
        *(tables[2:] if origin == "user" else ()),
    )
