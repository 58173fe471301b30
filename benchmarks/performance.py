"""Print every table of docs/performance.md.

    python benchmarks/performance.py VOICES [--only TABLE...] [--threads N] [--share 0.05]

VOICES is any folder of speech. The rows that need CAM++ are left out where it cannot be had.
"""

import argparse
import os
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import interfaces
import parts
import processes
import server
from material import RATE, read_speech, write_clips
from timing import ENROLL, run, with_threads

from earmark import Audio
from earmark.audio.wav import wav_bytes
from earmark.embedding.campplus.prepared import fastest_network
from earmark.engines.catalogue import PRETRAINED

TABLES = {module.__name__: module.table for module in (processes, interfaces, server, parts)}


class Bench:
    """The material that the tables share. Each piece is made when it is first asked for."""

    def __init__(self, voices, scratch, share):
        self.speech, self._scratch, self._share = read_speech(voices, 900), scratch, share
        self.campplus = PRETRAINED["campplus"][1].if_available()
        self.engines = ["campplus", "builtin"] if self.campplus else ["builtin"]
        self._numbers = count()

    def sized(self, usual, least=1):
        return max(least, round(usual * self._share))

    def new_path(self):
        return self._scratch / f"new-{next(self._numbers)}"

    def clips(self, number, seconds):
        folder = self._scratch / f"{number}-of-{seconds}"
        return sorted(folder.glob("*/*")) or write_clips(self.speech, folder, number, seconds)

    def recording(self, seconds):
        path = self.new_path().with_suffix(".wav")
        path.write_bytes(wav_bytes(Audio(self.speech[: seconds * RATE], RATE)))
        return path

    @property
    def people(self):
        """Scoring costs the same however much each was enrolled from, so they say little."""
        return self.clips(self.sized(60, least=3), 5)

    def gallery(self, engine):
        if not (path := self._scratch / f"{engine}.db").exists():
            run(*ENROLL, self.people[0].parent.parent, "--engine", engine, "--gallery", path)
        return path


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("voices", type=Path)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--share", type=float, default=1, help="Shrink the inputs, to try it out.")
    arguments = parser.parse_args()
    with_threads(arguments.threads)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.voices, Path(scratch), arguments.share)
        bench.gallery("builtin")  # This and the next compile the kernels, which is not timed.
        if bench.campplus:
            fastest_network(bench.campplus.read_bytes())
        if "processes" in arguments.only and arguments.share == 1:
            os.environ["EARMARK_CACHE"] = str(bench.new_path())
        for name in arguments.only:
            began = time.perf_counter()
            TABLES[name](bench)
            print(f"{name} took {time.perf_counter() - began:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    main()
