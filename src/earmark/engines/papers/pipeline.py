"""An arrangement at work on feature frames. The papers' studies use it without the audio."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from earmark.arrays import Arrays, Floats, as_float32
from earmark.engines.papers.arrangement import GaussianStep, LdaStep, SpeakerModel, Step
from earmark.models import Codebook, GaussianFeatures, Lda, Mixture
from earmark.runtime.threads import parallel_map

_POOLED_FRAMES = 100_000


def _pool(voices: Sequence[Floats]) -> Floats:
    """Everybody's frames, thinned evenly where there are more than a shared model can use."""
    step = -(-sum(map(len, voices)) // _POOLED_FRAMES)
    return np.concatenate([frames[::step] for frames in voices])


def _at_least(frames: Floats, count: int) -> Floats:
    """Repeat a short voice's frames, so that no size of model refuses a speaker."""
    return frames if len(frames) >= count else np.resize(frames, (count, frames.shape[1]))


def _pack(mixture: Mixture) -> Floats:
    return as_float32(np.hstack([mixture.weights[:, None], mixture.means, mixture.variances]))


def _unpack(packed: Floats) -> Mixture:
    means, variances = np.split(packed[..., 1:], 2, axis=-1)
    return Mixture(packed[..., 0], means, variances)


def _fit_gaussians(step: GaussianStep, frames: Floats) -> Floats:
    return _pack(Mixture.fit(_at_least(frames, step.count), step.count))


@dataclass(frozen=True, eq=False)
class Transforms:
    """The steps that all speakers share, and the arrays they learned."""

    steps: tuple[Step, ...]
    learned: Arrays

    @classmethod
    def fit(cls, steps: Sequence[Step], voices: Sequence[Floats]) -> "Transforms":
        learned: dict[str, Floats] = {}
        for index, step in enumerate(steps):
            inputs = parallel_map(cls(tuple(steps[:index]), learned), voices)
            if isinstance(step, LdaStep):
                parts = astuple(Lda.fit(inputs, step.dimensions, step.shrinkage))
                learned |= {f"{index}.{place}": part for place, part in enumerate(parts)}
            else:
                learned[f"{index}.0"] = _fit_gaussians(step, _pool(inputs))
        return cls(tuple(steps), learned)

    def lda(self, index: int) -> Lda:
        return Lda(*(self.learned[f"{index}.{place}"] for place in range(3)))

    def __call__(self, frames: Floats) -> Floats:
        for index, step in enumerate(self.steps):
            if isinstance(step, LdaStep):
                frames = self.lda(index)(frames)
            else:
                frames = GaussianFeatures(_unpack(self.learned[f"{index}.0"]), step.reading)(frames)
        return frames


@dataclass(frozen=True, eq=False)
class Modeller:
    """Makes and scores speakers' models, each stored as one flat vector.

    With `own` Gaussians the vector starts with them, and each speaker sees a clip differently.
    """

    model: SpeakerModel
    own: GaussianStep | None = None
    #: The vector of a model of everybody, which `gmm-ubm` adapts.
    world: Floats | None = None

    def fit_world(self, voices: Sequence[Floats]) -> Floats:
        return self.fit(_pool(voices))

    def fit(self, frames: Floats) -> Floats:
        parts, size = [], self.model.size
        if self.own:
            parts.append(_fit_gaussians(self.own, frames))
            frames = GaussianFeatures(_unpack(parts[0]), self.own.reading)(frames)
        if self.model.kind == "vq":
            parts.append(Codebook.fit(_at_least(frames, size), size).centres)
        elif self.model.kind == "gmm" or self.world is None:
            parts.append(_pack(Mixture.fit(_at_least(frames, size), size)))
        else:
            world = _unpack(self.world.reshape(size, -1))
            parts.append(_pack(world.adapt(frames, self.model.relevance)))
        return np.concatenate([part.ravel() for part in parts])

    def _models(self, vectors: Floats) -> Codebook | Mixture:
        packed = vectors.reshape(len(vectors), self.model.size, -1)
        return Codebook(packed) if self.model.kind == "vq" else _unpack(packed)

    def scorer(self, vectors: Floats) -> Callable[[Floats], Floats]:
        """A function from a clip's frames to its mean score under each model."""
        if not self.own:
            return self._models(vectors).score
        count = self.own.count
        split = vectors.shape[1] - self.model.size * (
            count if self.model.kind == "vq" else 2 * count + 1
        )
        pairs = [
            (
                GaussianFeatures(_unpack(vector[:split].reshape(count, -1)), self.own.reading),
                self._models(vector[None, split:]),
            )
            for vector in vectors
        ]
        return lambda frames: np.concatenate([model.score(view(frames)) for view, model in pairs])
