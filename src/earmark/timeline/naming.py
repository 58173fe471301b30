"""From a diarization to a timeline. It reads no audio, so it takes milliseconds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from earmark.diarization.result import Diarization, joined_segments
from earmark.errors import EngineError
from earmark.results import Result, Timeline, Turn, Voice
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.evidence import reliability

#: A second voice with the same name must reach this share of the first one's score.
_NAMESAKE_SHARE = 0.55


def name_diarization(
    diarization: Diarization, enrolled: EnrolledSpeakers, rule: DecisionRule, file: str
) -> Timeline:
    """Guests are numbered as they first speak. Voices that get the same name become one."""
    results, guests = _judged(diarization, enrolled, rule), guest_labels(enrolled.names)
    names = {voice: result.speaker for voice, result in results.items() if result.speaker}
    in_order = dict.fromkeys(segment.voice for segment in diarization.segments)
    labels = {voice: names.get(voice) or next(guests) for voice in in_order}

    # Of several voices with one name, the surest stands for them all.
    by_score = sorted(labels, key=lambda v: results[v].candidates[0].score if v in names else 0)
    chief = {labels[voice]: voice for voice in by_score}
    segments = (replace(each, voice=chief[labels[each.voice]]) for each in diarization.segments)
    turns = tuple(
        Turn(
            each.start, each.end, labels[each.voice], each.voice in names, each.channel, each.track
        )
        for each in joined_segments(segments)
    )
    timeline = Timeline(file, diarization.seconds, turns)
    voices = (
        _voice(label, seconds, results.get(chief[label]))
        for label, seconds in timeline.talk_seconds.items()
    )
    return replace(timeline, voices=tuple(voices))


def _judged(
    diarization: Diarization, enrolled: EnrolledSpeakers, rule: DecisionRule
) -> dict[int, Result]:
    """The verdict on each voice that has a probe."""
    if diarization.fingerprint != enrolled.recogniser.engine.fingerprint:
        raise EngineError("This diarization was made with another engine; make it again.")
    if not enrolled.names:
        return {}
    probes = {voice: probe for voice, probe in enumerate(diarization.voices) if probe}
    results = enrolled.name_voices(list(probes.values()), Query(rule, top=1))
    return {
        voice: _beside_namesakes(result, results)
        for voice, result in zip(probes, results, strict=True)
    }


def _beside_namesakes(result: Result, results: Sequence[Result]) -> Result:
    """A voice loses a name that another voice of the recording has earned far more surely.

    The surer one shows what that person scores here. Somebody whom diarization has set apart from
    them, and who scores much less, only resembles them.
    """
    if result.decision != "match":
        return result
    namesakes = (each for each in results if each.speaker == result.speaker)
    surest = max(namesakes, key=lambda each: each.candidates[0].score)
    shortness = min(reliability(result.speech_seconds) / reliability(surest.speech_seconds), 1)
    needed = _NAMESAKE_SHARE * shortness**2 * surest.candidates[0].score
    if result is surest or result.candidates[0].score >= needed:
        return result
    return replace(result, decision="unknown", speaker=None, threshold=round(needed, 4))


def _voice(label: str, seconds: float, result: Result | None) -> Voice:
    if result is None:
        return Voice(label, False, seconds)
    nearest = result.candidates[0]
    is_enrolled = result.speaker is not None
    return Voice(label, is_enrolled, seconds, nearest.speaker, nearest.score, result.threshold)


def guest_labels(taken: Sequence[str]) -> Iterator[str]:
    """guest-1, guest-2 and so on, less any that somebody is enrolled as."""
    return (label for number in count(1) if (label := f"guest-{number}") not in taken)
