import numpy as np
import pytest

from earmark.decision.calibration import Calibration, threshold
from earmark.decision.casting import cast

TABLE = np.ones((2, 5))


def calibration(origin):
    return Calibration(0 * TABLE, TABLE, origin)


def test_a_taken_name_needs_more_and_leaves_the_others_needing_less():
    scores = np.full((3, 4), -1.0)
    scores[0, 1], scores[1, 0], scores[2, 0] = threshold(0.01, 4) - 0.03, 6, threshold(0.01, 4)
    assert cast(scores, calibration("user"), 0.01) == [1, 0, None]
    assert cast(scores[:1], calibration("user"), 0.01) == [None]
    scores[2, 0] = 5
    assert cast(scores, calibration("user"), 0.01) == [1, 0, 0]


@pytest.mark.parametrize("origin", ["user", "rough"])
@pytest.mark.parametrize("present", [0, 2, 5])
def test_guests_are_named_no_more_often_than_asked(origin, present):
    rng, guests = np.random.default_rng(0), []
    for _ in range(1500):
        scores = rng.normal(size=(present + 2, 6))
        scores[range(present), range(present)] += 8
        chosen = cast(scores, calibration(origin), 0.05)
        assert chosen[:present] == list(range(present))
        guests += chosen[present:]
    assert 0.02 < np.mean([name is not None for name in guests]) < 0.07
