"""The decorators that compile kernels, and the cache that spares later runs the wait."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # No folder can be written to.
        _announce("Compiling for this machine. To do that only once, set NUMBA_CACHE_DIR.")
    return cast(_Function, compiled)


def inlined(function: _Function) -> _Function:
    """A step of a kernel. It is always inlined, so its vectors stay in registers.

    Keep it in the kernel's folder or in this one: the cache watches no others.
    """
    return cast(_Function, numba.njit(forceinline=True, error_model="numpy")(function))


@cache
def source_digest(folder: Path) -> str:
    """Of all the code that the kernels in `folder` can be made of."""
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


@cache
def _announce(message: str) -> None:
    """Each is said once."""
    logging.getLogger("earmark").warning(message)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, in Numba's places, made fit for an installed command."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches the kernel's own file alone, so an upgrade could leave old steps inlined.
        digest = source_digest(Path(function.__code__.co_filename).parent)
        name = f"{self._impl.filename_base}-{digest}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler. Compiled code needs only the runtime."""
        rtsys.initialize(context)
        with suppress(OSError):
            if compiled := self._load_overload(signature, context):
                return compiled
        _announce("Compiling for this machine, which happens only once...")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk only makes the next run slower.
            super().save_overload(signature, compiled)
