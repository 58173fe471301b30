"""Opening the SQLite file safely, and running one transaction on it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

from earmark.errors import GalleryError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"EARM")
_WAIT_SECONDS = 600
_SCHEMA = (
    """CREATE TABLE setup (
        only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
        revision TEXT NOT NULL,
        engine TEXT NOT NULL,
        definition TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        pooled INTEGER NOT NULL,
        calibration TEXT NOT NULL,
        background BLOB NOT NULL)""",
    "CREATE TABLE speakers (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE clips (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE,
        digest BLOB NOT NULL,
        source TEXT NOT NULL,
        samples INTEGER NOT NULL,
        UNIQUE (speaker, digest))""",
    # Apart from `clips`, so that listing speakers reads no audio. 16 kHz, 16-bit little-endian.
    """CREATE TABLE speech (
        clip INTEGER PRIMARY KEY REFERENCES clips ON DELETE CASCADE, pcm BLOB NOT NULL)""",
    """CREATE TABLE voiceprints (
        speaker INTEGER PRIMARY KEY REFERENCES speakers ON DELETE CASCADE, vector BLOB NOT NULL)""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_SETTINGS = (
    "PRAGMA trusted_schema = OFF",
    "PRAGMA foreign_keys = ON",
    # With the default rollback journal, which is deleted at each commit, this leaves no trace
    # of removed rows. A write-ahead log would keep them, and needs a writable folder to read.
    "PRAGMA secure_delete = ON",
    "PRAGMA cache_spill = 16384",  # Readers go on until a change outgrows 64 MB.
)


class ReadOnlyError(GalleryError):
    """The gallery can be read but not changed."""


class NoGalleryError(GalleryError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"There is no gallery at {path}. Enrol somebody first, with "
            "`earmark enroll NAME FILE`, or point to one with --gallery."
        )


def _not_a_gallery(path: Path) -> GalleryError:
    return GalleryError(f"{path} is not an Earmark gallery, and was left as it is.")


def _explain(path: Path, error: sqlite3.Error) -> GalleryError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_NOTADB:
        return _not_a_gallery(path)
    if code == sqlite3.SQLITE_READONLY:
        return ReadOnlyError(f"{path} is read-only. Copy it to a writable folder to change it.")
    advice = {
        sqlite3.SQLITE_BUSY: "Another program is changing it; try again when that has finished",
        sqlite3.SQLITE_FULL: "Nothing was changed; free some space and try again",
        sqlite3.SQLITE_IOERR: "Nothing was changed; check that the disk has space and works",
        sqlite3.SQLITE_CANTOPEN: "Check that it is a file that you may read",
    }.get(code, "It seems damaged; restore it from a backup")
    return GalleryError(f"{path}: {error}. {advice}.")


def _is_blank(connection: sqlite3.Connection, path: Path) -> bool:
    """An empty file is a gallery not yet made: an interrupted first enrolment leaves one."""
    application, version = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version")
    )
    if application != _APPLICATION_ID:
        if path.stat().st_size:
            raise _not_a_gallery(path)
        return True
    if version > FORMAT_VERSION:
        raise GalleryError(
            f"{path} has format {version}, and this Earmark reads up to {FORMAT_VERSION}. "
            "Upgrade Earmark; the file was left as it is."
        )
    # Triggers and views are the only code that a database can carry, and galleries have none.
    if connection.execute(
        "SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')"
    ).fetchone():
        raise _not_a_gallery(path)
    return False


def _create_private(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Never opened if it exists: closing any descriptor would drop this process's locks on it.
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        if not path.exists():
            raise GalleryError(f"Cannot create {path} ({error.strerror}).") from error


@lru_cache
def _address(path: Path) -> str:
    return f"{path.as_uri()}?mode=rw"


def _connected(path: Path) -> "closing[sqlite3.Connection]":
    address = _address(path.absolute())
    return closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True))


def has_revision(path: Path, revision: str) -> bool:
    """Whether a gallery is still as it was read. Every query asks, so this is one statement."""
    try:
        with _connected(path) as db:
            return bool(db.execute("SELECT revision FROM setup").fetchone() == (revision,))
    except sqlite3.Error:
        return False  # The `transaction` that follows says what is wrong.


@contextmanager
def transaction(
    path: Path, write: bool = False, create: bool = False
) -> Iterator[sqlite3.Connection]:
    """Everything inside happens, or nothing does. Each call has a connection of its own."""
    if create:
        _create_private(path)
    if not os.path.exists(path):
        raise NoGalleryError(path)
    try:
        with _connected(path) as db:
            for setting in _SETTINGS:
                db.execute(setting)
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if _is_blank(db, path):
                if not create:
                    raise NoGalleryError(path)
                path.chmod(0o600)
                for statement in _SCHEMA:
                    db.execute(statement)
            yield db
            db.execute("COMMIT")  # Closing without this rolls back.
    except sqlite3.Error as error:
        raise _explain(path, error) from error
