"""How often strangers are named, and members missed, in galleries of each size.

    python benchmarks/strangers.py CORPUS [--engine ENGINE] [--channel recorded room call]

Everybody is enrolled from 12 s and tested on clips of 3 s. `room` puts them all in one simulated
room, and `call` on one simulated handset and through the G.723.1 codec. Each is enrolled and
embedded once, and random galleries are drawn from them.
"""

import argparse
from pathlib import Path

import numpy as np
from timing import heading, row

from earmark.audio.channels import Room, through_telephone
from earmark.audio.codecs import G723_1
from earmark.audio.signal import SPEECH_RATE
from earmark.engines.catalogue import EngineSpec
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.protocol import Protocol, choose_subjects
from earmark.runtime.threads import parallel_map
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.speech.clips import Speech

SIZES, GALLERIES = (1, 3, 5, 15, 30), 60


def channel(name):
    room = Room.random(SPEECH_RATE, np.random.default_rng(100))

    def heard(speech):
        if name == "room":
            return Speech(room(speech.audio, np.random.default_rng(len(speech.samples))).samples)
        if name == "call":
            line = through_telephone(speech.audio, np.random.default_rng(100))
            return Speech(G723_1(line).samples)
        return speech

    return heard


def rates(everybody, probes, size):
    """The shares of strangers' clips that were named, and of members' that were not."""
    rng, named, missed = np.random.default_rng(0), [], []
    for _ in range(GALLERIES):
        rows = rng.permutation(len(everybody.names))[:size]
        names = [everybody.names[each] for each in rows]
        gallery = EnrolledSpeakers(everybody.recogniser, names, everybody.voiceprints[rows])
        for speaker, probe in probes:
            said = gallery.name_voices([probe], Query(top=1))[0].speaker
            if speaker in names:
                missed.append(said != speaker)
            else:
                named.append(said is not None)
    return f"{100 * np.mean(named):.1f}, {100 * np.mean(missed):.0f}"


def errors_by_sex(everybody, probes, sexes):
    wrong = [
        (sexes.get(s), everybody.names[everybody.scores(p).values.argmax()] != s) for s, p in probes
    ]
    of_each = [[is_wrong for sex, is_wrong in wrong if sex == wanted] for wanted in "FM"]
    return [f"{100 * np.mean(each):.1f}" if each else "" for each in of_each]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--engine", default="builtin")
    parser.add_argument("--channel", nargs="+", default=["recorded", "room", "call"])
    parser.add_argument("--speakers", type=int, default=100)
    arguments = parser.parse_args()
    corpus, engine = read_corpus(arguments.corpus), EngineSpec.of(arguments.engine).load()
    subjects = choose_subjects(corpus, Protocol(12, 3, 4, arguments.speakers))
    clips = [(name, test) for name, subject in subjects.items() for test in subject.tests]
    sizes = [size for size in SIZES if size < len(subjects) - 5]
    print(f"{len(subjects)} speakers, {len(clips)} clips. Percent named, and missed.")
    heading(arguments.engine, *map(str, sizes), "Women wrongly ranked", "Men")
    for name in arguments.channel:
        heard = channel(name)
        enrolments = parallel_map(heard, [subject.enrolment for subject in subjects.values()])
        everybody = EnrolledSpeakers.of(engine, dict(zip(subjects, enrolments, strict=True)))
        tests = parallel_map(heard, [test for _, test in clips])
        probes = list(zip((s for s, _ in clips), parallel_map(everybody.probe, tests), strict=True))
        figures = [rates(everybody, probes, size) for size in sizes]
        row(name, *figures, *errors_by_sex(everybody, probes, corpus.sexes))


if __name__ == "__main__":
    main()
