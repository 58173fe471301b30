"""Running engines over a corpus or a trial list."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.arrays import Floats, Ints, Mask
from earmark.decision.calibration import threshold
from earmark.decision.recogniser import Recogniser
from earmark.engines.base import Engine, Scores
from earmark.errors import InputError
from earmark.evaluation import metrics
from earmark.evaluation.corpora.corpus import speech_of
from earmark.evaluation.corpora.trial_lists import TrialList
from earmark.evaluation.protocol import Subject, heard_through
from earmark.kernels.threads import parallel_map, stream_map
from earmark.results import Progress, no_progress, reported
from earmark.roster import Roster
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech

Engines = Mapping[str, Engine | Recogniser]
Row = dict[str, str | int | float | None]
_LISTED_SECONDS, _BACKGROUND_VOICES = 60, 300


def _percent(share: float) -> float:
    return round(100 * share, 2)


@dataclass(frozen=True, eq=False)
class Run:
    """One engine in one condition. Each row of `pairs` is a trial: places in the two lists."""

    engine: str
    condition: str
    enrolled: Sequence[str]
    tests: Sequence[str]
    pairs: Ints
    is_target: Mask
    scores: Floats
    llrs: Floats | None
    #: Whether every test met every speaker, in order, so that there is a ranking.
    is_complete: bool
    is_calibrated: bool

    @cached_property
    def _table(self) -> tuple[Floats, Ints]:
        shape = len(self.tests), len(self.enrolled)
        return self.scores.reshape(shape), self.is_target.reshape(shape).argmax(axis=1)

    def summary(self, top: int, false_accept: float) -> Row:
        """Rates are in percent."""
        sides = self.scores[self.is_target], self.scores[~self.is_target]
        row: Row = {"engine": self.engine, "condition": self.condition}
        row |= {"enrolled": len(self.enrolled), "tests": len(self.tests)}
        if self.is_complete:
            scores, truth = self._table
            places = metrics.ranks(scores, truth)
            low, high = metrics.confidence_interval(places == 1, truth)
            row |= {
                "identified": _percent(float(np.mean(places == 1))),
                "identified_low": _percent(low),
                "identified_high": _percent(high),
                f"top_{top}": _percent(float(np.mean(places <= top))),
                "open_set": _percent(metrics.open_set_rate(scores, truth, false_accept)),
            }
            named, strangers = metrics.open_set_rates(
                scores, truth, threshold(false_accept, len(self.enrolled) - 1)
            )
            row["default_named"] = _percent(named) if self.is_calibrated else None
            row["default_strangers_named"] = _percent(strangers) if self.is_calibrated else None
        row |= {
            "eer": _percent(metrics.equal_error_rate(*sides)),
            "min_dcf": round(metrics.min_dcf(*sides), 3),
        }
        llrs = self.llrs
        row["cllr"] = (
            None
            if llrs is None
            else round(metrics.cllr(llrs[self.is_target], llrs[~self.is_target]), 3)
        )
        return row

    def confusions(self, most: int) -> list[tuple[str, str, int]]:
        """(speaker, who they were taken for, clips), the commonest first."""
        scores, truth = self._table
        wrong = [
            (self.enrolled[t], self.enrolled[g])
            for t, g in zip(truth, scores.argmax(axis=1), strict=True)
            if t != g
        ]
        return [(*pair, clips) for pair, clips in Counter(wrong).most_common(most)]

    def kaldi_lines(self) -> Iterator[tuple[str, str]]:
        """Each trial's line in Kaldi's `scores` and `trials` files."""
        enrolled, tests = (
            ["%20".join(name.split()) for name in names] for names in (self.enrolled, self.tests)
        )
        for (speaker, test), score, is_target in zip(
            self.pairs, self.scores, self.is_target, strict=True
        ):
            pair = f"{enrolled[speaker]} {tests[test]}"
            yield f"{pair} {score:.5f}\n", f"{pair} {'target' if is_target else 'nontarget'}\n"


def _judge(roster: Roster, speech: Speech, scores: Scores) -> tuple[Floats, Floats | None]:
    calibration = roster.recogniser.calibration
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
    rosters = {name: Roster.of(engine, voices) for name, engine in engines.items()}
    clips = [
        (row, f"{name}-{n}", test)
        for row, name in enumerate(subjects)
        for n, test in enumerate(subjects[name].tests)
    ]
    pairs = np.indices((len(clips), len(voices))).reshape(2, -1).T[:, ::-1]
    is_target = pairs[:, 0] == np.array([clip[0] for clip in clips])[pairs[:, 1]]

    def judge(job: tuple[str, int]) -> list[tuple[Floats, Floats | None]]:
        speech = heard_through(job[0], clips[job[1]][2], seed, job[1])
        return [_judge(roster, speech, roster.scores(speech)) for roster in rosters.values()]

    runs = []
    for place, condition in enumerate(conditions):
        verdicts = stream_map(judge, [(condition, index) for index in range(len(clips))])
        judged = reported(verdicts, progress, len(conditions) * len(clips), place * len(clips))
        for (name, roster), parts in zip(rosters.items(), zip(*judged, strict=True), strict=True):
            calibrated = roster.recogniser.calibration is not None
            tests = [clip[1] for clip in clips]
            runs.append(
                Run(
                    name,
                    condition,
                    list(voices),
                    tests,
                    pairs,
                    is_target,
                    *_joined(parts),
                    True,
                    calibrated,
                )
            )
    return runs


def evaluate_trials(
    listed: TrialList,
    engines: Engines,
    conditions: Sequence[str] = ("clean",),
    seed: int = 0,
    progress: Progress = no_progress,
) -> list[Run]:
    """The listed pairs alone, from up to a minute of each side. Audio is never all in memory."""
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
                roster = Roster(each, [""] * len(rows), vectors[rows])
                verdicts.append(_judge(roster, speech, roster.plain_scores(speech)))
        return verdicts

    total = len(enrolled) + len(tests)
    made = reported(stream_map(enrol, enrolled), progress, total)
    voiceprints = [np.array(vectors) for vectors in zip(*made, strict=True)]
    judged = list(reported(stream_map(judge, tests), progress, total, len(enrolled)))
    cells = [
        (name, condition, each)
        for condition in conditions
        for name, each in zip(engines, ready, strict=True)
    ]
    runs, as_listed = [], np.argsort(order)
    for (name, condition, each), parts in zip(cells, zip(*judged, strict=True), strict=True):
        scores, llrs = _joined(parts)
        listed_llrs = None if llrs is None else llrs[as_listed]
        runs.append(
            Run(
                name,
                condition,
                list(enrolled),
                list(tests),
                pairs,
                is_target,
                scores[as_listed],
                listed_llrs,
                False,
                each.calibration is not None,
            )
        )
    return runs


def readable(rows: Sequence[Row]) -> tuple[list[str], list[list[object]]]:
    """Summaries as a table for people: headings and cells, less the empty columns."""
    titles = {"eer": "EER", "min_dcf": "minDCF", "identified_low": "95% interval"}
    hidden = ("enrolled", "tests", "identified_high")
    keys = [
        key for key in rows[0] if key not in hidden and any(row[key] is not None for row in rows)
    ]

    def cell(row: Row, key: str) -> object:
        return (
            f"{row[key]:.1f} to {row['identified_high']:.1f}"
            if key == "identified_low"
            else row[key]
        )

    headings = [
        titles.get(k, k.removeprefix("default_").replace("_", " ").capitalize()) for k in keys
    ]
    return headings, [[cell(row, key) for key in keys] for row in rows]
