"""Engines made of a network from a file."""

from pathlib import Path

from earmark.embedding.campplus.prepared import fastest_network
from earmark.embedding.front_ends import FRAMEWORKS, front_end_of
from earmark.embedding.network import NetworkEmbedder
from earmark.engines.base import fingerprint_of
from earmark.engines.cosine import NETWORK_REVISION, CosineEngine
from earmark.errors import EngineError

MAX_MODEL_BYTES = 1 << 30


def network_engine(path: Path, family: str | None = None) -> CosineEngine:
    """`family` chooses the front end. Without one, the network's metadata must."""
    model = _read(path)
    try:
        network = fastest_network(model)
        family = family or FRAMEWORKS.get(network.metadata.get("framework", "").lower())
        if family:
            embedder = NetworkEmbedder.tried(network, front_end_of(family, network.metadata))
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise EngineError(
            f"{path} is not an ONNX network from filterbank frames to an embedding "
            f"({str(error).partition(chr(10))[0][:200]})."
        ) from error
    if not family:
        raise EngineError(
            f"The metadata of {path} does not say which front end it needs. Put 3dspeaker:, "
            "wespeaker:, nemo: or builtin: in front of its name."
        )
    if family == "builtin":
        from earmark.engines.shipped import fused_engine  # Its GMM takes long to import.

        return fused_engine(embedder, model, path.parent)
    return CosineEngine(
        fingerprint_of(NETWORK_REVISION, family.encode(), model, embedder.behaviour), [embedder]
    )


def _read(path: Path) -> bytes:
    try:
        if path.is_file() and path.stat().st_size <= MAX_MODEL_BYTES:
            return path.read_bytes()
    except OSError as error:
        raise EngineError(f"{path}: cannot be read ({error.strerror}).") from error
    raise EngineError(
        f"{path} is missing, or is not a file of up to 1 GB. Put the network there, "
        "or choose another with `earmark engine use`."
    )
