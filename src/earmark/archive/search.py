"""Searching many files, on this machine's cores or on a Dask cluster."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from earmark.errors import AudioError, EarmarkError
from earmark.gallery.gallery import Gallery
from earmark.results import DEFAULT_FALSE_ACCEPT, Turn
from earmark.runtime.threads import stream_map

#: Tasks kept in flight for each thread, so that one long file idles nobody.
_TASKS_PER_THREAD = 32


@dataclass(frozen=True)
class Finding:
    """Where enrolled people speak in one file, or why it could not be read."""

    file: Path
    turns: tuple[Turn, ...] = ()
    error: str | None = None


@cache
def _gallery(path: Path) -> Gallery:
    """One for each worker process."""
    return Gallery(path)


def _search_file(gallery_path: Path, false_accept: float, file: Path) -> Finding:
    gallery = _gallery(gallery_path)
    gallery.require_speakers()  # A worker that cannot see the gallery must not report silence.
    try:
        turns = gallery.timeline(file, false_accept=false_accept).turns
    except AudioError as error:
        return Finding(file, error=str(error))
    return Finding(file, tuple(turn for turn in turns if turn.enrolled))


def search(
    gallery: Gallery,
    files: Iterable[Path],
    false_accept: float = DEFAULT_FALSE_ACCEPT,
    scheduler: str | None = None,
) -> Iterator[Finding]:
    """A finding for each file, in order. A cluster's workers must see the same paths."""
    gallery.require_speakers()
    work = partial(_search_file, gallery.path, false_accept)
    return (
        _on_cluster(work, files, scheduler)
        if scheduler
        else stream_map(work, files, _TASKS_PER_THREAD)
    )


def _on_cluster(
    work: "partial[Finding]", files: Iterable[Path], scheduler: str
) -> Iterator[Finding]:
    from distributed import Client, KilledWorker

    def finding(file: Path, future: Any) -> Finding:
        try:
            found: Finding = future.result()
        except KilledWorker:
            return Finding(file, error=f"{file}: every worker that took this file died.")
        except CancelledError as error:
            raise EarmarkError(
                f"The Dask scheduler at {scheduler} was lost. With --out, run this again to resume."
            ) from error
        return Finding(file, found.turns, found.error)

    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EarmarkError(f"No Dask scheduler answers at {scheduler} ({error}).") from error
    with client:
        pending: deque[tuple[Path, Any]] = deque()
        in_flight = _TASKS_PER_THREAD * max(4, sum(client.nthreads().values()))
        for file in files:
            pending.append((file, client.submit(work, file.absolute(), pure=False)))
            if len(pending) > in_flight:
                yield finding(*pending.popleft())
        while pending:
            yield finding(*pending.popleft())
