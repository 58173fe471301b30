"""A recording's voices and when each speaks, with no names: a value that can be stored."""

from dataclasses import dataclass

from earmark.engines.probe import Probe
from earmark.formats.packing import pack, unpack


@dataclass(frozen=True)
class Segment:
    """A stretch of one voice, in seconds on the player's clock."""

    start: float
    end: float
    #: Its place in `Diarization.voices`.
    voice: int
    #: From 1, where each party has a channel.
    channel: int | None = None


@dataclass(frozen=True, eq=False)
class Diarization:
    seconds: float
    #: Of the engine that made the probes. Only that engine can name them.
    fingerprint: str
    #: In order of starting time.
    segments: tuple[Segment, ...]
    #: A probe of each voice, or None where it says too little to be named.
    voices: tuple[Probe | None, ...]

    def to_bytes(self) -> bytes:
        return pack(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Diarization":
        """Raises `ValueError` if the bytes are not a diarization's."""
        return unpack(data, cls)
