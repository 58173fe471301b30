"""Utterances that wait in a gallery for review. None of this loads an engine."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.audio.wav import to_pcm16
from earmark.errors import InputError
from earmark.gallery.database import transaction
from earmark.gallery.records import reading, reading_if_there
from earmark.gallery.register import Register
from earmark.gallery.waiting import KeptUtterance, WaitingRecords
from earmark.results import Result

MAX_KEPT = 1000
#: Anything longer is no single utterance, and would let the file grow without bound.
MAX_UTTERANCE_SECONDS = 60


def check_keep(most: int) -> None:
    if not 0 <= most <= MAX_KEPT:
        raise InputError(f"keep is {most}; give a number of utterances from 0 to {MAX_KEPT:,}.")


class ReviewList(Register):
    def keep(self, audio: Audio, result: Result, most: int) -> int | None:
        """Let an utterance wait for review. It changes no voiceprint until it is confirmed.

        Args:
            audio: The utterance, as `read_audio` gives it: mono, at 16 kHz.
            result: What `identify` made of it.
            most: How many may wait. The oldest are erased to make room.

        Returns:
            Its number, or None if it was not kept: `most` is 0, or the audio holds too little
            speech to judge, or it lasts over a minute.

        Raises:
            GalleryError: The gallery is missing or cannot be changed.
        """
        check_keep(most)
        if audio.sample_rate != SPEECH_RATE or audio.samples.ndim != 1:
            raise InputError("An utterance to keep must be mono at 16 kHz; use `read_audio`.")
        was_judged = result.decision not in ("not_enough_speech", "error")
        if not (most and was_judged and audio.seconds <= MAX_UTTERANCE_SECONDS):
            return None
        with self._changing_waiting() as waiting:
            return waiting.add(to_pcm16(audio.samples).tobytes(), result, most)

    def waiting(self) -> list[KeptUtterance]:
        """The utterances that wait for review, the oldest first."""
        with reading_if_there(self.path) as records:
            return records.waiting.all() if records else []

    def utterance_audio(self, number: int) -> Audio:
        """A waiting utterance, to listen to. Raises `InputError` if there is no such number."""
        with reading(self.path) as records:
            samples = np.frombuffer(records.waiting.pcm(number), "<i2")
        return Audio(samples, SPEECH_RATE, f"utterance {number}")

    def discard(self, *numbers: int, missing_ok: bool = False) -> None:
        """Erase waiting utterances, overwriting their audio.

        Raises:
            InputError: One of them is not waiting, unless `missing_ok`. None is then erased.
        """
        with self._changing_waiting() as waiting:
            for number in set(numbers):
                if not missing_ok:
                    waiting.require(number)
                waiting.remove(number)

    @contextmanager
    def _changing_waiting(self) -> Iterator[WaitingRecords]:
        """The revision stays, or every utterance would make readers load the voiceprints again."""
        with transaction(self.path, write=True) as connection:
            yield WaitingRecords(connection)
