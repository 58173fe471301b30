"""The index's tables, and every statement that reads or changes them.

A *recording* is some content, known by its hash, and a *file* is a path that holds it. So a file
that is moved, copied or touched needs no new analysis. A recording's voices are its *appearances*,
and those of one person are linked as a *voice*. Nothing here holds a speaker's name.
"""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earmark.archive.results import IndexedFile
from earmark.arrays import Floats
from earmark.engines.catalogue import EngineSpec
from earmark.engines.probe import Probe
from earmark.errors import ArchiveError
from earmark.formats.packing import unpack
from earmark.formats.sqlite import DatabaseKind
from earmark.results import Clip

if TYPE_CHECKING:
    from earmark.archive.analysis import Analysis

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
#: More speech than this adds little to an embedding, and another recording adds more.
_FULL_WEIGHT_SECONDS = 10.0
_ONE_OF = "IN (SELECT value FROM json_each(?))"


class OtherFormatError(ArchiveError):
    """An index from a release that stores it differently."""


@dataclass(frozen=True)
class Models:
    """What an index was made with."""

    engine: EngineSpec
    fingerprint: str
    segmenter: str

    def unlike(self, engine: EngineSpec) -> str:
        """In words, how this engine differs from one with another fingerprint."""
        if self.engine.name == engine.name:
            return f"another version of the {engine.name} engine"
        return f"the {self.engine.name} engine, not {engine.name}"


class FileRow(NamedTuple):
    id: int
    mount_point: Path
    stamp: str
    recording: int | None
    is_offline: bool


@dataclass(frozen=True, eq=False)
class Profile:
    """The weighted mean of a voice's embeddings, uncentred, in each bandwidth."""

    #: [wideband or narrowband, size], and the weight behind each row: 0 if it was never heard.
    vectors: Floats
    weights: Floats
    recordings: int = 1

    def __add__(self, other: "Profile") -> "Profile":
        weights = self.weights + other.weights
        share = other.weights / np.maximum(weights, 1e-9)
        vectors = self.vectors + share[:, None] * (other.vectors - self.vectors)
        return Profile(vectors, weights, self.recordings + other.recordings)


class Embedded(NamedTuple):
    """An appearance, as linking sees it."""

    id: int
    recording: int
    voice: int | None
    probe_seconds: float
    #: [wideband or narrowband, size]
    vectors: Floats

    @property
    def profile(self) -> Profile:
        weight = min(self.probe_seconds, _FULL_WEIGHT_SECONDS)
        return Profile(self.vectors, np.where(self.vectors.any(axis=1), weight, 0.0))


class Spoken(NamedTuple):
    """An appearance in one file, with its turns or its clean segments."""

    file_id: int
    file: str
    voice: int
    seconds: float
    spans: bytes


def _listed(numbers: Iterable[int]) -> str:
    """Any number of values as one parameter, for `_ONE_OF`."""
    return json.dumps(list(map(int, numbers)))


def _two_bands(stored: bytes, kind: str) -> Floats:
    return np.frombuffer(stored, kind).astype(np.float32).reshape(2, -1)


def _path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))


class Tables:
    """One transaction's view of an index."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._run = db, db.execute

    # The index as a whole

    def models(self) -> Models:
        row = self._run("SELECT engine, fingerprint, segmenter FROM setup").fetchone()
        return Models(EngineSpec(row[0]), *row[1:])

    def set_models(self, models: Models) -> None:
        self._run(
            """INSERT INTO setup (only_row, engine, fingerprint, segmenter) VALUES (1, ?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET engine = ?1, fingerprint = ?2, segmenter = ?3""",
            (models.engine.name, models.fingerprint, models.segmenter),
        )

    def forget_analyses(self, reason: str) -> None:
        """Keep only the list of files, each as having failed for `reason`."""
        self._run("UPDATE files SET recording = NULL, error = ?", (reason,))
        self._run("DELETE FROM recordings")
        self._run("DELETE FROM voices")
        self.next_links_revision()

    def links_revision(self) -> int:
        return int(self._run("SELECT links_revision FROM setup").fetchone()[0])

    def next_links_revision(self) -> int:
        """Tell other runs that the voices they hold in memory are out of date."""
        self._run("UPDATE setup SET links_revision = links_revision + 1")
        return self.links_revision()

    def is_unfinished(self) -> bool:
        return bool(self._run("SELECT is_unfinished FROM setup").fetchone()[0])

    def set_unfinished(self, is_unfinished: bool) -> None:
        self._run("UPDATE setup SET is_unfinished = ?", (is_unfinished,))

    # Files and recordings

    def file_rows(self) -> dict[Path, FileRow]:
        rows = self._run("SELECT path, id, mount_point, stamp, recording, is_offline FROM files")
        mount_point = cache(_path)  # A few are shared by very many rows.
        return {
            _path(path): FileRow(number, mount_point(mount), *rest)
            for path, number, mount, *rest in rows
        }

    def files(self) -> list[IndexedFile]:
        return self._files("TRUE")

    def failed_files(self) -> list[IndexedFile]:
        return self._files("recording IS NULL")

    def file(self, file_id: int) -> IndexedFile | None:
        return next(iter(self._files(f"files.id {_ONE_OF}", _listed([file_id]))), None)

    def _files(self, condition: str, *values: str) -> list[IndexedFile]:
        rows = self._run(
            f"""SELECT files.id, path, seconds, error
            FROM files LEFT JOIN recordings ON recordings.id = recording
            WHERE {condition} ORDER BY path""",
            values,
        )
        return [IndexedFile(number, os.fsdecode(path), *rest) for number, path, *rest in rows]

    def identity(self, file_id: int) -> tuple[str, bytes] | None:
        """The stamp and the digest that a file had when it was indexed."""
        row: tuple[str, bytes] | None = self._run(
            """SELECT stamp, digest FROM files JOIN recordings ON recordings.id = recording
            WHERE files.id = ?""",
            (file_id,),
        ).fetchone()
        return row

    def digests(self) -> Iterator[tuple[int, bytes]]:
        """Each recording's size and digest."""
        return self._run("SELECT size, digest FROM recordings")

    def recording_with(self, digest: bytes) -> int | None:
        row = self._run("SELECT id FROM recordings WHERE digest = ?", (digest,)).fetchone()
        return int(row[0]) if row else None

    def add_recording(self, analysis: "Analysis", size: int) -> int:
        """Its appearances belong to no voice until they are linked."""
        recording = self._inserted(
            "INSERT INTO recordings (digest, size, seconds) VALUES (?, ?, ?)",
            (analysis.digest, size, analysis.seconds),
        )
        for voice in analysis.voices:
            appearance = self._inserted(
                "INSERT INTO appearances (recording, seconds, probe_seconds) VALUES (?, ?, ?)",
                (recording, voice.seconds, voice.probe_seconds),
            )
            vectors = voice.vectors.astype("<f2").tobytes()
            self._run(
                "INSERT INTO details VALUES (?, ?, ?, ?, ?)",
                (appearance, vectors, voice.turns, voice.clean, voice.probe),
            )
        return recording

    def put_file(
        self, path: Path, mount_point: Path, stamp: str, recording: int | None, error: str | None
    ) -> int:
        """Add or update the file at `path`, and return its id."""
        return self._inserted(
            """INSERT INTO files (path, mount_point, stamp, recording, error)
            VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO UPDATE SET mount_point = ?2, stamp = ?3, recording = ?4, error = ?5""",
            (os.fsencode(path), os.fsencode(mount_point), stamp, recording, error),
        )

    def paths_of(self, recording: int) -> Iterator[Path]:
        rows = self._run("SELECT path FROM files WHERE recording = ? ORDER BY id", (recording,))
        return (_path(path) for (path,) in rows.fetchall())

    def move_file(self, old: Path, new: Path) -> None:
        self._run(
            "UPDATE OR REPLACE files SET path = ? WHERE path = ?",
            (os.fsencode(new), os.fsencode(old)),
        )

    def set_offline(self, ids: Iterable[int], is_offline: bool) -> None:
        self._run(f"UPDATE files SET is_offline = ? WHERE id {_ONE_OF}", (is_offline, _listed(ids)))

    def drop_files(self, ids: Iterable[int]) -> None:
        self._run(f"DELETE FROM files WHERE id {_ONE_OF}", (_listed(ids),))

    def drop_unused_recordings(self) -> set[int]:
        """Erase the recordings that no file holds, and return the voices that spoke in them."""
        unused = "SELECT id FROM recordings EXCEPT SELECT recording FROM files"
        rows = self._run(f"SELECT voice FROM appearances WHERE recording IN ({unused})")
        voices = {voice for (voice,) in rows if voice is not None}
        self._run(f"DELETE FROM recordings WHERE id IN ({unused})")
        return voices

    def _inserted(self, statement: str, values: Sequence[object]) -> int:
        return int(self._run(f"{statement} RETURNING id", values).fetchall()[0][0])

    # Links

    def unlinked_recordings(self) -> list[int]:
        rows = self._run(
            """SELECT recording FROM appearances LEFT JOIN files USING (recording)
            WHERE voice IS NULL GROUP BY recording ORDER BY min(path)"""
        )
        return [recording for (recording,) in rows]

    def appearances_in(self, recording: int) -> list[Embedded]:
        return self._embedded("recording = ? ORDER BY id", recording)

    def appearances_of(self, voice: int) -> list[Embedded]:
        return self._embedded("voice = ? ORDER BY id", voice)

    def heard_with(self, voice: int, recordings: int) -> list[Embedded]:
        """The other people in the latest `recordings` of a voice."""
        latest = "SELECT recording FROM appearances WHERE voice = ?1 ORDER BY id DESC LIMIT ?2"
        return self._embedded(f"recording IN ({latest}) AND voice != ?1", voice, recordings)

    def _embedded(self, condition: str, *values: int) -> list[Embedded]:
        rows = self._run(
            f"""SELECT id, recording, voice, probe_seconds, vectors
            FROM appearances JOIN details ON appearance = id WHERE {condition}""",
            values,
        )
        return [Embedded._make((*row[:4], _two_bands(row[4], "<f2"))) for row in rows]

    def voices_heard_with(self, voice: int) -> set[int]:
        rows = self._run(
            """SELECT other.voice FROM appearances AS own JOIN appearances AS other
            USING (recording) WHERE own.voice = ?1 AND other.voice != ?1""",
            (voice,),
        )
        return {other for (other,) in rows}

    def last_voice(self) -> int:
        return int(self._run("SELECT coalesce(max(id), 0) FROM voices").fetchone()[0])

    def profile(self, voice: int) -> Profile:
        query = "SELECT * FROM voices WHERE id = ?"
        _, recordings, *weights, vectors = self._run(query, (voice,)).fetchone()
        return Profile(_two_bands(vectors, "<f4"), np.array(weights), recordings)

    def profiles(self, size: int) -> tuple[list[int], list[int], Floats]:
        """Every voice's number, how many recordings it is in, and [band, voices, size] vectors."""
        rows = self._run("SELECT id, recordings, vectors FROM voices ORDER BY id").fetchall()
        vectors = np.frombuffer(b"".join(row[2] for row in rows), "<f4").reshape(-1, 2, size)
        return [row[0] for row in rows], [row[1] for row in rows], vectors.swapaxes(0, 1)

    def put_voice(self, voice: int | None, profile: Profile) -> int:
        """Update a voice, or add one if `voice` is None, and return its number."""
        vectors = profile.vectors.astype("<f4").tobytes()
        return self._inserted(
            """INSERT INTO voices VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
            SET recordings = ?2, wideband_weight = ?3, narrowband_weight = ?4, vectors = ?5""",
            (voice, profile.recordings, *profile.weights.tolist(), vectors),
        )

    def drop_voice(self, voice: int) -> None:
        self._run("DELETE FROM voices WHERE id = ?", (voice,))

    def link(self, appearance: int, voice: int) -> None:
        self._run("UPDATE appearances SET voice = ? WHERE id = ?", (voice, appearance))

    def absorb(self, voice: int, into: int) -> None:
        """Give all that was one voice's to another, and drop it."""
        for table in ("appearances", "enrolled_clips"):
            self._run(f"UPDATE {table} SET voice = ? WHERE voice = ?", (into, voice))
        self.drop_voice(voice)

    # Searching

    def has_voice(self, number: int) -> bool:
        return bool(self._run("SELECT 1 FROM voices WHERE id = ?", (number,)).fetchone())

    def probes(self, voice: int, most: int) -> list[Probe]:
        """Those of a voice's longest appearances."""
        rows = self._run(
            """SELECT probe FROM details WHERE appearance IN
            (SELECT id FROM appearances WHERE voice = ? ORDER BY seconds DESC, id LIMIT ?)""",
            (voice, most),
        )
        return [unpack(probe, Probe) for (probe,) in rows]

    def talk_times(self) -> Iterator[tuple[int, int, float]]:
        """The voice, file and seconds of every appearance, in order of voice."""
        return self._run(
            """SELECT voice, files.id, seconds FROM appearances JOIN files USING (recording)
            WHERE voice IS NOT NULL ORDER BY voice"""
        )

    def turns(self, voices: Collection[int]) -> list[Spoken]:
        """The voices' appearances, in order of path."""
        return self._spoken("turns", f"voice {_ONE_OF} ORDER BY path, voice", voices)

    def turns_in(self, file_id: int) -> list[Spoken]:
        return self._spoken("turns", f"voice IS NOT NULL AND files.id {_ONE_OF}", [file_id])

    def clean_segments(self, appearances: Collection[int]) -> list[Spoken]:
        return self._spoken("clean", f"appearance {_ONE_OF} ORDER BY path", appearances)

    def _spoken(self, column: str, condition: str, numbers: Collection[int]) -> list[Spoken]:
        rows = self._run(
            f"""SELECT files.id, path, voice, seconds, {column} FROM appearances
            JOIN files USING (recording) JOIN details ON appearance = appearances.id
            WHERE {condition}""",
            (_listed(numbers),),
        )
        return [Spoken(number, os.fsdecode(path), *rest) for number, path, *rest in rows]

    # Voices that were enrolled

    def enrolled_clips(self) -> list[tuple[int, Clip]]:
        """Each with the voice that it was cut from, the latest last."""
        rows = self._run("SELECT * FROM enrolled_clips ORDER BY rowid")
        return [(voice, Clip(*clip)) for voice, *clip in rows]

    def add_enrolled_clips(self, voice: int, clips: Iterable[Clip]) -> None:
        self._db.executemany(
            "INSERT INTO enrolled_clips VALUES (?, ?, ?, ?)",
            [(voice, clip.id, clip.source, clip.speech_seconds) for clip in clips],
        )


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
