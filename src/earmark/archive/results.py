"""What an `Archive` returns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from struct import Struct
from typing import Any

from earmark.results import Record, Turn

#: A stored turn: its start and end in milliseconds, its channel and its track (0 for none).
SPAN = Struct("<4i")


def voice_id(number: int) -> str:
    return f"voice-{number}"


def voice_number(text: str) -> int | None:
    """The 3 of `voice-3`; None if the text is not a voice's id."""
    match = re.fullmatch(r"voice[-_ ]?([0-9]{1,18})", text.strip(), re.IGNORECASE)
    return int(match[1]) if match else None


def unpack_spans(packed: bytes) -> Iterator[tuple[float, float, int | None, int | None]]:
    """Each stored turn's start and end in seconds, its channel and its track."""
    for start_ms, end_ms, channel, track in SPAN.iter_unpack(packed):
        yield start_ms / 1000, end_ms / 1000, channel or None, track or None


@dataclass(frozen=True)
class IndexedFile(Record):
    """A file that the index knows. Its `id` stays when it is changed or moved."""

    id: int
    file: str
    #: Its length, unless it could not be read, in which case `error` says why.
    seconds: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class IndexReport(Record):
    """What one run of `Archive.index` did, in files."""

    added: int = 0
    changed: int = 0
    moved: int = 0
    unchanged: int = 0
    dropped: int = 0
    #: Missing but kept, since their disk seems not to be mounted.
    offline: int = 0
    #: Not audio, by their names.
    passed_over: int = 0
    #: They are tried again by the next run.
    failed: tuple[IndexedFile, ...] = ()


@dataclass(frozen=True)
class ArchiveVoice(Record):
    """One person, heard in one file or many. `speaker` is their name, if they are enrolled."""

    voice: str
    speaker: str | None
    seconds: float
    files: int
    #: Other voices that have the same name, and are counted here.
    joined: tuple[str, ...] = ()
    #: Whether it says too little, in one file, to be sure that it is a person of its own.
    brief: bool = False


@dataclass(frozen=True)
class Appearance(Record):
    """One person in one file. If they are not `enrolled`, `speaker` is their voice's id."""

    file: str
    file_id: int
    speaker: str
    enrolled: bool
    voice: str
    #: Their talk time in this file.
    seconds: float
    #: A search can find millions of turns, so they stay packed until they are asked for.
    packed_turns: bytes = field(repr=False)

    @property
    def turns(self) -> tuple[Turn, ...]:
        """In order of starting time."""
        return tuple(
            Turn(start, end, self.speaker, self.enrolled, channel, track)
            for start, end, channel, track in unpack_spans(self.packed_turns)
        )

    def to_dict(self) -> dict[str, Any]:
        return {**self.summary(), "turns": [turn.to_dict() for turn in self.turns]}

    def summary(self) -> dict[str, Any]:
        """`to_dict`, without the turns."""
        return {key: value for key, value in vars(self).items() if key != "packed_turns"}
