"""A network's default background and calibration: from beside it, from the cache, or measured."""

import logging
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from earmark.arrays import Arrays, unit_length
from earmark.assets import ASSETS
from earmark.engines.cosine import CosineEngine
from earmark.errors import EngineError
from earmark.runtime.cache import cache_folder
from earmark.runtime.threads import parallel_map
from earmark.scoring.calibration import Calibration
from earmark.speech.clips import read_speech

#: What `earmark train` writes beside a network.
THRESHOLDS = "thresholds.json"
_EXAMPLE_VOICES = ("allison", "carlo", "ivrvoice", "june")
#: Of eight example clips. Guessing gets this many right one time in 240.
_FEWEST_RIGHT = 6


@dataclass(frozen=True)
class Thresholds:
    """What a thresholds file holds. None of it comes from the user's audio."""

    #: The fingerprint of the engine that they were fitted to.
    models: str
    centres: list[list[float]]
    #: [wideband or narrowband][speaker]: each cohort speaker's centred vector, scaled to bytes.
    cohort: list[list[list[int]]]
    calibration: Calibration

    @classmethod
    def of(cls, engine: CosineEngine, background: Arrays, calibration: Calibration) -> "Thresholds":
        centres = background["centres"].astype(float).round(6).tolist()
        return cls(engine.fingerprint, centres, background["cohort"].tolist(), calibration)

    @property
    def background(self) -> Arrays:
        return {
            "centres": np.array(self.centres, np.float32),
            "cohort": np.array(self.cohort, np.int8),
        }

    def save(self, path: Path) -> None:
        """Whole or not at all, since another process may be reading."""
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as unfinished:
            unfinished.write(msgspec.json.encode(self) + b"\n")
        os.replace(unfinished.name, path)


@lru_cache(maxsize=2)
def default_thresholds(engine: CosineEngine) -> Thresholds:
    """Raises `EngineError` if the network is new, and cannot tell voices apart."""
    cached = cache_folder() / f"{engine.fingerprint}.json"
    trained = [engine.folder / THRESHOLDS, ASSETS / THRESHOLDS] if engine.folder else []
    for path in (*trained, cached):
        with suppress(OSError, ValueError):  # What is missing or damaged is measured again.
            found = msgspec.json.decode(path.read_bytes(), type=Thresholds)
            if found.models == engine.fingerprint:
                return found
    _check_on_examples(engine)
    logging.getLogger("earmark").warning(
        "Measuring this network's thresholds, which happens only once..."
    )
    measured = measure(engine)
    with suppress(OSError):  # With no place to keep them, it is only slower next time.
        cached.parent.mkdir(parents=True, exist_ok=True)
        measured.save(cached)
    return measured


def measure(engine: CosineEngine) -> Thresholds:
    """On the shipped cohort."""
    from earmark.scoring import cohort

    heard = cohort.hear(engine, cohort.shipped_cohort())
    background = cohort.background_of(engine, heard)
    return Thresholds.of(engine, background, cohort.fit_cohort(engine.using(background), heard))


def _check_on_examples(engine: CosineEngine) -> None:
    """A wrong front end, or a network for another task, would else give names at random."""

    def embed(name: str) -> np.ndarray:
        speech = read_speech(ASSETS / "examples" / f"{name}.opus").head(4)
        return engine.embedders[0].embed(speech, False)

    names = [f"{voice}-{number}" for number in (1, 2, 3) for voice in _EXAMPLE_VOICES]
    vectors = np.array(parallel_map(embed, names))
    enrolled, *tests = np.split(unit_length(vectors - vectors.mean(axis=0)), 3)
    truth = np.arange(len(_EXAMPLE_VOICES))
    right = sum(int(((test @ enrolled.T).argmax(axis=1) == truth).sum()) for test in tests)
    if right < _FEWEST_RIGHT:
        raise EngineError(
            f"This network cannot tell the example voices apart ({right} of 8 clips right). "
            "Check that it is a speaker network, and that it has the right front end."
        )
