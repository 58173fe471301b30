"""An engine made ready for use: with its background and, where there is one, its calibration."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from earmark.arrays import Arrays
from earmark.decision.calibration import Calibration
from earmark.decision.fitting import Voice, fit_calibration, run_trials
from earmark.engines.base import Engine
from earmark.engines.catalogue import DEFAULT_ENGINE, EngineSpec
from earmark.errors import InputError
from earmark.results import Progress, no_progress
from earmark.speech.clips import Speech

MIN_CALIBRATION_SPEAKERS = 8


@dataclass(frozen=True, eq=False)
class Recogniser:
    bare_engine: Engine
    background: Arrays
    #: Without one, strangers cannot be told from the enrolled.
    calibration: Calibration | None

    @cached_property
    def engine(self) -> Engine:
        return self.bare_engine.using(self.background)

    @property
    def pooled(self) -> bool:
        """Whether it must be made again when any speaker changes. Calibrating fixes it for good."""
        return self.bare_engine.pooled and self.calibration is None

    @classmethod
    def prepare(
        cls, engine: Engine, voices: Callable[[], Sequence[Speech]] = tuple
    ) -> "Recogniser":
        """The engine's defaults. The enrolled `voices` are read only if it learns from them."""
        if engine.pooled:
            return cls(engine, engine.learn(speeches) if (speeches := voices()) else {}, None)
        if engine.default_calibration:
            return cls(engine, {}, Calibration.from_json(engine.default_calibration))
        if not engine.calibrates_itself:
            return cls(engine, {}, None)
        from earmark.decision.reference import self_calibrate

        return cls(engine, *self_calibrate(engine))

    @classmethod
    def calibrated(
        cls, engine: Engine, voices: Sequence[Voice], progress: Progress = no_progress
    ) -> "Recogniser":
        """Learn the background and the calibration from the user's own labelled voices."""
        if len(voices) < MIN_CALIBRATION_SPEAKERS:
            raise InputError(
                f"Calibrating needs {MIN_CALIBRATION_SPEAKERS} speakers with enough speech, and "
                f"there are {len(voices)}. Thirty or more give steadier thresholds."
            )
        background = engine.learn([voice.enrolment for voice in voices])
        trials = run_trials(engine.using(background), voices, progress=progress)
        return cls(engine, background, fit_calibration(trials, "user"))


@cache
def default_recogniser() -> Recogniser:
    return Recogniser.prepare(EngineSpec(DEFAULT_ENGINE).load())


def pack_arrays(arrays: Arrays) -> bytes:
    if not arrays:
        return b""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def unpack_arrays(data: bytes) -> Arrays:
    return dict(np.load(io.BytesIO(data), allow_pickle=False)) if data else {}
