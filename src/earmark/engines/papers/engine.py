"""The engine behind `lda-vq`, `lda-gmm`, `gaussian-gmm` and engine files."""

from collections.abc import Sequence

import numpy as np

from earmark.arrays import Arrays, Floats
from earmark.engines.base import Engine, Scorer, Scores, fingerprint_of
from earmark.engines.papers.arrangement import Arrangement, split_own
from earmark.engines.papers.pipeline import Modeller, Transforms
from earmark.kernels.threads import parallel_map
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

    def _frames(self, speech: Speech) -> Floats:
        return self._transforms(self._arrangement.features(speech.audio))

    def voiceprint(self, speech: Speech) -> Floats:
        return self._modeller.fit(self._frames(speech))

    def scorer(self, voiceprints: Floats) -> Scorer:
        assert self._modeller.world is not None, "call using(learn(voices)) first"
        score_all = self._modeller.scorer(np.vstack([self._modeller.world, voiceprints]))

        def score(speech: Speech) -> Scores:
            values = score_all(self._frames(speech))
            return Scores(values[1:] - values[0], np.full(len(voiceprints), speech.narrowband))

        return score
