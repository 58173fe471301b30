"""The two engines whose models ship in the package: `classic`, and `builtin` on top of it."""

import io
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from earmark.assets import ASSETS
from earmark.embedding.base import Embedder
from earmark.embedding.network import NetworkEmbedder
from earmark.embedding.supervector import SupervectorEmbedder
from earmark.engines.base import fingerprint_of
from earmark.engines.cosine import CosineEngine
from earmark.formats.files import read_text
from earmark.runtime.onnx import Network

NETWORK, BACKGROUND = "network.onnx", "background.npz"
#: A network's centres and calibration, and the fingerprint of the models they were fitted to.
THRESHOLDS = "thresholds.json"

#: The network and the GMM err on different clips, so their cosines are added. A handset colours
#: all that the GMM hears, so it counts for less by telephone.
_FUSION_WEIGHTS = ((1.0, 2.75), (1.0, 1.25))


def _supervectors(background: bytes) -> SupervectorEmbedder:
    return SupervectorEmbedder.from_arrays(np.load(io.BytesIO(background)))


def classic_engine(background: bytes) -> CosineEngine:
    return CosineEngine(fingerprint_of(background), [_supervectors(background)], is_complete=True)


def builtin_engine(
    network: bytes, background: bytes, thresholds: str, folder: Path
) -> CosineEngine:
    centres = np.array(json.loads(thresholds)["centres"], np.float32)
    embedders: list[Embedder] = [
        NetworkEmbedder("builtin", Network(network), centres.shape[1]),
        _supervectors(background).without_traits(),
    ]
    fingerprint = fingerprint_of(thresholds.encode())
    return CosineEngine(fingerprint, embedders, _FUSION_WEIGHTS, centres, True, folder)


@cache
def shipped_engine(name: str) -> CosineEngine:
    background = (ASSETS / BACKGROUND).read_bytes()
    if name == "classic":
        return classic_engine(background)
    return builtin_engine(
        (ASSETS / NETWORK).read_bytes(), background, (ASSETS / THRESHOLDS).read_text(), ASSETS
    )


def trained_engine(folder: Path, network: bytes) -> CosineEngine | None:
    """A network from `earmark train`, fused like the shipped one if its thresholds are there."""
    if not (folder / THRESHOLDS).is_file():
        return None
    text, background = read_text(folder / THRESHOLDS), own_or_shipped(folder, BACKGROUND)
    with suppress(ValueError, LookupError, TypeError):  # Another program's file of that name.
        if json.loads(text)["models"] == fingerprint_of(network, background):
            return builtin_engine(network, background, text, folder)
    return None


def own_or_shipped(folder: Path, name: str) -> bytes:
    return (folder / name if (folder / name).is_file() else ASSETS / name).read_bytes()
