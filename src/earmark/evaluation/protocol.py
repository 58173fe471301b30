"""Dividing a corpus into speech to enrol and speech to test, which never overlap."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.audio import channels
from earmark.audio.signal import Audio
from earmark.errors import InputError
from earmark.evaluation.corpora.corpus import Corpus, speech_of
from earmark.results import Progress, no_progress
from earmark.runtime.threads import stream_map
from earmark.scoring.fitting import TrialSpeaker
from earmark.speech.clips import Speech

CONDITIONS: dict[str, Callable[[Audio, np.random.Generator], Audio]] = {
    "clean": lambda audio, _: audio,
    "telephone": channels.through_telephone,
    "room": channels.through_room,
    "noise": lambda audio, rng: channels.with_noise(audio, rng, snr_db=10),
}
_TESTED_RECORDINGS = 8


@dataclass(frozen=True)
class Protocol:
    enrol_seconds: float = 20.0
    test_seconds: float = 3.0
    clips_per_speaker: int = 8
    max_speakers: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        if not (2 <= self.enrol_seconds <= 600 and 0.5 <= self.test_seconds <= 600):
            raise InputError("Enrolments can last 2 to 600 s, and tests 0.5 to 600 s.")


@dataclass(frozen=True, eq=False)
class Subject:
    enrolment: Speech
    tests: list[Speech]
    #: Whether the tests come from recordings that gave nothing to the enrolment.
    across_recordings: bool


def _subject(corpus: Corpus, speaker: str, protocol: Protocol) -> Subject | None:
    """Enrol from the first recordings. At least half of the enrolment length must be there."""
    recordings, length = corpus.recordings(speaker), protocol.test_seconds
    wanted = length * protocol.clips_per_speaker
    enrolment = Speech.join([])
    while len(recordings) > 1 and (missing := protocol.enrol_seconds - enrolment.seconds) > 0:
        enrolment = Speech.join([enrolment, speech_of(recordings.pop(0), missing)])
    if enrolment.seconds >= protocol.enrol_seconds / 2:
        others = [speech_of(recording, wanted) for recording in recordings[:_TESTED_RECORDINGS]]
        clips = [other.clips(length) for other in others]
        tests = [
            each[i] for i in range(protocol.clips_per_speaker) for each in clips if i < len(each)
        ]
        if tests := tests or Speech.join(others).clips(length):
            return Subject(enrolment, tests[: protocol.clips_per_speaker], True)
    speech = speech_of(corpus.speakers[speaker], protocol.enrol_seconds + wanted)
    enrolment = speech.head(max(0, min(protocol.enrol_seconds, speech.seconds - length)))
    tests = Speech(speech.samples[len(enrolment.samples) :]).clips(length)
    return (
        Subject(enrolment, tests, False)
        if tests and enrolment.seconds >= protocol.enrol_seconds / 2
        else None
    )


def choose_subjects(
    corpus: Corpus, protocol: Protocol, progress: Progress = no_progress
) -> dict[str, Subject]:
    """Up to `max_speakers` with enough speech, picked at random."""
    names = list(corpus.speakers)
    names = [names[index] for index in np.random.default_rng(protocol.seed).permutation(len(names))]
    subjects = {}
    made = stream_map(lambda name: _subject(corpus, name, protocol), names)
    for done, (name, subject) in enumerate(zip(names, made, strict=True), 1):
        if subject:
            subjects[name] = subject
        progress(max(done / len(names), len(subjects) / protocol.max_speakers), 1)
        if len(subjects) == protocol.max_speakers:
            break
    return dict(sorted(subjects.items()))


def heard_through(condition: str, speech: Speech, *seed: int) -> Speech:
    return Speech(CONDITIONS[condition](speech.audio, np.random.default_rng(seed)).samples)


def calibration_voices(corpus: Corpus, progress: Progress = no_progress) -> list[TrialSpeaker]:
    """What `Gallery.calibrate` takes, from speakers with 7 s of speech or more."""
    subjects = choose_subjects(corpus, Protocol(12, 1, 16, max_speakers=300), progress)
    return [
        TrialSpeaker(subject.enrolment, Speech.join(subject.tests)) for subject in subjects.values()
    ]


def describe_protocol(corpus: Corpus, protocol: Protocol, subjects: dict[str, Subject]) -> str:
    across = sum(subject.across_recordings for subject in subjects.values())
    lengths = sorted(round(subject.enrolment.seconds) for subject in subjects.values()) or [0]
    enrolled = " to ".join(map(str, dict.fromkeys([lengths[0], lengths[-1]])))
    clips = sum(len(subject.tests) for subject in subjects.values())
    return (
        f"{len(subjects)} of {len(corpus.speakers)} speakers, enrolled from {enrolled} s of "
        f"speech and tested on {clips} clips of {protocol.test_seconds:g} s. For {across} the "
        f"tests come from different recordings than the enrolment; for {len(subjects) - across}, "
        "from a later part of the same recording, which flatters an engine."
    )
