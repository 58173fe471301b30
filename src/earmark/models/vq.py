"""Vector quantisation by k-means, as in Zilca and Bistritz."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.arrays import Floats, Ints
from earmark.errors import InputError
from earmark.models.densities import Tiled, checked_frames, make_table, value_rows

MAX_SIZE = 4096
#: k-means stops once a round lowers the distortion by less than this share.
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Codebook:
    """`centres` is [size, dimensions], or [models, size, dimensions] to score many at once."""

    centres: Floats

    @classmethod
    def fit(cls, frames: Floats, size: int, seed: int = 0, rounds: int = 100) -> "Codebook":
        """k-means from `size` frames picked at random."""
        if not 1 <= size <= MAX_SIZE:
            raise InputError(f"A model's size must be 1 to {MAX_SIZE}, not {size}.")
        frames = checked_frames(frames, size)
        starts = np.random.default_rng(seed).choice(len(frames), size, replace=False)
        return cls(frames[starts]).refine(frames, rounds)

    def refine(self, frames: Floats, rounds: int = 100) -> "Codebook":
        """Lloyd's rounds from these centres. An empty cell takes half of the largest."""
        tiled, values = Tiled.of(frames), value_rows(frames)
        table, labels, previous = self.table.copy(), np.empty(len(frames), np.int32), np.inf
        offsets = table[:, 1:-1:2]  # Minus the centres, and all that a round changes.
        for _ in range(rounds):
            sums, score = tiled.weighted_sums(table, values, labels)
            if np.count_nonzero(sums[:, 0]) < len(sums):
                _fill_empty_cells(sums, labels, values)
                previous = np.inf
            offsets[:] = sums[:, 1 : 1 + frames.shape[1]] / -sums[:, :1]
            if -score >= previous * (1 - _TOLERANCE):
                break
            previous = -score
        return Codebook(-offsets)

    @cached_property
    def table(self) -> Floats:
        return make_table(np.ones(1, np.float32), self.centres, np.zeros(1))

    def cell_sums(self, frames: Floats, values: Floats) -> Floats:
        """The rows of `values` summed over each cell's frames, with no cell left empty."""
        labels = np.empty(len(frames), np.int32)
        sums, _ = Tiled.of(frames).weighted_sums(self.table, values, labels)
        _fill_empty_cells(sums, labels, values)
        return sums

    def score(self, frames: Floats) -> Floats:
        """Minus the mean squared distance to the nearest centre, for each model."""
        tables = self.table.reshape(-1, *self.table.shape[-2:])
        return Tiled.of(frames).mean_scores(tables, hard=True).reshape(self.table.shape[:-2])


def _fill_empty_cells(sums: Floats, labels: Ints, values: Floats) -> None:
    if len(labels) < len(sums):
        raise InputError(f"There are {len(labels)} frames, and this model needs {len(sums)}.")
    for empty in np.flatnonzero(sums[:, 0] == 0):
        largest = sums[:, 0].argmax()
        members = np.flatnonzero(labels == largest)
        # Splitting along the widest dimension sets the two new centres apart.
        members = members[values[members, values[members].var(axis=0).argmax()].argsort()]
        for cell, half in zip((largest, empty), np.array_split(members, 2), strict=True):
            labels[half], sums[cell] = cell, values[half].sum(axis=0)
