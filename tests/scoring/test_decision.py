import numpy as np
import pytest

from earmark.scoring.decision import DecisionRule


def named(scores, false_accept):
    verdicts = DecisionRule(false_accept).decide(scores)
    return [verdict.best if verdict.decision == "match" else None for verdict in verdicts]


def test_a_taken_name_needs_more_and_leaves_the_others_needing_less():
    scores = np.full((3, 4), -1.0)
    scores[0, 1], scores[1, 0], scores[2, 0] = (
        DecisionRule().threshold(4) - 0.03,
        6,
        DecisionRule().threshold(4),
    )
    assert named(scores, 0.01) == [1, 0, None]
    assert named(scores[:1], 0.01) == [None]
    scores[2, 0] = 5
    assert named(scores, 0.01) == [1, 0, 0]


@pytest.mark.parametrize("present", [0, 2, 5])
def test_guests_are_named_no_more_often_than_asked(present):
    rng, guests = np.random.default_rng(0), []
    for _ in range(1500):
        scores = rng.normal(size=(present + 2, 6))
        scores[range(present), range(present)] += 8
        chosen = named(scores, 0.05)
        assert chosen[:present] == list(range(present))
        guests += chosen[present:]
    assert 0.035 < np.mean([name is not None for name in guests]) < 0.06
