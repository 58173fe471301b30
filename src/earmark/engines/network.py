"""An ONNX speaker network that takes Kaldi filterbank frames, as an embedder."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, as_float32, unit_length
from earmark.audio.channels import through_telephone
from earmark.features.kaldi import HAMMING_BANK, PCM_SCALE, POVEY_BANK
from earmark.kernels.onnx import Network
from earmark.kernels.threads import parallel_map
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
    #: [wideband or narrowband, size]: what all voices' embeddings have in common.
    centres: Floats

    def size(self, narrowband: bool) -> int:
        return int(self.centres.shape[1])

    def uncentred(self, speech: Speech) -> Floats:
        return unit_length(self.network(network_input(self.family, speech.samples)))

    def embed(self, speech: Speech, narrowband: bool) -> Floats:
        return unit_length(self.uncentred(speech) - self.centres[int(narrowband)])

    def voice_vector(self, speech: Speech) -> Floats:
        return self.embed(speech, speech.narrowband)

    def mean_embeddings(self, voices: Sequence[Speech]) -> Floats:
        """[wideband or narrowband, size]."""

        def both_bands(index: int) -> list[Floats]:
            clip = voices[index].head(3)
            call = Speech(through_telephone(clip.audio, np.random.default_rng(index)).samples)
            return [self.uncentred(clip), self.uncentred(call)]

        return as_float32(np.mean(parallel_map(both_bands, range(len(voices))), axis=0))
