"""How much music the speech detector takes for speech, and how much hard speech it keeps.

    python benchmarks/detector.py CORPUS MUSIC [MUSIC ...] [--engine ENGINE]

Each MUSIC is a folder of instrumental tracks, and the first minute of each is heard. Everybody in
CORPUS is enrolled from 20 s, and tested on clips of 3 s: as recorded, over that music 10 dB down,
and from across a simulated hall with noise 15 dB down.
"""

import argparse
from pathlib import Path

import numpy as np
from timing import heading, row

from earmark.audio.channels import random_room, through_room, with_noise
from earmark.audio.decode import read_audio
from earmark.audio.folders import find_audio
from earmark.audio.signal import SPEECH_RATE
from earmark.engines.catalogue import EngineSpec
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.protocol import Protocol, choose_subjects
from earmark.runtime.threads import parallel_map
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech
from earmark.speech.detector import detect


def first_minute(file):
    return read_audio(file).samples[: 60 * SPEECH_RATE].copy()


def percent(flags):
    return f"{100 * np.mean(flags):.1f}"


def conditions(music):
    def over_music(audio, rng):
        track = music[rng.integers(len(music))]
        return with_noise(audio, rng, 10, np.roll(track, rng.integers(len(track))))

    def distant(audio, rng):
        hall = random_room(SPEECH_RATE, rng, distant=True)
        return with_noise(through_room(audio, rng, hall), rng, 15)

    return {"As recorded": lambda audio, _: audio, "Over music": over_music, "Distant": distant}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("music", type=Path, nargs="+")
    parser.add_argument("--engine", default="builtin")
    arguments = parser.parse_args()

    music = []
    heading("Music", "Tracks", "Taken for speech, %")
    for folder in arguments.music:
        tracks = parallel_map(first_minute, find_audio(folder).files)
        speaking = np.concatenate([detect(track).speaking for track in tracks])
        row(folder.name, str(len(tracks)), percent(speaking))
        music += tracks

    subjects = choose_subjects(read_corpus(arguments.corpus), Protocol(20, 3, 4, 100))
    enrolments = {name: subject.enrolment for name, subject in subjects.items()}
    enrolled = EnrolledSpeakers.of(EngineSpec.of(arguments.engine).load(), enrolments)
    heading("Speech", "Kept, %", "Ranked first, %")
    for condition, alter in conditions(music).items():
        rng, kept, right = np.random.default_rng(0), [], []
        for own_row, subject in enumerate(subjects.values()):
            for test in subject.tests:
                activity = detect(alter(test.audio, rng).samples)
                speech = Speech(activity.samples_where(activity.audible))
                kept.append(activity.audible.mean())
                right.append(
                    speech.seconds >= MIN_SPEECH_SECONDS
                    and enrolled.scores(enrolled.probe(speech)).values.argmax() == own_row
                )
        row(condition, percent(kept), percent(right))


if __name__ == "__main__":
    main()
