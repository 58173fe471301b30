"""Engines made of a network from a file or from the Hugging Face hub."""

from pathlib import Path

import numpy as np

from earmark.embedding.network import NetworkEmbedder
from earmark.engines.base import fingerprint_of
from earmark.engines.cosine import CosineEngine
from earmark.errors import EngineError
from earmark.runtime.onnx import Network

WESPEAKER_REPOSITORY = "Wespeaker/wespeaker-voxceleb-resnet34-LM"
WESPEAKER_FILE = "voxceleb_resnet34_LM.onnx"
MAX_MODEL_BYTES = 1 << 30


def pretrained_engine(family: str, path: Path, model: bytes) -> CosineEngine:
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
    embedder = NetworkEmbedder(family, network, len(short))
    return CosineEngine(fingerprint_of(family.encode(), model), [embedder])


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
