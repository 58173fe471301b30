import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from earmark import Gallery
from earmark.assets import ASSETS
from earmark.engines.base import Scores
from earmark.errors import InputError, NotCalibratedError
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.metrics import cllr
from earmark.evaluation.protocol import calibration_voices
from earmark.scoring.calibration import SECONDS, Calibration
from earmark.scoring.decision import DecisionRule
from earmark.scoring.fitting import Trials, TrialSpeaker, fit_calibration, logistic_line
from earmark.speech.clips import Speech, read_speech
from earmark.training.recipe import is_held_out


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
    np.testing.assert_allclose(calibration.standardise(scores, 8), [1.2, 1.2], atol=0.1)
    for seconds in (48, 600):  # Impostors spread 13% further by then, and no more.
        widened = calibration.standardise(scores, 8) / calibration.standardise(scores, seconds)
        np.testing.assert_allclose(widened, 1.13, atol=0.005)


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


@pytest.fixture(scope="module")
def readers():
    """Real people's speech: the first 4.5 s of each to enrol, and the rest to test.

    Those from 24 to 31 were held out of builtin's training, so it cannot know them by heart.
    """
    files = sorted((ASSETS / "cohort").iterdir())
    unheard = [file for file in files if is_held_out(file.stem, speech_seconds=10)][:8]
    others = [file for file in files if file not in unheard]
    speeches = [read_speech(file) for file in (*others[:24], *unheard, *others[24:36])]
    return [TrialSpeaker(s.head(4.5), Speech(s.samples[72_000:])) for s in speeches]


@pytest.mark.parametrize(
    ("engine", "fewest_named"), [("classic", 6), ("ubm.toml", 4), ("builtin", 8)]
)
def test_calibrating_makes_an_engine_open_set_with_true_llrs(
    engine, fewest_named, readers, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ubm.toml").write_text('[model]\nkind = "gmm-ubm"')
    gallery = Gallery(tmp_path / "voices.db", engine)
    known, members, strangers = readers[:24], readers[24:32], readers[32:]
    gallery.enroll_many({str(n): [member.enrolment.audio] for n, member in enumerate(members)})
    if engine != "builtin":
        assert gallery.identify(strangers[0].test.audio).decision == "closest"
        with pytest.raises(NotCalibratedError, match="earmark calibrate"):
            gallery.verify("0", members[0].test.audio)
    gallery.calibrate(known)
    clips = [each.test.audio for each in (*members, *strangers)]
    results = list(Gallery(gallery.path).identify_many(clips, top=8))
    assert sum(result.speaker == str(n) for n, result in enumerate(results[:8])) >= fewest_named
    # At 1%, two or more of twelve strangers are named in fewer than one run in a hundred.
    assert sum(result.decision != "unknown" for result in results[8:]) <= 1
    llrs = [
        (c.speaker == str(n), c.llr) for n, result in enumerate(results) for c in result.candidates
    ]
    targets, impostors = (np.array([llr for own, llr in llrs if own == kind]) for kind in (1, 0))
    assert cllr(targets, impostors) < 0.3  # 1 is what knowing nothing costs.


def test_too_few_speakers_to_calibrate_on(gallery, corpus):
    with pytest.raises(InputError, match="needs 8 speakers"):
        gallery.calibrate(calibration_voices(read_corpus(corpus))[:3])
