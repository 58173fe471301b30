"""Which audio a Wyoming transcript is the answer to."""

import asyncio
import io
import wave
from collections import deque
from collections.abc import Callable

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event

from earmark.audio.decode import read_audio
from earmark.audio.signal import SPEECH_RATE, Audio, check_layout
from earmark.errors import AudioError
from earmark.gallery.review import MAX_UTTERANCE_SECONDS
from earmark.results import Result

#: Over a minute of 48 kHz stereo.
_MOST_BYTES = 16 << 20
#: A client waits for each transcript, so more than a few unanswered commands is a fault.
_MOST_UNANSWERED = 8
#: The result, and the audio that it is about if that could be read.
Judgement = tuple[Result, Audio | None]


class Recording:
    """The start of one command's audio. Nothing is checked until it is decoded."""

    def __init__(self) -> None:
        self._pcm = bytearray()
        self._layout: tuple[object, ...] | None = None
        self._layout_changed = False

    def add(self, chunk: Event) -> None:
        layout = tuple(chunk.data.get(key) for key in ("rate", "width", "channels"))
        self._layout = self._layout or layout
        self._layout_changed |= layout != self._layout
        self._pcm += (chunk.payload or b"")[: _MOST_BYTES - len(self._pcm)]

    def decode(self) -> Audio:
        """Its first minute, read as a WAV file of the same samples would be."""
        match self._layout or (SPEECH_RATE, 2, 1):
            case (int(rate), int(width), int(channels)) if 1 <= width <= 4:
                check_layout(rate, channels)
            case _:
                raise AudioError(
                    "The audio's rate, width or channels are missing or make no sense."
                )
        if self._layout_changed:
            raise AudioError("The audio's format changed in the middle of the command.")
        frames = min(len(self._pcm) // (width * channels), MAX_UTTERANCE_SECONDS * rate)
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            writer.setparams((channels, width, rate, frames, "NONE", ""))
            writer.writeframes(self._pcm[: frames * width * channels])
        file.seek(0)
        return Audio(read_audio(file).samples, SPEECH_RATE, "<command>")


class Commands:
    """The commands of one connection. A server answers them in order, so they form a queue."""

    def __init__(self, judge: Callable[[Recording], "asyncio.Future[Judgement]"]) -> None:
        self._judge = judge
        self._recording: Recording | None = None
        self._is_answered_early = False
        self._unanswered: deque[asyncio.Future[Judgement]] = deque()

    def hear(self, event: Event) -> None:
        """Take an event from the client. Identification starts as soon as the audio stops."""
        if AudioStart.is_type(event.type):
            self._recording, self._is_answered_early = Recording(), False
        elif AudioChunk.is_type(event.type) and not self._is_answered_early:
            self._recording = self._recording or Recording()  # Servers do not insist on a start.
            self._recording.add(event)
        elif AudioStop.is_type(event.type):
            if len(self._unanswered) == _MOST_UNANSWERED:
                raise ConnectionAbortedError("too many commands have had no transcript")
            if not self._is_answered_early:
                self._unanswered.append(self._judge(self._recording or Recording()))
            self._recording, self._is_answered_early = None, False

    def answered(self) -> "asyncio.Future[Judgement]":
        """Take the command that the server has just answered."""
        if self._unanswered:
            return self._unanswered.popleft()
        # A server that finds the end of speech by itself answers before the audio stops.
        recording, self._recording = self._recording, None
        self._is_answered_early |= recording is not None
        return self._judge(recording or Recording())

    def abandon(self) -> None:
        for judgement in self._unanswered:
            judgement.cancel()
