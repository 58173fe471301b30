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
    telephone_share: float = 0.2
    #: Of the calls.
    codec_share: float = 0.0
    pitch_share: float = 0.0
    pitch_semitones: float = 2.0
    tempo_share: float = 0.0
    ripple_db: float = 0.0
    compressor_share: float = 0.0
    #: Whether high voices are drawn as often as low ones.
    is_balanced: bool = False
    #: So many crops share a channel, and their being alike costs this much.
    household: int = 1
    housemate_weight: float = 0.0
    #: Whether crops are held to the other half of their speaker's speech.
    is_cross_half: bool = False


def is_held_out(speaker: str, speech_seconds: float) -> bool:
    """One in ten of the speakers with speech enough for trials; they set the thresholds."""
    return speech_seconds >= 10 and zlib.crc32(speaker.encode()) % 10 == 0


_VARIED = Stage(
    0, (0, 0), (0.2, 0.2), colour_db=2.5, clean_share=0.45, pitch_share=0.5, ripple_db=3.5
)
_SHARED = replace(
    _VARIED,
    telephone_share=0.25,
    codec_share=0.25,
    pitch_share=0.7,
    pitch_semitones=3.0,
    tempo_share=0.5,
    compressor_share=0.3,
    is_balanced=True,
    household=4,
    housemate_weight=15.0,
)
_HALVES = replace(
    _SHARED, pitch_share=0.45, pitch_semitones=2.0, housemate_weight=8.0, is_cross_half=True
)
#: Gentle channels until the network has found the voice, then harsher, then shared ones. Each of
#: the three rounds finishes on longer crops.
FROM_SCRATCH = (
    Stage(100, (0, 0.004), (0, 0)),
    Stage(500, (0.004, 0.004), (0, 0.067)),
    Stage(1000, (0.004, 0.004), (0.067, 0.2), colour_db=3, pitch_share=0.5),
    replace(_VARIED, steps=3400, learning_rate=(0.004, 0.003)),
    replace(_VARIED, steps=1800, learning_rate=(0.003, 0.00127)),
    replace(_VARIED, steps=400, learning_rate=(0.00127, 0.0005)),
    replace(_VARIED, steps=300, learning_rate=(0.0005, 0), crop_seconds=2.0, batch=96),
    replace(_SHARED, steps=40, learning_rate=(0, 0.003)),
    replace(_SHARED, steps=1160, learning_rate=(0.003, 0.003)),
    replace(_SHARED, steps=1500, learning_rate=(0.003, 0.0008)),
    replace(_SHARED, steps=600, learning_rate=(0.0008, 0), crop_seconds=2.0, batch=84),
    replace(_HALVES, steps=20, learning_rate=(0, 0.002)),
    replace(_HALVES, steps=1180, learning_rate=(0.002, 0.002)),
    replace(_HALVES, steps=1100, learning_rate=(0.002, 0.001)),
    replace(_HALVES, steps=900, learning_rate=(0.001, 0), crop_seconds=2.0, batch=84),
)
FINE_TUNING = (
    replace(_HALVES, steps=50, learning_rate=(0, 0.001)),
    replace(_HALVES, steps=950, learning_rate=(0.001, 0)),
)
DETECTOR_STEPS = 4000
