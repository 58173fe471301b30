"""Whether clips that are offered for one name hold one person, and that person."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median

import numpy as np

from earmark.audio.channels import band_limited
from earmark.audio.signal import SPEECH_RATE
from earmark.diarization import clips
from earmark.engines.probe import Probe
from earmark.features.pitch import median_pitch_hz
from earmark.runtime.threads import parallel_map
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.evidence import colouring
from earmark.scoring.recogniser import Recogniser, builtin_recogniser
from earmark.speech.clips import Speech

#: So much of each clip is heard, and it is set against at most so many of the others.
_SAMPLE_SECONDS, _MOST_REFERENCES = 6.0, 8
#: Under these standard scores a clip is somebody else. One person's clips from other days and
#: rooms fall that low less than one time in a hundred; short clips and calls fall lower.
_STRANGER_SCORE, _STRANGER_SCORE_IF_DOUBTFUL, _SHORT_SECONDS = 1.3, 0.4, 2.5
#: In one quiet room, whose noise floors are this near, one person scores at least this.
_SAME_ROOM_DB, _SAME_ROOM_SCORE = 2.3, 2.9
#: A clip must score that too if its pitch is further than this from that of all the others.
_OTHER_PITCH_SEMITONES = 6.0
#: Through one microphone, a clip that scores under these shares of what the others do is pointed
#: out, or refused.
_ODD_SHARE, _STRANGER_SHARE = 0.6, 0.42
#: Two parts of a clip may be one person if their pitches, measured on so much, are this near.
_SAME_PITCH_SEMITONES, _PITCH_SECONDS = 2.3, 20.0
#: They are if one scores this against the other once their shared channel is allowed for, or
#: before that reaches a score that a shared room alone does not give.
_ONE_PERSON_SCORE, _ONE_PERSON_PLAIN_SCORE = 1.25, 4.4
#: A second voice fills this many windows at a time on average, or else this many in all.
_TURN_WINDOWS, _SURE_WINDOWS = 1.5, 6
_MOST_PLAIN_TURNS = 3


def voices_in(speech: Speech, judge: Recogniser) -> list[list[tuple[float, float]]]:
    """Each voice's stretches, in seconds of the speech, if there are surely several; else none."""
    if speech.seconds < 2 * clips.SHORTEST_SECONDS - clips.WINDOW_SECONDS / 2:
        return []
    screen = builtin_recogniser().network_engine
    windows = clips.windows_of(speech, screen)
    # A large network is only asked where the small one has doubts.
    if judge.engine.fingerprint != screen.fingerprint:
        if len(clips.group_by_voice(windows, clips.SUSPICION)) == 1:
            return []
        windows = clips.windows_of(speech, judge.network_engine)
    people: list[list[clips.Window]] = []
    groups = clips.group_by_voice(windows, clips.PRESUMPTION)
    # Some way of sorting one voice's windows to and fro makes them differ, so that takes proof.
    if sum(len(_stretches(group, windows)) for group in groups) > _MOST_PLAIN_TURNS:
        groups = clips.group_by_voice(windows, clips.PROOF)
    for group in groups:
        known = (each for each in people if _are_one_person(each, group, speech, judge))
        if person := next(known, None):
            person += group
        else:
            people.append(group)
    voices = [
        stretches
        for person in people
        if _is_sustained(len(person), len(stretches := _stretches(person, windows)))
    ]
    return voices if len(voices) > 1 else []


def _is_sustained(windows: int, stretches: int) -> bool:
    """A few odd windows here and there are one person's asides. A second person takes turns."""
    return windows >= min(_TURN_WINDOWS * stretches, _SURE_WINDOWS)


def _are_one_person(
    first: Sequence[clips.Window], second: Sequence[clips.Window], speech: Speech, judge: Recogniser
) -> bool:
    """Whether two groups of windows that differ are one person in two manners or places.

    That takes two kinds of evidence: the same pitch, and a calibrated score that strangers seldom
    reach. Either alone would pass many pairs of people.
    """
    if clips.Tally.of(first).is_another_voice(clips.Tally.of(second), clips.PROOF):
        return False
    shorter, longer = sorted((first, second), key=len)
    (tested, embedding), (reference, its_embedding) = (
        clips.speech_of(group, speech) for group in (shorter, longer)
    )
    pitches_hz = (
        median_pitch_hz(each.head(_PITCH_SECONDS).samples) for each in (tested, reference)
    )
    if _semitones_apart(*pitches_hz) > _SAME_PITCH_SEMITONES:
        return False
    engine, narrowband = judge.network_engine, speech.narrowband
    enrolled = _enrolled_from([engine.probe(reference, False, its_embedding, narrowband)], judge)
    scores = enrolled.scores(engine.probe(tested, False, embedding, narrowband))
    return bool(scores.values[0] >= _ONE_PERSON_SCORE or scores.plain[0] >= _ONE_PERSON_PLAIN_SCORE)


def _semitones_apart(one_hz: float | None, other_hz: float | None) -> float:
    """0 where either has no pitch, which says nothing."""
    return abs(12 * math.log2(one_hz / other_hz)) if one_hz and other_hz else 0.0


def _enrolled_from(probes: Sequence[Probe], judge: Recogniser) -> EnrolledSpeakers:
    channels = [probe.channel for probe in probes if probe.channel]
    return EnrolledSpeakers(judge, [""], judge.network_engine.voiceprint_of(probes, channels)[None])


def _stretches(
    own: Sequence[clips.Window], every: Sequence[clips.Window]
) -> list[tuple[float, float]]:
    stretches: list[tuple[float, float]] = []
    for before, window in zip([None, *every], every, strict=False):
        if window in own:
            start = stretches.pop()[0] if before in own else window.start / SPEECH_RATE
            stretches.append((start, window.end / SPEECH_RATE))
    return stretches


def sample_of(speech: Speech) -> Speech:
    """A few seconds, from all over."""
    if speech.seconds <= _SAMPLE_SECONDS:
        return speech
    return Speech.join(part.head(_SAMPLE_SECONDS / 3) for part in speech.pieces(speech.seconds / 3))


@dataclass(frozen=True)
class Agreement:
    """The places, among the clips offered, of those that do not agree with the rest."""

    strangers: list[int]
    #: Not surely somebody else, but far less like the rest than those are like each other.
    odd: list[int]


@dataclass(frozen=True)
class _Trial:
    """One clip against the others."""

    score: float
    least_score: float
    #: Whether it seems to have come through the same microphone as they did.
    is_same_channel: bool


def agreement(stored: Sequence[Speech], offered: Sequence[Speech], judge: Recogniser) -> Agreement:
    """The worst stranger is left out first, and the others are then judged without them.

    Of two clips that disagree, the stored or the earlier one stands.
    """
    stored = stored[-_MOST_REFERENCES:]
    if len(stored) + len(offered) < 2:
        return Agreement([], [])
    samples = [sample_of(speech) for speech in (*stored, *offered)]
    probes = dict(enumerate(_probes(samples, judge), -len(stored)))
    pitch_hz = cache(lambda place: median_pitch_hz(samples[place + len(stored)].samples))
    strangers: list[int] = []
    while len(probes) > 1:
        trials = {place: _trial(place, probes, pitch_hz, judge) for place in probes}
        new = {place: trial for place, trial in trials.items() if place >= 0}
        failed = [
            place
            for place, trial in new.items()
            if trial.score < trial.least_score or _falls_short(place, trials, _STRANGER_SHARE)
        ]
        if not failed:
            odd = [place for place in new if _falls_short(place, trials, _ODD_SHARE)]
            return Agreement(sorted(strangers), odd)
        worst = max(failed) if len(probes) == 2 else min(failed, key=lambda p: trials[p].score)
        strangers.append(worst)
        del probes[worst]
    return Agreement(sorted(strangers), [])


def _probes(samples: Sequence[Speech], judge: Recogniser) -> list[Probe]:
    has_call = any(sample.narrowband for sample in samples)
    if has_call:  # Only the telephone band is in them all.
        samples = [s if s.narrowband else Speech(band_limited(s.audio).samples) for s in samples]
    return parallel_map(lambda each: judge.network_engine.probe(each, narrowband=has_call), samples)


def _trial(
    place: int,
    probes: Mapping[int, Probe],
    pitch_hz: Callable[[int], float | None],
    judge: Recogniser,
) -> _Trial:
    places = [other for other in probes if other != place]
    places = places[:: math.ceil(len(places) / _MOST_REFERENCES)]
    probe, others = probes[place], [probes[other] for other in places]
    rest = _enrolled_from(others, judge)
    score = float(rest.plain_scores(probe).values[0])
    if probe.narrowband or min(probe.seconds, sum(o.seconds for o in others)) < _SHORT_SECONDS:
        return _Trial(score, _STRANGER_SCORE_IF_DOUBTFUL, False)
    distance_db = rest.scorer.channel_distances_db(probe, np.array([0]))[0]
    is_same_room = bool(distance_db < _SAME_ROOM_DB and probe.clarity == 1)
    if is_same_room:
        return _Trial(score, _SAME_ROOM_SCORE, True)
    is_other_pitch = score < _SAME_ROOM_SCORE and all(
        _semitones_apart(pitch_hz(place), pitch_hz(other)) > _OTHER_PITCH_SEMITONES
        for other in places
    )
    least_score = _SAME_ROOM_SCORE if is_other_pitch else _STRANGER_SCORE
    return _Trial(score, least_score, colouring(rest.scorer, probe, 0) == 1)


def _falls_short(place: int, trials: Mapping[int, _Trial], share: float) -> bool:
    """Whether a clip from the others' channel scores under that share of what they do."""
    others = [trial.score for other, trial in trials.items() if other != place]
    return trials[place].is_same_channel and trials[place].score < share * median(others)
