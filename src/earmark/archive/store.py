"""The index's file: its schema and format, and how it is made and opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark.archive.records import Models
from earmark.archive.tables import Tables
from earmark.errors import ArchiveError
from earmark.formats.sqlite import DatabaseKind

#: Raise this when the tables change, or when stored probes no longer suit the scoring.
FORMAT_VERSION = 1
_KIND = DatabaseKind(
    "index", int.from_bytes(b"EARX"), ArchiveError, "delete it and run `earmark index` again"
)
_SCHEMA = (
    """CREATE TABLE setup (
        only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
        engine TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        segmenter TEXT NOT NULL,
        links_revision INTEGER NOT NULL DEFAULT 0,
        is_unfinished INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE recordings (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        digest BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        seconds REAL NOT NULL)""",
    # Paths are bytes, since a file's name need not be valid text.
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path BLOB NOT NULL UNIQUE,
        mount_point BLOB NOT NULL,
        stamp TEXT NOT NULL,
        recording INTEGER REFERENCES recordings,
        error TEXT,
        is_offline INTEGER NOT NULL DEFAULT 0)""",
    "CREATE INDEX files_by_recording ON files (recording)",
    # AUTOINCREMENT never gives a number twice, so an old id cannot come to mean somebody else.
    """CREATE TABLE voices (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        recordings INTEGER NOT NULL,
        wideband_weight REAL NOT NULL,
        narrowband_weight REAL NOT NULL,
        vectors BLOB NOT NULL)""",
    """CREATE TABLE appearances (
        id INTEGER PRIMARY KEY,
        recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
        voice INTEGER REFERENCES voices,
        seconds REAL NOT NULL,
        probe_seconds REAL NOT NULL,
        UNIQUE (recording, voice))""",
    "CREATE INDEX appearances_by_voice ON appearances (voice)",
    # Apart from `appearances`, so that adding up talk time reads little.
    """CREATE TABLE details (
        appearance INTEGER PRIMARY KEY REFERENCES appearances ON DELETE CASCADE,
        vectors BLOB NOT NULL,
        turns BLOB NOT NULL,
        clean BLOB NOT NULL,
        probe BLOB NOT NULL)""",
    # The gallery's clips that were cut from a voice. Whoever has one of them is that voice.
    """CREATE TABLE enrolled_clips (
        voice INTEGER NOT NULL REFERENCES voices ON DELETE CASCADE,
        clip INTEGER NOT NULL,
        source TEXT NOT NULL,
        seconds REAL NOT NULL)""",
    "CREATE INDEX enrolled_clips_by_voice ON enrolled_clips (voice)",
    f"PRAGMA application_id = {_KIND.application_id}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class OtherFormatError(ArchiveError):
    """An index from a release that stores it differently."""


def _no_index(path: Path) -> ArchiveError:
    return ArchiveError(
        f"There is no index at {path}. Make one with `earmark index FOLDER`, "
        "or point to one with --index."
    )


@contextmanager
def opened(path: Path, write: bool = False) -> Iterator[Tables]:
    """One transaction on an index of this format."""
    if not path.exists():
        raise _no_index(path)
    with _KIND.transaction(path, write) as db:
        if (version := _KIND.version(db, path)) is None:
            raise _no_index(path)
        if version != FORMAT_VERSION:
            raise OtherFormatError(
                f"{path} has format {version}, and this Earmark uses format {FORMAT_VERSION}. "
                "Run `earmark index FOLDER` to rebuild it."
            )
        yield Tables(db)


def stored_format(path: Path) -> int | None:
    """None where there is no index yet. Raises `ArchiveError` for another kind of file."""
    if not path.exists():
        return None
    with _KIND.transaction(path) as db:
        return _KIND.version(db, path)


def create(path: Path, models: Models) -> None:
    """Make an empty index, unless one of this format is there. One of another is emptied."""
    _KIND.create_private(path)
    with _KIND.transaction(path, write=True) as db:
        if _KIND.version(db, path) == FORMAT_VERSION:
            return
        path.chmod(0o600)
        last_voice = _drop_tables(db)
        for statement in _SCHEMA:
            db.execute(statement)
        db.execute("INSERT INTO sqlite_sequence VALUES ('voices', ?)", (last_voice,))
        Tables(db).set_models(models)


def _drop_tables(db: sqlite3.Connection) -> int:
    """Drop whatever tables there are, and return the last voice number that was given."""
    names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    last_voice = 0
    if "sqlite_sequence" in names:
        query = "SELECT total(seq) FROM sqlite_sequence WHERE name = 'voices'"
        last_voice = int(db.execute(query).fetchone()[0])
    db.execute("PRAGMA defer_foreign_keys = ON")
    for name in reversed(names):
        if not name.startswith("sqlite_"):
            quoted = name.replace('"', '""')
            db.execute(f'DROP TABLE "{quoted}"')
    return last_voice
