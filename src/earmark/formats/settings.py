"""Checking the types of a dataclass of settings, whether it was made from a file or in Python.

Compiled kernels check nothing, so every class whose values reach one calls `conform` first and
then checks its own ranges.
"""

import typing
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from types import UnionType
from typing import Any, Literal

import msgspec

from earmark.errors import InputError

_KINDS = {int: "a whole number", float: "a number", bool: "true or false"}
_type_hints: Callable[[type], dict[str, Any]] = cache(typing.get_type_hints)


def conform(settings: Any) -> None:
    """Give each field of a frozen dataclass exactly its declared type, or raise `InputError`."""
    hints = _type_hints(type(settings))
    for field in fields(settings):
        value = conformed(field.name, getattr(settings, field.name), hints[field.name])
        object.__setattr__(settings, field.name, value)


def conformed(name: str, value: Any, hint: Any) -> Any:
    """`value` as the type `hint`. One item may stand for a tuple, and 16000.0 for 16000."""
    plain = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers.
    if isinstance(plain, float) and plain.is_integer() and int in (hint, *typing.get_args(hint)):
        plain = int(plain)
    if typing.get_origin(hint) is tuple and not isinstance(plain, list | tuple):
        plain = [plain]
    try:
        return msgspec.convert(plain, hint)
    except msgspec.ValidationError:
        raise InputError(f"{name} is {value!r}; {_remedy(hint)}.") from None


def _remedy(hint: Any) -> str:
    origin, options = typing.get_origin(hint), typing.get_args(hint)
    if origin in (tuple, UnionType):
        return _remedy(options[0])
    if origin is Literal:
        return f"use one of {', '.join(options)}"
    return f"it must be {_KINDS.get(hint) or f'a {hint.__name__}'}"
