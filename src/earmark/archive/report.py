"""A scan's rows, and the output file that a killed scan resumes."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from earmark.archive.search import Finding
from earmark.errors import InputError
from earmark.formats.files import csv_text

_COLUMNS = ("file", "speaker", "start", "end", "channel", "error")
_COMMIT_SECONDS = 1.0


def header(form: str) -> str:
    return csv_text([_COLUMNS]) if form == "csv" else ""


def rows(finding: Finding, form: str) -> str:
    """`form` is csv or json."""
    file = str(finding.file)
    values = [(file, t.speaker, t.start, t.end, t.channel, None) for t in finding.turns]
    table = [(file, None, None, None, None, finding.error)] if finding.error else values
    if form == "csv":
        return csv_text(table)
    objects = ({k: v for k, v in zip(_COLUMNS, row, strict=True) if v is not None} for row in table)
    return "".join(json.dumps(each) + "\n" for each in objects)


@contextmanager
def resumable_report(path: Path, folder: Path, form: str, settings: str) -> Iterator["Report"]:
    """Rows go to `path`. A ledger beside it records the files done and the length they reached.

    Rows past that length were written just before a kill. They are cut off and made again, so
    each file's rows appear once. `settings` must match for a scan to be resumed.
    """
    ledger_path = path.with_name(f"{path.name}.progress")
    if path.exists() and path.stat().st_size and not ledger_path.exists():
        raise InputError(f"{path} exists and is not a scan to resume; choose another --out.")
    path.touch()
    try:
        with closing(sqlite3.connect(ledger_path, timeout=0)) as ledger, path.open("r+b") as file:
            length = _resume(ledger, f"{folder.resolve()!a} {form} {settings}", path)
            file.truncate(file.seek(length))
            file.write(b"" if length else header(form).encode())
            report = Report(file, ledger, folder, form)
            try:
                yield report
            finally:
                report.commit()
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path} is being written by another scan.") from error
        raise InputError(f"{ledger_path}: {error}. Mend that, then run this again.") from error


def _resume(ledger: sqlite3.Connection, settings: str, path: Path) -> int:
    """Take the ledger for this scan alone, and say how much of `path` to keep."""
    ledger.executescript(
        """PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;
        CREATE TABLE IF NOT EXISTS scan (settings TEXT);
        CREATE TABLE IF NOT EXISTS done (file BLOB PRIMARY KEY, length INTEGER, failed INTEGER);
        COMMIT;"""
    )
    size, execute = path.stat().st_size, ledger.execute
    (length,) = execute("SELECT coalesce(max(length), 0) FROM done").fetchone()
    is_same = execute("SELECT settings FROM scan").fetchone() == (settings,)
    if size and (not is_same or size < length):
        raise InputError(
            f"{path} was begun with another folder, gallery or settings, or has been edited. "
            "Delete it to start again, or choose another --out."
        )
    if not size and (length or not is_same):
        execute("DELETE FROM done")
        execute("DELETE FROM scan")
        execute("INSERT INTO scan VALUES (?)", (settings,))
        ledger.commit()
    return int(length) if size else 0


class Report:
    def __init__(self, file: BinaryIO, ledger: sqlite3.Connection, folder: Path, form: str) -> None:
        self._file, self._ledger, self._folder, self._form = file, ledger, folder, form
        self._committed = time.monotonic()

    def _key(self, file: Path) -> bytes:
        return os.fsencode(file.relative_to(self._folder))

    def has(self, file: Path) -> bool:
        query = "SELECT 1 FROM done WHERE file = ?"
        return bool(self._ledger.execute(query, (self._key(file),)).fetchone())

    @property
    def failures(self) -> int:
        return int(self._ledger.execute("SELECT total(failed) FROM done").fetchone()[0])

    def add(self, finding: Finding) -> None:
        self._file.write(rows(finding, self._form).encode())
        entry = (self._key(finding.file), self._file.tell(), bool(finding.error))
        self._ledger.execute("INSERT INTO done VALUES (?, ?, ?)", entry)
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())  # The rows must be safe before the ledger says they are.
        self._ledger.commit()
        self._committed = time.monotonic()
