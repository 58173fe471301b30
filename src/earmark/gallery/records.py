"""The gallery's contents, inside one transaction."""

import difflib
import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from earmark.arrays import Voiceprints
from earmark.audio.signal import SPEECH_RATE
from earmark.engines.catalogue import EngineSpec
from earmark.errors import GalleryError, InputError, SpeakerExistsError, UnknownSpeakerError
from earmark.gallery.database import NoGalleryError, transaction
from earmark.gallery.waiting import WaitingRecords
from earmark.results import Clip, Speaker


@dataclass(frozen=True)
class Setup:
    """The engine, and everything that is derived for all speakers at once."""

    engine: str
    definition: str
    #: Of the engine that made the voiceprints, the calibration and the background.
    fingerprint: str
    pooled: bool
    calibration: str
    background: bytes

    @property
    def spec(self) -> EngineSpec:
        return EngineSpec(self.engine, self.definition)


def unknown_speaker(name: str, names: Sequence[str]) -> UnknownSpeakerError:
    close = difflib.get_close_matches(name, names, 1)
    hint = f"Did you mean {close[0]!r}?" if close else "`earmark speakers list` shows who is."
    return UnknownSpeakerError(f"Nobody called {name!r} is enrolled. {hint}")


def _digest(pcm: bytes) -> bytes:
    return hashlib.sha256(pcm).digest()


class Records:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self.waiting = WaitingRecords(connection)

    def revision(self) -> str:
        """A token that every change replaces, so that readers know when to load again."""
        row = self._execute("SELECT revision FROM setup").fetchone()
        return str(row[0]) if row else ""

    def mark_changed(self) -> None:
        self._execute("UPDATE setup SET revision = ?", (os.urandom(8).hex(),))

    def is_new(self) -> bool:
        return self._execute("SELECT 1 FROM setup").fetchone() is None

    def setup(self) -> Setup:
        columns = "engine, definition, fingerprint, pooled, calibration, background"
        if (row := self._execute(f"SELECT {columns} FROM setup").fetchone()) is None:
            raise sqlite3.DatabaseError("its engine is not recorded")
        return Setup(*row)

    def put_setup(self, setup: Setup) -> None:
        self._execute("REPLACE INTO setup VALUES (1, '', ?, ?, ?, ?, ?, ?)", astuple(setup))

    def names(self) -> list[str]:
        return [name for (name,) in self._execute("SELECT name FROM speakers ORDER BY name")]

    def _find(self, name: str) -> int | None:
        row = self._execute("SELECT id FROM speakers WHERE name = ?", (name,)).fetchone()
        return int(row[0]) if row else None

    def require(self, name: str) -> int:
        if (speaker := self._find(name)) is None:
            raise unknown_speaker(name, self.names())
        return speaker

    def speakers(self, only: str | None = None) -> list[Speaker]:
        query = (
            "SELECT name, clips.id, source, samples "
            "FROM speakers JOIN clips ON speakers.id = speaker"
        )
        rows = (
            self._execute(f"{query} ORDER BY name, clips.id")
            if only is None
            else self._execute(f"{query} WHERE name = ? ORDER BY clips.id", (only,))
        )
        speakers = []
        for name, own in groupby(rows, lambda row: row[0]):
            clips = tuple(Clip(i, source, round(n / SPEECH_RATE, 2)) for _, i, source, n in own)
            speakers.append(Speaker(name, round(sum(c.speech_seconds for c in clips), 2), clips))
        return speakers

    def pcm(self, name: str) -> dict[int, bytes]:
        """A speaker's speech by clip, oldest first; empty for a new name."""
        query = "SELECT id, pcm FROM clips JOIN speech ON id = clip WHERE speaker = ? ORDER BY id"
        return dict(self._execute(query, (self._find(name),)))

    def add_clip(self, name: str, source: str, pcm: bytes) -> None:
        self._execute("INSERT OR IGNORE INTO speakers (name) VALUES (?)", (name,))
        row = (self._find(name), _digest(pcm), source, len(pcm) // 2)
        clip = self._execute("INSERT INTO clips VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        self._execute("INSERT INTO speech VALUES (?, ?)", (clip, pcm))

    def require_clip(self, name: str, clip: int) -> None:
        self.require(name)
        if clip not in (ids := [c.id for c in self.speakers(name)[0].clips]):
            raise InputError(f"{name} has no clip {clip}; choose from {', '.join(map(str, ids))}.")

    def owner_of(self, clip: int) -> str:
        query = "SELECT name FROM clips JOIN speakers ON speakers.id = speaker WHERE clips.id = ?"
        if not (abs(clip) < 1 << 63 and (row := self._execute(query, (clip,)).fetchone())):
            raise UnknownSpeakerError(f"Nobody has a clip {clip}.")
        return str(row[0])

    def clip_pcm(self, clip: int) -> bytes:
        return bytes(self._execute("SELECT pcm FROM speech WHERE clip = ?", (clip,)).fetchone()[0])

    def remove_clip(self, clip: int) -> None:
        self._execute("DELETE FROM clips WHERE id = ?", (clip,))

    def remove(self, name: str) -> None:
        """Erase a speaker, and every waiting utterance that may be theirs."""
        self._execute("DELETE FROM speakers WHERE id = ?", (self.require(name),))
        self.waiting.remove_unnamed()

    def rename(self, old: str, new: str) -> None:
        speaker = self.require(old)
        if self._find(new) not in (None, speaker):
            raise SpeakerExistsError(f"{new!r} is already enrolled; choose another name.")
        self._execute("UPDATE speakers SET name = ? WHERE id = ?", (new, speaker))

    def merge(self, source: str, target: str) -> int:
        """Move `source`'s clips to `target` and remove `source`; return how many clips moved.

        A clip that both have is kept once. The caller renews `target`'s voiceprint.
        """
        giver, taker = self.require(source), self.require(target)
        if giver == taker:
            raise InputError(f"{source!r} cannot be merged with itself; name two speakers.")
        # IGNORE leaves behind the clips that `target` has already, to be erased with `source`.
        query = "UPDATE OR IGNORE clips SET speaker = ? WHERE speaker = ?"
        moved = self._execute(query, (taker, giver)).rowcount
        self.waiting.reassign(giver, taker)
        self._execute("DELETE FROM speakers WHERE id = ?", (giver,))
        return moved

    def owners_of_pcm(self, pcm: bytes) -> list[str]:
        """The speakers who have a clip with exactly this speech."""
        query = (
            "SELECT name FROM clips JOIN speakers ON speakers.id = speaker "
            "WHERE digest = ? ORDER BY name"
        )
        return [name for (name,) in self._execute(query, (_digest(pcm),))]

    def put_voiceprint(self, name: str, vector: Voiceprints) -> None:
        row = (self.require(name), vector.tobytes())
        self._execute("REPLACE INTO voiceprints VALUES (?, ?)", row)

    def voiceprints(self, kind: type[np.generic]) -> tuple[list[str], Voiceprints]:
        """Names and [speakers, length], read straight into one array."""
        (count,) = self._execute("SELECT count(*) FROM speakers").fetchone()
        rows = self._execute("SELECT name, vector FROM voiceprints JOIN speakers ON id = speaker")
        names: list[str] = []
        matrix = np.zeros((0, 0), np.uint8)
        for name, vector in rows:
            if not names:
                matrix = np.empty((count, len(vector)), np.uint8)
            if len(vector) != matrix.shape[1]:
                break
            matrix[len(names)] = np.frombuffer(vector, np.uint8)
            names.append(name)
        if len(names) != count:
            raise GalleryError(
                "The voiceprints are damaged; `earmark engine use ENGINE` rebuilds them."
            )
        return names, matrix.view(kind)


@contextmanager
def reading(path: Path) -> Iterator[Records]:
    with transaction(path) as connection:
        yield Records(connection)


@contextmanager
def reading_if_there(path: Path) -> Iterator[Records | None]:
    with ExitStack() as stack:
        try:
            records = stack.enter_context(reading(path))
        except NoGalleryError:
            records = None
        yield records


@contextmanager
def changing(path: Path, create: bool = False) -> Iterator[Records]:
    with transaction(path, write=True, create=create) as connection:
        yield (records := Records(connection))
        if connection.total_changes:
            records.mark_changed()
