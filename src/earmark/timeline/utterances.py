"""Cutting live audio into utterances, and giving one decision for each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats
from earmark.audio.chunks import NO_SAMPLES, Blocks, LiveInput
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.errors import InputError
from earmark.results import Result
from earmark.speech.detector import CONTEXT_FRAMES, HOP, detect

#: A pause is looked for after each block of 0.1 s.
_BLOCK_FRAMES = 5
_BLOCK_SAMPLES = _BLOCK_FRAMES * HOP
_BLOCKS_A_SECOND = SPEECH_RATE // _BLOCK_SAMPLES
#: Kept before the first word, so that the detector finds the speech that it would in a file.
_LEAD_IN_BLOCKS = CONTEXT_FRAMES // _BLOCK_FRAMES + _BLOCKS_A_SECOND // 2
#: Of the audio that the detector is shown, the first half is only there as context.
_SHOWN_BLOCKS = 16
_TRUSTED_FRAMES = _SHOWN_BLOCKS * _BLOCK_FRAMES // 2
#: The detector takes this long to notice speech, so the end of a pause may hold the next word.
_UNSURE_BLOCKS = 2
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.3, 10


@dataclass(frozen=True)
class Utterance(Result):
    """What `identify` gives for one utterance, and where it lies in the stream, in seconds."""

    #: Where its speech starts and ends.
    start: float = 0.0
    end: float = 0.0
    #: The audio that was judged: the speech, with some of the quiet around it.
    span: tuple[float, float] = (0.0, 0.0)
    #: Its number in the review list, if it was kept.
    kept: int | None = None


#: Takes an utterance's audio, and returns its result and its number in the review list.
Judge = Callable[[Audio], tuple[Result, int | None]]


class UtteranceStream:
    """`feed` it audio as it arrives, say where an utterance `end`s if you know, then `close` it.

    The results do not depend on how the audio is chunked.
    """

    def __init__(
        self, judge: Judge, sample_rate: int, pause_seconds: float, longest_seconds: int
    ) -> None:
        if pause_seconds and not _SHORTEST_PAUSE_SECONDS <= pause_seconds <= _LONGEST_PAUSE_SECONDS:
            raise InputError(
                f"The pause is {pause_seconds:g} s; give {_SHORTEST_PAUSE_SECONDS} to "
                f"{_LONGEST_PAUSE_SECONDS} s, or 0 to end utterances only where you mark them."
            )
        self._judge = judge
        self._input, self._blocks = LiveInput(sample_rate), Blocks(_BLOCK_SAMPLES)
        self._pause_frames = round(pause_seconds * SPEECH_RATE / HOP)
        self._longest_blocks = longest_seconds * _BLOCKS_A_SECOND
        #: The audio that is not yet judged, and the sample of the stream at which it begins.
        self._held: list[Floats] = []
        self._held_from = 0
        #: Frames since the last speech; None while no speech is held.
        self._quiet_frames: int | None = None
        self._answered_since_mark = False

    def feed(self, samples: np.ndarray) -> list[Utterance]:
        """Take the next samples, in any form that `Audio` takes. Return what a pause has ended."""
        return self._take(self._input.feed(samples))

    def end(self) -> list[Utterance]:
        """Mark the end of an utterance, and judge it now. The stream stays open.

        Every mark has an answer: if nobody has spoken since the last, it is `not_enough_speech`.
        The list is empty only where a pause had already ended the utterance.
        """
        self._input.require_open()
        utterances = self._take(self._input.flush())
        utterances += self._cut_rest(even_if_silent=not self._answered_since_mark)
        self._answered_since_mark = False
        return utterances

    def close(self) -> list[Utterance]:
        """The utterance that the end of the audio cuts short, if there is one."""
        return self._take(self._input.close()) + self._cut_rest(even_if_silent=False)

    def _take(self, samples: Floats) -> list[Utterance]:
        utterances = []
        for block in self._blocks.feed(samples):
            self._held.append(block)
            if len(self._held) == self._longest_blocks:
                utterances += self._cut(len(self._held))
            elif self._pause_frames:
                utterances += self._cut_at_pause()
        return utterances

    def _cut_at_pause(self) -> list[Utterance]:
        speaking = detect(np.concatenate(self._held[-_SHOWN_BLOCKS:])).speaking[-_TRUSTED_FRAMES:]
        if speaking.any():
            self._quiet_frames = int(speaking[::-1].argmax())
        elif self._quiet_frames is not None:
            self._quiet_frames += _BLOCK_FRAMES
        if self._quiet_frames is None:
            self._release(max(0, len(self._held) - _LEAD_IN_BLOCKS))
        elif self._quiet_frames >= self._pause_frames:
            return self._cut(len(self._held) - _UNSURE_BLOCKS)
        return []

    def _cut_rest(self, even_if_silent: bool) -> list[Utterance]:
        self._held.append(self._blocks.flush())
        return self._cut(len(self._held), even_if_silent)

    def _cut(self, blocks: int, even_if_silent: bool = False) -> list[Utterance]:
        """Judge the first `blocks` that are held."""
        began = self._held_from / SPEECH_RATE
        audio = Audio(self._release(blocks), SPEECH_RATE, "<live>")
        self._quiet_frames = None
        spoken_frames = np.flatnonzero(detect(audio.samples).speaking).tolist()
        if not (spoken_frames or even_if_silent):
            return []
        frames = (spoken_frames[0], spoken_frames[-1] + 1) if spoken_frames else (0, 0)
        start, end = (round(began + frame * HOP / SPEECH_RATE, 2) for frame in frames)
        result, kept = self._judge(audio)
        self._answered_since_mark = True
        span = (round(began, 5), round(began + audio.seconds, 5))  # Exact to the sample.
        return [Utterance(**vars(result), start=start, end=end, span=span, kept=kept)]

    def _release(self, blocks: int) -> Floats:
        samples = np.concatenate([NO_SAMPLES, *self._held[:blocks]])
        del self._held[:blocks]
        self._held_from += len(samples)
        return samples
