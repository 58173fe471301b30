"""Whole commands, from files to decisions, beside a script that does the same with a peer."""

import importlib.util
import sys
from functools import partial
from pathlib import Path

from timing import EARMARK, ENROLL, VERSUS, duration, heading, once, row, run, side_by_side, versus

PEERS = [sys.executable, Path(__file__).with_name("peers.py")]
ONE_CORE = {"EARMARK_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
LOOP = "CAM++ in an ONNX Runtime loop"


def ours(bench, engine):
    return partial(run, *EARMARK, "identify", "--json", "--gallery", bench.gallery(engine))


def theirs(bench, peer):
    run(*PEERS, peer, "enrol", store := bench.new_path(), *bench.people)
    return partial(run, *PEERS, peer, "identify", store)


def cold_clip(bench, loop):
    commands = [*(ours(bench, engine) for engine in bench.engines), loop]
    clip = bench.clips(1, 3)
    turns = [partial(command, *clip) for command in commands]
    *own, looped = side_by_side(*turns, rounds=bench.sized(3), budget=0)
    for engine, taken in zip(bench.engines, own, strict=True):
        versus(f"One clip from a cold process, `{engine}`", LOOP, taken, looped)
    if importlib.util.find_spec("resemblyzer"):
        other = once(partial(theirs(bench, "resemblyzer"), *clip))
        versus("One clip from a cold process, `builtin`", "Resemblyzer", own[-1], other)


def many_files(bench, loop):
    clips = bench.clips(bench.sized(1000), 3)
    own = {engine: once(partial(ours(bench, engine), *clips)) for engine in bench.engines}
    if loop:
        looped = once(partial(loop, *clips))
        for engine, taken in own.items():
            versus(f"1,000 files of 3 s, `{engine}`", LOOP, taken, looped)
    alone = once(partial(ours(bench, "builtin"), *clips, **ONE_CORE))
    versus("1,000 files of 3 s, `builtin`", "itself on one core", own["builtin"], alone)
    few = clips[: bench.sized(200)]
    times = (
        once(partial(each, *few)) for each in (ours(bench, "classic"), theirs(bench, "sklearn"))
    )
    versus("200 files of 3 s, `classic`", "librosa and scikit-learn", *times)


def enrolment(bench):
    voices = bench.clips(bench.sized(30), 20)
    looped = once(
        partial(run, *PEERS, f"onnx:{bench.campplus}", "enrol", bench.new_path(), *voices)
    )
    for engine in bench.engines:
        options = "--engine", engine, "--gallery", bench.new_path()
        taken = once(partial(run, *ENROLL, voices[0].parent.parent, *options))
        versus(f"Enrolling 30 people from 20 s, `{engine}`", LOOP, taken, looped)


def first_use(bench):
    """With an empty cache, which then serves the rest of the run."""
    options = "--engine", "campplus", "--gallery", bench.new_path()
    command = partial(run, *ENROLL, bench.clips(1, 10)[0].parent.parent, *options)
    row("The first enrolment, which calibrates `campplus`", duration(once(command)), *[""] * 4)


def table(bench):
    heading(*VERSUS)
    loop = None
    if bench.campplus:
        first_use(bench)
        cold_clip(bench, loop := theirs(bench, f"onnx:{bench.campplus}"))
        enrolment(bench)
    many_files(bench, loop)
