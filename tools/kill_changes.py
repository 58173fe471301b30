"""Kill each kind of change to a gallery at random moments, and check what is left.

    python tools/kill_changes.py [KILLS]

Every gallery must be wholly old or wholly new. Needs POSIX, for `fork`.
"""

import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

# Threads and fork do not mix.
os.environ["EARMARK_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from earmark import Gallery
from earmark.assets import ASSETS
from earmark.scoring.fitting import TrialSpeaker
from earmark.speech.clips import read_speech

Change = Callable[[Gallery], object]


def contents(path: Path) -> int:
    Gallery(path).enrolled()  # Opening it is what rolls back a half-written change.
    with closing(sqlite3.connect(path)) as database:
        rows = [database.execute("PRAGMA integrity_check").fetchall()]
        rows += [
            database.execute(f"SELECT * FROM {t}").fetchall()
            for t in ("speakers", "clips", "speech", "voiceprints")
        ]
        rows.append(
            database.execute("SELECT engine, fingerprint, calibration FROM setup").fetchall()
        )
    return hash(tuple(map(tuple, rows)))


def attempt(
    original: Path, change: Change, delay: float | None, from_first_write: bool
) -> tuple[int, float]:
    """What a copy holds after `change` is killed `delay` seconds in, and how long it ran."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(original, folder))
        journal = Path(folder, f"{original.name}-journal")
        if not (child := os.fork()):
            try:
                signal.alarm(60)
                change(Gallery(path))
            finally:
                os._exit(0)
        while from_first_write and not journal.exists():
            if os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                break
        start = time.perf_counter()
        if delay is not None:
            time.sleep(delay)
            os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        seconds = time.perf_counter() - start
        return contents(path), seconds


def main(kills: int) -> None:
    examples = ASSETS / "examples"
    pieces = [read_speech(path).clips(2) for path in sorted(examples.glob("*-[12].opus"))]
    voices = [TrialSpeaker(clips[0], clips[1].head(0.5)) for clips in pieces]
    changes: dict[str, Change] = {
        "enroll": lambda gallery: gallery.enroll("new", examples / "allison-3.opus"),
        "remove": lambda gallery: gallery.remove("june"),
        "engine use": lambda gallery: gallery.use_engine("classic"),
        "calibrate": lambda gallery: gallery.calibrate(voices),
    }
    random.seed(0)
    torn = 0
    with tempfile.TemporaryDirectory() as folder:
        original = Gallery(Path(folder, "voices.db"))
        original.enroll_many({name: [examples / f"{name}-3.opus"] for name in ("june", "carlo")})
        for name, change in changes.items():
            # Writing is a sliver of each change, so every other kill is aimed there.
            (new, whole), (_, writing) = (
                attempt(original.path, change, None, aim) for aim in (False, True)
            )
            states = {contents(original.path): "old", new: "new"}
            delays = [
                (random.uniform(0, 1.1 * (writing if n % 2 else whole)), bool(n % 2))
                for n in range(kills)
            ]
            seen = Counter(
                states.get(attempt(original.path, change, *delay)[0], "torn") for delay in delays
            )
            print(f"{name}: {seen['old']} old, {seen['new']} new, {seen['torn']} torn", flush=True)
            torn += seen["torn"] + (len(states) < 2)
    sys.exit(bool(torn))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
