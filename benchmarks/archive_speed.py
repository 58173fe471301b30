"""How fast an index is made and searched, and in how much memory.

    python benchmarks/archive_speed.py FOLDER_OF_SPEECH ENGINE [--hours 10000] [--minutes 4]

The large index is synthetic: hour-long episodes of 300 turns, each with one of twenty hosts and
three guests, half of whom are new. Its voices are random, spread as the cohort's are. Real
recordings are added to it, and the times are those of whole commands.
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from material import RATE, read_speech
from synthetic_index import add_episode, new_index
from timing import EARMARK, duration, heading, row, run

from earmark import Audio, Gallery
from earmark.archive import store
from earmark.arrays import unit_length
from earmark.audio.wav import wav_bytes
from earmark.diarization.segmenters import load_segmenter
from earmark.speech.clips import Speech

HOSTS, GUESTS, TURNS = 20, 3, 300
#: How far an appearance lies from its person, for a cosine of about 0.8 between two of them.
SESSION_NOISE = 0.5
#: Commands start from this small program, since a child's peak memory begins at its parent's.
WATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
out = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=True).stdout
elapsed, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
print([elapsed, used.ru_utime + used.ru_stime, used.ru_maxrss, len(out.splitlines())])
"""


def fill(path, gallery, hours, speech):
    """Link by the truth, as linking 10,000 episodes one by one would outlast the benchmark."""
    rng, recogniser = np.random.default_rng(0), gallery.for_timelines().recogniser
    engine, cohort = recogniser.engine, recogniser.cohort[0]
    example = engine.probe(Speech(speech[: 20 * RATE]), telephone=True)

    def direction():
        like_the_cohort = unit_length(rng.standard_normal(len(cohort), np.float32) @ cohort)
        return unit_length(like_the_cohort + unit_length(rng.standard_normal(cohort.shape[1])) / 2)

    def probe_of(person):
        centred = unit_length(people[person] + SESSION_NOISE * direction())
        wide, narrow = (
            centre + centred * (1 - centre @ centre) ** 0.5 for centre in engine.centres
        )
        others, by_telephone = example.vectors[1:], example.telephone_vectors[1:]
        return replace(example, vectors=(wide, *others), telephone_vectors=(narrow, *by_telephone))

    people, voices = [direction() for _ in range(HOSTS)], {}
    with store.opened(new_index(path, gallery, load_segmenter().name), write=True) as tables:
        for number in range(hours):
            cast = {number % HOSTS}
            while len(cast) <= GUESTS:
                if len(people) < 2 * HOSTS or rng.random() < 0.5:
                    people.append(direction())
                    cast.add(len(people) - 1)
                else:
                    cast.add(int(rng.integers(HOSTS, len(people))))
            recording = add_episode(tables, number, list(map(probe_of, sorted(cast))), TURNS)
            for person, each in zip(sorted(cast), tables.appearances_in(recording), strict=True):
                known = voices.get(person)
                profile = tables.profile(known) + each.profile if known else each.profile
                voices[person] = tables.put_voice(known, profile)
                tables.link(each.id, voices[person])
    return len(voices)


def measure(title, *arguments, runs=2):
    """The best of some runs of a command: its time, CPU time, peak memory and lines of output."""
    results = [
        json.loads(run(sys.executable, "-c", WATCH, *EARMARK, *arguments)) for _ in range(runs)
    ]
    elapsed, cpu, kilobytes, lines = min(results)
    row(title, duration(elapsed), duration(cpu), f"{kilobytes >> 10} MB", f"{lines:,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("engine")
    parser.add_argument("--hours", type=int, default=10_000)
    parser.add_argument("--minutes", type=float, default=4, help="Of real audio to add.")
    arguments = parser.parse_args()
    speech = read_speech(arguments.speech.absolute(), 60 * arguments.minutes)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("new").mkdir()
        Path("new/episode.wav").write_bytes(wav_bytes(Audio(speech, RATE)))
        Path("ada.wav").write_bytes(wav_bytes(Audio(speech[: 10 * RATE], RATE)))
        gallery = Gallery("voices.db", arguments.engine)
        gallery.enroll("ada", "ada.wav")
        voices = fill(Path("archive.db"), gallery, arguments.hours, speech)
        megabytes = Path("archive.db").stat().st_size >> 20
        print(f"{arguments.hours:,} hours, {voices:,} voices, {megabytes:,} MB")
        heading("Command", "Time", "CPU time", "Peak memory", "Lines")
        real = f"{arguments.minutes:g} minutes"
        measure(f"timeline, {real}", "timeline", "new/episode.wav", runs=1)
        measure(f"index, {real}, into a new index", "index", "new", "--index", "new.db", runs=1)
        measure(f"index, {real}, into the large one", "index", "new", runs=1)
        measure("find NAME", "find", "ada", "--json")
        measure("find VOICE, a host", "find", "voice-1", "--json")
        measure("find --like", "find", "--like", "ada.wav", "--json")
        measure("voices", "voices", "--json")
        os.chdir(Path(scratch).parent)


if __name__ == "__main__":
    main()
