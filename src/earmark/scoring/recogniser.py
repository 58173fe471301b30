"""An engine made ready for use: with its background and, where there is one, its calibration."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from earmark.arrays import Arrays, Floats, as_float32, unit_length
from earmark.engines.base import Engine
from earmark.engines.catalogue import EngineSpec
from earmark.engines.cosine import CosineEngine
from earmark.errors import InputError, NotCalibratedError
from earmark.results import Progress, no_progress
from earmark.scoring.calibration import Calibration
from earmark.scoring.evidence import Novelty
from earmark.scoring.fitting import TrialSpeaker, fit_calibration, run_trials
from earmark.scoring.thresholds import default_thresholds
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

    @property
    def cohort(self) -> Floats:
        """[wideband or narrowband, speakers, size]: strangers' centred unit vectors."""
        return unit_length(as_float32(self.background["cohort"]))

    @cached_property
    def novelty(self) -> list[Novelty]:
        """For wideband, then narrowband."""
        return [Novelty(band) for band in self.cohort]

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
        if isinstance(engine, CosineEngine) and engine.network:
            thresholds = default_thresholds(engine)
            return cls(engine, thresholds.background, thresholds.calibration)
        return cls(engine, {}, None)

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
        learned, tried = voices, voices
        if engine.pooled and len(voices) >= 2 * MIN_CALIBRATION_SPEAKERS:
            # A background knows the voices it was learned from, so they score low as impostors.
            learned, tried = voices[::2], voices[1::2]
        defaults = cls.prepare(engine, lambda: [voice.enrolment for voice in learned])
        calibration = fit_calibration(run_trials(defaults.engine, tried, progress))
        if defaults.calibration:  # A corpus recorded apart cannot show what sharing would do.
            calibration = calibration.with_sharing_of(defaults.calibration)
        return replace(defaults, calibration=calibration)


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
