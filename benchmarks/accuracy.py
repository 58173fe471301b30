"""Identification error and EER on a corpus that you name: 3 s, 1 s, by telephone and in a room.

    python benchmarks/accuracy.py CORPUS [--engine NAME]... [--speakers N]

CORPUS is anything that `earmark evaluate` reads, such as LibriSpeech's dev-clean and dev-other in
one folder. The protocol is that command's, but speakers with only one recording are left out.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import heading, row

from earmark.audio.channels import Room
from earmark.engines.catalogue import EngineSpec
from earmark.evaluation import metrics
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.protocol import Protocol, choose_subjects, describe_protocol, heard_through
from earmark.runtime.threads import parallel_map
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.speech.clips import Speech


def in_a_room(clip, number):
    """A simulated room of its own, with a microphone's colour and noise 10 to 25 dB down."""
    rng = np.random.default_rng([1, number])
    return Speech(Room.random(clip.audio.sample_rate, rng)(clip.audio, rng).samples)


#: From a test clip of 3 s and its number, to what the engine hears.
COLUMNS = {
    "3 s": lambda clip, number: clip,
    "1 s": lambda clip, number: clip.pieces(1)[1],
    "Telephone": lambda clip, number: heard_through("telephone", clip, 0, number),
    "Room": in_a_room,
}
SEXES = {"F": "women", "M": "men"}


def score_tables(engine, subjects):
    """[clips, speakers] for each column."""
    voices = {name: subject.enrolment for name, subject in subjects.items()}
    enrolled = EnrolledSpeakers.of(EngineSpec.of(engine).load(), voices)
    clips = [clip for subject in subjects.values() for clip in subject.tests]

    def scores(number):
        heard = [hear(clips[number], number) for hear in COLUMNS.values()]
        return [enrolled.scores(enrolled.probe(speech)).values for speech in heard]

    return np.swapaxes(parallel_map(scores, range(len(clips))), 0, 1)


def rates(table, truth, is_member):
    """For one group's clips. They are ranked among everybody; its own people are the impostors."""
    table, truth = table[is_member[truth]], truth[is_member[truth]]
    is_target = truth[:, None] == np.arange(len(is_member))
    error = np.mean(metrics.ranks(table, truth) > 1)
    eer = metrics.equal_error_rate(table[is_target], table[~is_target & is_member])
    return f"{100 * error:.1f} ({100 * eer:.1f})"


def main(location, engines, most_speakers):
    corpus, protocol = read_corpus(location), Protocol(max_speakers=most_speakers)
    repeated = {name for name in corpus.speakers if len(corpus.recordings(name)) > 1}
    usable = replace(
        corpus, utterances=tuple(u for u in corpus.utterances if u.speaker in repeated)
    )
    chosen = choose_subjects(usable, protocol)
    subjects = {name: each for name, each in chosen.items() if each.across_recordings}
    if len(subjects) < 2:
        sys.exit("This needs two speakers who each have several recordings.")
    truth = np.repeat(range(len(subjects)), [len(each.tests) for each in subjects.values()])
    groups = {"": np.ones(len(subjects), bool)}
    for sex, people in SEXES.items():
        is_member = np.array([corpus.sexes.get(name) == sex for name in subjects])
        if is_member.sum() >= 2:
            groups[f", {is_member.sum()} {people}"] = is_member
    print(describe_protocol(corpus, protocol, subjects))
    print("Identification error, with EER in brackets, in percent. Each sex's EER is within it.")
    heading("Engine", *COLUMNS)
    for engine in engines:
        tables = score_tables(engine, subjects)
        for label, is_member in groups.items():
            row(f"`{engine}`{label}", *(rates(table, truth, is_member) for table in tables))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--engine", action="append", help="Repeat it. By default, builtin.")
    parser.add_argument("--speakers", type=int, default=500, help="Use at most this many.")
    arguments = parser.parse_args()
    main(arguments.corpus, arguments.engine or ["builtin"], arguments.speakers)
