"""Timing, and the table that every benchmark prints."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

EARMARK = [str(Path(sys.executable).with_name("earmark"))]


def with_threads(threads: int) -> None:
    """Start again with every library held to `threads`, and OpenBLAS free to pick its kernels."""
    limits = dict.fromkeys(
        ("EARMARK_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"),
        str(threads),
    )
    wanted = {
        k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    } | limits
    if wanted != dict(os.environ):
        os.execve(sys.executable, [sys.executable, *sys.argv], wanted)


def seconds(work: Callable[[], object], budget: float = 1.5) -> float:
    """The best of as many runs as fit in `budget`; a quick job always gets a warm one."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < 3 and times[-1] < 2 * budget):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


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


def versus(work: str, ours: float, peer: str, theirs: float, note: str = "") -> None:
    row(work, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}x", note)
