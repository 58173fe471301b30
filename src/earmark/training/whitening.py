"""A last linear layer that evens out the embedding.

A few directions, such as sex and recording quality, hold most of its variance. Left as they
are, they make any two strangers who share them score high. Those in which the training corpora
differ from each other are removed altogether (Aronowitz, 2014).
"""

from collections import OrderedDict

import numpy as np
import torch

from earmark.arrays import Floats
from earmark.embedding.front_ends import BUILTIN_FRONT_END
from earmark.speech.clips import Speech
from earmark.training.material import Material

#: Times the mean variance, added to each. Full whitening would amplify noise.
_SHRINKAGE = 4.0
_TYPICAL_CLIPS, _CORPUS_CLIPS = 1000, 200
#: Only the largest corpora count, so that many small ones cannot take the voices away too.
_MOST_CORPORA = 8


@torch.no_grad()
def whitened(network: torch.nn.Module, material: Material) -> torch.nn.Module:
    network = network.cpu().eval()

    def embedded(clips: list[Speech]) -> Floats:
        feats = (torch.from_numpy(BUILTIN_FRONT_END(clip.samples))[None] for clip in clips)
        return torch.cat([network(each) for each in feats]).numpy()

    corpora, sizes = np.unique(material.corpora, return_counts=True)
    means = [
        embedded(material.typical_clips(_CORPUS_CLIPS, corpus)).mean(axis=0)
        for corpus in corpora[np.argsort(-sizes)[:_MOST_CORPORA]]
    ]
    matrix = whitening_matrix(embedded(material.typical_clips(_TYPICAL_CLIPS)), np.array(means))
    layer = torch.nn.Linear(len(matrix), len(matrix), bias=False)
    layer.weight.copy_(torch.from_numpy(matrix.T))
    return torch.nn.Sequential(OrderedDict(network=network, whitening=layer))


def whitening_matrix(embeddings: Floats, corpus_means: Floats) -> Floats:
    """What [clips, size] are to be multiplied by."""
    differences = corpus_means[1:] - corpus_means[0]
    keep = np.eye(embeddings.shape[1]) - np.linalg.pinv(differences) @ differences
    variances, directions = np.linalg.eigh(np.cov((embeddings @ keep).T))
    gains = (variances / variances.mean() + _SHRINKAGE) ** -0.5
    # Turned back to the network's own axes, or the removed directions would be outputs of zero.
    matrix: Floats = keep @ directions * gains @ directions.T
    return matrix
