"""Running engines over a corpus or a trial list."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from earmark.arrays import Floats
from earmark.engines.base import Engine, Scores
from earmark.errors import InputError
from earmark.evaluation.corpora.corpus import speech_of
from earmark.evaluation.corpora.trial_lists import TrialList
from earmark.evaluation.protocol import Subject, heard_through
from earmark.evaluation.runs import Run
from earmark.results import Progress, no_progress, reported
from earmark.runtime.threads import parallel_map, stream_map
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.recogniser import Recogniser
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech

Engines = Mapping[str, Engine | Recogniser]
_LISTED_SECONDS, _BACKGROUND_VOICES = 60, 300


def _judge(
    enrolled: EnrolledSpeakers, speech: Speech, scores: Scores
) -> tuple[Floats, Floats | None]:
    calibration = enrolled.recogniser.calibration
    return scores.values, calibration.llrs(scores, speech.seconds) if calibration else None


def _joined(parts: Sequence[tuple[Floats, Floats | None]]) -> tuple[Floats, Floats | None]:
    llrs = [part[1] for part in parts if part[1] is not None]
    return np.concatenate([part[0] for part in parts]), np.concatenate(llrs) if llrs else None


def evaluate(
    subjects: Mapping[str, Subject],
    engines: Engines,
    conditions: Sequence[str] = ("clean",),
    seed: int = 0,
    progress: Progress = no_progress,
) -> list[Run]:
    """Every test against every speaker. Conditions alter the tests, not the enrolments."""
    if len(subjects) < 2:
        raise InputError(
            f"Evaluating needs 2 speakers with enough speech, and there are {len(subjects)}. "
            "Add recordings, or lower --enrol-seconds or --test-seconds."
        )
    voices = {name: subject.enrolment for name, subject in subjects.items()}
    galleries = {name: EnrolledSpeakers.of(engine, voices) for name, engine in engines.items()}
    clips = [
        (row, f"{name}-{n}", test)
        for row, name in enumerate(subjects)
        for n, test in enumerate(subjects[name].tests)
    ]
    pairs = np.indices((len(clips), len(voices))).reshape(2, -1).T[:, ::-1]
    is_target = pairs[:, 0] == np.array([clip[0] for clip in clips])[pairs[:, 1]]

    def judge(job: tuple[str, int]) -> list[tuple[Floats, Floats | None]]:
        speech = heard_through(job[0], clips[job[1]][2], seed, job[1])
        return [
            _judge(enrolled, speech, enrolled.scores(enrolled.probe(speech)))
            for enrolled in galleries.values()
        ]

    runs = []
    for place, condition in enumerate(conditions):
        verdicts = stream_map(judge, [(condition, index) for index in range(len(clips))])
        judged = reported(verdicts, progress, len(conditions) * len(clips), place * len(clips))
        for (name, enrolled), parts in zip(
            galleries.items(), zip(*judged, strict=True), strict=True
        ):
            calibrated = enrolled.recogniser.calibration is not None
            tests = [clip[1] for clip in clips]
            run = Run(name, condition, list(voices), tests, pairs, is_target, *_joined(parts))
            runs.append(replace(run, is_complete=True, is_calibrated=calibrated))
    return runs


def evaluate_trials(
    listed: TrialList,
    engines: Engines,
    conditions: Sequence[str] = ("clean",),
    seed: int = 0,
    progress: Progress = no_progress,
) -> list[Run]:
    """The listed pairs alone, from up to a minute of each name. Audio is never all in memory."""
    enrolled = {
        name: row for row, name in enumerate(dict.fromkeys(t.enrolment for t in listed.trials))
    }
    tests = {name: row for row, name in enumerate(dict.fromkeys(t.test for t in listed.trials))}
    pairs = np.array([(enrolled[trial.enrolment], tests[trial.test]) for trial in listed.trials])
    is_target = np.array([trial.is_target for trial in listed.trials])
    order = np.argsort(pairs[:, 1], kind="stable")
    wanted = np.split(pairs[order, 0], np.cumsum(np.bincount(pairs[:, 1]))[:-1])

    def read(name: str) -> Speech:
        if (speech := speech_of(listed.audio[name], _LISTED_SECONDS)).seconds < MIN_SPEECH_SECONDS:
            raise InputError(
                f"{name} has under {MIN_SPEECH_SECONDS} s of speech; "
                "take its trials out of the list."
            )
        return speech

    ready = [
        engine
        if isinstance(engine, Recogniser)
        else Recogniser.prepare(
            engine, lambda: parallel_map(read, list(enrolled)[:_BACKGROUND_VOICES])
        )
        for engine in engines.values()
    ]

    def enrol(name: str) -> list[Floats]:
        speech = read(name)
        return [each.engine.voiceprint(speech) for each in ready]

    def judge(name: str) -> list[tuple[Floats, Floats | None]]:
        clean, rows, verdicts = read(name), wanted[tests[name]], []
        for condition in conditions:
            speech = heard_through(condition, clean, seed, tests[name])
            for each, vectors in zip(ready, voiceprints, strict=True):
                claimed = EnrolledSpeakers(each, [""] * len(rows), vectors[rows])
                verdicts.append(
                    _judge(claimed, speech, claimed.plain_scores(claimed.probe(speech)))
                )
        return verdicts

    total = len(enrolled) + len(tests)
    made = reported(stream_map(enrol, enrolled), progress, total)
    voiceprints = [np.array(vectors) for vectors in zip(*made, strict=True)]
    judged = list(reported(stream_map(judge, tests), progress, total, len(enrolled)))
    runs, as_listed = [], np.argsort(order)
    cells = product(conditions, engines)
    for (condition, name), parts in zip(cells, zip(*judged, strict=True), strict=True):
        scores, llrs = _joined(parts)
        listed_llrs = None if llrs is None else llrs[as_listed]
        names = list(enrolled), list(tests)
        runs.append(Run(name, condition, *names, pairs, is_target, scores[as_listed], listed_llrs))
    return runs
