"""Vector quantisation by k-means, as in Zilca and Bistritz."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.arrays import Floats, Ints
from earmark.errors import InputError
from earmark.formats.settings import conformed
from earmark.models.densities import Tally, Tiled, checked_frames, make_table, value_rows
from earmark.runtime.compiling import kernel

MAX_SIZE = 4096
#: k-means stops once a round lowers the distortion by less than this share.
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Codebook:
    """`centres` is [size, dimensions], or [models, size, dimensions] to score many at once."""

    centres: Floats

    def __post_init__(self) -> None:
        object.__setattr__(self, "centres", np.asarray(self.centres))

    @classmethod
    def fit(cls, frames: Floats, size: int, seed: int = 0, rounds: int = 100) -> "Codebook":
        """k-means from `size` frames picked at random.

        Raises:
            InputError: `size` is out of range, or there are too few frames, or one is not finite.
        """
        if not 1 <= (size := conformed("size", size, int)) <= MAX_SIZE:
            raise InputError(f"A model's size must be 1 to {MAX_SIZE}, not {size}.")
        frames = checked_frames(frames, size)
        starts = np.random.default_rng(seed).choice(len(frames), size, replace=False)
        return cls(frames[starts]).refine(frames, rounds)

    def refine(self, frames: Floats, rounds: int = 100) -> "Codebook":
        """Lloyd's rounds from these centres. An empty cell takes half of the largest."""
        frames = checked_frames(frames)
        tiled, values, table = Tiled.of(frames), value_rows(frames), self.table.copy()
        tally, previous = Tally(tiled, values, len(table), hard=True), np.inf
        for _ in range(rounds):
            sums, score = tally(table)
            if not _move_centres(sums, table):
                _fill_empty_cells(sums, tally.labels, values)
                _move_centres(sums, table)
                previous = np.inf
            if -score >= previous * (1 - _TOLERANCE):
                break
            previous = -score
        return Codebook(-table[:, 1:-1:2])

    @cached_property
    def table(self) -> Floats:
        return make_table(np.ones(1, np.float32), self.centres, np.zeros(1))

    def cell_sums(self, frames: Floats, values: Floats) -> Floats:
        """The rows of `values` summed over each cell's frames, with no cell left empty."""
        tally = Tally(Tiled.of(frames), values, len(self.table), hard=True)
        sums, _ = tally(self.table)
        _fill_empty_cells(sums, tally.labels, values)
        return sums

    def score(self, frames: Floats) -> Floats:
        """Minus the mean squared distance to the nearest centre, for each model."""
        tables = self.table.reshape(-1, *self.table.shape[-2:])
        return Tiled.of(frames).mean_scores(tables, hard=True).reshape(self.table.shape[:-2])


@kernel
def _move_centres(sums: Floats, table: Floats) -> bool:
    """A table's offsets are minus its centres. False, with the job half done, at an empty cell."""
    for cell in range(len(table)):
        if sums[cell, 0] == 0:
            return False
        for dimension in range(table.shape[1] // 2):
            table[cell, 2 * dimension + 1] = -sums[cell, 1 + dimension] / sums[cell, 0]
    return True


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
