"""Keeping a gallery's voiceprints in step with its speech and its engine."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from earmark.engines.base import Engine
from earmark.engines.catalogue import EngineSpec
from earmark.errors import GalleryError
from earmark.gallery.records import Records, Setup
from earmark.results import Progress, no_progress, reported
from earmark.runtime.threads import stream_map
from earmark.scoring.calibration import Calibration
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.recogniser import Recogniser, pack_arrays, unpack_arrays
from earmark.speech.clips import Speech

_log = logging.getLogger("earmark")


class EngineLoader:
    """Loads a gallery's engine once, and rebuilds the voiceprints when they are not its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loaded: tuple[EngineSpec, Engine] | None = None

    def engine(self, spec: EngineSpec, expected: str | None = None) -> Engine:
        """Loaded afresh if it lacks the `expected` fingerprint: its file may have been replaced."""
        loaded = self._loaded
        if not loaded or loaded[0] != spec or expected not in (None, loaded[1].fingerprint):
            loaded = self._loaded = spec, spec.load(self._folder)
        return loaded[1]

    def get_ready(self, spec: EngineSpec) -> None:
        """Download, check and calibrate now, so that no other writer is kept waiting for it."""
        Recogniser.prepare(self.engine(spec))

    def forget(self) -> None:
        self._loaded = None

    def stored(self, setup: Setup) -> Recogniser | None:
        """What the stored voiceprints were made with, or None if the engine has changed since."""
        engine = self.engine(setup.spec, setup.fingerprint)
        if engine.fingerprint != setup.fingerprint:
            return None
        try:
            calibration = Calibration.from_json(setup.calibration) if setup.calibration else None
            return Recogniser(engine, unpack_arrays(setup.background), calibration)
        except (ValueError, TypeError, BadZipFile) as error:
            raise GalleryError(
                "The gallery's derived data is damaged; `earmark engine use ENGINE` rebuilds it."
            ) from error

    def defaults(self, records: Records, spec: EngineSpec) -> Recogniser:
        return Recogniser.prepare(
            self.engine(spec), lambda: [stored_speech(records, n) for n in records.names()]
        )

    def reset(
        self, records: Records, spec: EngineSpec, progress: Progress = no_progress
    ) -> Recogniser:
        """Rebuild all that is derived, with the engine's defaults."""
        return rebuild(records, spec, self.defaults(records, spec), progress)

    def current(self, records: Records) -> Recogniser:
        """The recogniser, after rebuilding the stored voiceprints if they were stale."""
        if recogniser := self.stored(setup := records.setup()):
            return recogniser
        _log.warning("The engine has changed since this gallery was made; rebuilding voiceprints.")
        # It is about to be replaced, so it need not be there, or still be readable.
        with suppress(ValueError, LookupError, TypeError):
            if json.loads(setup.calibration)["origin"] == "user":
                _log.warning(
                    "Your calibration was for the old engine. Run `earmark calibrate` again."
                )
        return self.reset(records, setup.spec)

    def renew(self, records: Records, name: str) -> None:
        """Remake what was derived from a speaker whose clips have changed."""
        engine = self.current(records).engine
        records.put_voiceprint(name, engine.voiceprint(stored_speech(records, name)))
        self.refit_if_pooled(records)

    def refit_if_pooled(self, records: Records) -> None:
        if (setup := records.setup()).pooled:
            self.reset(records, setup.spec)


def stored_speech(records: Records, name: str) -> Speech:
    return Speech.from_pcm(b"".join(records.pcm(name).values()))


def enrol_afresh(
    records: Records, recogniser: Recogniser, progress: Progress = no_progress
) -> EnrolledSpeakers:
    """Every speaker's voiceprint, made from their stored speech."""
    names = records.names()
    speeches = (stored_speech(records, name) for name in names)
    vectors = reported(stream_map(recogniser.engine.voiceprint, speeches), progress, len(names))
    return EnrolledSpeakers(recogniser, names, np.array(list(vectors)))


def rebuild(
    records: Records, spec: EngineSpec, recogniser: Recogniser, progress: Progress = no_progress
) -> Recogniser:
    """Store `recogniser` as the gallery's, with everybody's new voiceprint."""
    enrolled = enrol_afresh(records, recogniser, progress)
    for name, vector in zip(enrolled.names, enrolled.voiceprints, strict=True):
        records.put_voiceprint(name, vector)
    setup = Setup(
        spec.name,
        spec.definition,
        recogniser.engine.fingerprint,
        recogniser.pooled,
        recogniser.calibration.to_json() if recogniser.calibration else "",
        pack_arrays(recogniser.background),
    )
    records.put_setup(setup)
    return recogniser
