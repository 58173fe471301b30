"""The log-mel frames that each family of speaker networks was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, cast, get_args

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.audio.resample import resample
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.errors import InputError
from earmark.features.framing import Framing, Window
from earmark.features.kaldi import HAMMING_BANK, PCM_SCALE, POVEY_BANK
from earmark.features.mel import Filterbank

#: A faint clip would sink under the filterbank's floor, which the networks never saw.
_LEAST_PEAK = 0.25
#: From the `framework` in a network's metadata, as sherpa-onnx writes it, to the family.
FRAMEWORKS = {
    "3d-speaker": "3dspeaker",
    "wespeaker": "wespeaker",
    "nemo": "nemo",
    "earmark": "builtin",
}


class _SlaneyBank(Filterbank):
    """librosa's mel filters: linear below 1 kHz, straight on the hertz axis, and of equal area."""

    @cached_property
    def weights(self) -> Floats:
        rate, log_step = self.framing.sample_rate, np.log(6.4) / 27
        mels = np.linspace(
            0, 15 + np.log((self.high_hz or rate / 2) / 1000) / log_step, self.bands + 2
        )
        edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
        bins = np.fft.rfftfreq(self.fft_size, 1 / rate)
        triangles = [
            np.interp(bins, corners, (0, 2 / (corners[2] - corners[0]), 0))
            for corners in np.lib.stride_tricks.sliding_window_view(edges, 3)
        ]
        return as_float32(triangles)


@dataclass(frozen=True)
class NetworkFrontEnd:
    """Call it on 16 kHz samples in [-1, 1] to get one clip's input, without the batch axis."""

    bank: Filterbank
    #: What the samples are multiplied by.
    scale: float = 1.0
    #: What is removed from each band over the clip. The builtin network does that itself.
    normalise: Literal["nothing", "mean", "mean and deviation"] = "mean"
    #: Whether the input is [bands, frames], rather than [frames, bands].
    bands_first: bool = False

    def __call__(self, samples: Floats) -> Floats:
        if self.normalise == "nothing":
            return self.bank.log_energies(samples * self.scale)
        if (rate := self.bank.framing.sample_rate) != SPEECH_RATE:
            samples = resample(Audio(samples, SPEECH_RATE), rate).samples
        peak = float(np.abs(samples).max())
        gain = _LEAST_PEAK / peak if 0 < peak < _LEAST_PEAK else 1
        frames = self.bank.log_energies(samples * (gain * self.scale))
        frames -= frames.mean(axis=0)
        if self.normalise == "mean and deviation":
            frames /= frames.std(axis=0) + 1e-5
        return as_float32(frames.T) if self.bands_first else frames


BUILTIN_FRONT_END = NetworkFrontEnd(POVEY_BANK, PCM_SCALE, "nothing")


def front_end_of(family: str, metadata: Mapping[str, str]) -> NetworkFrontEnd:
    """The family's usual front end, with whatever the network's own metadata says instead.

    Raises `ValueError` if that makes no sense.
    """
    if family == "builtin":
        return BUILTIN_FRONT_END
    rate = int(metadata.get("sample_rate", SPEECH_RATE))
    if family == "nemo":
        return _nemo_front_end(rate, metadata)
    bank = HAMMING_BANK if family == "wespeaker" else POVEY_BANK
    is_unit_scale = int(metadata.get("normalize_samples", family != "wespeaker"))
    # WeSpeaker's metadata does not ask for the mean to be removed, but its training did so.
    return NetworkFrontEnd(
        replace(bank, framing=replace(bank.framing, sample_rate=rate)),
        1.0 if is_unit_scale else PCM_SCALE,
    )


def _nemo_front_end(rate: int, metadata: Mapping[str, str]) -> NetworkFrontEnd:
    window = metadata.get("window_type", "hann")
    if window not in get_args(Window):
        raise InputError(f"Earmark has no {window!r} window")
    if (kind := metadata.get("feature_normalize_type", "per_feature")) != "per_feature":
        raise InputError(f"Earmark has no {kind!r} normalisation")
    framing = Framing(
        rate,
        float(metadata.get("window_size_ms", 25)),
        float(metadata.get("window_stride_ms", 10)),
        cast(Window, window),
        preemphasis=0.97,
        remove_dc=False,
    )
    bank = _SlaneyBank(framing, int(metadata.get("feat_dim", 80)))
    return NetworkFrontEnd(bank, normalise="mean and deviation", bands_first=True)
