"""Correcting a timeline by hand. Nothing here reads audio, and the original is left as it is."""

from collections.abc import Iterable
from dataclasses import replace

from earmark.errors import InputError
from earmark.results import Timeline, Turn, Voice


def rename_voice(timeline: Timeline, label: str, name: str, is_enrolled: bool) -> Timeline:
    """Give all of one speaker's turns another name. If it is in use, the two voices are joined.

    Args:
        timeline: What to correct.
        label: A speaker in it, such as `guest-1`.
        name: What to call them.
        is_enrolled: Whether the gallery has somebody of that name.

    Raises:
        InputError: Nobody in the timeline has that label.
    """
    places = [place for place, turn in enumerate(timeline.turns) if turn.speaker == label]
    if not places:
        raise InputError(f"{timeline.file} has no speaker {label!r}.")
    return _reassigned(timeline, set(places), name, is_enrolled)


def reassign_turn(timeline: Timeline, place: int, name: str, is_enrolled: bool) -> Timeline:
    """Give the turn at `place` in `timeline.turns` to somebody else, who may be new.

    Raises:
        InputError: There is no such turn.
    """
    if not 0 <= place < len(timeline.turns):
        raise InputError(f"{timeline.file} has no turn {place}; they count from 0.")
    return _reassigned(timeline, {place}, name, is_enrolled)


def _reassigned(timeline: Timeline, places: set[int], name: str, is_enrolled: bool) -> Timeline:
    turns = (
        replace(turn, speaker=name, enrolled=is_enrolled)
        if place in places or turn.speaker == name
        else turn
        for place, turn in enumerate(timeline.turns)
    )
    return with_voices(replace(timeline, turns=_without_self_overlap(turns)))


def _without_self_overlap(turns: Iterable[Turn]) -> tuple[Turn, ...]:
    """Two voices that overlapped and are now one person would count their shared time twice."""
    kept: list[Turn] = []
    latest: dict[tuple[str, int | None, int | None], int] = {}
    for turn in turns:
        key = turn.speaker, turn.channel, turn.track
        if key in latest and turn.start < (earlier := kept[latest[key]]).end:
            kept[latest[key]] = replace(earlier, end=max(earlier.end, turn.end))
        else:
            latest[key] = len(kept)
            kept.append(turn)
    return tuple(kept)


def with_voices(timeline: Timeline) -> Timeline:
    """The timeline, with `voices` that agree with its turns. A name given by hand has no score."""
    scored = {voice.speaker: voice for voice in timeline.voices}
    is_enrolled = {turn.speaker: turn.enrolled for turn in timeline.turns}

    def voice(label: str, seconds: float) -> Voice:
        if label in scored and scored[label].enrolled == is_enrolled[label]:
            return replace(scored[label], seconds=seconds)
        return Voice(label, is_enrolled[label], seconds)

    return replace(timeline, voices=tuple(voice(*each) for each in timeline.talk_seconds.items()))
