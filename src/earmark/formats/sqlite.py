"""Earmark's SQLite files: made private, recognised, and changed one transaction at a time."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath
from urllib.parse import quote

from earmark.errors import EarmarkError

_WAIT_SECONDS = 600
_SETTINGS = (
    "PRAGMA trusted_schema = OFF",
    "PRAGMA foreign_keys = ON",
    # With the default rollback journal, which is deleted at each commit, this leaves no trace
    # of removed rows. A write-ahead log would keep them, and needs a writable folder to read.
    "PRAGMA secure_delete = ON",
    "PRAGMA cache_spill = 16384",  # Readers go on until a change outgrows 64 MB.
)
_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another program is changing it; try again when that has finished",
    sqlite3.SQLITE_FULL: "Nothing was changed; free some space and try again",
    sqlite3.SQLITE_IOERR: "Nothing was changed; check that the disk has space and works",
    sqlite3.SQLITE_CANTOPEN: "Check that it is a file that you may read",
}


@lru_cache
def address(path: PurePath) -> str:
    """The URI that opens an absolute path, and never creates it.

    `Path.as_uri` makes the server of a UNC path the URI's host, which SQLite refuses.
    """
    return f"file:///{quote(os.fsencode(path.as_posix().removeprefix('/')), '/:')}?mode=rw"


def connected(path: Path) -> "closing[sqlite3.Connection]":
    """A bare connection, on which each statement is a transaction of its own."""
    uri = address(path.absolute())
    return closing(sqlite3.connect(uri, timeout=_WAIT_SECONDS, isolation_level=None, uri=True))


@dataclass(frozen=True)
class DatabaseKind:
    """One of the kinds of file, with the words and the error that report its faults."""

    noun: str
    application_id: int
    error: type[EarmarkError]
    #: What to do about a damaged file.
    remedy: str
    #: For a change to a read-only file, where that has an error of its own.
    read_only_error: type[EarmarkError] | None = None

    def create_private(self, path: Path) -> None:
        """Make an empty file that its owner alone can read, unless the file is there."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Never opened if it exists: closing a descriptor would drop this process's locks on it.
            os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            if not path.exists():
                raise self.error(f"Cannot create {path} ({error.strerror}).") from error

    @contextmanager
    def transaction(self, path: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Everything inside happens, or nothing does. Each call has a connection of its own."""
        try:
            with connected(path) as db:
                for setting in _SETTINGS:
                    db.execute(setting)
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield db
                db.execute("COMMIT")  # Closing without this rolls back.
        except sqlite3.Error as error:
            raise self._explained(path, error) from error

    def version(self, db: sqlite3.Connection, path: Path) -> int | None:
        """The file's format, or None if it is still empty. Another kind of file is an error."""
        if db.execute("PRAGMA application_id").fetchone()[0] != self.application_id:
            if path.stat().st_size:
                raise self._foreign(path)
            return None
        # Triggers and views are the only code that a database can carry, and ours have none.
        if db.execute("SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')").fetchone():
            raise self._foreign(path)
        return int(db.execute("PRAGMA user_version").fetchone()[0])

    def _foreign(self, path: Path) -> EarmarkError:
        return self.error(f"{path} is not an Earmark {self.noun}, and was left as it is.")

    def _explained(self, path: Path, error: sqlite3.Error) -> EarmarkError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return self._foreign(path)
        if code == sqlite3.SQLITE_READONLY:
            kind = self.read_only_error or self.error
            return kind(f"{path} is read-only. Copy it to a writable folder to change it.")
        advice = _ADVICE.get(code, f"It seems damaged; {self.remedy}")
        return self.error(f"{path}: {error}. {advice}.")
