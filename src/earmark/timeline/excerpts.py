"""One person's part of a recording, to enrol them from."""

from earmark.audio.source import Excerpt, Recording
from earmark.errors import InputError
from earmark.formats.names import composed
from earmark.results import Timeline

#: Kept clear of other people's turns, since boundaries are never exact.
_MARGIN_SECONDS = 0.15
_MOST_SECONDS = 180


def excerpt_of(
    recording: Recording, timeline: Timeline, label: str, channel: int | None = None
) -> Excerpt:
    """Up to three minutes in which `label` speaks and nobody else does."""
    own = [turn for turn in timeline.turns if composed(turn.speaker) == composed(label)]
    if not own:
        labels = ", ".join(timeline.talk_seconds) or "nobody"
        raise InputError(f"{timeline.file} has no speaker {label!r}; it has {labels}.")
    side = [turn for turn in timeline.turns if turn.channel == own[0].channel]
    others = [
        (t.start - _MARGIN_SECONDS, t.end + _MARGIN_SECONDS)
        for t in side
        if t.speaker != own[0].speaker
    ]
    spans: list[tuple[float, float]] = []
    for turn in (turn for turn in side if turn.speaker == own[0].speaker):
        start = turn.start
        interruptions = [other for other in others if other[0] < turn.end]
        for other_start, other_end in [*interruptions, (turn.end, turn.end)]:
            if other_start > start:
                spans.append((start, min(other_start, start + _MOST_SECONDS)))
            start = max(start, other_end)
        if sum(end - start for start, end in spans) >= _MOST_SECONDS:
            break
    return Excerpt(recording, tuple(spans), channel or own[0].channel)
