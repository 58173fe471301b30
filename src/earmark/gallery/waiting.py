"""The table of utterances that wait for somebody to say whose they are.

It is made when the first is kept, and nothing else depends on it. So the gallery's format stays
the same, and a release that knows nothing of the table still opens the file.
"""

import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from earmark.errors import InputError
from earmark.results import Record, Result

# AUTOINCREMENT, so that a list on somebody's screen never comes to mean other utterances.
# The audio is 16 kHz, 16-bit little-endian, and comes last so that listing does not read it.
_TABLE = """CREATE TABLE IF NOT EXISTS utterances (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    heard TEXT NOT NULL,
    speech_seconds REAL NOT NULL,
    nearest INTEGER REFERENCES speakers ON DELETE CASCADE,
    score REAL,
    is_match INTEGER NOT NULL,
    pcm BLOB NOT NULL)"""


class UnknownUtteranceError(InputError):
    def __init__(self, number: int) -> None:
        super().__init__(
            f"No utterance {number} is waiting: it was reviewed, or made way for a newer one."
        )


@dataclass(frozen=True)
class KeptUtterance(Record):
    """`speaker` and `nearest` are the guesses made at the time, which nobody has confirmed."""

    id: int
    #: ISO 8601, in UTC.
    heard: str
    speech_seconds: float
    speaker: str | None
    #: The enrolled name that scored highest, match or not, and its score.
    nearest: str | None
    score: float | None


class WaitingRecords:
    """The waiting utterances, inside one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def add(self, pcm: bytes, result: Result, most: int) -> int | None:
        """Keep an utterance and erase all but the last `most`. Return its number."""
        nearest = score = None
        if result.candidates:
            best = result.candidates[0]
            query = "SELECT id FROM speakers WHERE name = ?"
            if (row := self._execute(query, (best.speaker,)).fetchone()) is None:
                return None  # They were erased while this was being judged.
            nearest, score = row[0], best.score
        self._execute(_TABLE)
        heard = datetime.now(UTC).isoformat(timespec="seconds")
        values = (heard, result.speech_seconds, nearest, score, result.decision == "match", pcm)
        added = self._execute("INSERT INTO utterances VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
        latest = "SELECT id FROM utterances ORDER BY id DESC LIMIT ?"
        self._execute(f"DELETE FROM utterances WHERE id NOT IN ({latest})", (most,))
        return added.lastrowid

    def all(self) -> list[KeptUtterance]:
        query = (
            "SELECT utterances.id, heard, speech_seconds, CASE WHEN is_match THEN name END, "
            "name, score FROM utterances LEFT JOIN speakers ON speakers.id = nearest "
            "ORDER BY utterances.id"
        )
        return [KeptUtterance(*row) for row in self._rows(query)]

    def pcm(self, number: int) -> bytes:
        return bytes(self._one("SELECT pcm FROM utterances WHERE id = ?", number))

    def require(self, number: int) -> None:
        self._one("SELECT id FROM utterances WHERE id = ?", number)

    def remove(self, number: int) -> None:
        self._rows("DELETE FROM utterances WHERE id = ?", number)

    def remove_unnamed(self) -> None:
        self._rows("DELETE FROM utterances WHERE NOT is_match")

    def reassign(self, old_speaker: int, new_speaker: int) -> None:
        self._rows("UPDATE utterances SET nearest = ? WHERE nearest = ?", new_speaker, old_speaker)

    def _one(self, query: str, number: int) -> Any:
        fits_sqlite = abs(number) < 1 << 63
        if not (fits_sqlite and (rows := self._rows(query, number))):
            raise UnknownUtteranceError(number)
        return rows[0][0]

    def _rows(self, statement: str, *values: int) -> list[Any]:
        """Run a statement, unless this gallery has never kept an utterance."""
        exists = self._execute("SELECT 1 FROM sqlite_master WHERE name = 'utterances'").fetchone()
        return self._execute(statement, values).fetchall() if exists else []
