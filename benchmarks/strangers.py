"""How often strangers are named in small and large galleries, and errors by sex.

    python benchmarks/strangers.py TRIALS SPEAKERS.csv [ENGINE]

TRIALS holds enrol/<speaker>/ and a folder of <speaker>/<clip> for each condition, as the
scorecard leaves them in the temporary folder.
"""

import sys
from pathlib import Path

import numpy as np
from timing import heading, row

from earmark.engines.catalogue import EngineSpec
from earmark.evaluation.corpora.listed import read_sexes
from earmark.runtime.threads import parallel_map
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.normalisation import t_norm
from earmark.speech.clips import MIN_SPEECH_SECONDS, read_speech

CONDITIONS = ("3s", "1s", "phone", "room")


def open_set(scores, truth, size, calibration):
    """Strangers named and enrolled missed, over random galleries of that size."""
    rng, named, missed = np.random.default_rng(0), [], []
    for _ in range(3000 // (size + 20)):
        members = rng.permutation(scores.shape[1])[:size]
        for values, speaker in zip(scores[:, members], truth, strict=True):
            passed = (
                t_norm(values, calibration).max() >= DecisionRule().threshold(size)
                if values.any()
                else False
            )
            if speaker in members:
                missed.append(not (passed and members[values.argmax()] == speaker))
            else:
                named.append(passed)
    return np.mean(named), np.mean(missed)


def main(trials, sexes, engine="builtin"):
    names = sorted(folder.name for folder in Path(trials, "enrol").iterdir())
    voices = {name: read_speech(Path(trials, "enrol", name, "speech.wav")) for name in names}
    enrolled, sex_of = (
        EnrolledSpeakers.of(EngineSpec.of(engine).load(), voices),
        read_sexes(Path(sexes)),
    )

    def score(file):
        speech = read_speech(file)
        return (
            enrolled.plain_scores(enrolled.probe(speech)).values
            if speech.seconds >= MIN_SPEECH_SECONDS
            else np.zeros(len(names), "f")
        )

    heading(engine, "Women", "Men", *(f"Gallery of {size}: named, missed" for size in (1, 5, 30)))
    for condition in CONDITIONS:
        files = sorted(Path(trials, condition).glob("*/*.wav"))
        scores = np.array(parallel_map(score, files))
        truth = np.array([names.index(f.parent.name) for f in files])
        wrong, sex = scores.argmax(axis=1) != truth, np.array([sex_of[names[t]] for t in truth])
        rates = (
            open_set(scores, truth, size, enrolled.recogniser.calibration) for size in (1, 5, 30)
        )
        row(
            condition,
            *(f"{wrong[sex == s].mean():.1%}" for s in "FM"),
            *(f"{a:.1%}, {b:.1%}" for a, b in rates),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
