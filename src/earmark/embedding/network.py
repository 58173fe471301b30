"""An ONNX speaker network that takes Kaldi filterbank frames, as an embedder."""

from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, unit_length
from earmark.features.kaldi import HAMMING_BANK, PCM_SCALE, POVEY_BANK
from earmark.runtime.onnx import Network
from earmark.speech.clips import Speech


def network_input(family: str, samples: Floats) -> Floats:
    """[frames, 80], as each family of networks was trained to expect."""
    if family == "builtin":
        return POVEY_BANK.log_energies(samples * PCM_SCALE)
    # A faint clip would sink under the filterbank's floor, which the networks never saw.
    peak = float(np.abs(samples).max())
    samples = samples * (0.25 / peak) if 0 < peak < 0.25 else samples
    if family == "wespeaker":
        feats = HAMMING_BANK.log_energies(samples * PCM_SCALE)
    else:
        feats = POVEY_BANK.log_energies(samples)
    centred: Floats = feats - feats.mean(axis=0)
    return centred


@dataclass(frozen=True, eq=False)
class NetworkEmbedder:
    family: str
    network: Network
    dimensions: int

    def size(self, narrowband: bool) -> int:
        return self.dimensions

    def embed(self, speech: Speech, narrowband: bool) -> Floats:
        return unit_length(self.network(network_input(self.family, speech.samples)))
