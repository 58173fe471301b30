"""Who speaks when in a recording, in one pass and nearly flat memory."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from earmark.arrays import Ints
from earmark.audio.signal import SPEECH_RATE
from earmark.audio.source import Source, source_name
from earmark.decision.calibration import check_rate
from earmark.errors import InputError
from earmark.kernels.threads import stream_map
from earmark.results import Progress, Timeline, Turn
from earmark.roster import Roster
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech
from earmark.speech.detector import HOP, Activity
from earmark.timeline.boundaries import label_frames
from earmark.timeline.clustering import find_voices
from earmark.timeline.naming import guest_labels, name_voices, separating_network
from earmark.timeline.sides import activity_by_side
from earmark.timeline.track import Stretch, Track, describe

MAX_SPEAKERS = 100
_FRAME_SECONDS = HOP / SPEECH_RATE
#: A turn goes on through a pause shorter than this.
_LONGEST_PAUSE_SECONDS = 1.0
#: A voice is named from up to this many pieces of up to this many frames, spread over its turns.
_NAMING_PIECES, _NAMING_FRAMES = 12, 125


def find_turns(
    source: Source, roster: Roster, speakers: int | None, false_accept: float, progress: Progress
) -> Timeline:
    check_rate(false_accept)
    if speakers is not None and not 1 <= speakers <= MAX_SPEAKERS:
        raise InputError(f"The number of speakers must be 1 to {MAX_SPEAKERS}, not {speakers}.")
    network = separating_network(roster)

    def analyse(sides: list[Activity]) -> tuple[int, list[tuple[Stretch, bytes]]]:
        return len(sides[0].samples), [describe(side, network) for side in sides]

    with ExitStack() as stack:
        tracks: list[Track] = []
        samples = 0
        for length, sides in stream_map(analyse, activity_by_side(source, progress)):
            tracks = tracks or [stack.enter_context(closing(Track())) for _ in sides]
            for track, side in zip(tracks, sides, strict=True):
                track.add(*side, samples // HOP)
            samples += length
        spoken = [
            (n, track, whole) for n, track in enumerate(tracks, 1) if (whole := track.whole())
        ]
        turns: list[Turn] = []
        for (channel, track, whole), count in zip(
            spoken, _shares(speakers, [s[2] for s in spoken]), strict=True
        ):
            labels = label_frames(whole, find_voices(whole.vectors, whole.windows, count))
            names = _names(track, labels, roster, false_accept)
            turns += _turns(whole.times, labels, names, channel if len(tracks) > 1 else None)
    return Timeline(
        source_name(source), round(samples / SPEECH_RATE, 2), _with_guests(turns, roster)
    )


def _shares(speakers: int | None, sides: list[Stretch]) -> list[int | None]:
    """How many of the speakers each side of a call has: any extra go where more seem to be."""
    if speakers is None or len(sides) < 2:
        return [speakers] * len(sides)
    left, right = (len(find_voices(side.vectors, side.windows, None)) for side in sides)
    first = max(1, min(speakers - 1, round(speakers * left / (left + right))))
    return [first, max(1, speakers - first)]


def _runs(changes: np.ndarray) -> Iterator[tuple[int, int]]:
    """(start, end) of the runs that `changes`, a flag between each two neighbours, separates."""
    edges = (np.flatnonzero(changes) + 1).tolist()
    return zip([0, *edges], [*edges, len(changes) + 1], strict=True)


def _names(
    track: Track, labels: Ints, roster: Roster, false_accept: float
) -> dict[int, str | None]:
    """Each voice is judged once, on speech from all over the recording."""
    pieces: dict[int, list[tuple[int, int]]] = {}
    for start, end in _runs(np.diff(labels) != 0):
        starts = range(start, end, _NAMING_FRAMES)
        pieces.setdefault(int(labels[start]), []).extend(
            (s, min(s + _NAMING_FRAMES, end)) for s in starts
        )
    names: dict[int, str | None] = dict.fromkeys(pieces)
    lengths = {voice: sum(end - start for start, end in pieces[voice]) for voice in pieces}
    judged = [voice for voice in pieces if lengths[voice] * _FRAME_SECONDS >= MIN_SPEECH_SECONDS]

    def sample(voice: int) -> Speech:
        spans = pieces[voice]
        chosen = np.linspace(0, len(spans) - 1, min(len(spans), _NAMING_PIECES)).astype(int)
        return Speech.join(track.speech(*spans[index]) for index in chosen)

    if roster.names and judged:
        found = name_voices(map(sample, judged), roster, false_accept)
        names.update(zip(judged, found, strict=True))
    return names


def _turns(
    times: Ints, labels: Ints, names: dict[int, str | None], channel: int | None
) -> list[Turn]:
    """Guests get a stand-in label here. Voices that were given the same name become one."""
    speakers = {
        voice: (name or f"{channel}/{voice}", name is not None) for voice, name in names.items()
    }
    distinct = list(set(speakers.values()))
    identities = np.zeros(labels.max() + 1, np.int32)
    identities[list(speakers)] = [distinct.index(speaker) for speaker in speakers.values()]
    breaks = (np.diff(identities[labels]) != 0) | (
        np.diff(times) > _LONGEST_PAUSE_SECONDS / _FRAME_SECONDS
    )
    return [
        Turn(
            round(int(times[start]) * _FRAME_SECONDS, 2),
            round(int(times[end - 1] + 1) * _FRAME_SECONDS, 2),
            *speakers[int(labels[start])],
            channel,
        )
        for start, end in _runs(breaks)
    ]


def _with_guests(turns: list[Turn], roster: Roster) -> tuple[Turn, ...]:
    """In order of time, with guests numbered as they first speak."""
    turns = sorted(turns, key=lambda turn: turn.start)
    stand_ins = dict.fromkeys(turn.speaker for turn in turns if not turn.enrolled)
    labels = dict(zip(stand_ins, guest_labels(roster), strict=False))
    return tuple(
        turn if turn.enrolled else replace(turn, speaker=labels[turn.speaker]) for turn in turns
    )
