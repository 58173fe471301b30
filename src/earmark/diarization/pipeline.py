"""Who speaks when in a recording, in one pass and nearly flat memory."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

import numpy as np

from earmark.arrays import Ints
from earmark.audio.signal import SPEECH_RATE
from earmark.audio.source import Source
from earmark.diarization.boundaries import label_frames
from earmark.diarization.channels import activity_by_side
from earmark.diarization.clustering import find_voices
from earmark.diarization.result import Diarization, Segment
from earmark.diarization.track import Stretch, Track, describe
from earmark.engines.cosine import CosineEngine
from earmark.engines.probe import Probe
from earmark.errors import InputError
from earmark.results import Progress, no_progress
from earmark.runtime.threads import parallel_map, stream_map
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech
from earmark.speech.detector import HOP, Activity

MAX_SPEAKERS = 100
_FRAME_SECONDS = HOP / SPEECH_RATE
#: A voice is named from up to this many pieces of up to this many frames, spread over its turns.
_NAMING_PIECES, _NAMING_FRAMES = 12, 125


def diarize(
    source: Source,
    engine: CosineEngine,
    speakers: int | None = None,
    progress: Progress = no_progress,
) -> Diarization:
    """Separate a recording's voices. `speakers` is how many there are, if that is known."""
    if speakers is not None and not 1 <= speakers <= MAX_SPEAKERS:
        raise InputError(f"The number of speakers must be 1 to {MAX_SPEAKERS}, not {speakers}.")

    def analyse(sides: list[Activity]) -> tuple[int, list[tuple[Stretch, bytes]]]:
        return len(sides[0].samples), [describe(side, engine) for side in sides]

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
        segments: list[Segment] = []
        voices: list[Probe | None] = []
        for (channel, track, whole), count in zip(
            spoken, _shares(speakers, [s[2] for s in spoken]), strict=True
        ):
            labels = label_frames(whole, find_voices(whole.vectors, whole.windows, count))
            _, labels = np.unique(labels, return_inverse=True)
            own_channel = channel if len(tracks) > 1 else None
            segments += _segments(whole.times, labels + len(voices), own_channel)
            voices += _probes(track, labels, engine)
    segments.sort(key=lambda segment: segment.start)
    seconds = round(samples / SPEECH_RATE, 2)
    return Diarization(seconds, engine.fingerprint, tuple(segments), tuple(voices))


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


def _probes(track: Track, labels: Ints, engine: CosineEngine) -> list[Probe | None]:
    """Each voice is judged once, on speech from all over the recording."""
    pieces: list[list[tuple[int, int]]] = [[] for _ in range(labels.max() + 1)]
    for start, end in _runs(np.diff(labels) != 0):
        starts = range(start, end, _NAMING_FRAMES)
        pieces[labels[start]] += [(s, min(s + _NAMING_FRAMES, end)) for s in starts]

    def sample(spans: list[tuple[int, int]]) -> Speech:
        chosen = np.linspace(0, len(spans) - 1, min(len(spans), _NAMING_PIECES)).astype(int)
        return Speech.join(track.speech(*spans[index]) for index in chosen)

    def probe(speech: Speech) -> Probe | None:
        if speech.seconds < MIN_SPEECH_SECONDS:
            return None
        return Probe.mean([engine.probe(piece, telephone=True) for piece in speech.pieces(20)])

    return parallel_map(probe, map(sample, pieces))


def _segments(times: Ints, labels: Ints, channel: int | None) -> list[Segment]:
    return [
        Segment(
            round(int(times[start]) * _FRAME_SECONDS, 2),
            round(int(times[end - 1] + 1) * _FRAME_SECONDS, 2),
            int(labels[start]),
            channel,
        )
        for start, end in _runs((np.diff(labels) != 0) | (np.diff(times) > 1))
    ]
