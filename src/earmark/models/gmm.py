"""Gaussian mixtures with diagonal covariances: EM, and MAP adaptation of a background model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.arrays import Floats
from earmark.errors import InputError
from earmark.models.densities import Tally, Tiled, checked_frames, make_table, value_rows
from earmark.models.vq import Codebook

#: As a share of the variance of all frames, so it suits features of any scale.
VARIANCE_FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Mixture:
    """`weights` is [size]; `means` and `variances` are [size, dimensions].

    With a leading axis on all three, `score` rates a whole gallery of mixtures at once.
    """

    weights: Floats
    means: Floats
    variances: Floats

    def __post_init__(self) -> None:
        shapes = np.shape(self.weights), np.shape(self.means), np.shape(self.variances)
        if shapes[1] != shapes[2] or shapes[0] != shapes[1][:-1]:
            raise InputError(f"Weights, means and variances of the shapes {shapes} do not fit.")

    @classmethod
    def fit(
        cls,
        frames: Floats,
        size: int,
        seed: int = 0,
        rounds: int = 100,
        variance_floor: float = VARIANCE_FLOOR,
    ) -> "Mixture":
        """EM, started from the means, variances and counts of a codebook's cells."""
        codebook = Codebook.fit(frames, size, seed, rounds=10)  # EM finishes the job.
        moments = _Moments(frames, variance_floor)
        cells = moments.mixture(codebook.cell_sums(frames, moments.values))
        return moments.maximise(cells, rounds)

    def refine(
        self, frames: Floats, rounds: int = 100, variance_floor: float = VARIANCE_FLOOR
    ) -> "Mixture":
        """EM from this mixture, until a round gains under 0.001 a frame in log-likelihood."""
        return _Moments(frames, variance_floor).maximise(self, rounds)

    @cached_property
    def table(self) -> Floats:
        biases = np.log(self.weights) - 0.5 * np.log(2 * np.pi * self.variances).sum(axis=-1)
        return make_table(np.sqrt(0.5 / self.variances), self.means, biases)

    def score(self, frames: Floats) -> Floats:
        """The mean log-likelihood of a frame, for each model."""
        tables = self.table.reshape(-1, *self.table.shape[-2:])
        return Tiled.of(frames).mean_scores(tables, hard=False).reshape(self.table.shape[:-2])

    def frame_scores(self, frames: Floats) -> Floats:
        """The log-likelihood of each frame."""
        joint = Tiled.of(frames).component_scores(self.table)
        best = joint.max(axis=1)
        scores: Floats = best + np.log(np.exp(np.maximum(joint - best[:, None], -30)).sum(axis=1))
        return scores

    def log_densities(self, frames: Floats) -> Floats:
        """[frames, size]: each component's own log density, without its weight."""
        densities: Floats = Tiled.of(frames).component_scores(self.table) - np.log(self.weights)
        return densities

    def statistics(self, frames: Floats) -> tuple[Floats, Floats]:
        """Each component's share of the frames, and their summed offsets from its mean."""
        frames = checked_frames(frames)
        sums, _ = Tally(Tiled.of(frames), value_rows(frames), len(self.table))(self.table)
        return sums[:, 0], sums[:, 1 : 1 + frames.shape[1]] - sums[:, :1] * self.means

    def adapt(self, frames: Floats, relevance: float = 16.0) -> "Mixture":
        """MAP adaptation of the means (Reynolds, Quatieri and Dunn, 2000)."""
        if not relevance > 0:
            raise InputError(f"relevance is {relevance}; use a positive number such as 16.")
        counts, offsets = self.statistics(frames)
        return Mixture(
            self.weights, self.means + offsets / (counts[:, None] + relevance), self.variances
        )


class _Moments:
    """Frames with their squares, taken about their mean so that float32 sums stay exact enough."""

    def __init__(self, frames: Floats, variance_floor: float) -> None:
        if not 0 <= variance_floor <= 1:
            raise InputError(f"variance_floor is {variance_floor}; use 0 to 1.")
        frames = checked_frames(frames)
        self._tiled = Tiled.of(frames)
        self._centre = frames.mean(axis=0)
        centred = frames - self._centre
        squares = centred * centred
        self.values = value_rows(centred, squares)
        self._floor = np.maximum(variance_floor * squares.mean(axis=0), 1e-20)

    def mixture(self, sums: Floats) -> Mixture:
        """The M step."""
        width = len(self._centre)
        counts = sums[:, 0] + 1e-10
        averages = sums / counts[:, None]
        means = averages[:, 1 : 1 + width]
        variances = np.maximum(averages[:, 1 + width : 1 + 2 * width] - means * means, self._floor)
        return Mixture(counts / counts.sum(), means + self._centre, variances)

    def maximise(self, mixture: Mixture, rounds: int) -> Mixture:
        tally, previous = Tally(self._tiled, self.values, len(mixture.weights)), -np.inf
        for _ in range(rounds):
            sums, likelihood = tally(mixture.table)
            mixture = self.mixture(sums)
            if likelihood - previous < 1e-3:
                break
            previous = likelihood
        return mixture
