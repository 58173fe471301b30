"""How far a timeline is from a reference, by the definitions of pyannote.metrics.

Overlapping speech is scored, and so is the whole recording.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from earmark.arrays import Floats, Ints
from earmark.errors import InputError
from earmark.formats.names import composed
from earmark.results import Timeline, Turn

#: Stretches shorter than this are rounding errors.
_INSTANT_SECONDS = 1e-6
#: Stands for everybody who is not enrolled. No name is empty.
_GUEST = ""


@dataclass(frozen=True)
class DiarizationErrors:
    """Seconds count once for each person who speaks in them. Add these to pool recordings."""

    speech_seconds: float = 0.0
    missed_seconds: float = 0.0
    false_alarm_seconds: float = 0.0
    #: Given to the wrong voice, once voices are paired with the reference's as well as can be.
    confusion_seconds: float = 0.0
    #: Given the wrong label, when the enrolled must have their own names and guests none.
    wrong_name_seconds: float = 0.0
    #: The reference's speakers, and the sum of their Jaccard errors.
    speakers: int = 0
    jaccard_errors: float = 0.0

    def __add__(self, other: "DiarizationErrors") -> "DiarizationErrors":
        return DiarizationErrors(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def share(self, seconds: float) -> float:
        """Of the reference's speech. Where it has none, any error is the whole."""
        return seconds / self.speech_seconds if self.speech_seconds else float(seconds > 0)

    @property
    def der(self) -> float:
        """The diarization error rate."""
        return self.share(self.missed_seconds + self.false_alarm_seconds + self.confusion_seconds)

    @property
    def jer(self) -> float:
        """The Jaccard error rate, in which each speaker counts the same however little they say."""
        return self.jaccard_errors / self.speakers if self.speakers else 1.0


def diarization_errors(
    reference: Timeline, found: Timeline, enrolled: Collection[str] = (), collar: float = 0.0
) -> DiarizationErrors:
    """Score one recording, from 0 to `found.seconds`.

    Args:
        reference: The true turns.
        found: The turns to score.
        enrolled: The names that `found` could have given.
        collar: Seconds left unscored around each boundary of the reference, half on either side.

    Raises:
        InputError: The collar is negative or not a number.
    """
    if not 0 <= collar < np.inf:
        raise InputError(f"The collar is {collar:g}; give 0 or more seconds.")
    truth = [turn for turn in reference.turns if turn.end - turn.start > _INSTANT_SECONDS]
    edges, seconds = _scored_stretches(truth, found, collar)
    said, heard = (_activity(turns, edges, seconds) for turns in (truth, found.turns))
    people, voices = linear_sum_assignment((said * seconds) @ heard.T, maximize=True)
    speaking, guessed = said.sum(axis=0), heard.sum(axis=0)
    answered = np.minimum(speaking, guessed)
    rightly_grouped = np.minimum(said[people], heard[voices]).sum(axis=0)

    in_both = ((said[people] > 0) & (heard[voices] > 0)) @ seconds
    in_either = ((said[people] > 0) | (heard[voices] > 0)) @ seconds

    named = [_as_guests(turns, enrolled) for turns in (truth, found.turns)]
    rightly_named = np.zeros(len(seconds))
    for name in {turn.speaker for turn in named[0]}:
        own = ([turn for turn in turns if turn.speaker == name] for turns in named)
        rightly_named += np.minimum(*(_depth(_spans(turns), edges) for turns in own))

    return DiarizationErrors(
        speech_seconds=float(speaking @ seconds),
        missed_seconds=float((speaking - answered) @ seconds),
        false_alarm_seconds=float((guessed - answered) @ seconds),
        confusion_seconds=float((answered - rightly_grouped) @ seconds),
        wrong_name_seconds=float((answered - rightly_named) @ seconds),
        speakers=len(said),
        jaccard_errors=float(len(said) - (in_both / in_either).sum()),
    )


def _scored_stretches(
    truth: Sequence[Turn], found: Timeline, collar: float
) -> tuple[Floats, Floats]:
    """The edges of stretches within which nothing changes, and the seconds that each counts for."""
    collars = _spans(truth).reshape(-1, 1) + np.array([-collar, collar]) / 2
    whole = np.array([[0.0, found.seconds]])
    edges = np.unique(np.concatenate([_spans(truth), _spans(found.turns), collars, whole]))
    is_scored = (_depth(whole, edges) > 0) & (_depth(collars, edges) == 0)
    return edges, np.diff(edges) * (is_scored & (np.diff(edges) > _INSTANT_SECONDS))


def _spans(turns: Iterable[Turn]) -> Floats:
    return np.array([(turn.start, turn.end) for turn in turns], float).reshape(-1, 2)


def _depth(spans: Floats, edges: Floats) -> Ints:
    """How many of the spans cover each stretch between two edges."""
    begun, ended = (np.searchsorted(np.sort(times), edges[:-1], "right") for times in spans.T)
    return np.asarray(begun - ended, np.int32)


def _activity(turns: Sequence[Turn], edges: Floats, seconds: Floats) -> Ints:
    """[speakers, stretches], for the speakers who are heard in some scored stretch."""
    labels = sorted({turn.speaker for turn in turns})
    rows = (_depth(_spans(t for t in turns if t.speaker == label), edges) for label in labels)
    scored = [row for row in rows if row @ seconds > 0]
    return np.array(scored, np.int32).reshape(len(scored), len(seconds))


def _as_guests(turns: Iterable[Turn], enrolled: Collection[str]) -> list[Turn]:
    names = ((turn, composed(turn.speaker)) for turn in turns)
    return [replace(turn, speaker=name if name in enrolled else _GUEST) for turn, name in names]
