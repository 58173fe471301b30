"""Time each part of Earmark beside its peer, with equal threads.

    python benchmarks/speed.py VOICES [--campplus FILE.onnx] [--threads N] [--only NAME...]

VOICES is any folder of speech. Rows whose peer is missing are left out, and say so.
"""

import argparse
import importlib.util
import os
import sys
import tempfile
from copy import copy
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from material import RATE, read_speech, write_clips
from timing import EARMARK, heading, run, seconds, versus, with_threads

from earmark import Audio
from earmark.decision.recogniser import default_recogniser
from earmark.features import FrontEnd
from earmark.kernels.threads import parallel_map
from earmark.models import Codebook, Mixture
from earmark.roster import Question, Roster
from earmark.speech.clips import Speech
from earmark.speech.clips import read_speech as without_pauses

PEERS = [sys.executable, Path(__file__).with_name("peers.py")]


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


def mfcc(speech, **_):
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
    theirs(y=speech[:RATE])
    front_end = FrontEnd()
    for length in (3, 600):
        audio = Audio(speech[: length * RATE], RATE)
        versus(
            f"MFCC, {length} s",
            seconds(partial(front_end, audio)),
            "librosa",
            seconds(partial(theirs, y=audio.samples)),
        )


def lpc(speech, **_):
    import pysptk

    def theirs(samples):
        window = np.hamming(200)
        for frame in np.lib.stride_tricks.sliding_window_view(samples, 200)[::100]:
            predictor = pysptk.lpc(frame * window, 10)
            pysptk.lpc2lsp(predictor), pysptk.lpc2c(predictor)

    front_end = FrontEnd(("lpc", "lsp", "lpcep"), 8000, hop_ms=12.5)
    for length in (3, 120):
        audio = Audio(
            speech[: length * RATE : 2] + np.random.default_rng(0).normal(0, 1e-4, length * 8000),
            8000,
        )
        versus(
            f"LPC, LSP and cepstra, {length} s",
            seconds(partial(front_end, audio)),
            "pysptk",
            seconds(partial(theirs, audio.samples)),
        )


def fitted(work, voices, ours, theirs, compare):
    """Time both fitting every voice, and say how the fits compare."""
    our_fits, their_fits = [], []
    our_time = seconds(lambda: our_fits.append(parallel_map(ours, voices)))
    their_time = seconds(lambda: their_fits.append([copy(theirs).fit(v) for v in voices]))
    quality = np.mean(list(map(compare, our_fits[0], their_fits[0], voices)))
    versus(work, our_time, "scikit-learn", their_time, f"{compare.__name__} {quality:+.3f}")


def kmeans(speech, **_):
    from sklearn.cluster import KMeans

    def distortion(codebook, theirs, frames):
        return -codebook.score(frames) * len(frames) / theirs.inertia_ - 1

    long = [spoken_frames(speech)[:60_000]]
    for name, voices, size in (
        ("200 speakers", speakers_frames(speech), 32),
        ("60,000 frames", long, 256),
    ):
        theirs = KMeans(size, init="random", n_init=1, random_state=0)
        fitted(
            f"k-means, {name}, {size} cells",
            voices,
            partial(Codebook.fit, size=size),
            theirs,
            distortion,
        )


def gmm(speech, **_):
    from sklearn.mixture import GaussianMixture

    def likelihood(mixture, theirs, frames):
        return mixture.score(frames) - theirs.score(frames)

    long = [spoken_frames(speech)[:60_000]]
    for name, voices, size in (
        ("50 speakers", speakers_frames(speech, 50), 32),
        ("60,000 frames", long, 128),
    ):
        theirs = GaussianMixture(size, covariance_type="diag", random_state=0)
        doubles = [frames.astype(float) for frames in voices]  # It can fail in float32.
        fitted(
            f"GMM training, {name}, {size} components",
            doubles,
            partial(Mixture.fit, size=size),
            theirs,
            likelihood,
        )


def scoring(speech, **_):
    from sklearn.mixture import GaussianMixture

    voices = speakers_frames(speech)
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
        their_time = seconds(lambda frames=frames: [model.score(frames) for model in theirs])
        versus(
            f"{length} s against 200 GMMs of 32",
            seconds(partial(gallery.score, frames)),
            "scikit-learn",
            their_time,
        )


def large_gallery(speech, **_):
    ready, audio = default_recogniser(), Audio(speech[RATE : 4 * RATE], RATE)
    width = len(ready.engine.voiceprint(Speech(audio.samples)))
    rng = np.random.default_rng(0)
    roster = Roster(
        ready, list(map(str, range(100_000))), rng.integers(-127, 128, (100_000, width), np.int8)
    )
    matrix = rng.standard_normal((100_000, ready.engine.embedders[0].size(False)), np.float32)

    def bare():
        vectors = [each.embed(Speech(audio.samples), False) for each in ready.engine.embedders]
        return matrix @ vectors[0]

    versus(
        "Identify among 100,000",
        seconds(partial(roster.identify, audio, Question())),
        "embedding and a bare product",
        seconds(bare),
    )


def processes(speech, campplus, scratch):
    """Whole processes, from files to decisions, against a gallery of 60."""
    clips, voices = (
        write_clips(speech, scratch / "clips", 1000, 3),
        write_clips(speech, scratch / "voices", 60, 20),
    )
    peers = {"sklearn": "librosa and scikit-learn"}
    peers |= {f"onnx:{campplus}": "CAM++ loop"} if campplus else {}
    peers |= {"resemblyzer": "Resemblyzer"} if importlib.util.find_spec("resemblyzer") else {}
    print(f"Peers found: {', '.join(peers.values())}", file=sys.stderr)
    timed = {}

    def theirs(peer, files):
        store = scratch / f"{peer[:4]}.models"
        if not store.exists():
            run(*PEERS, peer, "enrol", store, *voices)
        if (peer, len(files)) not in timed:
            timed[peer, len(files)] = seconds(partial(run, *PEERS, peer, "identify", store, *files))
        return timed[peer, len(files)]

    def ours(engine, files, **environment):
        gallery = scratch / f"{engine[:7]}.db"
        if not gallery.exists():
            run(
                *EARMARK,
                "enroll",
                "--from",
                scratch / "voices",
                "--engine",
                engine,
                "--gallery",
                gallery,
            )
        return seconds(
            partial(
                run, *EARMARK, "identify", "--json", "--gallery", gallery, *files, **environment
            ),
            4,
        )

    loop = f"onnx:{campplus}"
    rows = [
        ("classic", "sklearn", clips),
        ("builtin", loop, clips),
        (f"3dspeaker:{campplus}", loop, clips),
    ]
    for engine, peer, files in [
        *rows,
        ("builtin", "resemblyzer", clips[:1]),
        ("builtin", loop, clips[:1]),
    ]:
        if peer in peers:
            work = "1,000 short files" if len(files) > 1 else "One clip from a cold process"
            versus(
                f"{work}, `{engine.partition(':')[0]}`",
                ours(engine, files),
                peers[peer],
                theirs(peer, files),
            )
    if os.environ["EARMARK_THREADS"] != "1":
        versus(
            "1,000 short files, `builtin`",
            ours("builtin", clips),
            "itself on one core",
            ours("builtin", clips, EARMARK_THREADS="1"),
        )


def enrolment(speech, campplus, scratch):
    voices, fresh = (
        write_clips(speech, scratch / "many", 200, 20),
        (scratch / f"new-{n}.db" for n in count()),
    )

    def ours(**environment):
        return seconds(
            lambda: run(
                *EARMARK,
                "enroll",
                "--from",
                scratch / "many",
                "--gallery",
                next(fresh),
                **environment,
            )
        )

    taken = ours()
    if campplus:
        theirs = seconds(
            partial(run, *PEERS, f"onnx:{campplus}", "enrol", scratch / "many.models", *voices)
        )
        versus("Enrolling 200 speakers, `builtin`", taken, "CAM++ loop", theirs)
    versus(
        "Enrolling 200 speakers, `builtin`", taken, "itself on one core", ours(EARMARK_THREADS="1")
    )


PARTS = {
    part.__name__: part
    for part in (mfcc, lpc, kmeans, gmm, scoring, large_gallery, processes, enrolment)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("voices", type=Path)
    parser.add_argument("--campplus", type=Path)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    with_threads(arguments.threads)
    speech = read_speech(arguments.voices, 1200)
    heading("Work", "Earmark", "Peer", "Peer's time", "Ratio", "Note")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            PARTS[name](speech, campplus=arguments.campplus, scratch=Path(scratch))
