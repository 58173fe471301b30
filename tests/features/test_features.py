import kaldi_native_fbank as kaldi
import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, samples

from earmark import Audio
from earmark.embedding.front_ends import front_end_of
from earmark.errors import InputError
from earmark.features import Filterbank, Framing, FrontEnd
from earmark.features.deltas import deltas
from earmark.features.lpc import lpc, lpc_cepstra
from earmark.features.lsp import lsp
from earmark.features.mel import davis_mermelstein_edges
from earmark.features.voicing import voiced_frames

PAPER = Framing(8000, 25, 12.5)


def windowed(signal, framing):
    frames = np.lib.stride_tricks.sliding_window_view(signal.astype(float), framing.length)[
        :: framing.hop
    ]
    return (frames - frames.mean(axis=1, keepdims=True)) * np.hamming(framing.length)


@pytest.fixture(scope="module")
def speech():
    """At 8 kHz, with a little noise so that every frame is well conditioned."""
    signal = samples("carlo-3", 0, 2, rate=8000)
    return signal + np.random.default_rng(0).normal(0, 0.01, len(signal)).astype(np.float32)


@given(
    st.sampled_from([8000, 16000, 22050, 44100]),
    st.floats(5, 60),
    st.floats(2, 70),
    st.integers(0, 4000),
)
def test_filterbank_matches_a_naive_twin(rate, frame_ms, hop_ms, extra):
    bank = Filterbank(Framing(rate, frame_ms, hop_ms), bands=12)
    signal = (
        np.random.default_rng(extra).normal(size=bank.framing.length + extra).astype(np.float32)
    )
    power = np.abs(np.fft.rfft(windowed(signal, bank.framing), bank.fft_size)) ** 2
    expected = np.log(np.maximum(power @ bank.weights.T, np.finfo(np.float32).eps))
    np.testing.assert_allclose(bank.log_energies(signal), expected, atol=2e-3)
    np.testing.assert_allclose(
        bank.cepstra(signal, 8), scipy.fft.dct(expected, norm="ortho")[:, 1:9], atol=2e-3
    )


@pytest.mark.parametrize(
    ("family", "window", "scale"), [("wespeaker", "hamming", 32768), ("3dspeaker", "povey", 1)]
)
def test_network_input_matches_kaldi(family, window, scale):
    signal = samples("june-3", 0, 2)
    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = 80
    bank = kaldi.OnlineFbank(options)
    bank.accept_waveform(RATE, signal * scale)
    bank.input_finished()
    expected = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])
    np.testing.assert_allclose(
        front_end_of(family, {})(signal), expected - expected.mean(axis=0), atol=5e-3
    )


def test_davis_mermelstein_bank_is_linear_then_five_an_octave():
    edges = davis_mermelstein_edges(4000)
    np.testing.assert_allclose(
        edges[[1, 5, 10, 11, 15, 20]], [100, 500, 1000, 1148.7, 2000, 4000], atol=0.1
    )
    weights = Filterbank(PAPER, scale="davis-mermelstein").weights
    np.testing.assert_allclose(weights.argmax(axis=1) * 8000 / 256, edges[1:-1], atol=31.25)


def test_lpc_solves_the_normal_equations_and_expands_bandwidth(speech):
    expected = []
    for frame in windowed(speech, PAPER):
        lags = np.correlate(frame, frame, "full")[len(frame) - 1 :]
        expected.append(-scipy.linalg.solve_toeplitz(lags[:10], lags[1:11]))
    np.testing.assert_allclose(lpc(speech, PAPER), expected, atol=5e-3)
    damping = np.exp(-np.pi * 15 * np.arange(1, 11) / 8000)
    np.testing.assert_allclose(lpc(speech, PAPER, 10, 15), lpc(speech, PAPER) * damping, atol=1e-6)


def test_lpc_cepstra_and_lsp_match_sptk(speech):
    pysptk = pytest.importorskip("pysptk", reason="pysptk needs a compiler; the dev extra has it")
    predictors = lpc(speech, PAPER)
    theirs = np.array([pysptk.lpc(frame, 10) for frame in windowed(speech, PAPER)])
    np.testing.assert_allclose(predictors, theirs[:, 1:], atol=5e-3)
    np.testing.assert_allclose(
        lpc_cepstra(predictors), [pysptk.lpc2c(a)[1:] for a in theirs], atol=5e-3
    )
    lines = [pysptk.lpc2lsp(a, numsp=1024, maxiter=12)[1:] for a in theirs]
    np.testing.assert_allclose(lsp(predictors), lines, atol=2e-3)


def test_lpc_cepstra_are_the_cepstrum_of_the_all_pole_spectrum(speech):
    predictors = lpc(speech, PAPER, 10, 15)
    spectrum = np.abs(np.fft.rfft(np.insert(predictors, 0, 1, axis=1).astype(float), 8192))
    np.testing.assert_allclose(
        lpc_cepstra(predictors), -2 * np.fft.irfft(np.log(spectrum))[:, 1:11], atol=1e-4
    )


@given(st.lists(st.floats(-0.8, 0.8), min_size=1, max_size=14))
def test_lsp_are_the_roots_of_the_sum_and_difference_polynomials(reflections):
    polynomial = np.ones(1)
    for k in reflections:
        polynomial = np.append(polynomial, 0) + k * np.append(polynomial, 0)[::-1]
    padded = np.append(polynomial, 0)
    angles = np.angle(
        np.concatenate([np.roots(padded + padded[::-1]), np.roots(padded - padded[::-1])])
    )
    expected = np.sort(angles[(angles > 1e-7) & (angles < np.pi - 1e-7)])
    np.testing.assert_allclose(lsp(polynomial[None, 1:])[0], expected, atol=3e-3)


def test_deltas_match_a_savitzky_golay_slope():
    frames = np.random.default_rng(0).normal(size=(30, 4))
    expected = scipy.signal.savgol_filter(frames, 5, 1, deriv=1, axis=0, mode="nearest")
    np.testing.assert_allclose(deltas(frames), expected, atol=1e-12)


@pytest.mark.parametrize("pitch", [90, 160, 320])
def test_voiced_frames_keep_a_buzz_and_drop_hiss_and_silence(pitch):
    buzz = 0.3 * scipy.signal.sawtooth(2 * np.pi * pitch * np.arange(8000) / 8000)
    hiss = np.random.default_rng(0).normal(0, 0.2, 8000)
    voiced = voiced_frames(np.concatenate([buzz, hiss, np.zeros(8000)]), PAPER)
    assert voiced[:78].all()
    assert voiced[81:].mean() < 0.03


@pytest.mark.parametrize(
    "signal", [np.zeros(4000), np.ones(4000), np.sin(np.arange(4000.0)), np.zeros(0)]
)
def test_degenerate_signals_give_finite_features(signal):
    front_end = FrontEnd(
        ("mfcc", "fbank", "lpc", "lpcep", "lsp"), deltas=2, voiced_only=True, remove_mean=True
    )
    frames = front_end(Audio(signal, RATE))
    assert frames.shape[1] == len(front_end.columns) == 3 * (22 + 40 + 30)
    assert np.isfinite(frames).all()


def test_features_are_the_same_at_any_thread_count(monkeypatch):
    long = Audio(np.tile(samples("june-1"), 4), RATE)
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("EARMARK_THREADS", threads)
        results.append(FrontEnd(("mfcc", "lsp"))(long))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    "settings",
    [
        {"mfcc_count": 40},
        {"high_hz": 9000},
        {"hop_ms": 0},
        {"kinds": ()},
        {"kinds": ("lsp",), "lpc_order": 99},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError):
        FrontEnd(**settings)
