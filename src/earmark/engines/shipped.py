"""The two engines whose models ship in the package: `classic`, and `builtin` on top of it."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from earmark.assets import ASSETS
from earmark.engines.base import fingerprint_of
from earmark.engines.embedding import EmbeddingEngine
from earmark.engines.network import NetworkEmbedder
from earmark.engines.supervector import SupervectorEmbedder
from earmark.kernels.onnx import Network
from earmark.speech.clips import Speech

NETWORK, CENTRES = "network.onnx", "centres.npy"
BACKGROUND, THRESHOLDS = "background.npz", "thresholds.json"


class BuiltinEngine(EmbeddingEngine):
    """The network and the GMM, which err on different clips."""

    calibration_file = THRESHOLDS

    def weights(self, speech: Speech, narrowband: bool) -> Sequence[float]:
        return 1.0, 3.0


@cache
def read_model(name: str, folder: Path) -> bytes:
    """A model from `folder`, where training has just made one, or else the shipped one."""
    return (folder / name if (folder / name).exists() else ASSETS / name).read_bytes()


@cache
def builtin_network(folder: Path = ASSETS) -> NetworkEmbedder:
    centres = np.load(io.BytesIO(read_model(CENTRES, folder)))
    return NetworkEmbedder("builtin", Network(read_model(NETWORK, folder)), centres)


@cache
def shipped_engine(name: str, folder: Path = ASSETS) -> EmbeddingEngine:
    background = read_model(BACKGROUND, folder)
    supervectors = SupervectorEmbedder.from_arrays(np.load(io.BytesIO(background)))
    if name == "classic":
        return EmbeddingEngine(fingerprint_of(background), [supervectors])
    models = (read_model(each, folder) for each in (NETWORK, CENTRES))
    return BuiltinEngine(fingerprint_of(background, *models), [builtin_network(folder), supervectors])
