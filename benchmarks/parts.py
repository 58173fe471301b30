"""Earmark's parts beside the libraries that do the same, within one process."""

from copy import copy
from functools import partial

import numpy as np
from material import RATE
from timing import VERSUS, heading, side_by_side, versus

from earmark import Audio
from earmark.embedding.campplus.prepared import fastest_network
from earmark.embedding.front_ends import front_end_of
from earmark.features import FrontEnd
from earmark.gallery.queries import identify
from earmark.models import Codebook, Mixture
from earmark.runtime.onnx import Network
from earmark.runtime.threads import parallel_map
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.recogniser import builtin_recogniser
from earmark.speech.clips import Speech
from earmark.speech.clips import read_speech as without_pauses


def briefly(ours, theirs):
    """A slow peer gets one turn, and a quick one as many as fit in a second."""
    ours()  # Compiling or loading its kernels is no part of the job.
    return side_by_side(ours, theirs, rounds=1, budget=1)


def spoken_frames(speech):
    """22 MFCC without the pauses. On digital silence a mixture with no variance floor collapses."""
    return FrontEnd()(without_pauses(Audio(speech, RATE)).audio)


def speakers_frames(speech, speakers=200):
    """22 MFCC of 20 s for each speaker."""
    frames = spoken_frames(speech)
    return [
        frames[start : start + 2000]
        for start in np.linspace(0, len(frames) - 2000, speakers).astype(int)
    ]


def mfcc(bench):
    import librosa

    theirs = partial(
        librosa.feature.mfcc,
        sr=RATE,
        n_mfcc=23,
        n_fft=512,
        win_length=400,
        hop_length=160,
        n_mels=40,
    )
    theirs(y=bench.speech[:RATE])
    front_end = FrontEnd()
    for length in (3, 600):
        audio = Audio(bench.speech[: length * RATE], RATE)
        times = briefly(partial(front_end, audio), partial(theirs, y=audio.samples))
        versus(f"MFCC, {length} s", "librosa", *times)


def lpc(bench):
    import pysptk

    def theirs(samples):
        window = np.hamming(200)
        for frame in np.lib.stride_tricks.sliding_window_view(samples, 200)[::100]:
            predictor = pysptk.lpc(frame * window, 10)
            pysptk.lpc2lsp(predictor), pysptk.lpc2c(predictor)

    front_end = FrontEnd(("lpc", "lsp", "lpcep"), 8000, hop_ms=12.5)
    for length in (3, 120):
        audio = Audio(
            bench.speech[: length * RATE : 2]
            + np.random.default_rng(0).normal(0, 1e-4, length * 8000),
            8000,
        )
        times = briefly(partial(front_end, audio), partial(theirs, audio.samples))
        versus(f"LPC, LSP and cepstra, {length} s", "pysptk", *times)


def fitted(work, voices, ours, theirs, compare):
    """Time both fitting every voice, and say how the fits compare."""
    our_fits, their_fits = [], []
    times = briefly(
        lambda: our_fits.append(parallel_map(ours, voices)),
        lambda: their_fits.append([copy(theirs).fit(v) for v in voices]),
    )
    quality = np.mean(list(map(compare, our_fits[0], their_fits[0], voices)))
    versus(work, "scikit-learn", *times, f"{compare.__name__} {quality:+.3f}")


def fitting_jobs(bench, speakers):
    """Many speakers' frames, and one long run of frames, each with its name."""
    long = spoken_frames(bench.speech)[: bench.sized(60_000, least=2000)]
    return (
        (f"{speakers} speakers", speakers_frames(bench.speech, bench.sized(speakers))),
        ("60,000 frames", [long]),
    )


def kmeans(bench):
    from sklearn.cluster import KMeans

    def distortion(codebook, theirs, frames):
        return -codebook.score(frames) * len(frames) / theirs.inertia_ - 1

    for (name, voices), size in zip(fitting_jobs(bench, 200), (32, 256), strict=True):
        ours, theirs = (
            partial(Codebook.fit, size=size),
            KMeans(size, init="random", n_init=1, random_state=0),
        )
        fitted(f"k-means, {name}, {size} cells", voices, ours, theirs, distortion)


def gmm(bench):
    from sklearn.mixture import GaussianMixture

    def likelihood(mixture, theirs, frames):
        return mixture.score(frames) - theirs.score(frames)

    for (name, voices), size in zip(fitting_jobs(bench, 50), (32, 128), strict=True):
        ours = partial(Mixture.fit, size=size)
        theirs = GaussianMixture(size, covariance_type="diag", random_state=0)
        doubles = [frames.astype(float) for frames in voices]  # It can fail in float32.
        fitted(f"GMM training, {name}, {size} components", doubles, ours, theirs, likelihood)


def scoring(bench):
    from sklearn.mixture import GaussianMixture

    voices = speakers_frames(bench.speech)
    theirs = [
        GaussianMixture(32, covariance_type="diag", random_state=0).fit(v.astype(float))
        for v in voices[::20]
    ] * 20
    gallery = Mixture(
        *(
            np.array([getattr(each, part) for each in theirs])
            for part in ("weights_", "means_", "covariances_")
        )
    )
    for length in (3, 20):
        frames = voices[0][: 100 * length]
        times = briefly(
            partial(gallery.score, frames),
            lambda frames=frames: [model.score(frames) for model in theirs],
        )
        versus(f"{length} s against 200 GMMs of 32", "scikit-learn", *times)


def large_gallery(bench):
    ready, audio = builtin_recogniser(), Audio(bench.speech[RATE : 4 * RATE], RATE)
    width = len(ready.engine.voiceprint(Speech(audio.samples)))
    rng, count = np.random.default_rng(0), bench.sized(100_000)
    enrolled = EnrolledSpeakers(
        ready, list(map(str, range(count))), rng.integers(-127, 128, (count, width), np.int8)
    )
    matrix = rng.standard_normal((count, ready.engine.embedders[0].size(False)), np.float32)

    def bare():
        vectors = [each.embed(Speech(audio.samples), False) for each in ready.engine.embedders]
        return matrix @ vectors[0]

    times = briefly(partial(identify, enrolled, audio, Query()), bare)
    versus("Identify among 100,000", "embedding and a bare product", *times)


def campplus(bench):
    if bench.campplus:
        model = bench.campplus.read_bytes()
        frames = front_end_of("3dspeaker", {})(
            without_pauses(Audio(bench.speech[: 20 * RATE], RATE)).head(3).samples
        )
        times = briefly(partial(fastest_network(model), frames), partial(Network(model), frames))
        versus("CAM++ on 3 s, one core", "ONNX Runtime", *times)


def table(bench):
    heading(*VERSUS)
    for part in (mfcc, lpc, kmeans, gmm, scoring, large_gallery, campplus):
        part(bench)
