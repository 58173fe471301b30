"""How much the service takes on, and the threads it does it in."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import TypeVar

from starlette.exceptions import HTTPException

from earmark.results import Progress
from earmark.runtime.threads import thread_count
from earmark.server.presence import current_client

_Result = TypeVar("_Result")
_SHORT_BYTES = 1 << 20
#: How often a request that is being worked on looks whether its client is still there.
_LOOK_SECONDS = 0.1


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
    #: Jobs that are kept, finished or not, and the disk that their audio may take in all.
    jobs: int = 64
    job_bytes: int = 4 << 30
    #: A job that nobody has asked about for this long is stopped.
    unwatched_seconds: float = 30
    #: A result is erased this long after its last use, and a job that has none, sooner.
    result_seconds: float = 8 * 3600
    no_result_seconds: float = 15 * 60


def busy() -> HTTPException:
    return HTTPException(503, "The server is busy; try again shortly.", {"Retry-After": "2"})


def too_large(most_bytes: int) -> HTTPException:
    return HTTPException(413, f"This request can be up to {most_bytes:,} bytes.")


def at_most(seconds: float, name: str) -> Progress:
    """Refuses a recording as soon as it says, or turns out, to be longer.

    It also ends the reading once the client that asked for it has left.
    """
    client = current_client()

    def check(done: float, total: float | None) -> None:
        client.require_present()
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
        """If the client leaves, a job that waits is dropped. One that runs stops in `at_most`."""
        if not self._room:
            raise busy()
        self._room -= 1
        client, work = current_client(), self._pool.submit(copy_context().run, job)
        outcome = asyncio.wrap_future(work)
        try:
            while not outcome.done():
                await asyncio.wait([outcome], timeout=_LOOK_SECONDS)
                if not outcome.done():
                    await client.look()
                if client.has_left and work.cancel():
                    client.require_present()
            return outcome.result()
        except asyncio.CancelledError:  # The server is shutting down.
            client.has_left = True
            outcome.cancel()
            raise
        finally:
            self._room += 1


class Lanes:
    """`short` is for questions about clips; `long` for changes, timelines and large uploads."""

    def __init__(self, limits: Limits) -> None:
        # The spare thread keeps the cores busy while another waits for the event loop or the disk.
        self.short = Lane(thread_count() + 1, limits.requests)
        self.long = Lane(2, limits.long_jobs)
        #: Cutting a piece out of an archive's file may mean decoding all that comes before it.
        self.playback = Lane(2, limits.long_jobs)

    def by_size(self, size_bytes: int) -> Lane:
        return self.short if size_bytes <= _SHORT_BYTES else self.long
