"""Spreading work over cores.

Kernels, FFmpeg and ONNX Runtime all release the GIL, so plain threads suffice. Work is cut
into the same pieces at any thread count and gathered in order, so results never depend on it.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import chain, islice
from typing import TypeVar

from earmark.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_WORKER = "earmark-worker"
_GATHER_SECONDS = 0.05


def thread_count() -> int:
    """`EARMARK_THREADS` if set, else the cores this process may use."""
    if asked := os.environ.get("EARMARK_THREADS"):
        if not asked.isdecimal() or int(asked) < 1:
            raise InputError(f"EARMARK_THREADS is {asked!r}; set it to 1 or more, or unset it.")
        return int(asked)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, _WORKER)


def stream_map(
    work: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int = 2
) -> Iterator[_Result]:
    """`map` on all cores, reading `ahead` items a core. Nested calls run in their caller."""
    threads = thread_count()
    items = iter(items)
    head = list(islice(items, 2))
    if threads == 1 or len(head) < 2 or threading.current_thread().name.startswith(_WORKER):
        yield from map(work, chain(head, items))
        return
    pool = _pool(threads, os.getpid())
    pending: deque[Future[_Result]] = deque()
    try:
        for item in chain(head, items):
            pending.append(pool.submit(work, item))
            if len(pending) > ahead * threads:
                if not pending[0].done():
                    # Waking for each result would interrupt the workers, so let some gather.
                    wait([pending[len(pending) // 2 - 1]], _GATHER_SECONDS)
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def parallel_map(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    if isinstance(items, list) and len(items) == 1:  # The usual case in inner loops.
        return [work(items[0])]
    return list(stream_map(work, items))


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(count)."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
