"""pyannote's segmentation network (Plaquet and Bredin, 2023), as a segmenter.

It hears 10 s at a time, and gives each of its frames a probability for each set of up to two of
three local speakers.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from earmark.arrays import Floats, Ints, Mask
from earmark.diarization.segmenters import NOBODY, BuiltinSegmenter, Segmentation
from earmark.diarization.settings import Settings, to_frames
from earmark.diarization.spans import changes, runs
from earmark.errors import EngineError
from earmark.runtime.downloads import HubModel
from earmark.runtime.onnx import Network
from earmark.speech.detector import HOP, Activity

SEGMENTATION_MODEL = HubModel(
    "pyannote",
    "onnx-community/pyannote-segmentation-3.0",
    "onnx/model.onnx",
    "MIT",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
#: [classes, local speakers]: who speaks in each of the network's classes.
_MEMBERS = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)
_SPEECH_CLASSES, _OVERLAP_CLASSES = _MEMBERS.sum(axis=1) >= 1, _MEMBERS.sum(axis=1) == 2
#: The network's frames start this many samples apart, and each sees this many.
_STEP_SAMPLES, _FIELD_SAMPLES = 270, 991


@dataclass(frozen=True, eq=False)
class PyannoteSegmenter:
    network: Network
    name = "pyannote"

    @staticmethod
    @cache
    def load(path: Path) -> "PyannoteSegmenter":
        try:
            network = Network(path.read_bytes())
            if network(np.zeros((1, 4 * _FIELD_SAMPLES), np.float32)).shape[1:] != (len(_MEMBERS),):
                raise ValueError("it has other classes")
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise EngineError(
                f"{path} is not pyannote's segmentation network, or is damaged. "
                "Delete it, or use --segmenter builtin."
            ) from error
        return PyannoteSegmenter(network)

    def segment(self, activity: Activity, settings: Settings) -> Segmentation:
        frames, width = len(activity.speaking), to_frames(settings.segmenter_window_seconds)
        if not frames or not activity.samples.any():
            return BuiltinSegmenter().segment(activity, settings)
        starts = _window_starts(frames, width, to_frames(settings.segmenter_overlap_seconds))
        windows = self._class_probabilities(activity.samples, starts, width)

        # Speech and overlap mean the same in every window, so they are cross-faded. Local speakers
        # do not, so each frame takes them from the window that it lies deepest in.
        taper = np.bartlett(width + 2)[1:-1]
        speech, overlap, weight, deepest = np.zeros((4, max(frames, width)), np.float32)
        change = np.zeros(len(speech), bool)
        speakers = np.full((len(speech), 2), NOBODY, np.int32)
        for number, (start, classes) in enumerate(zip(starts, windows, strict=True)):
            here = slice(start, start + width)
            speech[here] += taper * classes[:, _SPEECH_CLASSES].sum(axis=1)
            overlap[here] += taper * classes[:, _OVERLAP_CLASSES].sum(axis=1)
            weight[here] += taper
            ranked = np.argsort(-classes @ _MEMBERS, axis=1)[:, :2]
            deeper = taper > deepest[here]
            deepest[here][deeper] = taper[deeper]
            speakers[here][deeper] = ranked[deeper] + number * _MEMBERS.shape[1]
            change[here][deeper] = _changes(classes @ _MEMBERS, settings)[deeper]

        needed = np.where(
            activity.speaking, settings.seconded_speech_probability, settings.speech_probability
        )
        speaking = (speech / weight)[:frames] > needed
        onset = to_frames(settings.onset_seconds)
        for start in np.flatnonzero(changes(speaking) & speaking):
            speaking[max(0, start - onset) : start] = True
        return Segmentation(
            speaking,
            (overlap / weight)[:frames],
            change[:frames],
            speakers[:frames],
        )

    def _class_probabilities(self, samples: Floats, starts: Ints, width: int) -> Floats:
        """[windows, width, classes], on Earmark's frames rather than the network's."""
        batch = np.zeros((len(starts), 1, width * HOP), np.float32)
        for window, start in zip(batch, starts, strict=True):
            heard = samples[start * HOP : (start + width) * HOP]
            # The network evens out the level itself, but not of a very faint recording.
            window[0, : len(heard)] = heard / max(np.abs(heard).max(), 1e-9)
        log_probabilities = self.network.batch(batch)
        middles = (np.arange(width) + 0.5) * HOP
        nearest = np.round((middles - _FIELD_SAMPLES / 2) / _STEP_SAMPLES).astype(int)
        probabilities: Floats = np.exp(log_probabilities.take(nearest, axis=1, mode="clip"))
        return probabilities


def _changes(probabilities: Floats, settings: Settings) -> Mask:
    """Where another of [frames, local speakers] takes the lead, and keeps it until it is clear."""
    leader = probabilities.argmax(axis=1)
    runner_up, best = np.sort(probabilities, axis=1)[:, -2:].T
    takes_over, previous = np.zeros(len(leader), bool), None
    for start, end in runs(changes(leader)):
        if (best - runner_up)[start:end].max() > settings.change_lead:
            takes_over[start] = previous not in (None, leader[start])
            previous = leader[start]
    return takes_over


def _window_starts(frames: int, width: int, least_overlap: int) -> Ints:
    """As few windows as cover the frames, evenly spread."""
    last = max(0, frames - width)
    return np.linspace(0, last, 1 + math.ceil(last / (width - least_overlap))).round().astype(int)
