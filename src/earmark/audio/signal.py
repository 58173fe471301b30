"""Samples that travel with their rate."""

from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.errors import AudioError

#: The rate at which speech is detected, stored and handed to engines.
SPEECH_RATE = 16000
MIN_RATE, MAX_RATE = 1000, 768_000
MAX_CHANNELS = 64


def check_layout(sample_rate: int, channels: int) -> None:
    if not MIN_RATE <= sample_rate <= MAX_RATE:
        raise AudioError(
            f"the sample rate is {sample_rate} Hz; Earmark reads {MIN_RATE} to {MAX_RATE} Hz."
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"there are {channels} channels; Earmark reads 1 to {MAX_CHANNELS}.")


def full_scale(samples: np.ndarray) -> Floats:
    """Float32 in [-1, 1] from integer PCM; floats keep their scale and must be finite."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):
            samples = as_float32(samples)
        # NaN fails the comparison too. Past the bound, a frame's power would overflow.
        if samples.size and not -1e12 < samples.min() <= samples.max() < 1e12:
            raise AudioError("some samples are NaN or infinite; export the audio again.")
        return samples
    if samples.dtype.kind not in "iu":
        raise AudioError(f"samples must be real numbers, not {samples.dtype}.")
    half_range = 2.0 ** (8 * samples.dtype.itemsize - 1)
    scaled: Floats = np.multiply(samples, 1 / half_range, dtype=np.float32, order="C")
    return scaled - 1 if samples.dtype.kind == "u" else scaled


@dataclass(frozen=True, eq=False)
class Audio:
    """Samples, as [frames] or [frames, channels], and their rate in Hz.

    Integer PCM is scaled to [-1, 1]. [channels, frames], as librosa and torchaudio give, is
    turned round where the frames outnumber any possible channel count.
    """

    samples: Floats
    sample_rate: int
    #: What results and messages call it.
    name: str = "<audio>"

    def __post_init__(self) -> None:
        samples = np.asarray(self.samples)
        if samples.ndim not in (1, 2):
            raise AudioError(
                f"samples must be [frames] or [frames, channels], not {samples.shape}."
            )
        if samples.ndim == 2 and 0 < samples.shape[0] <= MAX_CHANNELS < samples.shape[1]:
            samples = samples.T
        check_layout(self.sample_rate, 1 if samples.ndim == 1 else samples.shape[1])
        if samples.ndim == 2 and samples.shape[1] == 1:
            samples = samples[:, 0]
        object.__setattr__(self, "samples", full_scale(samples))
        object.__setattr__(self, "sample_rate", round(self.sample_rate))

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate
