"""Bringing an index up to date with a folder."""

import logging
import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from earmark.archive import store
from earmark.archive.analysis import Analysis
from earmark.archive.disk import FEWEST_LOST_AT_ONCE, mount_point, offline_files, stamp_of
from earmark.archive.linking import Linker, forget_unused_recordings
from earmark.archive.records import Models
from earmark.archive.results import IndexedFile, IndexReport
from earmark.archive.tables import Tables
from earmark.archive.workers import Workers
from earmark.audio.folders import Found, find_audio
from earmark.errors import ArchiveError, InputError
from earmark.results import Progress
from earmark.runtime.threads import slices
from earmark.scoring.recogniser import Recogniser

_log = logging.getLogger("earmark")
#: Other programs wait while a transaction lasts, so long work is cut into several.
_VOICES_PER_TRANSACTION = 200


def survey(folder: Path, index_path: Path, prune: bool) -> tuple[Path, Found]:
    """The folder's real path and its recordings. Finding none is an error, unless pruning."""
    root = Path(os.path.realpath(folder))
    if root.is_file():
        raise InputError(f"{folder} is a file; give the folder that holds the recordings.")
    found = find_audio(root) if root.exists() else Found((), 0)
    if found.files:
        return root, found
    known = 0
    if store.stored_format(index_path) == store.FORMAT_VERSION:
        with store.opened(index_path) as tables:
            known = sum(path.is_relative_to(root) for path in tables.file_rows())
    if prune and known:
        return root, found
    trouble = (
        f"There is no audio in {folder}." if root.exists() else f"There is no folder {folder}."
    )
    if known:
        trouble += (
            f" Is its disk mounted? The index keeps what it has from there ({known:,} in all); "
            "`earmark index --prune` drops those files."
        )
    raise InputError(trouble)


def prepare(path: Path, models: Models) -> None:
    """Make the index, or empty it if it has another format or was made with other models."""
    if (version := store.stored_format(path)) not in (None, store.FORMAT_VERSION):
        _log.warning(
            f"{path} has format {version}, not {store.FORMAT_VERSION}, so it is being rebuilt. "
            "Index again any other folder that it held."
        )
    store.create(path, models)
    with store.opened(path, write=True) as tables:
        if change := _change(tables.models(), models):
            _log.warning(f"{path} was made with {change}, so it is being rebuilt.")
            tables.forget_analyses("It is not indexed with the present models yet.")
        tables.set_models(models)


def _change(old: Models, new: Models) -> str | None:
    if old.fingerprint != new.fingerprint:
        return old.unlike(new.engine)
    if old.segmenter != new.segmenter:
        return f"the {old.segmenter} segmenter, not {new.segmenter}"
    return None


@dataclass(eq=False)
class _Job:
    path: Path
    size: int
    stamp: str
    is_done: bool = False
    recording: int | None = None


class IndexRun:
    """One pass over a folder. Each file is committed as it is finished."""

    def __init__(
        self, path: Path, models: Models, recogniser: Recogniser, root: Path, found: Found
    ) -> None:
        self._path, self._models, self._root, self._found = path, models, root, found
        self._linker = Linker(recogniser)
        self._counts = Counter[str]()
        self._failed: list[IndexedFile] = []
        #: By size, since a file can only be a copy of one as long.
        self._digests: defaultdict[int, set[bytes]] = defaultdict(set)
        with self._changing() as tables:
            self._before = tables.file_rows()
            self._last_lasting_voice = tables.last_voice()
            for size, digest in tables.digests():
                self._digests[size].add(digest)
            for recording in tables.unlinked_recordings():  # Left by a run that was killed.
                self._linker.link(tables, recording)
        self._present: set[Path] = set()
        self.jobs = list(self._jobs())

    def _jobs(self) -> Iterator[_Job]:
        for path in self._found.files:
            row, status = self._before.get(path), stamp_of(path)
            is_indexed = row is not None and row.recording is not None
            if status is None and is_indexed:  # A link to a file on a disk that may be away.
                continue
            self._present.add(path)
            size, stamp = status or (0, "")
            if row and is_indexed and row.stamp == stamp:
                self._counts["unchanged"] += 1
            else:
                yield _Job(path, size, stamp)

    def analyse(self, workers: Workers, progress: Progress) -> None:
        """Do the `jobs`, telling `progress` how many of their bytes are done."""
        with self._changing() as tables:
            tables.set_unfinished(True)
        waiting, unlinked = deque(self.jobs), deque(self.jobs)
        running: dict[Path, _Job] = {}
        bytes_done, total = 0, sum(job.size for job in self.jobs)
        while waiting or running:
            while waiting and len(running) < workers.capacity():
                job = waiting.popleft()
                running[job.path] = job
                workers.start(job.path, frozenset(self._digests[job.size]))
            if finished := workers.finished():
                with self._changing() as tables:
                    for path, analysis in finished:
                        self._record(tables, job := running.pop(path), analysis)
                        job.is_done, bytes_done = True, bytes_done + job.size
                    # Linked in the order of their names, so that ids do not depend on timing.
                    while unlinked and unlinked[0].is_done:
                        if recording := unlinked.popleft().recording:
                            self._linker.link(tables, recording)
            partly = sum(job.size * workers.share_done(path) for path, job in running.items())
            progress(bytes_done + partly, total)

    def _record(self, tables: Tables, job: _Job, analysis: Analysis) -> None:
        path, status, row = job.path, stamp_of(job.path), self._before.get(job.path)
        if status is None and job.stamp:  # Deleted, or its disk has gone, since the run began.
            self._present.discard(path)
            return
        error, recording = analysis.error, tables.recording_with(analysis.digest)
        if status and status[1] != job.stamp:
            error = f"{path}: it changed while it was being read; is it still being copied?"
        elif not error and recording is None and analysis.seconds is None:
            error = f"{path}: another run dropped its twin from the index meanwhile."
        if error:
            file_id = tables.put_file(path, mount_point(path), job.stamp, None, error)
            self._failed.append(IndexedFile(file_id, str(path), error=error))
            return

        outcome = "changed" if row and row.recording is not None else "added"
        if recording is None:
            recording = tables.add_recording(analysis, job.size)
            self._digests[job.size].add(analysis.digest)
        elif row and row.recording == recording:
            outcome = "unchanged"  # Only its times or its permissions are new.
        elif old := next(filter(self._is_gone, tables.paths_of(recording)), None):
            tables.move_file(old, path)
            outcome = "moved"
        tables.put_file(path, mount_point(path), job.stamp, recording, None)
        job.recording = recording
        self._counts[outcome] += 1

    def _is_gone(self, path: Path) -> bool:
        return path not in self._present and not path.exists()

    def finish(self, prune: bool) -> IndexReport:
        """Drop the files that were deleted, and settle the voices that this run has added."""
        with self._changing() as tables:
            self._drop_missing(tables, prune)
            forget_unused_recordings(tables)
            new_voices = range(self._last_lasting_voice + 1, tables.last_voice() + 1)
        for part in slices(len(new_voices), _VOICES_PER_TRANSACTION):
            with self._changing() as tables:
                self._linker.reconsider(tables, new_voices[part], self._last_lasting_voice)
        with self._changing() as tables:
            tables.set_unfinished(False)
        failed = tuple(sorted(self._failed, key=lambda each: each.file))
        return IndexReport(**self._counts, passed_over=self._found.passed_over, failed=failed)

    def _drop_missing(self, tables: Tables, prune: bool) -> None:
        rows = {
            path: row
            for path, row in tables.file_rows().items()
            if path in self._before and path.is_relative_to(self._root)
        }
        missing = {path: row.mount_point for path, row in rows.items() if path not in self._present}
        if prune:
            offline = set()
        elif len(missing) == len(rows) >= FEWEST_LOST_AT_ONCE and not self._counts["moved"]:
            offline = set(missing)
        else:  # The signs of an absent disk can fade, so they are remembered until it is back.
            offline = offline_files(missing) | {path for path in missing if rows[path].is_offline}
        back = (row for path, row in rows.items() if row.is_offline and path not in missing)
        tables.set_offline((row.id for row in back), False)
        tables.set_offline((rows[path].id for path in offline), True)
        tables.drop_files(rows[path].id for path in missing.keys() - offline)
        self._counts.update(dropped=len(missing) - len(offline), offline=len(offline))

    @contextmanager
    def _changing(self) -> Iterator[Tables]:
        with store.opened(self._path, write=True) as tables:
            if _change(tables.models(), self._models):
                raise ArchiveError(f"Another run is rebuilding {self._path} with other models.")
            yield tables
