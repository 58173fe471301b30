"""Time each command at a usual size and at ten times it, and a gallery of 10 beside 10,000.

python benchmarks/scaling.py VOICES
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from timeit import timeit

from material import RATE, read_speech, write_clips
from timing import EARMARK, duration, heading, once, row, run, seconds

from earmark import Audio, Gallery

BUILTIN = ["--engine", "builtin"]


def timed(*arguments):
    return duration(once(lambda: run(*EARMARK, *arguments)))


def commands(speech, folder, scale):
    """Each command's arguments, with the size of its input in words."""
    people, minutes, files = 10 * scale, scale, 20 * scale
    write_clips(speech, folder / "voices", people, 20)
    write_clips(speech, folder / "archive", files, 5)
    (long,) = write_clips(speech, folder / "long", 1, 60 * minutes)
    gallery = ["--gallery", folder / "voices.db"]
    return {
        "enroll --from (10 speakers)": [
            "enroll",
            "--force",
            "--from",
            folder / "voices",
            *BUILTIN,
            *gallery,
        ],
        "speakers list (10)": ["speakers", "list", *gallery],
        "speakers export (10)": ["speakers", "export", folder / "exported", *gallery],
        "identify (1 minute)": ["identify", long, *gallery],
        "verify (1 minute)": ["verify", "00000", long, *gallery],
        "compare (1 minute)": ["compare", long, long, *gallery],
        "features (1 minute)": ["features", long, "--out", folder / "features.npy"],
        "timeline (1 minute)": ["timeline", long, "--segmenter", "builtin", *gallery],
        "scan (20 files)": [
            "scan",
            folder / "archive",
            "--index",
            folder / "index.db",
            "--segmenter",
            "builtin",
            *gallery,
        ],
        "evaluate (10 speakers)": ["evaluate", folder / "voices", "--enrol-seconds", 8, *BUILTIN],
        "calibrate (10 speakers)": ["calibrate", folder / "voices", *gallery],
        "engine use lda-gmm (10 speakers)": ["engine", "use", "lda-gmm", *gallery],
    }


def cloned(gallery, speakers):
    """A gallery of copies of its one speaker: enrolling them all would take long."""
    path = shutil.copy(gallery.path, gallery.path.with_stem(str(speakers)))
    with closing(sqlite3.connect(path)) as database, database:
        for n in range(2, speakers + 1):
            database.execute("INSERT INTO speakers VALUES (?, ?)", (n, str(n)))
            database.execute(
                "INSERT INTO clips SELECT ?, ?, digest, source, samples FROM clips WHERE id = 1",
                (n, n),
            )
            database.execute("INSERT INTO speech SELECT ?, pcm FROM speech WHERE clip = 1", (n,))
            database.execute(
                "INSERT INTO voiceprints SELECT ?, vector FROM voiceprints WHERE speaker = 1", (n,)
            )
    return path


def gallery_costs(path, voice):
    enrolling, removing = [], []
    for _ in range(5):
        enrolling.append(timeit(lambda: Gallery(path).enroll("new", voice, force=True), number=1))
        removing.append(timeit(lambda: Gallery(path).remove("new"), number=1))
    return {
        "Open": seconds(lambda: Gallery(path).engine, 0.2),
        "Read the voiceprints": seconds(lambda: Gallery(path).enrolled()),
        "Enrol one speaker": min(enrolling),
        "Remove one speaker": min(removing),
    }


def main(voices):
    speech = read_speech(voices, 900)
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (commands(speech, Path(scratch, str(scale)), scale) for scale in (1, 10))
        heading("Command (usual size)", "Usual", "Ten times")
        row("--help", duration(seconds(lambda: run(*EARMARK, "--help"))), "")
        for name in small:
            row(name, timed(*small[name]), timed(*large[name]))
        gallery = Gallery(Path(scratch, "one.db"), "builtin")
        gallery.enroll("1", Audio(speech[: 5 * RATE], RATE))
        few, many = (
            gallery_costs(cloned(gallery, n), Audio(speech[-20 * RATE :], RATE))
            for n in (10, 10_000)
        )
        heading("In Python", "10 speakers", "10,000")
        for name in few:
            row(name, duration(few[name]), duration(many[name]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
