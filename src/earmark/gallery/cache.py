"""A gallery's voiceprints in memory, read again only after a change."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from earmark.engines.catalogue import EngineSpec
from earmark.errors import GalleryError
from earmark.gallery.database import has_revision, settled_stamp
from earmark.gallery.rebuilding import EngineLoader, enrol_afresh
from earmark.gallery.records import changing, reading, reading_if_there
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.recogniser import Recogniser, builtin_recogniser

#: A network disk may report an old stamp until the file is opened, so it is opened this often.
_TRUSTED_SECONDS = 0.1


class VoiceprintCache:
    """While there is no file at `path`, nobody is enrolled and the engine is `first_spec`."""

    def __init__(
        self, path: Path, loader: EngineLoader, first_spec: Callable[[], EngineSpec]
    ) -> None:
        self._path, self._loader, self._first_spec = path, loader, first_spec
        self._loading = threading.Lock()
        #: Each beside the revision, or the speakers, that it was made for.
        self._latest: tuple[str, EnrolledSpeakers] | None = None
        self._stand_in: tuple[EnrolledSpeakers, EnrolledSpeakers] | None = None
        #: The file's stamp when it was last opened, and the revision that it then had.
        self._confirmed: tuple[tuple[int, ...] | None, str] | None = None
        self._trusted_until = 0.0

    @property
    def is_loaded(self) -> bool:
        return self._latest is not None

    def clear(self) -> None:
        self._latest = self._stand_in = None

    def current(self) -> EnrolledSpeakers:
        if enrolled := self._unchanged():
            return enrolled
        with self._loading:  # One thread loads, and the others then find that done.
            self._latest = latest = self._read() or self._rebuilt()
        return latest[1]

    def recogniser(self) -> Recogniser:
        """That of `current`, without reading any voiceprint."""
        if enrolled := self._unchanged():
            return enrolled.recogniser
        with reading_if_there(self._path) as records:
            recogniser = self._loader.stored(records.setup()) if records else None
        return recogniser or self.current().recogniser

    def for_timelines(self) -> EnrolledSpeakers:
        """`current`, unless its engine cannot follow a conversation: then the builtin one does."""
        if (enrolled := self.current()).recogniser.follows_conversations:
            return enrolled
        if not enrolled.names:
            return EnrolledSpeakers.of(builtin_recogniser(), {})
        with self._loading:
            if not (stand_in := self._stand_in) or stand_in[0] is not enrolled:
                with reading(self._path) as records:
                    self._stand_in = stand_in = (
                        enrolled,
                        enrol_afresh(records, builtin_recogniser()),
                    )
        return stand_in[1]

    def _unchanged(self) -> EnrolledSpeakers | None:
        if not (latest := self._latest):
            return None
        revision, enrolled = latest
        # Opening the file costs a twentieth of a short clip, and looking at its stamp nothing.
        stamp, now = settled_stamp(self._path), time.monotonic()
        if stamp and (stamp, revision) == self._confirmed and now < self._trusted_until:
            return enrolled
        if not has_revision(self._path, revision):
            return None
        self._confirmed, self._trusted_until = (stamp, revision), now + _TRUSTED_SECONDS
        return enrolled

    def _read(self) -> tuple[str, EnrolledSpeakers] | None:
        """None if the stored voiceprints are stale."""
        with reading_if_there(self._path) as records:
            revision = records.revision() if records else ""
            if (latest := self._latest) and latest[0] == revision:
                return latest
            if records is None:
                return revision, EnrolledSpeakers.of(self._loader.engine(self._first_spec()), {})
            if not (recogniser := self._loader.stored(records.setup())):
                return None
            names, voiceprints = records.voiceprints(recogniser.engine.voiceprint_type)
            return revision, EnrolledSpeakers(recogniser, names, voiceprints)

    def _rebuilt(self) -> tuple[str, EnrolledSpeakers]:
        with suppress(GalleryError):  # A read-only gallery, or a full disk.
            with changing(self._path) as records:
                self._loader.current(records)
            if latest := self._read():
                return latest
        with reading(self._path) as records:  # They cannot be stored, so they live in memory.
            recogniser = self._loader.defaults(records, records.setup().spec)
            return records.revision(), enrol_afresh(records, recogniser)
