"""A gallery's voiceprints in memory, read again only after a change."""

import threading
from contextlib import suppress
from pathlib import Path

from earmark.decision.recogniser import Recogniser, default_recogniser
from earmark.derived import Deriver, derive
from earmark.engines.catalogue import EngineSpec
from earmark.errors import GalleryError
from earmark.roster import Roster
from earmark.store.database import has_revision
from earmark.store.records import changing, reading, reading_if_there


class RosterCache:
    """While there is no file at `path`, the roster is empty and has the engine `unborn`."""

    def __init__(self, path: Path, deriver: Deriver, unborn: EngineSpec) -> None:
        self._path, self._deriver, self._unborn = path, deriver, unborn
        self._loading = threading.Lock()
        #: Each beside the revision, or the roster, that it was made for.
        self._latest: tuple[str, Roster] | None = None
        self._stand_in: tuple[Roster, Roster] | None = None

    def clear(self) -> None:
        self._latest = self._stand_in = None

    def current(self) -> Roster:
        if roster := self._unchanged():
            return roster
        with self._loading:  # One thread loads, and the others then find that done.
            self._latest = latest = self._read() or self._rebuilt()
        return latest[1]

    def recogniser(self) -> Recogniser:
        """That of `current`, without reading any voiceprint."""
        if roster := self._unchanged():
            return roster.recogniser
        with reading_if_there(self._path) as records:
            ready = self._deriver.stored(records.setup()) if records else None
        return ready or self.current().recogniser

    def open_set(self) -> Roster:
        """An engine that can only rank would name every guest, so the builtin one stands in."""
        if (roster := self.current()).recogniser.calibration or not roster.names:
            return roster
        with self._loading:
            if not (stand_in := self._stand_in) or stand_in[0] is not roster:
                with reading(self._path) as records:
                    self._stand_in = stand_in = roster, derive(records, default_recogniser())
        return stand_in[1]

    def _unchanged(self) -> Roster | None:
        latest = self._latest
        return latest[1] if latest and has_revision(self._path, latest[0]) else None

    def _read(self) -> tuple[str, Roster] | None:
        """None if the stored voiceprints are stale."""
        with reading_if_there(self._path) as records:
            revision = records.revision() if records else ""
            if (latest := self._latest) and latest[0] == revision:
                return latest
            if records is None:
                return revision, Roster.of(self._deriver.engine(self._unborn), {})
            if not (ready := self._deriver.stored(records.setup())):
                return None
            names, voiceprints = records.voiceprints(ready.engine.voiceprint_type)
            return revision, Roster(ready, names, voiceprints)

    def _rebuilt(self) -> tuple[str, Roster]:
        with suppress(GalleryError):  # A read-only gallery, or a full disk.
            with changing(self._path) as records:
                self._deriver.current(records)
            if latest := self._read():
                return latest
        with reading(self._path) as records:  # They cannot be stored, so they live in memory.
            ready = self._deriver.defaults(records, records.setup().spec)
            return records.revision(), derive(records, ready)
