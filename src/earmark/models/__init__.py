"""Models learned from frames. Each takes [frames, dimensions] arrays and is usable alone."""

from earmark.models.gaussian_features import GaussianFeatures
from earmark.models.gmm import Mixture
from earmark.models.lda import Lda
from earmark.models.vq import Codebook

__all__ = ["Codebook", "GaussianFeatures", "Lda", "Mixture"]
