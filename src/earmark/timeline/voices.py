"""The voices of one live stream, which are known again by how they sound in it."""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from earmark.arrays import Floats
from earmark.engines.probe import Probe
from earmark.timeline.steps import Step
from earmark.timeline.tries import SpeechPool


@dataclass(frozen=True)
class LiveSettings:
    """Lengths count steps of 0.24 s. Similarities are on the scale of `Voices.similarity`."""

    #: Each step of speech ends a window of this length, which is embedded.
    window_steps: int = 4
    #: The builtin network's share in a window's cosines, beside another engine's.
    second_opinion_share: float = 0.35
    #: A pause this long ends the turn.
    stop_steps: int = 4

    #: A window less similar than this to the present voice, or more to another, adds to the doubt.
    doubt_similarity: float = 0.58
    #: The shortfalls add up, and at this much a new turn begins.
    change_doubt: float = 0.33

    #: A turn joins a known voice at this similarity, or at the lower one if it is about to end.
    join_similarity: float = 0.7
    last_chance_similarity: float = 0.45
    #: Before then, one window needs this much more, two windows half as much more, and so on.
    brief_margin: float = 0.1
    #: A voice with a name is joined at this, but only if the gallery agrees.
    join_name_similarity: float = 0.45
    #: If a turn is this similar and this long, a score that one stranger in ten reaches will do.
    sure_similarity: float = 0.9
    sure_steps: int = 8
    sure_score: float = 1.3
    #: A turn that has joined no voice is somebody new once it is this long. One that is this
    #: similar to a guest, or to a voice with a name, may be that voice, and is given longer.
    new_voice_steps: int = 7
    plausible_similarity: float = 0.28
    plausible_name_similarity: float = 0.6
    plausible_voice_steps: int = 13
    #: A turn that ends with no label still ends the turn before it, if it is this long.
    interruption_steps: int = 5

    #: A voice is first put to the gallery with this much speech, and again when that has grown.
    first_try_steps: int = 5
    try_growth: float = 1.4
    #: A voice with no name is tried at least this often, and a name is checked this often.
    retry_steps: int = 10
    recheck_steps: int = 60

    #: What is assumed until the stream shows otherwise: the cosine of one voice's neighbouring
    #: windows, and that of two people heard at length.
    usual_consistency: float = 0.35
    usual_overlap: float = 0.25
    #: Past this many, the voice that has said least is forgotten.
    most_voices: int = 256


@dataclass(frozen=True, eq=False)
class Centroid:
    """A sum of windows' embeddings, which are centred unit vectors."""

    total: Floats
    windows: int = 1

    def __add__(self, other: "Centroid") -> "Centroid":
        return Centroid(self.total + other.total, self.windows + other.windows)

    def __sub__(self, other: "Centroid") -> "Centroid":
        return Centroid(self.total - other.total, self.windows - other.windows)

    def cosine(self, other: "Centroid") -> float:
        squared_lengths = float(self.total @ self.total) * float(other.total @ other.total)
        return float(self.total @ other.total) / math.sqrt(max(squared_lengths, 1e-12))


@dataclass(frozen=True, eq=False)
class Window:
    steps: tuple[Step, ...]
    centroid: Centroid


@dataclass(eq=False)
class HeardVoice:
    """Every turn starts as a voice of its own, and most soon join one that is known."""

    centroid: Centroid
    #: Its latest speech, and how many steps it has had in all.
    speech: SpeechPool = field(default_factory=SpeechPool)
    steps: int = 0
    #: That speech as the gallery last heard it, and how many steps the voice had then.
    probe: Probe | None = None
    probed_at_steps: int = 0
    name: str | None = None
    guest: str | None = None
    #: The guests' labels that it has lost since it was last announced.
    former_labels: list[str] = field(default_factory=list)

    @property
    def label(self) -> str | None:
        return self.name or self.guest

    @property
    def windows(self) -> int:
        return self.centroid.windows

    def add(self, window: Window) -> None:
        self.centroid += window.centroid
        self.hear(window.steps[-1])

    def hear(self, step: Step) -> None:
        self.speech.add(step.samples)
        self.steps += 1

    def take_name(self, name: str | None) -> None:
        self.name = name
        if name and self.guest:
            self.former_labels.append(self.guest)
            self.guest = None

    def absorb(self, other: "HeardVoice") -> None:
        """Where both have a guest's label, that of the one who has said more stays."""
        longer_first = sorted((self, other), key=lambda voice: -voice.windows)
        labels = [voice.guest for voice in longer_first if voice.guest]
        self.guest = labels[0] if labels else None
        self.former_labels += other.former_labels + labels[1:]
        self.take_name(self.name or other.name)
        self.centroid += other.centroid
        self.speech.absorb(other.speech)
        self.steps += other.steps


class Voices:
    """The voices that have a label, and a similarity that means the same in any room."""

    def __init__(self, settings: LiveSettings) -> None:
        self._settings = settings
        self.known: list[HeardVoice] = []
        self._neighbour_cosines = deque([settings.usual_consistency] * 8, maxlen=400)
        self._consistency, self._overlap = settings.usual_consistency, settings.usual_overlap

    def note_neighbours(self, earlier: Window, later: Window) -> None:
        """Learn from two windows that touch how steadily one voice embeds here."""
        self._neighbour_cosines.append(earlier.centroid.cosine(later.centroid))
        # Above the median, since some pairs straddle a change of speaker.
        self._consistency = float(np.clip(np.percentile(self._neighbour_cosines, 65), 0.05, 0.95))

    def note_overlap(self) -> None:
        """Learn how alike different people sound here. A shared room makes them more so."""
        longest = sorted(self.known, key=lambda voice: -voice.windows)[:6]
        pairs = [
            self._long_run_cosine(one.centroid, other.centroid)
            for one, other in combinations(longest, 2)
        ]
        self._overlap = float(np.clip(np.mean([self._settings.usual_overlap, *pairs]), 0, 0.6))

    def similarity(self, one: Centroid, other: Centroid) -> float:
        """About 1 for the same person and 0 for another, however little either has said."""
        return (self._long_run_cosine(one, other) - self._overlap) / (1 - self._overlap)

    def nearest(self, heard: Centroid, other_than: HeardVoice) -> tuple[HeardVoice | None, float]:
        """The most similar voice, and how similar it is."""
        scored = (
            (voice, self.similarity(heard, voice.centroid))
            for voice in self.known
            if voice is not other_than
        )
        return max(scored, key=lambda pair: pair[1], default=(None, -math.inf))

    def called(self, name: str | None) -> HeardVoice | None:
        return next((voice for voice in self.known if name and voice.name == name), None)

    def remember(self, voice: HeardVoice) -> None:
        if voice not in self.known:
            if len(self.known) == self._settings.most_voices:
                self.known.remove(min(self.known, key=lambda each: each.windows))
            self.known.append(voice)

    def join(self, voice: HeardVoice, into: HeardVoice) -> HeardVoice:
        if voice in self.known:
            self.known.remove(voice)
        into.absorb(voice)
        return into

    def _long_run_cosine(self, one: Centroid, other: Centroid) -> float:
        """The cosine that the two would have if both had spoken at length."""
        return one.cosine(other) / (
            self._reliability(one.windows) * self._reliability(other.windows)
        )

    def _reliability(self, windows: int) -> float:
        """The cosine between a mean of overlapping windows and the voice (Spearman-Brown)."""
        independent = 1 + (windows - 1) / self._settings.window_steps
        consistency = self._consistency
        return math.sqrt(independent * consistency / (1 + (independent - 1) * consistency))
