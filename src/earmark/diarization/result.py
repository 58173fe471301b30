"""A recording's voices and when each speaks, with no names: a value that can be stored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from earmark.diarization.settings import DEFAULT_SETTINGS
from earmark.diarization.spans import without
from earmark.engines.probe import Probe
from earmark.formats.packing import pack, unpack


@dataclass(frozen=True)
class Segment:
    """A stretch of one voice, in seconds on the player's clock."""

    start: float
    end: float
    #: Its place in `Diarization.voices`.
    voice: int
    #: Each from 1, where people were recorded on channels or tracks of their own.
    channel: int | None = None
    track: int | None = None


@dataclass(frozen=True, eq=False)
class Diarization:
    """What `diarize` finds. `Gallery.name_voices` makes a timeline of it, as often as asked."""

    seconds: float
    #: Of the engine that made the probes. Only that engine can name them.
    fingerprint: str
    #: In order of starting time. Where two people speak at once, each has a segment.
    segments: tuple[Segment, ...]
    #: A probe of each voice, or None where it says too little to be named.
    voices: tuple[Probe | None, ...]
    #: The name of the segmenter that found the speech.
    segmenter: str = "builtin"

    def turns(self) -> list[Segment]:
        """The segments, joined across short pauses as a timeline shows them."""
        return joined_segments(self.segments)

    def clean_segments(self, voice: int) -> list[Segment]:
        """The parts of a voice's segments in which nobody else is heard on the same channel."""
        own = [segment for segment in self.segments if segment.voice == voice]
        clean = []
        for place, example in {(each.track, each.channel): each for each in own}.items():
            here = [each for each in self.segments if (each.track, each.channel) == place]
            spans = without(
                ((each.start, each.end) for each in here if each.voice == voice),
                ((each.start, each.end) for each in here if each.voice != voice),
            )
            clean += [replace(example, start=start, end=end) for start, end in spans]
        return sorted(clean, key=lambda segment: segment.start)

    def to_bytes(self) -> bytes:
        return pack(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Diarization":
        """Raises `ValueError` if the bytes are not a diarization's."""
        return unpack(data, cls)


def joined_segments(segments: Iterable[Segment]) -> list[Segment]:
    """Each voice's segments, joined across short pauses in which nobody else is heard.

    They come, and are returned, in order of starting time.
    """
    turns: list[Segment] = []
    # For each track and channel: by voice, the place of its latest turn.
    latest: dict[tuple[int | None, int | None], dict[int, int]] = {}
    for segment in segments:
        places = latest.setdefault((segment.track, segment.channel), {})
        if (place := places.get(segment.voice)) is not None:
            last = turns[place]
            is_answered = any(turns[other].end > last.end for other in places.values())
            longest_pause = 0 if is_answered else DEFAULT_SETTINGS.longest_pause_seconds
            if segment.start - last.end <= longest_pause:
                turns[place] = replace(last, end=max(last.end, segment.end))
                continue
        places[segment.voice] = len(turns)
        turns.append(segment)
    return turns
