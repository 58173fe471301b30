"""What the speaker network is trained to do: know its speakers, and not know their channel."""

import math

import torch
from torch import Tensor, nn

from earmark.training.network import EMBEDDING_SIZE

#: The higher this is, the more the most alike pairs count beside the rest.
_HARDNESS = 5.0
#: A crop moves its half's centre this far, where the centre's own length is one.
_CENTRE_STEP = 0.25
_SCALE = 30.0


def _margin_softmax(cosines: Tensor, labels: Tensor, margin: float) -> Tensor:
    """Additive-margin softmax (Wang et al., 2018)."""
    margins = torch.full_like(cosines[:, :1], -margin)
    logits = _SCALE * cosines.scatter_add(1, labels[:, None], margins)
    return nn.functional.cross_entropy(logits, labels)


class MarginClassifier(nn.Module):
    """Tells the training speakers apart by centres that it learns."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.05 * torch.randn(classes, EMBEDDING_SIZE))

    def forward(self, embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
        cosines = nn.functional.normalize(embeddings) @ self.centres.T / self.centres.norm(dim=1)
        return _margin_softmax(cosines, labels, margin)


class CrossHalfClassifier(nn.Module):
    """Tells a crop from one half of a speaker's speech by the centre of their other half.

    Most speakers said only a sentence or two. A learned centre remembers those very words, and so
    rewards the network for hearing them. The other half has other words. Its centre is a running
    mean of embeddings, so this needs a network that knows voices already.
    """

    centres: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(2, classes, EMBEDDING_SIZE))

    def forward(self, embeddings: Tensor, labels: Tensor, margin: float, half: int) -> Tensor:
        units = nn.functional.normalize(embeddings)
        moved = self.centres[half, labels] + _CENTRE_STEP * units.detach()
        self.centres[half, labels] = nn.functional.normalize(moved)
        return _margin_softmax(units @ self.centres[1 - half].T, labels, margin)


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
