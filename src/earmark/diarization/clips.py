"""Whether a clip is one voice and, if not, which parts are whose.

The clip is embedded in windows rather than whole, which costs next to nothing more. Their mean
serves as the clip's embedding, and their differences show a second voice.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from earmark.arrays import Floats, as_float32, unit_length
from earmark.audio.signal import SPEECH_RATE
from earmark.engines.cosine import CosineEngine
from earmark.speech.clips import Speech

WINDOW_SECONDS = 1.75
#: Less speech than this is taken for one voice: halves of it are too short to compare.
SHORTEST_SECONDS = 2 * WINDOW_SECONDS
#: Of a longer clip, only so many windows are embedded, evenly spread.
_MOST_WINDOWS = 120
#: The cosine between two windows of one voice, and how many pairs that guess counts for.
_USUAL_COSINE, _USUAL_PAIRS = 0.57, 2
#: A brief voice is looked for again in windows this long and this far apart.
_BRIEF_SECONDS, _BRIEF_STEP_SECONDS = 1.5, 0.4


@dataclass(frozen=True)
class Evidence:
    """What it takes to call two groups of windows two voices."""

    #: The most that their mean cosine may be, as a share of the mean cosine within them.
    ratio: float
    #: How far under 1 that share must be for each unit of its standard error, which grows as
    #: the groups shrink.
    margin: float
    fewest_windows: int = 1


#: Splits about one clip of one voice in eight. For use where something else has the last word.
SUSPICION = Evidence(ratio=0.72, margin=0.33)
#: For a claim, where a second voice that goes unnoticed lets a stranger in.
CAUTION = Evidence(ratio=0.8, margin=0.24)
#: One voice in about seventy differs this much from itself, as a reader who acts a part does.
#: Enough to refuse a clip on, unless other evidence speaks for one person.
PRESUMPTION = Evidence(ratio=0.62, margin=0.6, fewest_windows=2)
#: Enough to refuse a clip on, whatever else is known.
PROOF = Evidence(ratio=0.47, margin=0.58, fewest_windows=2)


@dataclass(frozen=True, eq=False)
class Window:
    #: In samples of the speech.
    start: int
    end: int
    #: The network's embedding, and the same once centred.
    embedding: Floats
    vector: Floats


@dataclass(frozen=True, eq=False)
class Tally:
    """All that is needed to compare a group of windows with another."""

    total: Floats
    count: int

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Tally":
        return cls(np.sum([window.vector for window in windows], axis=0), len(windows))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.total + other.total, self.count + other.count)

    def ratio(self, other: "Tally") -> float:
        """The mean cosine between the two groups, over that within them: near 1 for one voice."""
        between = float(self.total @ other.total) / (self.count * other.count)
        groups = (self, other)
        # A sum's squared length is its count, plus the cosine of each ordered pair in it.
        cosines = sum(float(each.total @ each.total) - each.count for each in groups)
        pairs = sum(each.count * (each.count - 1) for each in groups)
        within = (cosines + _USUAL_PAIRS * _USUAL_COSINE) / (pairs + _USUAL_PAIRS)
        return between / max(within, 0.1)

    def distance(self, other: "Tally") -> float:
        """How far `ratio` is under 1, for each unit of its standard error."""
        return (1 - self.ratio(other)) / math.sqrt(1 / self.count + 1 / other.count)

    def is_another_voice(self, other: "Tally", needed: Evidence) -> bool:
        return (
            min(self.count, other.count) >= needed.fewest_windows
            and self.ratio(other) < needed.ratio
            and self.distance(other) > needed.margin
        )


def _window(speech: Speech, engine: CosineEngine, start: int, end: int) -> Window:
    narrowband = speech.narrowband
    embedding = engine.embedders[0].embed(Speech(speech.samples[start:end]), narrowband)
    return Window(start, end, embedding, engine.centred([embedding], narrowband)[0])


def windows_of(speech: Speech, engine: CosineEngine) -> list[Window]:
    count = max(1, round(speech.seconds / WINDOW_SECONDS))
    spans = list(pairwise(np.linspace(0, len(speech.samples), count + 1).astype(int).tolist()))
    chosen = np.linspace(0, count - 1, min(count, _MOST_WINDOWS)).round().astype(int)
    return [_window(speech, engine, *spans[index]) for index in chosen]


def group_by_voice(windows: Sequence[Window], needed: Evidence) -> list[list[Window]]:
    """Halve the windows where they differ most, for as long as the halves are two voices."""
    if len(windows) < 2 * needed.fewest_windows:
        return [list(windows)]
    vectors = as_float32([window.vector for window in windows])
    centred = vectors - vectors.mean(axis=0)
    order = np.argsort(np.linalg.eigh(centred @ centred.T)[1][:, -1])  # Along their main axis.
    running = np.cumsum(vectors[order], axis=0)
    cuts = {
        cut: (Tally(running[cut - 1], cut), Tally(running[-1] - running[cut - 1], len(order) - cut))
        for cut in range(needed.fewest_windows, len(order) - needed.fewest_windows + 1)
    }
    best = max(cuts, key=lambda cut: cuts[cut][0].distance(cuts[cut][1]))
    if not cuts[best][0].is_another_voice(cuts[best][1], needed):
        return [list(windows)]
    halves = ([windows[index] for index in np.sort(half)] for half in np.split(order, [best]))
    groups = [group for half in halves for group in group_by_voice(half, needed)]
    return sorted(groups, key=lambda group: group[0].start)


def closer_looks(
    own: Sequence[Window], rest: Sequence[Window], speech: Speech, engine: CosineEngine
) -> list[Window]:
    """Shorter windows around a voice of one window, or of two neighbours; else none.

    Windows are cut blindly, so a command of 2 s may fill none of them, and a little of another
    voice spoils an embedding. One of these lies wholly within the command.
    """
    if len(own) > 2 or len(rest) < 3 or own[-1].start > own[0].end:
        return []
    length, step = (round(each * SPEECH_RATE) for each in (_BRIEF_SECONDS, _BRIEF_STEP_SECONDS))
    middle = (own[0].start + own[-1].end - length) // 2
    starts = np.clip(middle + step * np.arange(-2, 3), 0, len(speech.samples) - length)
    return [_window(speech, engine, start, start + length) for start in np.unique(starts).tolist()]


def seconds_of(windows: Sequence[Window]) -> float:
    return sum(window.end - window.start for window in windows) / SPEECH_RATE


def speech_of(windows: Sequence[Window], speech: Speech) -> tuple[Speech, Floats]:
    """Those windows' samples, each heard once, and their mean embedding."""
    heard = np.zeros(len(speech.samples), bool)
    for window in windows:
        heard[window.start : window.end] = True
    embedding = unit_length(np.sum([window.embedding for window in windows], axis=0))
    return speech if heard.all() else Speech(speech.samples[heard]), embedding
