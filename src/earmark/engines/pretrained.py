"""Engines made of a network from a file or from the Hugging Face hub."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.arrays import Arrays
from earmark.engines.base import Engine, fingerprint_of
from earmark.engines.embedding import EmbeddingEngine
from earmark.engines.network import NetworkEmbedder
from earmark.errors import EngineError
from earmark.kernels.onnx import Network
from earmark.speech.clips import Speech

WESPEAKER_REPOSITORY = "Wespeaker/wespeaker-voxceleb-resnet34-LM"
WESPEAKER_FILE = "voxceleb_resnet34_LM.onnx"
MAX_MODEL_BYTES = 1 << 30
#: The energy of the mean embedding that is left in, as a share of the variance around it.
_MEAN_LEFT = 0.5


class PretrainedEngine(EmbeddingEngine):
    calibrates_itself = True

    def __init__(self, fingerprint: str, network: NetworkEmbedder) -> None:
        super().__init__(fingerprint, [network])
        self._network = network

    @classmethod
    def load(cls, family: str, path: Path, model: bytes) -> "PretrainedEngine":
        try:
            network = Network(model)
            rng = np.random.default_rng(0)
            short, long = (network(rng.standard_normal((n, 80), np.float32)) for n in (48, 75))
            if short.ndim != 1 or short.shape != long.shape or not np.isfinite(short).all():
                raise ValueError("its output is not one embedding")
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise EngineError(
                f"{path} is not an ONNX network from `feats` [batch, frames, 80] to an embedding "
                f"({str(error).splitlines()[0][:200]})."
            ) from error
        embedder = NetworkEmbedder(family, network, np.zeros((2, len(short)), np.float32))
        return cls(fingerprint_of(family.encode(), model), embedder)

    def learn(self, voices: Sequence[Speech]) -> Arrays:
        """A mean from few voices is partly their own, and removing that would bias every score.

        So only what dwarfs the differences between voices is removed.
        """
        means = self._network.mean_embeddings(voices)
        shared = np.square(means).sum(axis=1, keepdims=True)
        return {
            "centres": means * np.maximum(0, 1 - np.sqrt(_MEAN_LEFT * np.abs(1 - shared) / shared))
        }

    def using(self, background: Arrays) -> Engine:
        return PretrainedEngine(
            self.fingerprint, replace(self._network, centres=background["centres"])
        )


def read_network(path: Path) -> bytes:
    try:
        if path.is_file() and path.stat().st_size <= MAX_MODEL_BYTES:
            return path.read_bytes()
    except OSError as error:
        raise EngineError(f"{path}: cannot be read ({error.strerror}).") from error
    raise EngineError(
        f"{path} is missing, or is not a file of up to 1 GB. Put the network there, "
        "or choose another with `earmark engine use`."
    )


def download_wespeaker() -> Path:
    """The hub is asked only if the file is not in its cache, so later runs are offline."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(WESPEAKER_REPOSITORY, WESPEAKER_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(WESPEAKER_REPOSITORY, WESPEAKER_FILE))
    except Exception as error:  # The client raises its own, its HTTP library's and OSError.
        raise EngineError(
            f"Could not download {WESPEAKER_FILE} from huggingface.co/{WESPEAKER_REPOSITORY} "
            f"({type(error).__name__}). Check the connection, or fetch the file yourself and use "
            "the engine wespeaker:FILE.onnx."
        ) from error
