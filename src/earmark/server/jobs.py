"""Long work that outlasts its request: it can be watched, cancelled, and fetched later.

Jobs live in this process alone. Their ids cannot be guessed, and no route lists them.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from starlette.exceptions import HTTPException

from earmark.errors import EarmarkError
from earmark.formats.names import printable
from earmark.results import Progress, Record
from earmark.server.limits import Limits
from earmark.server.scratch import ScratchSpace, no_room
from earmark.server.workspace import Workspace

Kind: TypeAlias = Literal["timeline", "index"]
State: TypeAlias = Literal["waiting", "running", "done", "failed", "cancelled", "abandoned"]
Stage: TypeAlias = Literal["reading", "listening", "indexing"]
#: Names the stage that now begins, and gives what to tell its progress to.
Begin: TypeAlias = Callable[[Stage], Progress]
#: It may return a report, which becomes part of the job's status.
Work: TypeAlias = Callable[[Begin], dict[str, Any] | None]

_SWEEP_SECONDS = 0.5
SERVER_FAILED = "The server failed; its output says why."


@dataclass(frozen=True)
class JobStatus(Record):
    id: str
    kind: Kind
    #: The recording's, or the index's.
    name: str
    state: State
    #: A timeline that is being made again keeps its earlier result meanwhile.
    has_result: bool
    #: Until it is erased, unless it is used before then.
    expires_in_seconds: int
    stage: Stage | None = None
    #: How much of the stage is done, from 0 to 1, where that is known.
    progress: float | None = None
    error: str | None = None
    report: dict[str, Any] | None = None


class _StoppedError(EarmarkError):
    """Raised from the progress callback, to end work that is no longer wanted."""


class Job:
    def __init__(self, kind: Kind, name: str, workspace: Workspace | None, limits: Limits) -> None:
        self.id = secrets.token_urlsafe(16)
        self.kind, self.name, self.workspace, self._limits = kind, name, workspace, limits
        self.watched_at = self.used_at = time.monotonic()
        self._state: State = "waiting"
        self._stage: Stage | None = None
        self._progress: float | None = None
        self._error: str | None = None
        self._report: dict[str, Any] | None = None
        self._future: Future[None] | None = None
        #: Why it is to stop, from when that is asked until it has.
        self._stopping: State | None = None

    @property
    def is_active(self) -> bool:
        return self._state in ("waiting", "running")

    @property
    def has_result(self) -> bool:
        return self.workspace.has_timeline if self.workspace else self._state == "done"

    @property
    def seconds_left(self) -> float:
        limits = self._limits
        lifetime = limits.result_seconds if self.has_result else limits.no_result_seconds
        return lifetime if self.is_active else lifetime - (time.monotonic() - self.used_at)

    def status(self) -> JobStatus:
        state = self._state  # Read first: it is set last, so the rest is at least as new.
        return JobStatus(
            self.id,
            self.kind,
            self.name,
            state,
            self.has_result,
            max(0, round(self.seconds_left)),
            self._stage,
            self._progress,
            self._error,
            self._report,
        )

    def start(self, pool: ThreadPoolExecutor, work: Work) -> None:
        self._state, self._stopping, self._error = "waiting", None, None
        self.watched_at = time.monotonic()
        self._future = pool.submit(self._run, work)

    def stop(self, why: State) -> None:
        if self.is_active and not self._stopping:
            self._stopping = why
            if self._future and self._future.cancel():
                self._end(why)

    def close(self) -> None:
        self.stop("cancelled")
        if self.workspace:
            self.workspace.close()

    def _run(self, work: Work) -> None:
        self._state = "running"
        try:
            self._report = work(self._begin)
        except Exception as error:
            if not self._stopping:
                self._error = _explained(error)
            self._end(self._stopping or "failed")
        else:
            self._end("done")

    def _begin(self, stage: Stage) -> Progress:
        def report(done: float, total: float | None) -> None:
            if self._stopping:
                raise _StoppedError
            self._progress = round(min(done / total, 1), 3) if total else None

        self._stage = stage
        report(0, None)
        return report

    def _end(self, state: State) -> None:
        self._stage = self._progress = None
        self.used_at = time.monotonic()
        self._state = state


def _explained(error: Exception) -> str:
    if isinstance(error, HTTPException):
        return error.detail
    if isinstance(error, EarmarkError):
        return printable(str(error))
    logging.getLogger("earmark").error("A job failed.", exc_info=error)
    return SERVER_FAILED


class Jobs:
    """The jobs of one app, within its limits. Any thread may call it."""

    def __init__(self, limits: Limits) -> None:
        self.space = ScratchSpace(limits.job_bytes)
        self._limits, self._lock = limits, threading.RLock()
        self._jobs: dict[str, Job] = {}
        # Indexing can take days, and must not keep timelines waiting.
        self._pools: dict[Kind, ThreadPoolExecutor] = {
            "timeline": ThreadPoolExecutor(2, "earmark-job"),
            "index": ThreadPoolExecutor(1, "earmark-job"),
        }
        self._is_sweeping = False

    def make_room(self, size_bytes: int = 0) -> None:
        """Drop jobs that ended with no result, as far as another needs it. Results are kept."""

        def has_room() -> bool:
            return len(self._jobs) < self._limits.jobs and size_bytes <= self.space.free_bytes

        with self._lock:
            for job in list(self._jobs.values()):
                if not (has_room() or job.is_active or job.has_result):
                    self.remove(job)
            if not has_room():
                raise no_room()

    def add(self, kind: Kind, name: str, work: Work, workspace: Workspace | None = None) -> Job:
        """Start a job, which from now on owns the workspace."""
        with self._lock:
            self.make_room()
            job = Job(kind, name, workspace, self._limits)
            self._jobs[job.id] = job
            job.start(self._pools[kind], work)
            if not self._is_sweeping:
                self._is_sweeping = True
                threading.Thread(target=self._sweep, name="earmark-sweeper", daemon=True).start()
        return job

    def restart(self, job: Job, work: Work) -> None:
        with self._lock:
            if job.is_active:
                raise HTTPException(409, f"{job.name} is still being worked on.")
            job.start(self._pools[job.kind], work)

    def indexing(self) -> Job | None:
        """The index job that is under way. There is at most one."""
        with self._lock:
            return next((j for j in self._jobs.values() if j.kind == "index" and j.is_active), None)

    def watch(self, job_id: str) -> Job:
        """The job, which is now known to have a client."""
        with self._lock:
            if (job := self._jobs.get(job_id)) is None or job.seconds_left <= 0:
                raise HTTPException(
                    404,
                    "This is no longer on the server: it was closed, it went unused for too long, "
                    "or the server was restarted.",
                )
            job.watched_at = time.monotonic()
            return job

    def cancel(self, job: Job) -> None:
        with self._lock:
            job.stop("cancelled")

    def remove(self, job: Job) -> None:
        with self._lock:
            self._jobs.pop(job.id, None)
            job.close()

    def close(self) -> None:
        with self._lock:
            for job in list(self._jobs.values()):
                self.remove(job)

    def _sweep(self) -> None:
        """A thread, and no task, since an app that is mounted in another is told of no start-up."""
        while True:
            time.sleep(_SWEEP_SECONDS)
            with self._lock:
                for job in list(self._jobs.values()):
                    if job.seconds_left <= 0:
                        self.remove(job)
                    elif time.monotonic() - job.watched_at > self._limits.unwatched_seconds:
                        job.stop("abandoned")
                if not self._jobs:
                    self._is_sweeping = False
                    return
