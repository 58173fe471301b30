"""Timing, and the table that every benchmark prints."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from timeit import timeit

EARMARK = [str(Path(sys.executable).with_name("earmark"))]
#: Clips are cut blindly, so some hold two voices. They are still checked, but not refused.
ENROLL = [*EARMARK, "enroll", "--force", "--from"]
VERSUS = ("Work", "Earmark", "Peer", "Its time", "Ratio", "Note")


def with_threads(threads: int) -> None:
    """Start again with every library held to `threads`, and OpenBLAS free to pick its kernels."""
    limits = dict.fromkeys(
        ("EARMARK_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"),
        str(threads),
    )
    limits["ORT_DISABLE_TELEMETRY"] = "1"  # For the peers too.
    wanted = {
        k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    } | limits
    if wanted != dict(os.environ):
        os.execve(sys.executable, [sys.executable, *sys.argv], wanted)


def _best_in_a_turn(work: Callable[[], object]) -> float:
    """A quick job repeats until the threads that the last one left spinning have gone to sleep."""
    times: list[float] = []
    while sum(times) < 0.3:
        times.append(once(work))
    return min(times)


def side_by_side(*works: Callable[[], object], rounds: int = 3, budget: float = 3) -> list[float]:
    """Each one's best time. They take turns, so that a slow spell of the machine hits them all.

    There are at least `rounds` turns each, and as many more as fit in `budget` seconds.
    """
    turns: list[list[float]] = []
    deadline = time.perf_counter() + budget
    while len(turns) < rounds or time.perf_counter() < deadline:
        turns.append([_best_in_a_turn(work) for work in works])
    return [min(times) for times in zip(*turns, strict=True)]


def seconds(work: Callable[[], object], budget: float = 1.5) -> float:
    return side_by_side(work, rounds=1, budget=budget)[0]


def once(work: Callable[[], object]) -> float:
    return timeit(work, "gc.enable()", number=1, globals={"gc": gc})


def run(*command: object, **environment: str) -> str:
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | environment
    )
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return done.stdout


def duration(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def versus(work: str, peer: str, ours: float, theirs: float, note: str = "") -> None:
    row(work, duration(ours), peer, duration(theirs), f"{theirs / ours:.3g}x", note)
