"""A scan's rows, and the output file that a killed scan resumes."""

import json
import os
import sqlite3
import time
from pathlib import Path

from earmark.errors import InputError
from earmark.scan.search import Finding
from earmark.text.files import csv_text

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


class ResumableReport:
    """Rows go to `path`. A ledger beside it records the files done and the length they reached.

    Rows past that length were written just before a kill. They are cut off and made again, so
    each file's rows appear once. `settings` must match for a scan to be resumed.
    """

    def __init__(self, path: Path, folder: Path, form: str, settings: str) -> None:
        self._folder, self._form, self._committed = folder, form, time.monotonic()
        ledger = path.with_name(f"{path.name}.progress")
        size = path.stat().st_size if path.exists() else 0
        if size and not ledger.exists():
            raise InputError(f"{path} exists and is not a scan to resume; choose another --out.")
        path.touch()
        self._ledger = sqlite3.connect(ledger, timeout=0)
        try:
            length = self._resume(f"{folder.resolve()!a} {form} {settings}", size, path)
        except sqlite3.Error as error:
            self._ledger.close()
            raise InputError(f"{ledger}: {error}. Is another scan writing to {path}?") from error
        except InputError:
            self._ledger.close()
            raise
        self._file = path.open("r+b")
        self._file.truncate(length)
        self._file.seek(length)
        self._file.write(b"" if length else header(form).encode())

    def _resume(self, settings: str, size: int, path: Path) -> int:
        self._ledger.executescript(
            """PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS scan (settings TEXT);
            CREATE TABLE IF NOT EXISTS done (file BLOB PRIMARY KEY, length INTEGER, failed INTEGER);
            COMMIT;"""
        )
        execute = self._ledger.execute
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
            self._ledger.commit()
        return int(length) if size else 0

    def _key(self, file: Path) -> bytes:
        return os.fsencode(file.relative_to(self._folder))

    def has(self, file: Path) -> bool:
        return bool(
            self._ledger.execute("SELECT 1 FROM done WHERE file = ?", (self._key(file),)).fetchone()
        )

    @property
    def failures(self) -> int:
        return int(self._ledger.execute("SELECT total(failed) FROM done").fetchone()[0])

    def add(self, finding: Finding) -> None:
        self._file.write(rows(finding, self._form).encode())
        entry = (self._key(finding.file), self._file.tell(), bool(finding.error))
        self._ledger.execute("INSERT INTO done VALUES (?, ?, ?)", entry)
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self._commit()

    def _commit(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())  # The rows must be safe before the ledger says they are.
        self._ledger.commit()
        self._committed = time.monotonic()

    def close(self) -> None:
        with self._file:
            self._commit()
        self._ledger.close()
