"""Keeping a gallery's voiceprints in step with its speech and its engine."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from earmark.decision.calibration import Calibration
from earmark.decision.recogniser import Recogniser, pack_arrays, unpack_arrays
from earmark.engines.base import Engine
from earmark.engines.catalogue import EngineSpec
from earmark.errors import GalleryError
from earmark.kernels.threads import stream_map
from earmark.results import Progress, no_progress, reported
from earmark.roster import Roster
from earmark.speech.clips import Speech
from earmark.store.records import Records, Setup

_log = logging.getLogger("earmark")


class Deriver:
    """Loads a gallery's engine once, and rebuilds what that engine derives when it is stale."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loaded: tuple[EngineSpec, Engine] | None = None

    def engine(self, spec: EngineSpec, expected: str | None = None) -> Engine:
        """Loaded afresh if it lacks the `expected` fingerprint: its file may have been replaced."""
        loaded = self._loaded
        if not loaded or loaded[0] != spec or expected not in (None, loaded[1].fingerprint):
            loaded = self._loaded = spec, spec.load(self._folder)
        return loaded[1]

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
        if ready := self.stored(setup := records.setup()):
            return ready
        _log.warning("The engine has changed since this gallery was made; rebuilding voiceprints.")
        # It is about to be replaced, so it need not be there, or still be readable.
        with suppress(ValueError, LookupError, TypeError):
            if json.loads(setup.calibration)["origin"] == "user":
                _log.warning(
                    "Your calibration was for the old engine. Run `earmark calibrate` again."
                )
        return self.reset(records, setup.spec)

    def refit_if_pooled(self, records: Records) -> None:
        if (setup := records.setup()).pooled:
            self.reset(records, setup.spec)


def stored_speech(records: Records, name: str) -> Speech:
    return Speech.from_pcm(b"".join(records.pcm(name).values()))


def derive(records: Records, ready: Recogniser, progress: Progress = no_progress) -> Roster:
    """Every speaker's voiceprint, made afresh from their speech."""
    names = records.names()
    vectors = stream_map(ready.engine.voiceprint, (stored_speech(records, n) for n in names))
    return Roster(ready, names, np.array(list(reported(vectors, progress, len(names)))))


def rebuild(
    records: Records, spec: EngineSpec, ready: Recogniser, progress: Progress = no_progress
) -> Recogniser:
    roster = derive(records, ready, progress)
    for name, vector in zip(roster.names, roster.voiceprints, strict=True):
        records.put_voiceprint(name, vector)
    calibration = ready.calibration.to_json() if ready.calibration else ""
    fingerprint, background = ready.engine.fingerprint, pack_arrays(ready.background)
    records.put_setup(
        Setup(spec.name, spec.definition, fingerprint, ready.pooled, calibration, background)
    )
    return ready
