"""One person's part of a recording, to enrol them from."""

from collections import defaultdict

from earmark.audio.source import Excerpt, Source
from earmark.diarization.spans import without
from earmark.errors import InputError, NotEnoughSpeechError
from earmark.formats.names import composed
from earmark.results import Timeline

#: Kept clear of other people's turns, since boundaries are never exact.
_MARGIN_SECONDS = 0.15
_MOST_SECONDS = 180


def excerpt_of(
    recording: Source,
    timeline: Timeline,
    label: str,
    channel: int | None = None,
    track: int | None = None,
) -> Excerpt:
    """Up to three minutes in which one person speaks and nobody else does.

    Args:
        recording: What the timeline was made from.
        timeline: Its turns.
        label: A speaker in it, such as `guest-1`.
        channel, track: Where to listen. By default, where that person speaks most.

    Raises:
        InputError: Nobody in the timeline has that label.
        NotEnoughSpeechError: They never speak alone.
    """
    own = [turn for turn in timeline.turns if composed(turn.speaker) == composed(label)]
    if not own:
        labels = ", ".join(timeline.talk_seconds) or "nobody"
        raise InputError(f"{timeline.file} has no speaker {label!r}; it has {labels}.")
    seconds_at = defaultdict[tuple[int | None, int | None], float](float)
    for turn in own:
        seconds_at[turn.channel, turn.track] += turn.end - turn.start
    place = max(seconds_at, key=lambda each: seconds_at[each])

    there = [turn for turn in timeline.turns if (turn.channel, turn.track) == place]
    alone = without(
        ((turn.start, turn.end) for turn in there if turn.speaker == own[0].speaker),
        (
            (turn.start - _MARGIN_SECONDS, turn.end + _MARGIN_SECONDS)
            for turn in there
            if turn.speaker != own[0].speaker
        ),
    )
    if not alone:
        raise NotEnoughSpeechError(f"{label} never speaks alone in {timeline.file}.")
    spans, seconds_left = [], float(_MOST_SECONDS)
    for start, end in alone:
        spans.append((start, min(end, start + seconds_left)))
        if (seconds_left := seconds_left - (end - start)) < _MARGIN_SECONDS:
            break
    whole = Excerpt.of(recording)
    channel, track = channel or place[0] or whole.channel, track or place[1] or whole.track
    return Excerpt(whole.recording, tuple(spans), channel, track)
