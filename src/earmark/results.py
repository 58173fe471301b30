"""What Python, the command line and the server all return."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

Decision: TypeAlias = Literal["match", "unknown", "closest", "not_enough_speech", "error"]
#: Called now and then with how much is done, and the total where that is known.
Progress: TypeAlias = Callable[[float, float | None], None]
DEFAULT_FALSE_ACCEPT = 0.01
_Item = TypeVar("_Item")


def no_progress(done: float, total: float | None) -> None:
    """The default: report to nobody."""


def reported(
    items: Iterable[_Item], progress: Progress, total: int | None, before: int = 0
) -> Iterator[_Item]:
    """`items`, counted off to `progress` as they come."""
    for done, item in enumerate(items, before + 1):
        progress(done, total)
        yield item


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.to_dict() if isinstance(value, Record) else value


class Record:
    """A result that can be written as JSON."""

    def to_dict(self) -> dict[str, Any]:
        """Fields that are None are left out, except `speaker`."""
        fields = vars(self).items()
        return {k: _plain(v) for k, v in fields if v is not None or k == "speaker"}


@dataclass(frozen=True)
class Candidate(Record):
    """With a calibrated engine, `score` counts standard deviations above a stranger's."""

    speaker: str
    score: float
    #: The natural log-likelihood ratio, after `calibrate`.
    llr: float | None = None


@dataclass(frozen=True)
class Result(Record):
    """The answer for one clip. `speaker` is set for `match` and `closest` alone."""

    file: str
    decision: Decision
    speaker: str | None = None
    speech_seconds: float = 0.0
    candidates: tuple[Candidate, ...] = ()
    #: The score that a match had to reach.
    threshold: float | None = None
    error: str | None = None
    #: The share of the clip's speech that is `speaker`'s, or the claimed speaker's.
    speaker_share: float | None = None


@dataclass(frozen=True)
class Embedding(Record):
    """A clip's speaker embedding. Compare only those with the same `fingerprint`."""

    file: str
    #: The model's own output, at length one. None where there is an `error`.
    embedding: tuple[float, ...] | None = None
    #: The engine that made it, and the digest of that engine's weights and behaviour.
    model: str | None = None
    fingerprint: str | None = None
    speech_seconds: float = 0.0
    error: str | None = None


@dataclass(frozen=True)
class Clip(Record):
    id: int
    source: str
    speech_seconds: float


@dataclass(frozen=True)
class Speaker(Record):
    name: str
    speech_seconds: float
    clips: tuple[Clip, ...]


@dataclass(frozen=True)
class Enrolment(Record):
    """What one enrolment did. `clips` and `speech_seconds` are the speaker's new totals."""

    speaker: str
    added: int = 0
    #: Clips that were there already, and count once.
    repeated: int = 0
    clips: int = 0
    speech_seconds: float = 0.0
    #: Enrolled clips that sound like somebody other than the rest.
    odd_clips: tuple[Clip, ...] = ()
    errors: tuple[str, ...] = ()
    #: Others enrolled whose voice this seems to be. `merge` joins two names.
    sounds_like: tuple[str, ...] = ()


@dataclass(frozen=True)
class Turn(Record):
    """A stretch of one voice, in seconds. If not `enrolled`, `speaker` is a guest's label."""

    start: float
    end: float
    speaker: str
    enrolled: bool = False
    #: From 1, where each party of a call has a channel.
    channel: int | None = None
    #: From 1, where people have audio tracks of their own.
    track: int | None = None


@dataclass(frozen=True)
class Voice(Record):
    """One person in a timeline. A guest's `nearest` and `score` show a near miss."""

    speaker: str
    enrolled: bool
    seconds: float
    #: The enrolled name that scored highest, its score, and what a match had to reach.
    nearest: str | None = None
    score: float | None = None
    threshold: float | None = None


@dataclass(frozen=True)
class Timeline(Record):
    """Who speaks when, in order of starting time."""

    file: str
    seconds: float
    turns: tuple[Turn, ...]
    voices: tuple[Voice, ...] = ()

    @property
    def talk_seconds(self) -> dict[str, float]:
        """How long each person speaks, the longest first."""
        totals: defaultdict[str, float] = defaultdict(float)
        for turn in self.turns:
            totals[turn.speaker] += turn.end - turn.start
        return {name: round(totals[name], 2) for name in sorted(totals, key=lambda n: -totals[n])}

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "talk_seconds": self.talk_seconds}


@dataclass(frozen=True)
class Event(Record):
    """Live news: somebody starts, the speaker changes, or speech stops, `time` seconds in."""

    kind: Literal["start", "change", "stop"]
    time: float
    speaker: str
    enrolled: bool
    #: How much audio had been heard when this was known.
    heard_seconds: float
    #: Guests' labels from earlier in the stream that have turned out to be this speaker.
    replaces: tuple[str, ...] | None = None
