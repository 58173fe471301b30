"""What counts as audio: a path, a file object, `Audio`, or an `Excerpt` of one of them."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO, TypeAlias, cast

from earmark.audio.signal import Audio
from earmark.errors import InputError

Recording: TypeAlias = str | os.PathLike[str] | BinaryIO | Audio


@dataclass(frozen=True)
class Excerpt:
    """Part of a recording.

    Args:
        recording: A path, a binary file or `Audio`. An `Excerpt` is narrowed further.
        spans: (start, end) in seconds, as a player shows them. Overlaps count once.
        channel: One channel, from 1. By default all are used.
        track: One audio track, from 1. By default, all but dubs and second mixes are used.

    Raises:
        InputError: A span does not start before it ends, or `track` is below 1.
    """

    recording: Recording
    spans: tuple[tuple[float, float], ...] = ((0.0, math.inf),)
    channel: int | None = None
    track: int | None = None

    @classmethod
    def of(cls, source: "Source") -> "Excerpt":
        """Any source as an excerpt: a recording is the whole of itself."""
        return source if isinstance(source, Excerpt) else cls(source)

    def __post_init__(self) -> None:
        if self.track is not None and self.track < 1:
            raise InputError(f"Tracks count from 1; there is no track {self.track}.")
        merged: list[tuple[float, float]] = []
        for start, end in sorted(self.spans):
            if not 0 <= start < end:
                raise InputError(f"The time range {start:g}-{end:g} must start before it ends.")
            if merged and start <= merged[-1][1]:
                start, earlier_end = merged.pop()
                end = max(end, earlier_end)
            merged.append((start, end))
        if isinstance(outer := cast(object, self.recording), Excerpt):
            shared = ((max(a, c), min(b, d)) for a, b in merged for c, d in outer.spans)
            merged = [(start, end) for start, end in shared if start < end]
            object.__setattr__(self, "recording", outer.recording)
            object.__setattr__(self, "channel", self.channel or outer.channel)
            object.__setattr__(self, "track", self.track or outer.track)
        object.__setattr__(self, "spans", tuple(merged))


Source: TypeAlias = Recording | Excerpt


def source_name(source: Source) -> str:
    """What to call a source in results and messages."""
    if isinstance(source, Excerpt):
        return source_name(source.recording)
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "<audio>"


def several(audio: Iterable[Source] | Source) -> Iterable[Source]:
    """One source where several may be given, which would else be taken a character at a time."""
    if isinstance(audio, str | os.PathLike | Audio | Excerpt) or hasattr(audio, "read"):
        return [cast(Source, audio)]
    return audio
