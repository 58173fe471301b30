"""Time each part of Earmark beside its peer, with equal threads.

    python benchmarks/speed.py VOICES [--campplus FILE.onnx] [--threads N] [--only NAME...]

VOICES is any folder of speech. Rows whose peer is missing are left out, and say so.
"""

import argparse
import importlib.util
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from material import RATE, read_speech, write_clips
from timing import EARMARK, ENROLL, heading, run, side_by_side, versus, with_threads

from earmark import Audio
from earmark.features import FrontEnd
from earmark.gallery.queries import identify
from earmark.models import Codebook, Mixture
from earmark.runtime.threads import parallel_map
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.recogniser import builtin_recogniser
from earmark.speech.clips import Speech
from earmark.speech.clips import read_speech as without_pauses

PEERS = [sys.executable, Path(__file__).with_name("peers.py")]
ONE_CORE = {"EARMARK_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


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
        times = side_by_side(partial(front_end, audio), partial(theirs, y=audio.samples))
        versus(f"MFCC, {length} s", "librosa", *times)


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
        times = side_by_side(partial(front_end, audio), partial(theirs, audio.samples))
        versus(f"LPC, LSP and cepstra, {length} s", "pysptk", *times)


def fitted(work, voices, ours, theirs, compare):
    """Time both fitting every voice, and say how the fits compare."""
    our_fits, their_fits = [], []
    times = side_by_side(
        lambda: our_fits.append(parallel_map(ours, voices)),
        lambda: their_fits.append([copy(theirs).fit(v) for v in voices]),
        budget=10,
    )
    quality = np.mean(list(map(compare, our_fits[0], their_fits[0], voices)))
    versus(work, "scikit-learn", *times, f"{compare.__name__} {quality:+.3f}")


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
        times = side_by_side(
            partial(gallery.score, frames),
            lambda frames=frames: [model.score(frames) for model in theirs],
        )
        versus(f"{length} s against 200 GMMs of 32", "scikit-learn", *times)


def large_gallery(speech, **_):
    ready, audio = builtin_recogniser(), Audio(speech[RATE : 4 * RATE], RATE)
    width = len(ready.engine.voiceprint(Speech(audio.samples)))
    rng = np.random.default_rng(0)
    enrolled = EnrolledSpeakers(
        ready, list(map(str, range(100_000))), rng.integers(-127, 128, (100_000, width), np.int8)
    )
    matrix = rng.standard_normal((100_000, ready.engine.embedders[0].size(False)), np.float32)

    def bare():
        vectors = [each.embed(Speech(audio.samples), False) for each in ready.engine.embedders]
        return matrix @ vectors[0]

    times = side_by_side(partial(identify, enrolled, audio, Query()), bare)
    versus("Identify among 100,000", "embedding and a bare product", *times)


def processes(speech, campplus, scratch):
    """Whole processes, from files to decisions, against a gallery of 60."""
    clips = write_clips(speech, scratch / "clips", 1000, 3)
    voices = write_clips(speech, scratch / "voices", 60, 20)
    stores = (scratch / f"store-{n}" for n in count())

    def ours(engine):
        gallery = ["--gallery", next(stores)]
        run(*ENROLL, scratch / "voices", "--engine", engine, *gallery)
        return partial(run, *EARMARK, "identify", "--json", *gallery)

    def theirs(peer):
        run(*PEERS, peer, "enrol", store := next(stores), *voices)
        return partial(run, *PEERS, peer, "identify", store)

    def race(files, *commands, **options):
        return side_by_side(*(partial(command, *files) for command in commands), **options)

    many, cold, builtin = "1,000 short files", "One clip from a cold process", ours("builtin")
    times = race(clips, ours("classic"), theirs("sklearn"))
    versus(f"{many}, `classic`", "librosa and scikit-learn", *times)
    if campplus:
        loop = theirs(f"onnx:{campplus}")
        own, borrowed, looped = race(clips, builtin, ours(f"3dspeaker:{campplus}"), loop)
        versus(f"{many}, `builtin`", "CAM++ loop", own, looped)
        versus(f"{many}, CAM++ as the engine", "CAM++ loop", borrowed, looped)
        versus(f"{cold}, `builtin`", "CAM++ loop", *race(clips[:1], builtin, loop, rounds=8))
    if importlib.util.find_spec("resemblyzer"):
        times = race(clips[:1], builtin, theirs("resemblyzer"), rounds=5)
        versus(f"{cold}, `builtin`", "Resemblyzer", *times)
    else:
        print("Resemblyzer is not installed, so its row is left out.", file=sys.stderr)


def cores(speech, scratch, **_):
    """Beside one core, and beside the most that these cores can give: a process for each."""
    clips = write_clips(speech, scratch / "batch", 1000, 3)
    write_clips(speech, scratch / "enrolled", 60, 20)
    gallery = ["--gallery", scratch / "cores.db"]
    run(*ENROLL, scratch / "enrolled", "--engine", "builtin", *gallery)
    identify = partial(run, *EARMARK, "identify", "--json", *gallery)

    def in_processes(files):
        workers = int(os.environ["EARMARK_THREADS"])
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(lambda n: identify(*files[n::workers], **ONE_CORE), range(workers)))

    for files in clips, clips * 5:
        threads, alone, apart = side_by_side(
            partial(identify, *files),
            partial(identify, *files, **ONE_CORE),
            partial(in_processes, files),
            budget=120,
        )
        work, note = f"{len(files):,} short files", f"a process a core gives {alone / apart:.3g}x"
        versus(f"{work}, `builtin`", "itself on one core", threads, alone, note)


def enrolment(speech, campplus, scratch):
    voices = write_clips(speech, scratch / "many", 200, 20)
    fresh = (scratch / f"new-{n}" for n in count())

    def ours(**environment):
        run(
            *ENROLL,
            scratch / "many",
            "--engine",
            "builtin",
            "--gallery",
            next(fresh),
            **environment,
        )

    peers = {"itself on one core": partial(ours, **ONE_CORE)}
    if campplus:
        peers["CAM++ loop"] = partial(
            run, *PEERS, f"onnx:{campplus}", "enrol", next(fresh), *voices
        )
    own, *others = side_by_side(ours, *peers.values())
    for peer, taken in zip(peers, others, strict=True):
        versus("Enrolling 200 speakers, `builtin`", peer, own, taken)


PARTS = {
    part.__name__: part
    for part in (mfcc, lpc, kmeans, gmm, scoring, large_gallery, processes, cores, enrolment)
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
    if not arguments.campplus:
        print("With no --campplus, its rows are left out.", file=sys.stderr)
    heading("Work", "Earmark", "Peer", "Peer's time", "Ratio", "Note")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            PARTS[name](speech, campplus=arguments.campplus, scratch=Path(scratch))
