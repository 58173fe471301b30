"""Segmenters: where there is speech, where two people speak at once, and where one takes over."""

import logging
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from earmark.arrays import Floats, Ints, Mask
from earmark.diarization.settings import Settings
from earmark.errors import InputError
from earmark.speech.detector import Activity

SEGMENTERS = ("pyannote", "builtin")
NOBODY = -1


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A row for each 20 ms frame of one block of audio."""

    speaking: Mask
    #: The probability that two people speak at once.
    overlap: Floats
    #: Whether somebody else seems to take over at this frame.
    change: Mask
    #: [frames, 2]: the likeliest speaker and the next, or `NOBODY`. These are local speakers: one
    #: number is one person, but a person may get a new number every few seconds.
    speakers: Ints


class Segmenter(Protocol):
    """Keeps nothing between calls, so blocks can be segmented on any thread, in any order."""

    @property
    def name(self) -> str:
        """What `load_segmenter` knows it by."""

    def segment(self, activity: Activity, settings: Settings) -> Segmentation:
        """Analyse a block of any length, in which the builtin detector has marked the speech."""


class BuiltinSegmenter:
    """The speech detector alone. It needs no download and is fast, but hears no overlap."""

    name = "builtin"

    def segment(self, activity: Activity, settings: Settings) -> Segmentation:
        frames = len(activity.speaking)
        return Segmentation(
            activity.speaking,
            overlap=np.zeros(frames, np.float32),
            change=np.zeros(frames, bool),
            speakers=np.full((frames, 2), NOBODY, np.int32),
        )


def load_segmenter(name: str | None = None) -> Segmenter:
    """A segmenter by name. Its network is downloaded if need be, and loaded once.

    Args:
        name: `pyannote` or `builtin`. None means `pyannote` if it can be had; if not, `builtin`
            stands in and one line is logged.

    Raises:
        DownloadError: `pyannote` was asked for by name, and the hub did not give it.
        EngineError: The file in its place is not a segmentation network.
        InputError: There is no such segmenter.
    """
    if name == "builtin":
        return BuiltinSegmenter()
    from earmark.diarization.pyannote import SEGMENTATION_MODEL, PyannoteSegmenter

    if name == "pyannote":
        return PyannoteSegmenter.load(SEGMENTATION_MODEL.require())
    if name is not None:
        raise InputError(f"There is no segmenter {name!r}. Use {' or '.join(SEGMENTERS)}.")
    if path := SEGMENTATION_MODEL.if_available():
        return PyannoteSegmenter.load(path)
    _announce_stand_in()
    return BuiltinSegmenter()


@cache
def _announce_stand_in() -> None:
    """Said once, however many recordings follow."""
    logging.getLogger("earmark").warning(
        "Using the builtin segmenter, which hears no overlaps, since pyannote's cannot be "
        "downloaded now. To try again: --segmenter pyannote"
    )
