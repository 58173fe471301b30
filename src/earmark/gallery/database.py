"""The gallery's file: its tables, and one transaction on them."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark.errors import GalleryError
from earmark.formats.sqlite import DatabaseKind, connected

FORMAT_VERSION = 1


class ReadOnlyError(GalleryError):
    """The gallery can be read but not changed."""


class NoGalleryError(GalleryError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"There is no gallery at {path}. Enrol somebody first, with "
            "`earmark enroll NAME FILE`, or point to one with --gallery."
        )


_KIND = DatabaseKind(
    "gallery", int.from_bytes(b"EARM"), GalleryError, "restore it from a backup", ReadOnlyError
)
#: `waiting.py` adds a table of its own, to those galleries alone that keep utterances.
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
    f"PRAGMA application_id = {_KIND.application_id}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def settled_stamp(path: Path) -> tuple[int, ...] | None:
    """Something that any later change to the file will alter, if there is such a thing yet.

    Two changes within one tick of the disk's clock have the same time, so a file that has just
    changed has no stamp. Times in whole seconds mean a clock that may tick only every two.
    """
    try:
        status = os.stat(path)
    except OSError:
        return None
    tick_seconds = 0.1 if status.st_mtime_ns % 10**9 else 3
    if time.time() - max(status.st_mtime, status.st_ctime) < tick_seconds:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def has_revision(path: Path, revision: str) -> bool:
    """Whether a gallery is still as it was read. Queries ask often, so this is one statement."""
    try:
        with connected(path) as db:
            return bool(db.execute("SELECT revision FROM setup").fetchone() == (revision,))
    except sqlite3.Error:
        return False  # The `transaction` that follows says what is wrong.


@contextmanager
def transaction(
    path: Path, write: bool = False, create: bool = False
) -> Iterator[sqlite3.Connection]:
    """Everything inside happens, or nothing does. Each call has a connection of its own."""
    if create:
        _KIND.create_private(path)
    if not os.path.exists(path):
        raise NoGalleryError(path)
    with _KIND.transaction(path, write) as db:
        version = _KIND.version(db, path)
        if version is None:  # An interrupted first enrolment leaves an empty file.
            if not create:
                raise NoGalleryError(path)
            path.chmod(0o600)
            for statement in _SCHEMA:
                db.execute(statement)
        elif version > FORMAT_VERSION:
            raise GalleryError(
                f"{path} has format {version}, and this Earmark reads up to {FORMAT_VERSION}. "
                "Upgrade Earmark; the file was left as it is."
            )
        yield db
