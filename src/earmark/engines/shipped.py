"""The two engines whose models ship in the package: `classic`, and `builtin` on top of it."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from earmark.assets import ASSETS
from earmark.engines.base import fingerprint_of
from earmark.engines.embedding import Embedder, EmbeddingEngine
from earmark.engines.network import NetworkEmbedder
from earmark.engines.supervector import SupervectorEmbedder
from earmark.kernels.onnx import Network
from earmark.text.files import read_text

NETWORK, BACKGROUND = "network.onnx", "background.npz"
#: A network's centres and calibration, and the fingerprint of the models they were fitted to.
THRESHOLDS = "thresholds.json"


class BuiltinEngine(EmbeddingEngine):
    """The network and the GMM, which err on different clips."""

    def weights(self, narrowband: bool) -> Sequence[float]:
        """A handset colours all that the GMM hears, so it counts for less by telephone."""
        return 1.0, 1.25 if narrowband else 2.75


def _supervectors(background: bytes) -> SupervectorEmbedder:
    return SupervectorEmbedder.from_arrays(np.load(io.BytesIO(background)))


def classic_engine(background: bytes) -> EmbeddingEngine:
    return EmbeddingEngine(fingerprint_of(background), [_supervectors(background)])


def builtin_engine(network: bytes, background: bytes, thresholds: str) -> BuiltinEngine:
    fitted = json.loads(thresholds)
    embedder = NetworkEmbedder("builtin", Network(network), np.array(fitted["centres"], np.float32))
    embedders: list[Embedder] = [embedder, _supervectors(background).without_traits()]
    engine = BuiltinEngine(fingerprint_of(thresholds.encode()), embedders)
    engine.default_calibration = json.dumps(fitted["calibration"])
    return engine


@cache
def shipped_engine(name: str) -> EmbeddingEngine:
    background = (ASSETS / BACKGROUND).read_bytes()
    if name == "classic":
        return classic_engine(background)
    return builtin_engine(
        (ASSETS / NETWORK).read_bytes(), background, (ASSETS / THRESHOLDS).read_text()
    )


def builtin_network() -> NetworkEmbedder:
    network = shipped_engine("builtin").embedders[0]
    assert isinstance(network, NetworkEmbedder)
    return network


def trained_engine(folder: Path, network: bytes) -> BuiltinEngine | None:
    """A network from `earmark train`, fused like the shipped one if its thresholds are there."""
    if not (folder / THRESHOLDS).is_file():
        return None
    text, background = read_text(folder / THRESHOLDS), own_or_shipped(folder, BACKGROUND)
    with suppress(ValueError, LookupError, TypeError):  # Another program's file of that name.
        if json.loads(text)["models"] == fingerprint_of(network, background):
            return builtin_engine(network, background, text)
    return None


def own_or_shipped(folder: Path, name: str) -> bytes:
    return (folder / name if (folder / name).is_file() else ASSETS / name).read_bytes()
