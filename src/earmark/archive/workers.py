"""Where files are analysed: on this machine's cores, or on a Dask cluster."""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from earmark.archive.analysis import Analysis, analyse
from earmark.archive.records import Models
from earmark.arrays import Arrays
from earmark.diarization.segmenters import Segmenter, load_segmenter
from earmark.engines.cosine import CosineEngine
from earmark.errors import EarmarkError, EngineError
from earmark.runtime.threads import thread_count

#: How long a wait for results lasts, and so how often progress is reported.
_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 15
#: How long a cluster may be without workers. One that scales on demand needs a little time.
PATIENCE_SECONDS = 30.0


class Workers(Protocol):
    """Analyses files, several at a time."""

    def capacity(self) -> int:
        """How many files to have in progress."""

    def start(self, path: Path, known_digests: frozenset[bytes]) -> None:
        """Begin `analyse` on a file."""

    def share_done(self, path: Path) -> float:
        """How far a file in progress has come, from 0 to 1."""

    def finished(self) -> Collection[tuple[Path, Analysis]]:
        """The files finished since the last call, after a short wait for the first."""


class _StoppedError(EarmarkError):
    """Ends the analysis of a file that nobody waits for any more."""


class _Threads:
    def __init__(self, engine: CosineEngine, segmenter: Segmenter) -> None:
        self._engine, self._segmenter = engine, segmenter
        # Not the shared pool: these threads hand it their files' blocks, so that the last long
        # file of a run still has every core.
        self._pool = futures.ThreadPoolExecutor(thread_count(), "earmark-index")
        self._running: dict[futures.Future[Analysis], Path] = {}
        self._shares: dict[Path, float] = {}
        self._stopped = threading.Event()

    def close(self) -> None:
        self._stopped.set()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def capacity(self) -> int:
        return thread_count() + 1  # One waits its turn, so that no thread idles during a commit.

    def start(self, path: Path, known_digests: frozenset[bytes]) -> None:
        def report(seconds: float, total: float | None) -> None:
            if self._stopped.is_set():
                raise _StoppedError
            self._shares[path] = min(seconds / total, 1) if total else 0

        models = self._engine, self._segmenter
        self._running[self._pool.submit(analyse, path, known_digests, *models, report)] = path

    def share_done(self, path: Path) -> float:
        return self._shares.get(path, 0)

    def finished(self) -> list[tuple[Path, Analysis]]:
        done, _ = futures.wait(self._running, _POLL_SECONDS, futures.FIRST_COMPLETED)
        return [(self._running.pop(future), future.result()) for future in done]


@contextmanager
def on_this_machine(engine: CosineEngine, segmenter: Segmenter) -> Iterator[Workers]:
    threads = _Threads(engine, segmenter)
    try:
        yield threads
    finally:
        threads.close()


@dataclass(frozen=True, eq=False)
class RemoteModels:
    """What a cluster's worker needs to load the same models. It needs no gallery and no index."""

    models: Models
    background: Arrays
    #: Where a network that has moved is also looked for.
    folder: Path


#: In a worker's process: the engines loaded so far, by fingerprint.
_worker_engines: dict[str, CosineEngine] = {}


def _analyse_on_worker(
    path: Path, known_digests: frozenset[bytes], using: RemoteModels
) -> Analysis:
    models = using.models
    if models.fingerprint not in _worker_engines:
        engine = models.engine.load(using.folder)
        if not isinstance(engine, CosineEngine) or engine.fingerprint != models.fingerprint:
            raise EngineError(
                f"A Dask worker's {models.engine.name} engine is not the same as this machine's. "
                "Give the workers the same release of Earmark and the same models."
            )
        _worker_engines[models.fingerprint] = engine
    engine = _worker_engines[models.fingerprint].using(using.background)
    return analyse(path, known_digests, engine, load_segmenter(models.segmenter))


class _Cluster:
    def __init__(self, client: Any, address: str, using: RemoteModels) -> None:
        self._client, self._address, self._using = client, address, using
        self._running: dict[Any, Path] = {}
        self._any_done = threading.Event()
        self._threads = 0
        self._without_workers_since: float | None = None
        self._count_threads()

    def capacity(self) -> int:
        return 2 * max(self._threads, 2)

    def start(self, path: Path, known_digests: frozenset[bytes]) -> None:
        self._require_scheduler()
        work = _analyse_on_worker, path, known_digests, self._using
        future = self._client.submit(*work, pure=False)
        future.add_done_callback(lambda _: self._any_done.set())
        self._running[future] = path

    def share_done(self, path: Path) -> float:
        return 0

    def finished(self) -> list[tuple[Path, Analysis]]:
        self._any_done.wait(_POLL_SECONDS)
        self._any_done.clear()
        if not (done := [future for future in self._running if future.done()]):
            self._count_threads()
        return [(path := self._running.pop(each), self._result(each, path)) for each in done]

    def _result(self, future: Any, path: Path) -> Analysis:
        from distributed import KilledWorker

        try:
            analysis: Analysis = future.result()
        except KilledWorker:
            return Analysis(error=f"{path}: every worker that took this file died.")
        except futures.CancelledError as error:
            raise self._lost() from error
        return analysis

    def _count_threads(self) -> None:
        """Workers come and go. Without any, Dask itself would wait for ever and say nothing."""
        self._require_scheduler()
        try:
            self._threads = sum(self._client.nthreads().values())
        except OSError as error:
            raise self._lost() from error
        if self._threads:
            self._without_workers_since = None
        elif self._without_workers_since is None:
            self._without_workers_since = time.monotonic()
            logging.getLogger("earmark").warning(
                f"The Dask scheduler at {self._address} has no workers; "
                f"waiting up to {PATIENCE_SECONDS:g} s for one."
            )
        elif time.monotonic() - self._without_workers_since > PATIENCE_SECONDS:
            raise EarmarkError(
                f"The Dask scheduler at {self._address} still has no workers. Start one with "
                f"`dask worker {self._address}`, then run this again to go on."
            )

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> EarmarkError:
        return EarmarkError(
            f"The Dask scheduler at {self._address} was lost. Run this again to go on."
        )


@contextmanager
def on_cluster(address: str, using: RemoteModels) -> Iterator[Workers]:
    """The workers must see the recordings, and any network of the user's, at the same paths."""
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EarmarkError(f"No Dask scheduler answers at {address} ({error}).") from error
    with client:
        yield _Cluster(client, address, using)
