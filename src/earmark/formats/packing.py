"""Dataclasses and their arrays as bytes, to store. Nothing in the bytes is ever run."""

from typing import Any, TypeVar

import msgspec
import numpy as np

_Value = TypeVar("_Value")


def _from_array(array: Any) -> Any:
    if isinstance(array, np.generic):
        return array.item()
    return array.dtype.str, array.shape, array.tobytes()


def _to_array(_: type, packed: Any) -> Any:
    kind, shape, data = packed
    return np.frombuffer(data, kind).reshape(shape)


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_from_array)


def unpack(data: bytes, kind: type[_Value]) -> _Value:
    """What `pack` was given. Raises `ValueError` unless the bytes hold a `kind`."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_to_array)
