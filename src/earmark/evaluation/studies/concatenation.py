"""Zilca and Bistritz's grid: 10 feature sets x VQ and GMM x 6 sizes x clean and telephone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.audio.signal import SPEECH_RATE
from earmark.engines.catalogue import EngineSpec
from earmark.engines.papers.arrangement import SpeakerModel
from earmark.errors import InputError
from earmark.evaluation.corpora import Corpus
from earmark.evaluation.corpora.corpus import speech_of
from earmark.evaluation.corpora.trees import TIMIT, sentence_of
from earmark.evaluation.metrics import ranks
from earmark.evaluation.protocol import heard_through
from earmark.evaluation.studies.common import (
    describe_speakers,
    pick_speakers,
    rates_by_speaker,
    score_table,
)
from earmark.models import Lda
from earmark.results import Progress, Record, no_progress, reported
from earmark.runtime.threads import parallel_map, stream_map
from earmark.speech.clips import Speech, read_speech

SIZES = (2, 4, 8, 16, 32, 64)
MODELS: tuple[Literal["gmm", "vq"], ...] = ("gmm", "vq")
PAIRS = ("MFC+LSP", "MFC+LPCep")
FEATURE_SETS = (
    "MFC",
    "LSP",
    "LPCep",
    *PAIRS,
    "Lda(MFC)",
    *(f"Lda({p})" for p in PAIRS),
    *(f"Lda10({p})" for p in PAIRS),
)
_COLUMNS = {"MFC": range(18), "LSP": range(18, 28), "LPCep": range(28, 38)}
_TRAINING_SECONDS, _TEST_SECONDS = 16, (1, 2, 3) * 5
#: Each speaker's training speech, and their tests.
Material = dict[str, tuple[Speech, list[Speech]]]


@dataclass(frozen=True)
class Cell(Record):
    channel: str
    features: str
    model: str
    size: int
    parameters: int
    #: In percent, as is `j_kept`: the share of J that LDA keeps.
    identified: float
    tests: int
    j_kept: float | None
    by_speaker: tuple[float, ...]


def _timit_material(corpus: Corpus, names: Sequence[str]) -> Material:
    """Two sa, three si and two sx sentences to train, and the other three sx to test."""

    def split(name: str) -> tuple[Speech, list[Speech]]:
        utterances = sorted(
            corpus.speakers.get(name, []),
            key=lambda u: (sentence_of(u)[:2], int(sentence_of(u)[2:])),
        )
        if [sentence_of(u)[:2] for u in utterances] != ["sa"] * 2 + ["si"] * 3 + ["sx"] * 5:
            raise InputError(
                f"Speaker {name} needs TIMIT's ten sentences, and has {len(utterances)}."
            )
        speech = [read_speech(utterance.source) for utterance in utterances]
        return Speech.join(speech[:7]), speech[7:]

    return dict(zip(names, parallel_map(split, names), strict=True))


def _timit_men(corpus: Corpus, speakers: int) -> list[str]:
    names = []
    for region in range(1, 9):
        men = [
            n
            for n, own in corpus.speakers.items()
            if n[0] == "m" and own[0].recording == f"dr{region}"
        ]
        if len(men) < (needed := (speakers + 8 - region) // 8):
            raise InputError(
                f"The study needs {needed} men from dialect region {region}, "
                f"and there are {len(men)}."
            )
        names += men[:needed]
    return names


def _other_material(corpus: Corpus, speakers: int, seed: int) -> Material:
    """As in TIMIT, a speaker's training and tests share a recording where one is long enough."""

    def split(name: str) -> tuple[Speech, list[Speech]] | None:
        wanted = _TRAINING_SECONDS + sum(_TEST_SECONDS)
        longest = max(
            (speech_of(r, wanted) for r in corpus.recordings(name)[:4]), key=lambda s: s.seconds
        )
        speech = (
            longest
            if longest.seconds >= _TRAINING_SECONDS + 6
            else speech_of(corpus.speakers[name], wanted)
        )
        ends = np.cumsum([_TRAINING_SECONDS, *_TEST_SECONDS])
        parts = np.split(speech.samples, ends[ends <= speech.seconds] * SPEECH_RATE)[:-1]
        return (Speech(parts[0]), list(map(Speech, parts[1:]))) if len(parts) > 3 else None

    return pick_speakers(
        corpus, {"M": speakers}, split, f"{_TRAINING_SECONDS + 6} s of speech", seed
    )


def _simulated_calls(material: Material, seed: int) -> Material:
    """As in NTIMIT, every sentence goes down a line of its own, in training too."""
    calls = {}
    for row, (name, (training, tests)) in enumerate(material.items()):
        sentences = training.pieces(2.5)
        heard = [
            heard_through("telephone", each, seed, row, n)
            for n, each in enumerate(sentences + tests)
        ]
        calls[name] = Speech.join(heard[: len(sentences)]), heard[len(sentences) :]
    return calls


def _cells(
    channel: str, name: str, training: list[Floats], tests: list[Floats], truth: list[int]
) -> list[Cell]:
    transform, _, kinds = name.rstrip(")").rpartition("(")
    columns = [column for kind in kinds.split("+") for column in _COLUMNS[kind]]
    training, tests = (
        [as_float32(frames[:, columns]) for frames in part] for part in (training, tests)
    )
    kept = None
    if transform:
        lda = Lda.fit(training, 10 if transform == "Lda10" else None)
        training = list(map(lda, training))
        tests = list(map(lda, tests))
        kept = round(100 * lda.share_kept, 1)
    cells, width = [], training[0].shape[1]
    for model, size in product(MODELS, SIZES):
        table = score_table(training, tests, SpeakerModel(model, size))
        identified = round(100 * float(np.mean(ranks(table, np.array(truth)) == 1)), 1)
        parameters = size * (width if model == "vq" else 2 * width + 1)
        rates = rates_by_speaker(table, np.array(truth))
        cells.append(
            Cell(channel, name, model, size, parameters, identified, len(tests), kept, rates)
        )
    return cells


def run_study(
    corpus: Corpus,
    telephone: Corpus | None = None,
    speakers: int = 32,
    seed: int = 0,
    progress: Progress = no_progress,
) -> tuple[list[Cell], str]:
    """The 240 cells, and the method in words. `telephone` is NTIMIT, if `corpus` is TIMIT."""
    if telephone and (corpus.kind, telephone.kind) != (TIMIT, TIMIT):
        raise InputError("--telephone takes NTIMIT, with TIMIT as the corpus.")
    if corpus.kind == TIMIT:
        clean = _timit_material(corpus, _timit_men(corpus, speakers))
        split = "the paper's split of TIMIT"
    else:
        clean = _other_material(corpus, speakers, seed)
        split = (
            f"{_TRAINING_SECONDS} s to train, and tests of 1 to 3 s from the speech that follows"
        )
    calls = _timit_material(telephone, list(clean)) if telephone else _simulated_calls(clean, seed)
    front_end = replace(EngineSpec("lda-vq").arrangement().features, kinds=("mfcc", "lsp", "lpcep"))
    jobs = []
    for channel, material in (("clean", clean), ("telephone", calls)):
        heard = [
            (row, test)
            for row, (_, tests) in enumerate(material.values())
            for test in tests
            if test.seconds > 0.1
        ]
        training = parallel_map(front_end, [speech.audio for speech, _ in material.values()])
        tests = parallel_map(front_end, [test.audio for _, test in heard])
        jobs += [
            (channel, name, training, tests, [row for row, _ in heard]) for name in FEATURE_SETS
        ]
    cells = [
        cell
        for part in reported(stream_map(lambda job: _cells(*job), jobs), progress, len(jobs))
        for cell in part
    ]
    line = "NTIMIT" if telephone else "simulated, with another handset for every sentence"
    return (
        cells,
        f"{describe_speakers(corpus, list(clean))}; {split}; {cells[0].tests} tests. "
        f"The telephone speech is {line}.",
    )
