"""Rao, Prasad and Rao's two tables, beside plain MFCC, and each reading of their features."""

from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.engines.catalogue import EngineSpec
from earmark.engines.papers.arrangement import GaussianStep, LdaStep, SpeakerModel, Step, split_own
from earmark.engines.papers.pipeline import Transforms
from earmark.evaluation.corpora import Corpus
from earmark.evaluation.corpora.corpus import speech_of
from earmark.evaluation.corpora.trees import TIMIT
from earmark.evaluation.studies.common import (
    describe_speakers,
    pick_speakers,
    rates_by_speaker,
    score_table,
)
from earmark.results import Progress, Record, no_progress, reported
from earmark.runtime.threads import stream_map

ORDERS = range(13, 31)
TRAINING_SECONDS, SIZES, TEST_SECONDS = (10, 20, 30), (4, 8, 16, 32, 64), (1, 3, 5)
PRESET, PLAIN = "Shared Gaussians, log densities", "12 MFCC alone"
SWEEPS = ("Gaussians, from 12 MFCC", "MFCC, into 22 Gaussians", "MFCC alone")
#: Each reading's MFCC count and transforms.
READINGS: dict[str, tuple[int, tuple[Step, ...]]] = {
    PRESET: (12, (GaussianStep(),)),
    "The same, then full-rank LDA": (12, (GaussianStep(), LdaStep(shrinkage=1e-4))),
    "Shared, posteriors": (12, (GaussianStep(reading="posterior"),)),
    "Shared, raw densities": (12, (GaussianStep(reading="density"),)),
    "Each speaker's own, log densities": (12, (GaussianStep(shared=False),)),
    PLAIN: (12, ()),
    "22 MFCC alone": (22, ()),
    "22 MFCC, then full-rank LDA": (22, (LdaStep(),)),
}
_PAPER_TABLE_1 = (87, 90, 92, 94, 89, 90, 98.5, 99, 99.5, 100, 99.5, 99, 98, 96, 93, 92, 87, 84)
#: By training length, then size, then test length.
_PAPER_TABLE_2 = (
    48, 82, 90, 54, 92.5, 96, 61.5, 93.5, 97.5, 74, 94.5, 97.5, 60, 88.5, 95,
    54, 87, 94, 71, 94.5, 97.5, 74, 99, 99.5, 80, 100, 100, 82.5, 100, 100,
    62, 89, 94, 78.5, 98, 98.5, 88.5, 100, 100, 94.5, 99, 99.5, 97, 99.5, 99.5,
)  # fmt: skip
_PAPER = dict(zip(product(TRAINING_SECONDS, SIZES, TEST_SECONDS), _PAPER_TABLE_2, strict=True))


@dataclass(frozen=True)
class Cell(Record):
    table: str
    features: str
    order: int
    training_seconds: int
    size: int
    test_seconds: int
    #: In percent: here, and as the paper found on TIMIT.
    identified: float
    paper: float | None
    tests: int = 0
    by_speaker: tuple[float, ...] = ()


@dataclass(frozen=True)
class _System:
    mfcc_count: int
    steps: tuple[Step, ...]
    training_seconds: int = 20
    size: int = 32


def _rates(system: _System, frames: Floats, tested: int) -> dict[int, tuple[float, ...]]:
    """Each speaker's percent identified by test length.

    `frames` is [speakers, seconds, frames a second, MFCC]. The last `tested` seconds are scored
    one by one; a longer test's score is the mean of its own.
    """
    frames = frames[..., : system.mfcc_count]
    training = [
        as_float32(f[:-tested][: system.training_seconds].reshape(-1, system.mfcc_count))
        for f in frames
    ]
    steps, own = split_own(system.steps)
    transforms = Transforms.fit(steps, training)
    tests = [transforms(as_float32(second)) for speaker in frames for second in speaker[-tested:]]
    table = score_table(
        list(map(transforms, training)), tests, SpeakerModel("gmm", system.size), own
    )
    by_second, rates = table.reshape(len(frames), tested, -1), {}
    for length in TEST_SECONDS:
        clips = (
            by_second[:, : tested // length * length].reshape(-1, length, len(frames)).mean(axis=1)
        )
        truth = np.repeat(range(len(frames)), tested // length)
        rates[length] = rates_by_speaker(clips, truth)
    return rates


def _plan() -> list[tuple[_System, Cell]]:
    """Every cell, with the system that fills it. Several cells share a system."""
    plan = []
    for order, paper in zip(ORDERS, _PAPER_TABLE_1, strict=True):
        systems = (
            _System(12, (GaussianStep(order),)),
            _System(order, (GaussianStep(),)),
            _System(order, ()),
        )
        plan += [
            (s, Cell("1", name, order, 20, 32, 3, 0, paper))
            for name, s in zip(SWEEPS, systems, strict=True)
        ]
    for name, (seconds, size, length) in product((PRESET, PLAIN), _PAPER):
        cell = Cell(
            "2",
            name,
            22 if name == PRESET else 12,
            seconds,
            size,
            length,
            0,
            _PAPER[seconds, size, length],
        )
        plan.append((_System(*READINGS[name], seconds, size), cell))
    for (name, (count, steps)), length in product(READINGS.items(), TEST_SECONDS):
        cell = Cell(
            "readings", name, 12 if name == PLAIN else 22, 20, 32, length, 0, _PAPER[20, 32, length]
        )
        plan.append((_System(count, steps), cell))
    return plan


def run_study(
    corpus: Corpus, speakers: int = 200, seed: int = 0, progress: Progress = no_progress
) -> tuple[list[Cell], str]:
    """The cells, and the method in words."""
    front_end = replace(EngineSpec("gaussian-gmm").arrangement().features, mfcc_count=max(ORDERS))
    # TIMIT's ten sentences last about 30 s in all, so there the speech is looped: see `read`.
    tested, least = (5, 25) if corpus.kind == TIMIT else (10, 40)
    per_second = round(1000 / front_end.hop_ms)

    def read(name: str) -> Floats | None:
        frames = front_end(
            speech_of(corpus.speakers[name], max(TRAINING_SECONDS) + tested + 0.02).audio
        )
        if len(frames) < least * per_second:
            return None
        # Repeating the training part gives all speakers one shape, and a model learns nothing new.
        training = np.resize(
            frames[: -tested * per_second], (max(TRAINING_SECONDS) * per_second, frames.shape[1])
        )
        return np.concatenate([training, frames[-tested * per_second :]]).reshape(
            -1, per_second, frames.shape[1]
        )

    wanted = {"M": speakers // 2, "F": speakers - speakers // 2}
    material = pick_speakers(corpus, wanted, read, f"{least} s of speech", seed)
    frames, plan = np.array(list(material.values())), _plan()
    systems = list(dict.fromkeys(system for system, _ in plan))
    measured = reported(
        stream_map(lambda system: _rates(system, frames, tested), systems), progress, len(systems)
    )
    rates = dict(zip(systems, measured, strict=True))
    method = (
        f"{describe_speakers(corpus, list(material))}. "
        f"Tests are cut from {tested} s of each speaker that follow the training speech."
    )
    if corpus.kind == TIMIT:
        method += " Speakers with under 30 s left to train on use what they have."
    cells = []
    for system, cell in plan:
        own, tests = rates[system][cell.test_seconds], len(frames) * (tested // cell.test_seconds)
        cells.append(replace(cell, identified=round(fmean(own), 1), tests=tests, by_speaker=own))
    return cells, method
