"""Speech with its pauses removed: what engines are given."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.audio.decode import read_blocks
from earmark.audio.signal import SPEECH_RATE, Audio, full_scale
from earmark.audio.source import Excerpt, Source
from earmark.features.framing import Framing
from earmark.features.kaldi import PCM_SCALE
from earmark.features.mel import Filterbank
from earmark.results import Progress, no_progress
from earmark.speech.channel import Channel
from earmark.speech.detector import HOP, detect_blocks

#: Less speech than this is not judged.
MIN_SPEECH_SECONDS = 0.5
_PIECE_SAMPLES = 20 * SPEECH_RATE
#: Filter i is centred on 500 (i + 1) Hz.
_COARSE_BANK = Filterbank(Framing(frame_ms=16, hop_ms=32, window="hann"), 15, "linear")
#: Speech that went through 8 kHz sampling falls by at least this from 3 kHz to 5 kHz.
_NARROWBAND_DROP_DB = 38


@dataclass(frozen=True, eq=False)
class Speech:
    """Mono samples at 16 kHz."""

    samples: Floats
    #: Whether it may not be speech at all, so that only a sure score should name it.
    is_faint: bool = False

    @classmethod
    def join(cls, parts: Iterable["Speech"]) -> "Speech":
        return cls(np.concatenate([np.zeros(0, np.float32), *(part.samples for part in parts)]))

    @classmethod
    def from_pcm(cls, pcm: bytes) -> "Speech":
        """From 16-bit little-endian samples."""
        return cls(full_scale(np.frombuffer(pcm, "<i2")))

    @property
    def seconds(self) -> float:
        return len(self.samples) / SPEECH_RATE

    @property
    def audio(self) -> Audio:
        return Audio(self.samples, SPEECH_RATE)

    @cached_property
    def narrowband(self) -> bool:
        """Whether it has telephone bandwidth, whatever the rate of the file it came in."""
        power = np.exp(_COARSE_BANK.log_energies(self.samples * PCM_SCALE)).sum(axis=0)
        return bool(power[9:11].sum() < power[5:7].sum() * 10 ** (-_NARROWBAND_DROP_DB / 10))

    @cached_property
    def channel(self) -> Channel:
        return Channel.of(self.samples)

    def head(self, seconds: float) -> "Speech":
        return Speech(self.samples[: round(seconds * SPEECH_RATE)])

    def clips(self, seconds: float) -> list["Speech"]:
        """As many clips of exactly `seconds` as fit."""
        length = round(seconds * SPEECH_RATE)
        return [
            Speech(self.samples[s : s + length])
            for s in range(0, len(self.samples) - length + 1, length)
        ]

    def pieces(self, seconds: float) -> list["Speech"]:
        """Equal parts, as near to `seconds` long as they can be."""
        count = max(1, round(self.seconds / seconds))
        return [self] if count == 1 else [Speech(p) for p in np.array_split(self.samples, count)]


def speech_pieces(source: Source, progress: Progress = no_progress) -> Iterator[Speech]:
    """A source's speech in flat memory. If there are several pieces, each has 10 to 30 s.

    A clip of under 30 s with too little sure speech gives what faint speech it has instead.
    """
    held, blocks = np.zeros(0, np.float32), 0
    for activity in detect_blocks(read_blocks(source, progress=progress)):
        held, blocks = np.concatenate([held, activity.samples_where(activity.audible)]), blocks + 1
        while len(held) > 1.5 * _PIECE_SAMPLES:
            yield Speech(held[:_PIECE_SAMPLES])
            held = held[_PIECE_SAMPLES:]
    speech = Speech(held)
    if speech.seconds < MIN_SPEECH_SECONDS and blocks == 1:
        faint = Speech(activity.samples_where(activity.faint), is_faint=True)
        speech = faint if faint.seconds >= MIN_SPEECH_SECONDS else speech
    yield speech


def read_timed_speech(source: Source, most_seconds: float = math.inf) -> tuple[Speech, Floats]:
    """A source's speech in memory, and when each 20 ms of it was heard, on the player's clock.

    Reading stops once there is more than `most_seconds`.
    """
    parts, flags, seconds = [], [], 0.0
    for activity in detect_blocks(read_blocks(source)):
        parts.append(Speech(activity.samples_where(activity.audible)))
        flags.append(activity.audible)
        if (seconds := seconds + parts[-1].seconds) > most_seconds:
            break
    times = np.flatnonzero(np.concatenate(flags)) * (HOP / SPEECH_RATE)
    return Speech.join(parts), _on_players_clock(times, Excerpt.of(source))


def _on_players_clock(times: Floats, excerpt: Excerpt) -> Floats:
    """An excerpt's spans are read end to end."""
    starts = np.array([start for start, _ in excerpt.spans] or [0.0])
    offsets = np.cumsum([0.0, *(end - start for start, end in excerpt.spans[:-1])])
    span = np.searchsorted(offsets, times, "right") - 1
    return as_float32(times - offsets[span] + starts[span])


def read_speech(source: Source, most_seconds: float = math.inf) -> Speech:
    return read_timed_speech(source, most_seconds)[0]
