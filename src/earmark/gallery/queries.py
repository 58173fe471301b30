"""Questions about whole recordings: who is it, and are these two the same?"""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import replace

import numpy as np

from earmark.audio.source import Source, several, source_name
from earmark.diarization import clips
from earmark.engines.catalogue import EngineSpec
from earmark.errors import AudioError
from earmark.gallery.clip_voices import NEARLY_ALL, judge
from earmark.results import DEFAULT_FALSE_ACCEPT, Progress, Result, no_progress, reported
from earmark.runtime.threads import stream_map
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.recogniser import Recogniser, builtin_recogniser
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech, read_speech, speech_pieces

_COMPARED_SECONDS = 300


def identify(
    enrolled: EnrolledSpeakers, source: Source, query: Query, progress: Progress = no_progress
) -> Result:
    return judge(enrolled, speech_pieces(source, progress), query, source_name(source))


def identify_many(
    enrolled: EnrolledSpeakers, audio: Iterable[Source], query: Query, progress: Progress
) -> Iterator[Result]:
    """On all cores, in order. A bad file gives an `error` result."""
    sources = several(audio)
    total = len(sources) if isinstance(sources, Sized) else None

    def answer(source: Source) -> Result:
        try:
            # A lone file may be hours long, so it reports its own progress.
            return identify(enrolled, source, query, progress if total == 1 else no_progress)
        except AudioError as error:
            return Result(source_name(source), "error", error=str(error))

    return reported(stream_map(answer, sources, ahead=16), progress, total)


def compare(
    first: Source,
    second: Source,
    *,
    engine: str | Recogniser | None = None,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
) -> Result:
    """Say whether two recordings hold one voice. Their order does not matter.

    Args:
        first, second: The audio. Up to five minutes of each one's speech are used.
        engine: Any name that `earmark engine list` shows. By default, that of a new gallery.
        false_accept: How often two different people may be called the same.

    Returns:
        `match`, `unknown` or `not_enough_speech`. The recording with more speech is enrolled,
        and is the candidate; the result is about the other. If either is not nearly all one
        voice, it is `unknown`, and `speaker_share` says how much of it matched.

    Raises:
        AudioError: A recording cannot be read.
        NotCalibratedError: The engine can only rank.
    """
    rule = DecisionRule(false_accept)
    heard = [(read_speech(s, _COMPARED_SECONDS), source_name(s)) for s in (first, second)]
    heard.sort(key=lambda pair: (pair[0].seconds, float(np.abs(pair[0].samples).sum())))
    (test, test_name), (known, known_name) = heard
    if not isinstance(engine, Recogniser):
        spec = EngineSpec.of(engine) if engine else EngineSpec.default()
        engine = Recogniser.prepare(spec.load())
    engine.require_calibration()
    if test.seconds < MIN_SPEECH_SECONDS:
        return Result(test_name, "not_enough_speech", None, round(test.seconds, 2))

    def verify(enrolment: Speech, claim: Speech) -> Result:
        enrolled = EnrolledSpeakers.of(engine, {known_name: enrolment})
        return judge(enrolled, claim.pieces(20), Query(rule, claimed=known_name), test_name)

    result = verify(known, test)
    if result.speaker and _may_hold_several_voices(known):
        share = verify(test, known).speaker_share or 1.0
        if share < NEARLY_ALL:
            return replace(result, decision="unknown", speaker=None, speaker_share=share)
    return result


def _may_hold_several_voices(speech: Speech) -> bool:
    if speech.seconds < clips.SHORTEST_SECONDS:
        return False
    windows = clips.windows_of(speech, builtin_recogniser().network_engine)
    return len(clips.group_by_voice(windows, clips.CAUTION)) > 1
