"""The schedule that made the shipped network, and who is kept out of it."""

import zlib
from dataclasses import dataclass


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


FROM_SCRATCH = ()
FINE_TUNING = ()
DETECTOR_STEPS = 6000
