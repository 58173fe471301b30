"""What the speaker network is trained to do: know its speakers, and not know their channel."""

import math

import torch
from torch import Tensor, nn

from earmark.training.network import EMBEDDING_SIZE

#: The higher this is, the more the most alike pairs count beside the rest.
_HARDNESS = 5.0


class MarginClassifier(nn.Module):
    """Additive-margin softmax over the training speakers (Wang et al., 2018)."""

    def __init__(self, classes: int, scale: float = 30.0) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.05 * torch.randn(classes, EMBEDDING_SIZE))
        self.scale = scale

    def forward(self, embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
        cosines = nn.functional.normalize(embeddings) @ self.centres.T / self.centres.norm(dim=1)
        margins = torch.full_like(cosines[:, :1], -margin)
        logits = self.scale * cosines.scatter_add(1, labels[:, None], margins)
        return nn.functional.cross_entropy(logits, labels)


def housemate_similarity(embeddings: Tensor, speakers: Tensor) -> Tensor:
    """A soft maximum of the cosines between different people who were heard on one channel.

    A classifier compares a crop with speakers' centres, which belong to no channel, so it never
    sees that a shared room makes strangers alike. This does.

    Args:
        embeddings: [households, people, size].
        speakers: [households, people].
    """
    units = nn.functional.normalize(embeddings, dim=2)
    cosines = (units @ units.transpose(1, 2))[speakers[:, :, None] != speakers[:, None, :]]
    if not len(cosines):
        return embeddings.new_zeros(())
    return (torch.logsumexp(_HARDNESS * cosines, 0) - math.log(len(cosines))) / _HARDNESS
