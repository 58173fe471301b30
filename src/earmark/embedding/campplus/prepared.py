"""A CAM++ file made ready for the kernels: once on each machine, and only if they agree with it."""

import hashlib
import math
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.embedding.campplus.network import BANDS, CamPlusPlus
from earmark.errors import InputError
from earmark.formats import outputs
from earmark.runtime.cache import cache_folder
from earmark.runtime.compiling import source_digest
from earmark.runtime.onnx import Network

#: Exporters keep this name of 3D-Speaker's, so other networks need not even be parsed.
_LAYER_NAME = b"cam_layer"
#: Odd and even, with under one segment of context, exactly one, and a ragged third.
_TRIAL_FRAMES = (37, 200, 451)
#: Of an embedding's length. Rounding gives about a hundredth of this.
_TOLERANCE = 5e-4


@dataclass(frozen=True)
class _Contents:
    """What is stored beside the tables. With no `shapes`, the file is left to ONNX Runtime."""

    #: The digest of the code that made the tables, and their own.
    code: str
    checksum: str = ""
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    dimensions: int = 0
    is_rectified: bool = False
    metadata: dict[str, str] = field(default_factory=dict)


def fastest_network(model: bytes) -> Network | CamPlusPlus:
    """Earmark's own CAM++ if that answers as the file does, and else the file itself."""
    if _LAYER_NAME not in model:
        return Network(model)
    path = cache_folder() / f"campplus-{hashlib.sha256(model).hexdigest()[:32]}.npy"
    with suppress(OSError, ValueError, EOFError):  # What is missing or damaged is made again.
        return _load(path) or Network(model)
    original = Network(model)
    own = _equivalent(model, original)
    with suppress(OSError, InputError, ValueError):  # With no cache, it is only slower to start.
        _save(path, own)
        own = _load(path)  # Mapped, the tables start on cache lines and processes share them.
    return own or original


def _equivalent(model: bytes, original: Network) -> CamPlusPlus | None:
    from earmark.embedding.campplus.reading import read_campplus

    try:
        own = read_campplus(model)
        trials = [(own(clip), original(clip)) for clip in map(_trial_clip, _TRIAL_FRAMES)]
    except Exception:  # Any other network: it may lack a layer, or refuse these clips.
        return None
    do_agree = all(
        ours.shape == theirs.shape
        and np.linalg.norm(ours - theirs) < _TOLERANCE * np.linalg.norm(theirs)
        for ours, theirs in trials
    )
    return own if do_agree else None


def _trial_clip(frames: int) -> Floats:
    """Noise over a spectrum that drifts, so that no two segments have the same context."""
    rng = np.random.default_rng(frames)
    drift = np.sin(np.arange(frames)[:, None] / 40 + rng.uniform(0, 2 * np.pi, BANDS))
    return as_float32(2 * drift + rng.standard_normal((frames, BANDS)))


def _code_digest() -> str:
    return source_digest(Path(__file__).parent)


def _save(path: Path, network: CamPlusPlus | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    description = path.with_suffix(".json")
    for stale in (description, path):
        stale.unlink(missing_ok=True)
    contents = _Contents(_code_digest())
    if network:
        values = np.concatenate([table.ravel() for table in network.tables.values()])
        with outputs.output_file(path) as file:
            np.save(file, values)
        contents = _Contents(
            contents.code,
            hashlib.sha256(values.data).hexdigest(),
            {name: table.shape for name, table in network.tables.items()},
            network.dimensions,
            network.is_rectified,
            network.metadata,
        )
    outputs.write_bytes(description, msgspec.json.encode(contents))


def _load(path: Path) -> CamPlusPlus | None:
    contents = msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=_Contents)
    if contents.code != _code_digest():
        raise ValueError("another release made these tables")
    if not contents.shapes:
        return None
    values = np.asarray(np.load(path, mmap_mode="c"))  # Read-only, it would be compiled for anew.
    if hashlib.sha256(values.data).hexdigest() != contents.checksum:
        raise ValueError("the tables are damaged")
    ends = np.cumsum([math.prod(shape) for shape in contents.shapes.values()])
    parts = zip(contents.shapes.items(), np.split(values, ends[:-1]), strict=True)
    tables = {name: part.reshape(shape) for (name, shape), part in parts}
    return CamPlusPlus(tables, contents.dimensions, contents.is_rectified, contents.metadata)
