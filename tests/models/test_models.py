import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

from earmark.errors import InputError
from earmark.models import Codebook, GaussianFeatures, Lda, Mixture


def blobs(count=6, frames=300, width=5, seed=0):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(width, width))
    return [
        (rng.normal(size=(frames, width)) @ mixing + rng.normal(0, 3, width)).astype("f")
        for _ in range(count)
    ]


def joint_densities(mixture, frames):
    own = norm.logpdf(frames[:, None].astype(float), mixture.means, np.sqrt(mixture.variances)).sum(
        axis=2
    )
    return own + np.log(mixture.weights)


def test_kmeans_rounds_match_scikit_learn():
    frames = np.vstack(blobs())
    starts = frames[::225]
    theirs = KMeans(8, init=starts, n_init=1, max_iter=4, tol=0).fit(frames)
    ours = Codebook(starts).refine(frames, rounds=4)
    np.testing.assert_allclose(ours.centres, theirs.cluster_centers_, atol=1e-3)
    assert ours.score(frames) == pytest.approx(-theirs.inertia_ / len(frames), rel=1e-4)


def test_an_empty_cell_takes_half_of_the_largest():
    frames = np.array([[0], [1], [2], [3], [100]], np.float32)
    centres = Codebook(np.array([[1.0], [100], [1e4]], np.float32)).refine(frames, rounds=1).centres
    assert centres.ravel().tolist() == [0.5, 100, 2.5]


@pytest.mark.filterwarnings("ignore:Best performing")
def test_em_rounds_match_scikit_learn():
    frames = np.vstack(blobs())
    start = Mixture(np.full(6, 1 / 6), frames[::300].astype(float), np.full((6, 5), 9.0))
    theirs = GaussianMixture(
        6, covariance_type="diag", max_iter=4, tol=0, reg_covar=0,
        weights_init=start.weights, means_init=start.means, precisions_init=1 / start.variances,
    ).fit(frames.astype(float))  # fmt: skip
    ours = start.refine(frames, rounds=4, variance_floor=0)
    np.testing.assert_allclose(ours.weights, theirs.weights_, atol=1e-4)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=2e-3)
    np.testing.assert_allclose(ours.variances, theirs.covariances_, rtol=2e-3)


def test_a_mixture_starts_from_the_codebooks_cells():
    frames = np.vstack(blobs())
    centres = Codebook.fit(frames, 4, rounds=10).centres
    cells = ((frames[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    start = Mixture.fit(frames, 4, rounds=0, variance_floor=0)
    np.testing.assert_allclose(start.weights, np.bincount(cells) / len(frames), atol=1e-6)
    np.testing.assert_allclose(
        start.variances, [frames[cells == k].var(axis=0) for k in range(4)], rtol=1e-3
    )


@given(st.integers(1, 70), st.integers(1, 9), st.integers(1, 35), st.sampled_from([0.0, 300.0]))
def test_scores_match_scipy_for_any_shape_and_offset(count, size, width, offset):
    rng = np.random.default_rng(count)
    frames = (rng.normal(size=(count, width)) + offset).astype("f")
    shape = (3, size, width)
    gallery = Mixture(
        rng.dirichlet(np.ones(size), 3), rng.normal(size=shape) + offset, rng.uniform(0.3, 2, shape)
    )
    each = [
        Mixture(*parts)
        for parts in zip(gallery.weights, gallery.means, gallery.variances, strict=True)
    ]
    expected = np.array([logsumexp(joint_densities(one, frames), axis=1) for one in each])
    np.testing.assert_allclose(gallery.score(frames), expected.mean(axis=1), rtol=1e-4)
    np.testing.assert_allclose(each[0].frame_scores(frames), expected[0], rtol=1e-4, atol=1e-4)


def test_map_adaptation_follows_reynolds():
    world, frames = Mixture.fit(np.vstack(blobs()), 8), blobs()[0][:50]
    posteriors = softmax(joint_densities(world, frames), axis=1)
    expected = (posteriors.T @ frames + 16 * world.means) / (posteriors.sum(axis=0)[:, None] + 16)
    np.testing.assert_allclose(world.adapt(frames).means, expected, atol=1e-3)


def test_the_variance_floor_holds_on_repeated_frames():
    frames = np.repeat(np.array([[0, 5], [1, 5], [2, 5]], np.float32), 40, axis=0)
    mixture = Mixture.fit(frames, 8)
    assert mixture.variances[:, 0].min() == pytest.approx(0.01 * frames[:, 0].var(), rel=1e-3)
    assert np.isfinite(mixture.score(frames))


def test_fits_are_the_same_at_any_thread_count(monkeypatch):
    frames, fits = np.vstack(blobs(frames=3000)), []
    for threads in ("1", "3"):
        monkeypatch.setenv("EARMARK_THREADS", threads)
        fits.append(Mixture.fit(frames, 8).table)
    np.testing.assert_array_equal(*fits)


def test_lda_matches_scikit_learn():
    classes = blobs()
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(
        np.vstack(classes).astype(float), np.repeat(range(6), 300)
    )
    ours = Lda.fit(classes, 3, shrinkage=0)
    np.testing.assert_allclose(
        np.abs(ours.matrix), np.abs(theirs.scalings_.T[:3]), rtol=1e-3, atol=1e-4
    )
    assert ours.share_kept == pytest.approx(theirs.explained_variance_ratio_[:3].sum())


def test_lda_gives_each_speaker_an_equal_prior():
    classes = [frames[:count] for frames, count in zip(blobs(3), (30, 100, 300), strict=True)]
    within = np.mean([np.cov(frames.T, bias=True) for frames in classes], axis=0)
    between = np.cov(np.array([frames.mean(axis=0) for frames in classes]).T, bias=True)
    expected = np.trace(scipy.linalg.solve(within, between))
    assert Lda.fit(classes, shrinkage=0).separability == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("speakers", [1, 2])
def test_full_rank_lda_stays_full_rank_with_few_speakers(speakers):
    classes = blobs(speakers)
    lda = Lda.fit(classes, shrinkage=0)
    within = np.mean([np.cov(lda(frames).T, bias=True) for frames in classes], axis=0)
    np.testing.assert_allclose(within, np.eye(5), atol=1e-3)


def test_each_reading_of_the_gaussian_features():
    frames = np.vstack(blobs())
    gaussians = GaussianFeatures.fit(frames, 7).gaussians
    joint = joint_densities(gaussians, frames)
    logs = joint - np.log(gaussians.weights)
    np.testing.assert_allclose(GaussianFeatures(gaussians)(frames), logs, rtol=1e-4)
    np.testing.assert_allclose(
        GaussianFeatures(gaussians, "posterior")(frames), softmax(joint, axis=1), atol=1e-4
    )
    ratios = (GaussianFeatures(gaussians, "density")(frames) / np.exp(logs))[logs > -25]
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-3)


@pytest.mark.parametrize("frames", [np.zeros((3, 2)), np.full((9, 2), np.nan), np.zeros(9)])
def test_unusable_frames_are_refused(frames):
    with pytest.raises(InputError, match="rames"):
        Mixture.fit(frames, 4)


def test_frames_of_another_width_are_refused():
    with pytest.raises(InputError, match="3 dimensions and the model 5"):
        Mixture.fit(blobs()[0], 2).score(np.zeros((4, 3)))
