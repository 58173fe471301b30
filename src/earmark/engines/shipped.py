"""The two engines whose models ship in the package: `classic`, and `builtin` on top of it."""

import io
from functools import cache
from pathlib import Path

import numpy as np

from earmark.assets import ASSETS
from earmark.embedding.front_ends import BUILTIN_FRONT_END
from earmark.embedding.network import NetworkEmbedder
from earmark.embedding.supervector import SupervectorEmbedder
from earmark.engines.base import fingerprint_of
from earmark.engines.cosine import NETWORK_REVISION, CosineEngine
from earmark.errors import EngineError
from earmark.runtime.onnx import Network

NETWORK, BACKGROUND = "network.onnx", "background.npz"
#: The key in a trained network's metadata that lists the files which were made with it.
COMPANIONS = "companions"
#: The network and the GMM err on different clips, so their cosines are added. A handset colours
#: all that the GMM hears, so it counts for less by telephone.
_FUSION_WEIGHTS = ((1.0, 2.75), (1.0, 1.25))
#: Past this, the GMM's cosine says more of a shared room than of a shared voice. A room's noise
#: fills a GMM's frames, so the first is for noisy clips and the second for clear ones.
_GMM_CEILINGS = (0.13, 0.24)


def _supervectors(background: bytes) -> SupervectorEmbedder:
    return SupervectorEmbedder.from_arrays(np.load(io.BytesIO(background)))


def classic_engine(background: bytes) -> CosineEngine:
    return CosineEngine(fingerprint_of(background), [_supervectors(background)])


def fused_engine(embedder: NetworkEmbedder, network: bytes, folder: Path) -> CosineEngine:
    """A network from `earmark train`, with the GMM in its `folder` or else the shipped one."""
    for name in embedder.network.metadata.get(COMPANIONS, "").split():
        if not (folder / name).is_file():
            raise EngineError(
                f"This network was trained with {name}, which is not in {folder}. "
                "Copy it there, from the folder that `earmark train` wrote."
            )
    background = own_or_shipped(folder, BACKGROUND)
    return CosineEngine(
        fingerprint_of(NETWORK_REVISION, network, background),
        [embedder, _supervectors(background).without_traits()],
        _FUSION_WEIGHTS,
        _GMM_CEILINGS,
        folder=folder,
    )


@cache
def shipped_engine(name: str) -> CosineEngine:
    if name == "classic":
        return classic_engine((ASSETS / BACKGROUND).read_bytes())
    network = (ASSETS / NETWORK).read_bytes()
    return fused_engine(NetworkEmbedder.tried(Network(network), BUILTIN_FRONT_END), network, ASSETS)


def own_or_shipped(folder: Path, name: str) -> bytes:
    return (folder / name if (folder / name).is_file() else ASSETS / name).read_bytes()
