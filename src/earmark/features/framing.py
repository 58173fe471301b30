"""Cutting a signal into overlapping, windowed frames."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.errors import InputError
from earmark.formats.settings import conform
from earmark.runtime.compiling import inlined
from earmark.runtime.simd import LANES, Lanes, load, scratch, splat, store
from earmark.runtime.threads import parallel_map, slices

Window = Literal["hamming", "hann", "povey"]
_FRAMES_PER_TASK = 2048


@dataclass(frozen=True)
class Framing:
    """Whole frames only, never padded. As in Kaldi, each frame is conditioned on its own."""

    sample_rate: int = 16000
    frame_ms: float = 25.0
    hop_ms: float = 10.0
    window: Window = "hamming"
    preemphasis: float = 0.0
    remove_dc: bool = True

    def __post_init__(self) -> None:
        conform(self)
        if not 4000 <= self.sample_rate <= 48000:
            raise InputError(f"sample_rate is {self.sample_rate}; use 4000 to 48000.")
        if not 5 <= self.frame_ms <= 100 or not 1 <= self.hop_ms <= 100:
            raise InputError("frame_ms must be 5 to 100, and hop_ms 1 to 100.")
        if not 0 <= self.preemphasis <= 1:
            raise InputError(f"preemphasis is {self.preemphasis}; use 0 to 1.")

    @cached_property
    def length(self) -> int:
        return round(self.sample_rate * self.frame_ms / 1000)

    @cached_property
    def hop(self) -> int:
        return round(self.sample_rate * self.hop_ms / 1000)

    @cached_property
    def taper(self) -> Floats:
        if self.window == "hamming":
            return as_float32(np.hamming(self.length))
        return as_float32(np.hanning(self.length) ** (0.85 if self.window == "povey" else 1))

    @property
    def kernel_arguments(self) -> tuple[int, Floats, float, bool]:
        return self.hop, self.taper, float(self.preemphasis), self.remove_dc

    def count(self, samples: int) -> int:
        return max(0, (samples - self.length) // self.hop + 1)

    def analyse(
        self, samples: Floats, width: int, fill: Callable[..., None], settings: tuple[object, ...]
    ) -> Floats:
        """Have the kernel `fill(samples, rows, *settings)` write [frames, width], on all cores."""
        if (samples := as_float32(samples)).ndim != 1:
            raise InputError(f"Samples must be mono, as [frames], not {samples.shape}.")
        rows = np.empty((self.count(len(samples)), width), np.float32)
        parallel_map(
            lambda part: fill(samples[part.start * self.hop :], rows[part], *settings),
            slices(len(rows), _FRAMES_PER_TASK),
        )
        return rows


@inlined
def staging_area(length: int, hop: int) -> Floats:
    """Room for `load_frames` to transpose one tile's samples."""
    area: Floats = scratch(hop, LANES + (length - 1) // hop)
    return area


@inlined
def load_frames(
    samples: Floats,
    first: int,
    taper: Floats,
    preemphasis: float,
    remove_dc: bool,
    staged: Floats,
    tile: Floats,
) -> None:
    """Fill tile[n, lane] with windowed sample n of frame `first + lane`.

    The signal is transposed a hop to a column, so overlapping frames share the work: sample n
    of 16 consecutive frames then lies side by side in row n % hop, from column n // hop.
    """
    hop, columns = staged.shape
    length = len(taper)
    for column in range(columns):
        stretch = samples[(first + column) * hop : (first + column + 1) * hop]
        for row in range(len(stretch)):
            staged[row, column] = stretch[row]
    total = splat(0.0)
    for column in range(columns - LANES + 1):
        for row in range(min(hop, length - column * hop)):
            sample = load(staged, row, column)
            store(tile, column * hop + row, 0, sample)
            total += sample
    mean = total * (1.0 / length if remove_dc else 0.0)
    previous = load(tile, 0, 0) - mean
    for n in range(length):
        sample = load(tile, n, 0) - mean
        store(tile, n, 0, (sample - previous * preemphasis) * taper[n])
        previous = sample


@inlined
def autocorrelation(tile: Floats, lag: int) -> Lanes:
    # Four partial sums hide the adder's latency, and lose less precision than one.
    a = b = c = d = splat(0.0)
    terms = len(tile) - lag
    for n in range(0, terms - 3, 4):
        a += load(tile, n, 0) * load(tile, n + lag, 0)
        b += load(tile, n + 1, 0) * load(tile, n + 1 + lag, 0)
        c += load(tile, n + 2, 0) * load(tile, n + 2 + lag, 0)
        d += load(tile, n + 3, 0) * load(tile, n + 3 + lag, 0)
    for n in range(terms - terms % 4, terms):
        a += load(tile, n, 0) * load(tile, n + lag, 0)
    return (a + b) + (c + d)
