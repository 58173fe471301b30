"""The schedule that made the shipped network, and who is kept out of it."""

import zlib
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Stage:
    """A stretch of training. Pairs move in a straight line from their first value to their last."""

    steps: int
    learning_rate: tuple[float, float]
    margin: tuple[float, float]
    crop_seconds: float = 1.28
    batch: int = 128
    colour_db: float = 2.0
    clean_share: float = 0.35
    pitch_share: float = 0.0
    ripple_db: float = 0.0


def is_held_out(speaker: str, speech_seconds: float) -> bool:
    """One in ten of the speakers with speech enough for trials; they set the thresholds."""
    return speech_seconds >= 10 and zlib.crc32(speaker.encode()) % 10 == 0


_VARIED = Stage(
    0, (0, 0), (0.2, 0.2), colour_db=2.5, clean_share=0.45, pitch_share=0.5, ripple_db=3.5
)
#: Gentle channels until the network has found the voice, then harsher; longer crops to finish.
FROM_SCRATCH: tuple[Stage, ...] = (
    Stage(100, (0, 0.004), (0, 0)),
    Stage(500, (0.004, 0.004), (0, 0.067)),
    Stage(1000, (0.004, 0.004), (0.067, 0.2), colour_db=3, pitch_share=0.5),
    replace(_VARIED, steps=3400, learning_rate=(0.004, 0.003)),
    replace(_VARIED, steps=1800, learning_rate=(0.003, 0.00127)),
    replace(_VARIED, steps=400, learning_rate=(0.00127, 0.0005)),
    replace(_VARIED, steps=300, learning_rate=(0.0005, 0), crop_seconds=2.0, batch=96),
)
#: The new speakers' centres start at random, so the rate starts low.
FINE_TUNING = (
    replace(_VARIED, steps=200, learning_rate=(0, 0.001), margin=(0, 0.2)),
    replace(_VARIED, steps=800, learning_rate=(0.001, 0)),
)
DETECTOR_STEPS = 6000
