"""Linear discriminant analysis with equal priors, as in Zilca and Bistritz, section 2."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.errors import InputError
from earmark.formats.settings import conformed
from earmark.models.densities import checked_frames


@dataclass(frozen=True, eq=False)
class Lda:
    """The rows of `matrix` are the leading eigenvectors of Sw^-1 Sb, scaled to whiten Sw."""

    centre: Floats
    matrix: Floats
    #: All of them, largest first, whether or not their vectors were kept.
    eigenvalues: Floats

    @classmethod
    def fit(
        cls, classes: Iterable[Floats], dimensions: int | None = None, shrinkage: float = 1e-6
    ) -> "Lda":
        """Fit on one [frames, width] array a speaker; keep `dimensions`, or else all.

        The problem is solved in its symmetric form, so the full transform is invertible even
        with one speaker, when Sb is zero. `shrinkage` adds that share of Sw's diagonal to it,
        for features that depend on one another.
        """
        if not 0 <= shrinkage <= 1:
            raise InputError(f"shrinkage is {shrinkage}; use 0 to 1.")
        dimensions = conformed("dimensions", dimensions, int | None)
        means: list[Floats] = []
        within = np.zeros((1, 1))
        for frames in classes:
            exact = checked_frames(frames).astype(np.float64)
            if means and exact.shape[1] != len(means[0]):
                raise InputError("Every speaker's frames must have the same dimensions.")
            means.append(exact.mean(axis=0))
            exact -= means[-1]
            within = within + exact.T @ exact / len(exact)
        if not means:
            raise InputError("LDA needs the frames of at least one speaker.")
        if dimensions is not None and not 1 <= dimensions <= len(within):
            raise InputError(f"LDA can keep 1 to {len(within)} dimensions here, not {dimensions}.")
        within /= len(means)
        within += np.diag(shrinkage * np.diag(within) + 1e-12 * np.diag(within).max() + 1e-30)
        centre = np.mean(means, axis=0)
        whitener = np.linalg.inv(np.linalg.cholesky(within))
        spread = (np.array(means) - centre) @ whitener.T
        between = spread.T @ spread / len(means)
        # Few speakers leave many eigenvalues at zero, and rounding would choose their vectors.
        tie_break = np.diag(np.linspace(1e-9, 0, len(between)))
        values, vectors = np.linalg.eigh(between + tie_break)
        matrix = (vectors.T[::-1] @ whitener)[:dimensions]
        matrix *= np.sign(matrix.sum(axis=1, keepdims=True) + 1e-300)
        return cls(as_float32(centre), as_float32(matrix), np.where(values > 2e-9, values, 0)[::-1])

    @property
    def separability(self) -> float:
        """J = tr(Sw^-1 Sb) of the features before the transform."""
        return float(self.eigenvalues.sum())

    @property
    def share_kept(self) -> float:
        """The share of J that the kept dimensions hold."""
        kept = float(self.eigenvalues[: len(self.matrix)].sum())
        return kept / self.separability if self.separability else 1.0

    def __call__(self, frames: Floats) -> Floats:
        if np.shape(frames)[-1:] != self.centre.shape:
            raise InputError(f"This LDA takes frames of {len(self.centre)} dimensions.")
        return as_float32((frames - self.centre) @ self.matrix.T)
