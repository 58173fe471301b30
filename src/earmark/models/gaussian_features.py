"""The features of Rao, Prasad and Rao: a frame's density under each of R Gaussians."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.formats.settings import conformed
from earmark.models.gmm import Mixture

#: The paper says "probability", and leaves open which of these it means.
Reading = Literal["log-density", "density", "posterior"]


@dataclass(frozen=True, eq=False)
class GaussianFeatures:
    """Fit it on all speakers' frames for shared Gaussians, or on one speaker's for their own."""

    gaussians: Mixture
    reading: Reading = "log-density"

    def __post_init__(self) -> None:
        conformed("reading", self.reading, Reading)

    @classmethod
    def fit(
        cls, frames: Floats, count: int = 22, reading: Reading = "log-density", seed: int = 0
    ) -> "GaussianFeatures":
        return cls(Mixture.fit(frames, count, seed), reading)

    def __call__(self, frames: Floats) -> Floats:
        """[frames, count]."""
        logs = self.gaussians.log_densities(frames)
        if self.reading == "log-density":
            return as_float32(logs)
        if self.reading == "density":
            # In units of the highest peak: bare densities would underflow float32 when squared.
            peaks = -0.5 * np.log(2 * np.pi * self.gaussians.variances).sum(axis=1)
            return as_float32(np.exp(np.maximum(logs - peaks.max(), -40)))
        joint = logs + np.log(self.gaussians.weights)
        shares = np.exp(np.maximum(joint - joint.max(axis=1, keepdims=True), -40))
        return as_float32(shares / shares.sum(axis=1, keepdims=True))
