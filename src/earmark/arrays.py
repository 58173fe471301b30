"""Array type names shared by every layer."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
#: One voiceprint, or a row for each speaker. The engine chooses the type of number.
Voiceprints: TypeAlias = NDArray[Any]
#: A fitted model in the form it is stored in.
Arrays: TypeAlias = Mapping[str, NDArray[Any]]


def as_float32(values: Any) -> Floats:
    """The one array type that kernels take, so that each is compiled once."""
    floats = np.asarray(values, np.float32, order="C")
    return floats if floats.flags.behaved else floats.copy()  # Aligned, and writeable.


def unit_length(vectors: Floats) -> Floats:
    """Scale the last axis to length one; zero vectors stay zero."""
    lengths = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)
    return scaled
