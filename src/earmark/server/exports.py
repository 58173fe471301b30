"""A workspace's timeline as the page shows it, and as files to download."""

import io
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import PurePath
from statistics import NormalDist
from typing import Any

from fastapi import Response

from earmark.errors import InputError
from earmark.formats.timelines import FORMATS, PICTURES, output_format, timeline_text
from earmark.formats.transcript import WRITERS, Cue, Transcript, name_transcript
from earmark.formats.transcript.model import is_anonymous, joined
from earmark.results import Enrolment, Record, Timeline, Turn, Voice
from earmark.server.replies import MEDIA_TYPES, attachment, encoded
from earmark.server.workspace import Snapshot

#: A near miss is a score that strangers reach at most so many times as often as they do a name's.
_NEAR_MISS_FACTOR = 10


@dataclass(frozen=True)
class AttachedTranscript(Record):
    name: str
    #: What is said in each turn of the timeline.
    words: tuple[str, ...]
    formats: tuple[str, ...]


@dataclass(frozen=True)
class WorkingTimeline(Record):
    #: Send it with a correction, which is then refused if somebody else's came first.
    revision: int
    timeline: Timeline
    #: The speakers who have a label, but no name yet.
    guests: tuple[str, ...]
    #: Those of them who only just missed their voice's `nearest` name.
    near_misses: tuple[str, ...]
    is_corrected: bool
    can_name_again: bool
    formats: tuple[str, ...]
    #: The steps that can be undone and redone.
    undo: str | None = None
    redo: str | None = None
    transcript: AttachedTranscript | None = None
    #: Present after a correction that enrolled somebody.
    enrolment: Enrolment | None = None


def _formats() -> tuple[str, ...]:
    return (*FORMATS, *(PICTURES if find_spec("matplotlib") else ()))


def described(snapshot: Snapshot, enrolment: Enrolment | None = None) -> dict[str, Any]:
    version, attached = snapshot.version, None
    timeline = version.timeline
    if transcript := snapshot.transcript:
        words = _words_by_turn(transcript, timeline)
        attached = AttachedTranscript(transcript.name, words, tuple(WRITERS))
    guests = [v for v in timeline.voices if not v.enrolled and is_anonymous(v.speaker)]
    return WorkingTimeline(
        snapshot.revision,
        timeline,
        tuple(guest.speaker for guest in guests),
        tuple(guest.speaker for guest in guests if _is_near_miss(guest)),
        version.is_corrected,
        version.diarization is not None,
        _formats(),
        snapshot.undo,
        snapshot.redo,
        attached,
        enrolment,
    ).to_dict()


def _is_near_miss(guest: Voice) -> bool:
    if guest.score is None or guest.threshold is None:
        return False
    below = NormalDist().cdf
    return below(-guest.score) <= _NEAR_MISS_FACTOR * below(-guest.threshold)


def _words_by_turn(transcript: Transcript, timeline: Timeline) -> tuple[str, ...]:
    """Each cue is shown at a turn of the person whom the named transcript gives it to."""
    try:
        cues = name_transcript(transcript, timeline).cues if timeline.turns else ()
    except InputError:  # It fitted when it was attached, but not the turns of a later analysis.
        cues = ()
    turns, places_of = timeline.turns, defaultdict[str | None, list[int]](list)
    for place, turn in enumerate(turns):
        places_of[turn.speaker].append(place)
    said: list[list[str]] = [[] for _ in turns]
    for cue in cues:
        places = places_of.get(cue.speaker) or range(len(turns))
        following = bisect_right(places, (cue.start + cue.end) / 2, key=lambda p: turns[p].start)
        nearby = places[max(0, following - 1) : following + 1]
        place = max(nearby, key=lambda p: _overlap_seconds(cue, turns[p]))
        said[place].append(" ".join(transcript.plain(cue.text).split()))
    return tuple(map(joined, said))


def _overlap_seconds(cue: Cue, turn: Turn) -> float:
    """Negative where there is a gap between them."""
    return min(cue.end, turn.end) - max(cue.start, turn.start)


def download(snapshot: Snapshot, form: str, with_transcript: bool) -> Response:
    """The timeline as it now stands, or the transcript with its names."""
    timeline, transcript = snapshot.version.timeline, snapshot.transcript
    if with_transcript and not transcript:
        raise InputError("No transcript is attached.")
    words = transcript if with_transcript else None
    form = output_format(None, "text" if form == "txt" else form, words)
    if form in PICTURES:
        content = _picture(timeline, form)
    else:
        content = encoded(timeline_text(timeline, form, words))
    stem = PurePath(timeline.file).stem + ("-transcript" if words else "-speakers")
    return Response(content, headers=attachment(stem, form), media_type=MEDIA_TYPES[form])


def _picture(timeline: Timeline, form: str) -> bytes:
    if form not in _formats():
        raise InputError('Pictures need the plots extra: pip install "earmark[plots]".')
    from earmark.plots.timeline import plot_timeline

    file = io.BytesIO()
    plot_timeline(timeline).savefig(file, format=form)
    return file.getvalue()
