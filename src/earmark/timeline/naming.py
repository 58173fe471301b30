"""From a diarization to a timeline. It reads no audio, so it takes milliseconds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from earmark.diarization.result import Diarization
from earmark.errors import EngineError
from earmark.results import Timeline, Turn
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query

#: A turn goes on through a pause no longer than this.
_LONGEST_PAUSE_SECONDS = 1.0


def name_diarization(
    diarization: Diarization, enrolled: EnrolledSpeakers, rule: DecisionRule, file: str
) -> Timeline:
    """Guests are numbered as they first speak. Voices that get the same name become one."""
    names, guests = _names(diarization, enrolled, rule), guest_labels(enrolled.names)
    labels = dict(names)
    turns: list[Turn] = []
    for segment in diarization.segments:
        if segment.voice not in labels:
            labels[segment.voice] = next(guests)
        is_enrolled = segment.voice in names
        turns.append(
            Turn(segment.start, segment.end, labels[segment.voice], is_enrolled, segment.channel)
        )
    return Timeline(file, diarization.seconds, _joined(turns))


def _names(
    diarization: Diarization, enrolled: EnrolledSpeakers, rule: DecisionRule
) -> dict[int, str]:
    if diarization.fingerprint != enrolled.recogniser.engine.fingerprint:
        raise EngineError("This diarization was made with another engine; make it again.")
    probes = {voice: probe for voice, probe in enumerate(diarization.voices) if probe}
    if not enrolled.names:
        return {}
    results = enrolled.name_voices(list(probes.values()), Query(rule, top=1))
    return {voice: r.speaker for voice, r in zip(probes, results, strict=True) if r.speaker}


def _joined(turns: Sequence[Turn]) -> tuple[Turn, ...]:
    joined: list[Turn] = []
    latest: dict[int | None, int] = {}  # By channel, the place of its last turn.
    for turn in turns:
        last = joined[latest[turn.channel]] if turn.channel in latest else None
        if last and last.speaker == turn.speaker and turn.start - last.end < _LONGEST_PAUSE_SECONDS:
            joined[latest[turn.channel]] = replace(last, end=turn.end)
        else:
            latest[turn.channel] = len(joined)
            joined.append(turn)
    return tuple(joined)


def guest_labels(taken: Sequence[str]) -> Iterator[str]:
    """guest-1, guest-2 and so on, less any that somebody is enrolled as."""
    return (label for number in count(1) if (label := f"guest-{number}") not in taken)
