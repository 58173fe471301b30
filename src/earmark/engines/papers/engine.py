"""The engine behind `lda-vq`, `lda-gmm`, `gaussian-gmm` and engine files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Arrays, Floats
from earmark.engines.base import Engine, Scorer, Scores, fingerprint_of
from earmark.engines.papers.arrangement import Arrangement, split_own
from earmark.engines.papers.pipeline import Modeller, Transforms
from earmark.engines.probe import Probe
from earmark.runtime.threads import parallel_map
from earmark.speech.clips import Speech


class ArrangedEngine(Engine):
    """Scores are the papers' own, less that of a model of everybody.

    The subtraction leaves the ranking as it is, and makes scores comparable between clips.
    """

    pooled = True

    def __init__(self, arrangement: Arrangement, background: Arrays | None = None) -> None:
        self.fingerprint = fingerprint_of(repr(arrangement).encode())
        self._arrangement = arrangement
        steps, own = split_own(arrangement.transforms)
        background = background or {}
        self._transforms = Transforms(steps, background)
        self._modeller = Modeller(arrangement.model, own, background.get("world"))

    def learn(self, voices: Sequence[Speech]) -> Arrays:
        frames = parallel_map(lambda speech: self._arrangement.features(speech.audio), voices)
        transforms = Transforms.fit(self._transforms.steps, frames)
        modeller = Modeller(self._modeller.model, self._modeller.own)
        return {**transforms.learned, "world": modeller.fit_world(parallel_map(transforms, frames))}

    def using(self, background: Arrays) -> Engine:
        return ArrangedEngine(self._arrangement, background)

    def voiceprint(self, speech: Speech) -> Floats:
        return self._modeller.fit(self._transforms(self._arrangement.features(speech.audio)))

    def probe(self, speech: Speech, telephone: bool = False) -> Probe:
        return Probe(speech.seconds, speech.narrowband, (self._arrangement.features(speech.audio),))

    def scorer(self, voiceprints: Floats) -> Scorer:
        assert self._modeller.world is not None, "call using(learn(voices)) first"
        world_first = np.vstack([self._modeller.world, voiceprints])
        return _ModelScorer(self._transforms, self._modeller.scorer(world_first))


@dataclass(frozen=True)
class _ModelScorer(Scorer):
    transforms: Transforms
    #: From frames to the score of the model of everybody, then each speaker's.
    score_all: Callable[[Floats], Floats]

    def __call__(self, probe: Probe) -> Scores:
        values = self.score_all(self.transforms(probe.vectors[0]))
        return Scores(values[1:] - values[0], np.full(len(values) - 1, probe.narrowband))
