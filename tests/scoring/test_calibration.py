import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from support import clip

from earmark import Gallery
from earmark.engines.base import Scores
from earmark.errors import InputError, NotCalibratedError
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.protocol import calibration_voices
from earmark.scoring.calibration import SECONDS, Calibration
from earmark.scoring.decision import DecisionRule
from earmark.scoring.fitting import Trials, fit_calibration, logistic_line


@pytest.mark.parametrize("speakers", [1, 5, 100])
def test_the_threshold_holds_the_rate_at_any_gallery_size(speakers):
    best = np.random.default_rng(0).normal(size=(40_000, speakers)).max(axis=1)
    assert np.mean(best > DecisionRule(0.02).threshold(speakers)) == pytest.approx(0.02, abs=0.003)


def test_a_calibration_recovers_the_strangers_distribution_by_length_and_band():
    rng = np.random.default_rng(0)
    trials = [
        [Trials(rng.normal(9, 1, 50), rng.normal(band, 1 + n, 20_000)) for n in range(len(SECONDS))]
        for band in (0, 1)
    ]
    calibration = Calibration.from_json(fit_calibration(trials).to_json())
    scores = Scores(np.array([6.0, 7.0]), np.array([False, True]))
    np.testing.assert_allclose(calibration.standardise(scores, 2), [2, 2], atol=0.1)
    np.testing.assert_allclose(calibration.standardise(scores, 600), [1.2, 1.2], atol=0.1)


def test_the_llr_line_matches_scikit_learn():
    rng = np.random.default_rng(0)
    targets, strangers = rng.normal(2, 1, 4000), rng.normal(0, 1, 9000)
    labels = np.repeat([1, 0], [4000, 9000])
    theirs = LogisticRegression(class_weight="balanced").fit(
        np.r_[targets, strangers][:, None], labels
    )
    assert logistic_line(targets, strangers) == pytest.approx(
        (theirs.coef_[0, 0], theirs.intercept_[0]), rel=0.01
    )


@pytest.mark.parametrize("engine", ["classic", "lda-gmm", "builtin"])
def test_calibrating_makes_an_engine_open_set_with_llrs(engine, corpus, tmp_path):
    gallery = Gallery(tmp_path / "voices.db", engine)
    gallery.enroll("june", clip("june-1"))
    if engine != "builtin":
        assert gallery.identify(clip("carlo-3")).decision == "closest"
        with pytest.raises(NotCalibratedError, match="earmark calibrate"):
            gallery.verify("june", clip("june-3"))
    gallery.calibrate(calibration_voices(read_corpus(corpus)))
    gallery.enroll("allison", clip("allison-1"))
    # The made-up speakers are much alike, so at 1% the threshold would shut out everybody.
    known, stranger = Gallery(gallery.path).identify_many(
        [clip("june-3"), clip("carlo-3")], false_accept=0.2
    )
    assert (known.speaker, stranger.decision) == ("june", "unknown")
    assert known.candidates[0].llr > 0 > stranger.candidates[0].llr


def test_too_few_speakers_to_calibrate_on(gallery, corpus):
    with pytest.raises(InputError, match="needs 8 speakers"):
        gallery.calibrate(calibration_voices(read_corpus(corpus))[:3])
