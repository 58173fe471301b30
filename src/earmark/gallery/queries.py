"""Questions about whole recordings of one voice: who is it, and are these two the same?"""

from collections.abc import Iterable, Iterator, Sized

import numpy as np

from earmark.audio.source import Source, several, source_name
from earmark.engines.catalogue import EngineSpec
from earmark.errors import AudioError
from earmark.results import DEFAULT_FALSE_ACCEPT, Progress, Result, no_progress, reported
from earmark.runtime.threads import stream_map
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.recogniser import Recogniser
from earmark.speech.clips import MIN_SPEECH_SECONDS, read_speech, speech_pieces

_COMPARED_SECONDS = 300


def identify(
    enrolled: EnrolledSpeakers, source: Source, query: Query, progress: Progress = no_progress
) -> Result:
    return enrolled.identify(speech_pieces(source, progress), query, source_name(source))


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
        and is the candidate; the result is about the other.

    Raises:
        AudioError: A recording cannot be read.
        NotCalibratedError: The engine can only rank.
    """
    query = Query(DecisionRule(false_accept))
    heard = [(read_speech(s, _COMPARED_SECONDS), source_name(s)) for s in (first, second)]
    heard.sort(key=lambda pair: (pair[0].seconds, float(np.abs(pair[0].samples).sum())))
    (test, test_name), (known, known_name) = heard
    if not isinstance(engine, Recogniser):
        spec = EngineSpec.of(engine) if engine else EngineSpec.default()
        engine = Recogniser.prepare(spec.load())
    engine.require_calibration()
    if test.seconds < MIN_SPEECH_SECONDS:
        return Result(test_name, "not_enough_speech", None, round(test.seconds, 2))
    enrolled = EnrolledSpeakers.of(engine, {known_name: known})
    return enrolled.identify(test.pieces(20), query, test_name)
