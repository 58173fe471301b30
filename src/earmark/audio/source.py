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
    """Part of a recording: (start, end) `spans` in seconds, one `channel` (from 1), or both."""

    recording: Recording
    spans: tuple[tuple[float, float], ...] = ((0.0, math.inf),)
    channel: int | None = None

    def __post_init__(self) -> None:
        merged: list[tuple[float, float]] = []
        for start, end in sorted(self.spans):
            if not 0 <= start < end:
                raise InputError(f"The time range {start:g}-{end:g} must start before it ends.")
            if merged and start <= merged[-1][1]:
                start, earlier_end = merged.pop()
                end = max(end, earlier_end)
            merged.append((start, end))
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
