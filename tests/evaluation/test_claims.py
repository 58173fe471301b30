from itertools import product

import numpy as np
import pytest
import scipy.stats

from earmark.evaluation.studies.common import Difference
from earmark.evaluation.studies.concatenation import FEATURE_SETS, MODELS, SIZES, Cell
from earmark.evaluation.studies.concatenation_report import claims


def test_the_interval_is_the_paired_t_tests():
    first, second = np.random.default_rng(0).normal([[85], [80]], 5, (2, 32))
    found = Difference.of(first - second, 480)
    expected = scipy.stats.ttest_rel(first, second).confidence_interval()
    assert (found.mean - found.margin, found.mean + found.margin) == pytest.approx(expected)
    assert [found.within(0), found.within(high=0), found.within(found.mean)] == [
        "Held",
        "Not held",
        "Cannot tell",
    ]


def test_eight_speakers_whom_every_system_identifies_refute_nothing():
    grid = product(("clean", "telephone"), FEATURE_SETS, MODELS, SIZES)
    cells = [Cell(*key, 1, 100.0, 120, 100.0, (100.0,) * 8) for key in grid]
    verdicts = {claim.statement: claim.verdict for claim in claims(cells)}
    assert "Not held" not in verdicts.values()
    assert verdicts["Telephone: full-rank LDA lifts VQ"] == "Cannot tell"
    assert verdicts["Ten eigenvalues hold 85 to 90% of J"] == "Cannot tell"
