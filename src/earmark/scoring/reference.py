"""A first calibration for a network that Earmark has never seen, derived from that network.

The example voices, played at several speeds, stand in for a population of strangers. Four real
people are few, so the result is marked rough, and a gallery's own speakers soon outvote it.
"""

import logging
import os
import tempfile
from contextlib import suppress

import numpy as np

from earmark.arrays import Arrays
from earmark.assets import ASSETS
from earmark.audio.resample import resample
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.engines.base import Engine
from earmark.runtime.cache import cache_folder
from earmark.scoring.calibration import Calibration
from earmark.scoring.fitting import TrialSpeaker, fit_calibration, run_trials
from earmark.speech.clips import Speech, read_speech

_PEOPLE = ("allison", "carlo", "ivrvoice", "june")
_SPEEDS = (0.9, 1.0, 1.1, 1.2)
_ENROLMENT_SECONDS = 7.5


def _reference_voices() -> list[TrialSpeaker]:
    voices = []
    for person in _PEOPLE:
        clips = [read_speech(ASSETS / "examples" / f"{person}-{n}.opus").samples for n in (1, 2)]
        for speed in _SPEEDS:
            enrolment, test = (
                Speech(resample(Audio(c, round(SPEECH_RATE * speed)), SPEECH_RATE).samples)
                for c in clips
            )
            voices.append(TrialSpeaker(enrolment.head(_ENROLMENT_SECONDS), test))
    return voices


def self_calibrate(engine: Engine) -> tuple[Arrays, Calibration]:
    """The engine's background and calibration. They are cached, and hold nothing of the user's."""
    path = cache_folder() / f"{engine.fingerprint}.npz"
    if os.path.isfile(path):
        with np.load(path) as file:
            background = dict(file)
        return background, Calibration.from_json(str(background.pop("calibration")))
    logging.getLogger("earmark").warning(
        "Measuring this network's thresholds, which happens only once..."
    )
    voices, people = _reference_voices(), np.repeat(_PEOPLE, len(_SPEEDS))
    learned = engine.learn([voice.test for voice in voices])
    trials = run_trials(engine.using(learned), voices, people[:, None] != people, clips=2)
    text = fit_calibration(trials, "rough").to_json()
    with suppress(OSError):  # With no place to keep it, it is only slower next time.
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as unfinished:
            np.savez(unfinished, allow_pickle=False, calibration=text, **learned)
        os.replace(unfinished.name, path)
    return learned, Calibration.from_json(text)
