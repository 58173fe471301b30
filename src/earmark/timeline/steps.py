"""Live audio as steps of one length, each known to be speech or not."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats
from earmark.audio.chunks import Blocks
from earmark.audio.signal import SPEECH_RATE
from earmark.speech.detector import HOP, detect

_STEP_FRAMES = 12
_STEP_SAMPLES = _STEP_FRAMES * HOP
STEP_SECONDS = _STEP_SAMPLES / SPEECH_RATE
#: The detector sees this many steps: some before the one that it judges, and one after.
_CONTEXT_STEPS = 8


@dataclass(frozen=True, eq=False)
class Step:
    start: float
    samples: Floats
    is_speech: bool

    @property
    def end(self) -> float:
        return self.start + STEP_SECONDS

    @property
    def heard_seconds(self) -> float:
        """How much audio it took to judge this step."""
        return self.end + STEP_SECONDS


class StepDetector:
    """Takes mono samples at 16 kHz. Each step comes out once the next has been heard."""

    def __init__(self) -> None:
        self._blocks = Blocks(_STEP_SAMPLES)
        self._context: deque[Floats] = deque(maxlen=_CONTEXT_STEPS)
        self._judged = self._fed_samples = 0

    @property
    def fed_seconds(self) -> float:
        return self._fed_samples / SPEECH_RATE

    def feed(self, samples: Floats) -> list[Step]:
        self._fed_samples += len(samples)
        return self._steps(samples)

    def flush(self) -> list[Step]:
        """The last steps, filled out with silence."""
        return self._steps(np.zeros(2 * _STEP_SAMPLES - 1, np.float32))

    def _steps(self, samples: Floats) -> list[Step]:
        steps = []
        for block in self._blocks.feed(samples):
            self._context.append(block)
            if len(self._context) > 1:
                steps.append(self._judge_last_but_one())
        return steps

    def _judge_last_but_one(self) -> Step:
        flags_by_step = detect(np.concatenate(self._context)).speaking.reshape(-1, _STEP_FRAMES)
        is_speech = bool(flags_by_step[-2].mean() >= 0.5)
        self._judged += 1
        return Step((self._judged - 1) * STEP_SECONDS, self._context[-2], is_speech)
