"""How much the service takes on, and the threads it does it in."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from starlette.exceptions import HTTPException

from earmark.results import Progress
from earmark.runtime.threads import thread_count

_Result = TypeVar("_Result")
_SHORT_BYTES = 1 << 20


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 512 << 20
    #: For enrol, identify, verify and compare.
    clip_seconds: float = 600
    timeline_seconds: float = 4 * 3600
    requests: int = 128
    #: Enrolments, timelines and large uploads, running or waiting.
    long_jobs: int = 8
    streams: int = 16
    message_bytes: int = 1 << 20
    #: A client that sends nothing for this long gives up its place.
    idle_seconds: float = 60


def busy() -> HTTPException:
    return HTTPException(503, "The server is busy; try again shortly.", {"Retry-After": "2"})


def too_large(most_bytes: int) -> HTTPException:
    return HTTPException(413, f"This request can be up to {most_bytes:,} bytes.")


def at_most(seconds: float, name: str) -> Progress:
    """Refuses a recording as soon as it says, or turns out, to be longer."""

    def check(done: float, total: float | None) -> None:
        if max(done, total or 0) > seconds:
            raise HTTPException(
                413, f"{name} is longer than {seconds / 60:g} minutes, the limit here."
            )

    return check


class Lane:
    """Threads for one kind of job, with a queue of its own, so long jobs never hold up short."""

    def __init__(self, threads: int, capacity: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "earmark-request")
        self._room = capacity

    async def run(self, job: Callable[[], _Result]) -> _Result:
        if not self._room:
            raise busy()
        self._room -= 1
        try:
            return await asyncio.wrap_future(self._pool.submit(job))
        finally:
            self._room += 1


class Lanes:
    """`short` is for questions about clips; `long` for changes, timelines and large uploads."""

    def __init__(self, limits: Limits) -> None:
        # The spare thread keeps the cores busy while another waits for the event loop or the disk.
        self.short = Lane(thread_count() + 1, limits.requests)
        self.long = Lane(2, limits.long_jobs)

    def by_size(self, size_bytes: int) -> Lane:
        return self.short if size_bytes <= _SHORT_BYTES else self.long
