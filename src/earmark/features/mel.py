"""Log filterbank energies and mel-frequency cepstra."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

import numpy as np

from earmark.arrays import Floats, Ints, as_float32
from earmark.errors import InputError
from earmark.features.fft import fft_tables, power_spectrum
from earmark.features.framing import Framing, load_frames, staging_area
from earmark.formats.settings import conform
from earmark.runtime.compiling import kernel
from earmark.runtime.simd import LANES, load, log, maximum, scratch, splat, store
from earmark.runtime.tiles import unload

Scale = Literal["mel", "davis-mermelstein", "linear"]
#: Kaldi's floor, so that pretrained networks see what they were trained on.
ENERGY_FLOOR = float(np.finfo(np.float32).eps)


def hz_to_mel(hz: Floats) -> Floats:
    return 1127 * np.log1p(hz / 700)


def davis_mermelstein_edges(high_hz: float) -> Floats:
    """100 Hz steps to 1 kHz, then five an octave: 19 filters below 4 kHz, 24 below 8 kHz."""
    edges = np.concatenate([np.arange(0, 1000, 100), 1000 * 2 ** (np.arange(25) / 5)])
    return np.asarray(edges[edges <= high_hz + 1e-6], float)


@cache
def cosine_basis(bands: int) -> Floats:
    """The orthonormal DCT-II."""
    orders = np.arange(bands)[:, None]
    cosines = np.cos(np.pi * orders * (np.arange(bands) + 0.5) / bands)
    return as_float32(cosines * np.sqrt((2 - (orders == 0)) / bands))


@dataclass(frozen=True)
class Filterbank:
    """Triangular filters on the power spectrum.

    `high_hz` defaults to half the sample rate. The Davis-Mermelstein bank has fixed filters,
    so it takes no account of `bands`.
    """

    framing: Framing = field(default_factory=Framing)
    bands: int = 40
    scale: Scale = "mel"
    low_hz: float = 0.0
    high_hz: float | None = None

    def __post_init__(self) -> None:
        conform(self)
        if not 0 <= self.low_hz < self._top_hz <= self.framing.sample_rate / 2:
            raise InputError("low_hz and high_hz must rise from 0 to half the sample rate.")
        if not 2 <= self.bands <= 256:
            raise InputError(f"bands is {self.bands}; use 2 to 256.")
        is_fixed = self.scale == "davis-mermelstein"
        if self._top_hz - self.low_hz < 1 or (is_fixed and not len(self.weights)):
            raise InputError("low_hz and high_hz leave no room for a filter between them.")

    @property
    def _top_hz(self) -> float:
        return self.framing.sample_rate / 2 if self.high_hz is None else self.high_hz

    @property
    def fft_size(self) -> int:
        return 1 << (self.framing.length - 1).bit_length()

    @cached_property
    def weights(self) -> Floats:
        """[bands, fft_size / 2 + 1]. Mel triangles are straight on the mel axis, as in Kaldi."""
        bins: Floats = np.fft.rfftfreq(self.fft_size, 1 / self.framing.sample_rate)
        limits: Floats = np.array([self.low_hz, self._top_hz])
        if self.scale == "mel":
            bins, limits = hz_to_mel(bins), hz_to_mel(limits)
        edges: Floats = np.linspace(limits[0], limits[1], self.bands + 2)
        if self.scale == "davis-mermelstein":
            edges = davis_mermelstein_edges(self._top_hz)
            edges = edges[edges >= self.low_hz]
        left, centre, right = edges[:-2, None], edges[1:-1, None], edges[2:, None]
        slopes = np.minimum((bins - left) / (centre - left), (right - bins) / (right - centre))
        return as_float32(np.maximum(slopes, 0))

    @cached_property
    def _spans(self) -> Ints:
        used = self.weights > 0
        ends = used.shape[1] - used[:, ::-1].argmax(axis=1)
        return np.stack([used.argmax(axis=1), ends], axis=1).astype(np.uint32)

    def log_energies(self, samples: Floats) -> Floats:
        """[frames, bands], natural logs, for samples at the framing's rate."""
        return self._analyse(samples, np.empty((0, 0), np.float32))

    def cepstra(self, samples: Floats, count: int, first: int = 1) -> Floats:
        """[frames, count] MFCC from coefficient `first`; c0, which is loudness, is left out."""
        bands = len(self.weights)
        if first < 0 or not 0 < count <= bands - first:
            raise InputError(f"{count} cepstra need {count + first} filters; there are {bands}.")
        return self._analyse(samples, cosine_basis(bands)[first : first + count])

    def _analyse(self, samples: Floats, basis: Floats) -> Floats:
        twiddles, order = fft_tables(self.fft_size)
        tables = (twiddles, order, self.weights, self._spans, basis)
        settings = (*self.framing.kernel_arguments, *tables)
        return self.framing.analyse(samples, len(basis) or len(self.weights), _filterbank, settings)


@kernel
def _filterbank(
    samples: Floats,
    rows: Floats,
    hop: int,
    taper: Floats,
    preemphasis: float,
    remove_dc: bool,
    twiddles: Floats,
    order: Ints,
    weights: Floats,
    spans: Ints,
    basis: Floats,
) -> None:
    staged, tile = staging_area(len(taper), hop), scratch(len(twiddles))
    power, energies = scratch(weights.shape[1]), scratch(len(weights))
    cepstra = scratch(max(1, len(basis)))
    for first in range(0, len(rows), LANES):
        load_frames(samples, first, taper, preemphasis, remove_dc, staged, tile)
        for n in range(len(taper), len(tile)):
            store(tile, n, 0, splat(0.0))
        power_spectrum(tile, twiddles, order, power)
        for band in range(len(weights)):
            energy = splat(0.0)
            for k in range(spans[band, 0], spans[band, 1]):
                energy += load(power, k, 0) * weights[band, k]
            store(energies, band, 0, maximum(energy, ENERGY_FLOOR))
        for band in range(len(weights)):
            store(energies, band, 0, log(load(energies, band, 0)))
        for coefficient in range(len(basis)):
            total = splat(0.0)
            for band in range(len(weights)):
                total += load(energies, band, 0) * basis[coefficient, band]
            store(cepstra, coefficient, 0, total)
        unload(cepstra if len(basis) else energies, first, rows)
