import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import binomtest
from sklearn.metrics import log_loss, roc_curve, top_k_accuracy_score

from earmark.evaluation import metrics


@given(st.integers(0, 999), st.sampled_from([1, 6]))
def test_eer_min_dcf_and_cllr_match_scikit_learn(seed, decimals):
    rng = np.random.default_rng(seed)
    targets, strangers = rng.normal(2, 1, 60).round(decimals), rng.normal(0, 1, 300).round(decimals)
    labels, scores = np.repeat([1, 0], [60, 300]), np.r_[targets, strangers]
    accepts, hits, _ = roc_curve(labels, scores, drop_intermediate=False)
    eer = brentq(lambda rate: 1 - rate - np.interp(rate, accepts, hits), 0, 1)
    assert metrics.equal_error_rate(targets, strangers) == pytest.approx(eer, abs=1e-6)
    assert metrics.min_dcf(targets, strangers) == pytest.approx((1 - hits + 99 * accepts).min())
    bits = log_loss(
        labels, 1 / (1 + np.exp(-scores)), sample_weight=np.where(labels, 5, 1)
    ) / np.log(2)
    assert metrics.cllr(targets, strangers) == pytest.approx(bits)


def test_ranks_match_scikit_learn_and_ties_are_errors():
    scores, truth = np.random.default_rng(0).normal(size=(90, 9)), np.arange(90) % 9
    assert np.mean(metrics.ranks(scores, truth) <= 3) == pytest.approx(
        top_k_accuracy_score(truth, scores, k=3)
    )
    assert metrics.ranks(np.zeros((1, 4)), np.array([0])) == 4


@pytest.mark.parametrize("right", [0, 70, 100])
def test_the_interval_is_wilsons_and_widens_when_errors_share_speakers(right):
    correct = np.arange(100) < right
    wilson = binomtest(right, 100).proportion_ci(method="wilson")
    assert metrics.confidence_interval(correct, np.arange(100)) == pytest.approx(wilson, abs=1e-6)
    if 0 < right < 100:
        fewer = binomtest(7, 10).proportion_ci(method="wilson")
        assert metrics.confidence_interval(correct, np.arange(100) // 10) == pytest.approx(
            fewer, abs=1e-6
        )


def test_the_open_set_rate_on_a_worked_example():
    scores, truth = np.array([[9.0, 1], [5, 2], [6, 3], [0, 2.5]]), np.array([0, 0, 1, 1])
    assert [metrics.open_set_rate(scores, truth, rate) for rate in (0.01, 0.25)] == [0.25, 0.75]
