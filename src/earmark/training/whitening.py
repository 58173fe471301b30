"""A last linear layer that evens out the embedding.

A few directions, such as sex and recording quality, hold most of its variance. Left as they
are, they make any two strangers who share them score high.
"""

from collections import OrderedDict

import numpy as np
import torch

from earmark.embedding.front_ends import BUILTIN_FRONT_END
from earmark.speech.clips import Speech

#: Times the mean variance, added to each. Full whitening would amplify noise.
_SHRINKAGE = 3.0


@torch.no_grad()
def whitened(network: torch.nn.Module, clips: list[Speech]) -> torch.nn.Module:
    network = network.cpu().eval()
    feats = (torch.from_numpy(BUILTIN_FRONT_END(clip.samples))[None] for clip in clips)
    embeddings = torch.cat([network(each) for each in feats]).numpy()
    variances, directions = np.linalg.eigh(np.cov(embeddings.T))
    gains = (variances / variances.mean() + _SHRINKAGE) ** -0.5
    layer = torch.nn.Linear(len(gains), len(gains), bias=False)
    layer.weight.copy_(torch.from_numpy(directions.T * gains[:, None]))
    return torch.nn.Sequential(OrderedDict(network=network, whitening=layer))
