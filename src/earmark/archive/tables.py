"""Every statement that reads or changes an index's rows."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earmark.archive.records import Embedded, FileRow, Models, Profile, Spoken
from earmark.archive.results import IndexedFile
from earmark.arrays import Floats
from earmark.engines.catalogue import EngineSpec
from earmark.engines.probe import Probe
from earmark.formats.packing import unpack
from earmark.results import Clip

if TYPE_CHECKING:
    from earmark.archive.analysis import Analysis

_ONE_OF = "IN (SELECT value FROM json_each(?))"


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
