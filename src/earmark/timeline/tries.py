"""Asking the gallery about a live voice again and again, within one false-accept rate.

A stranger's score is mostly a lasting likeness between two people, and only a little of it is the
luck of the words. So tries at one growing pool of speech are far from independent: however many
there are, they name about three times as many strangers as one try does. Only new speech, judged by
itself, is a new chance. Each such round gets a smaller share of the rate.
"""

from collections import deque

import numpy as np

from earmark.arrays import Floats
from earmark.engines.probe import Probe
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.speech.clips import Speech

#: In steps of 0.24 s. Speech is embedded once, in pieces as long as an enrolment's.
_PIECE_STEPS = 10
#: A round is this many pieces, about a minute. The pool holds no more.
_POOLED_PIECES = 25
ROUND_STEPS = _POOLED_PIECES * _PIECE_STEPS
#: What all the tries of a round count as. Readers gave 1.8 to 2.6, and rarer scores give more.
_TRIES_IN_A_ROUND = 3.5
#: The share of the rate that is left after the first round. Few people are first named later.
_LATER_SHARE = 0.1
#: Audio waits for the next try, which with nobody enrolled never comes.
_MOST_WAITING_STEPS = 80
#: Less than this at the end of the pool is not worth embedding.
_FEWEST_STEPS = 3


def rule_for_round(rule: DecisionRule, number: int) -> DecisionRule:
    """The rule for every try in a round, counted from 1.

    The rounds' shares add up to 1, so the rate holds for an endless stream.
    """
    share = 1 - _LATER_SHARE if number == 1 else _LATER_SHARE / (number * (number - 1))
    return rule.shared_among(_TRIES_IN_A_ROUND / share)


class SpeechPool:
    """The latest minute of one voice's speech, over all its turns."""

    def __init__(self) -> None:
        self._pieces: deque[Probe] = deque(maxlen=_POOLED_PIECES)
        self._waiting: deque[Floats] = deque(maxlen=_MOST_WAITING_STEPS)

    def add(self, step_samples: Floats) -> None:
        self._waiting.append(step_samples)

    def absorb(self, other: "SpeechPool") -> None:
        self._pieces.extend(other._pieces)
        self._waiting.extend(other._waiting)

    def probe(self, enrolled: EnrolledSpeakers) -> Probe:
        """Of all of it. There must be some."""

        def heard(steps: list[Floats]) -> Probe:
            return enrolled.probe(Speech(np.concatenate(steps)))

        while len(self._waiting) >= _PIECE_STEPS:
            self._pieces.append(heard([self._waiting.popleft() for _ in range(_PIECE_STEPS)]))
        if self._pieces and len(self._waiting) < _FEWEST_STEPS:
            return Probe.mean(self._pieces)
        return Probe.mean([*self._pieces, heard(list(self._waiting))])
