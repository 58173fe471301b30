"""An engine made ready for use: with its background and, where there is one, its calibration."""

import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from earmark.arrays import Arrays
from earmark.engines.base import Engine
from earmark.engines.catalogue import EngineSpec
from earmark.engines.cosine import CosineEngine
from earmark.engines.shipped import own_or_shipped
from earmark.errors import InputError, NotCalibratedError
from earmark.results import Progress, no_progress
from earmark.scoring.calibration import Calibration
from earmark.scoring.fitting import TrialSpeaker, fit_calibration, run_trials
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

    @property
    def follows_conversations(self) -> bool:
        """Timelines need a network to separate voices, and thresholds to leave guests unnamed."""
        engine = self.engine
        return bool(self.calibration and isinstance(engine, CosineEngine) and engine.network)

    @property
    def network_engine(self) -> CosineEngine:
        """`engine`, where `follows_conversations`."""
        assert isinstance(self.engine, CosineEngine)
        return self.engine

    def require_calibration(self) -> None:
        if self.calibration is None:
            raise NotCalibratedError(
                "This engine ranks speakers, but cannot tell a stranger from them until it is "
                "calibrated. Run `earmark calibrate CORPUS`, or use the builtin engine."
            )

    @classmethod
    def prepare(
        cls, engine: Engine, voices: Callable[[], Sequence[Speech]] = tuple
    ) -> "Recogniser":
        """The engine's defaults. The enrolled `voices` are read only if it learns from them."""
        if engine.pooled:
            return cls(engine, engine.learn(speeches) if (speeches := voices()) else {}, None)
        if engine.folder:
            fitted = json.loads(own_or_shipped(engine.folder, "thresholds.json"))
            if fitted["models"] == engine.fingerprint:
                centres = {"centres": np.array(fitted["centres"], np.float32)}
                return cls(
                    engine, centres, Calibration.from_json(json.dumps(fitted["calibration"]))
                )
        if not (isinstance(engine, CosineEngine) and engine.network):
            return cls(engine, {}, None)
        from earmark.scoring.reference import self_calibrate

        return cls(engine, *self_calibrate(engine))

    @classmethod
    def calibrated(
        cls, engine: Engine, voices: Sequence[TrialSpeaker], progress: Progress = no_progress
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
def builtin_recogniser() -> Recogniser:
    return Recogniser.prepare(EngineSpec("builtin").load())


def pack_arrays(arrays: Arrays) -> bytes:
    if not arrays:
        return b""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def unpack_arrays(data: bytes) -> Arrays:
    return dict(np.load(io.BytesIO(data), allow_pickle=False)) if data else {}
