"""One description of a whole front end, from audio to concatenated feature frames."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from earmark.arrays import Floats
from earmark.audio.mixing import to_mono
from earmark.audio.resample import resample
from earmark.audio.signal import Audio
from earmark.errors import InputError
from earmark.features.deltas import deltas
from earmark.features.framing import Framing, Window
from earmark.features.lpc import lpc, lpc_cepstra
from earmark.features.lsp import lsp
from earmark.features.mel import Filterbank, Scale
from earmark.features.voicing import voiced_frames
from earmark.formats.settings import conform

Kind = Literal["mfcc", "fbank", "lpc", "lpcep", "lsp"]
_FEWEST_VOICED = 10


@dataclass(frozen=True)
class FrontEnd:
    """Call it on `Audio` to get [frames, len(columns)]. The fields are an engine file's keys.

    Raises:
        InputError: A setting has the wrong type, is out of range, or does not fit another.
    """

    kinds: tuple[Kind, ...] = ("mfcc",)
    sample_rate: int = 16000
    frame_ms: float = 25.0
    hop_ms: float = 10.0
    window: Window = "hamming"
    preemphasis: float = 0.0
    scale: Scale = "mel"
    bands: int = 40
    low_hz: float = 0.0
    high_hz: float | None = None
    mfcc_count: int = 22
    lpc_order: int = 10
    expansion_hz: float = 15.0
    deltas: int = 0
    voiced_only: bool = False
    remove_mean: bool = False

    def __post_init__(self) -> None:
        conform(self)
        if not self.kinds or len(set(self.kinds)) < len(self.kinds):
            raise InputError("kinds must name each wanted feature once.")
        if not 0 <= self.deltas <= 2:
            raise InputError(f"deltas is {self.deltas}; use 0, 1 or 2.")
        if not 0 <= self.expansion_hz <= 500:
            raise InputError(f"expansion_hz is {self.expansion_hz}; use 0 to 500.")
        self._static(np.zeros(0, np.float32))  # Each part checks its own settings.

    @cached_property
    def framing(self) -> Framing:
        return Framing(self.sample_rate, self.frame_ms, self.hop_ms, self.window, self.preemphasis)

    @cached_property
    def _bank(self) -> Filterbank:
        return Filterbank(self.framing, self.bands, self.scale, self.low_hz, self.high_hz)

    @cached_property
    def columns(self) -> list[str]:
        empty = self._static(np.zeros(0, np.float32))
        static = [
            f"{kind}{index + 1}"
            for kind, part in zip(self.kinds, empty, strict=True)
            for index in range(part.shape[1])
        ]
        return [prefix + name for prefix in ("", "d_", "dd_")[: self.deltas + 1] for name in static]

    def _static(self, samples: Floats) -> list[Floats]:
        parts: dict[str, Floats] = {}
        if "mfcc" in self.kinds:
            parts["mfcc"] = self._bank.cepstra(samples, self.mfcc_count)
        if "fbank" in self.kinds:
            parts["fbank"] = self._bank.log_energies(samples)
        if {"lpc", "lpcep", "lsp"} & set(self.kinds):
            parts["lpc"] = lpc(samples, self.framing, self.lpc_order, self.expansion_hz)
        if "lpcep" in self.kinds:
            parts["lpcep"] = lpc_cepstra(parts["lpc"])
        if "lsp" in self.kinds:
            parts["lsp"] = lsp(parts["lpc"])
        return [parts[kind] for kind in self.kinds]

    def __call__(self, audio: Audio) -> Floats:
        mono = Audio(to_mono(audio.samples), audio.sample_rate)
        return self.frames(resample(mono, self.sample_rate).samples)

    def frames(self, samples: Floats) -> Floats:
        """The same, of mono samples that are already at `sample_rate`."""
        orders = [np.hstack(self._static(samples))]
        for _ in range(self.deltas):
            orders.append(deltas(orders[-1]))
        frames = np.hstack(orders) if self.deltas else orders[0]
        if self.voiced_only:
            voiced = voiced_frames(samples, self.framing)
            # A whisper has no voiced frames, and is better judged on the others than on none.
            frames = frames[voiced] if voiced.sum() >= _FEWEST_VOICED else frames
        return frames - frames.mean(axis=0) if self.remove_mean and len(frames) else frames
