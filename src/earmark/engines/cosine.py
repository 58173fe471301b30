"""Engines that score by the cosine between embeddings, fusing those of several embedders."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from earmark.arrays import Arrays, Floats, Ints, Voiceprints, as_float32, unit_length
from earmark.audio.channels import band_limited, through_telephone
from earmark.embedding.base import Embedder
from earmark.embedding.network import NetworkEmbedder
from earmark.engines.base import Engine, Scorer, Scores
from earmark.engines.probe import Probe
from earmark.engines.views import enrolment_views
from earmark.runtime.cosines import cosines, padded_size, to_bytes
from earmark.runtime.threads import parallel_map
from earmark.speech.clips import Speech

#: Only this many of the first embedder's favourites are put to the others.
_SHORTLIST = 512
#: The energy of the mean embedding that is left in, as a share of the variance around it.
_MEAN_LEFT = 0.5
_WIDEBAND, _NARROWBAND = False, True


@dataclass(frozen=True, eq=False)
class CosineEngine(Engine):
    """A score is a weighted sum of cosines, one from each embedder.

    A voiceprint holds the voice twice, in wideband and by telephone, and a clip meets the one of
    its own bandwidth. Somebody enrolled from calls alone has zeros for the first, and clips are
    cut down to the telephone band to meet them.
    """

    fingerprint: str
    embedders: Sequence[Embedder]
    #: [wideband or narrowband][embedder]: what each cosine counts for.
    weights: Sequence[Sequence[float]] = ((1.0,), (1.0,))
    #: [wideband or narrowband, size]: what all voices share in the first embedder's space.
    centres: Floats | None = None
    folder: Path | None = None
    voiceprint_type = np.int8

    @property
    def network(self) -> NetworkEmbedder | None:
        """The first embedder, if it is a network. Only those can tell voices apart in a second."""
        first = self.embedders[0]
        return first if isinstance(first, NetworkEmbedder) else None

    def mean_embeddings(self, voices: Sequence[Speech]) -> Floats:
        """[wideband or narrowband, size], from the first embedder."""

        def both_bands(index: int) -> list[Floats]:
            clip = voices[index].head(3)
            call = Speech(through_telephone(clip.audio, np.random.default_rng(index)).samples)
            return [self.embedders[0].embed(clip, False), self.embedders[0].embed(call, True)]

        return as_float32(np.mean(parallel_map(both_bands, range(len(voices))), axis=0))

    def learn(self, voices: Sequence[Speech]) -> Arrays:
        """A mean from few voices is partly their own, and removing that would bias every score.

        So only what dwarfs the differences between voices is removed.
        """
        if not self.network:
            return {}
        means = self.mean_embeddings(voices)
        shared = np.square(means).sum(axis=1, keepdims=True)
        removed = np.maximum(0, 1 - np.sqrt(_MEAN_LEFT * np.abs(1 - shared) / shared))
        return {"centres": means * removed}

    def using(self, background: Arrays) -> "CosineEngine":
        return replace(self, centres=background["centres"]) if background else self

    def centred(self, vectors: Sequence[Floats], narrowband: bool) -> list[Floats]:
        """A probe's vectors as they are scored."""
        if self.centres is None:
            return list(vectors)
        return [unit_length(vectors[0] - self.centres[int(narrowband)]), *vectors[1:]]

    def voice_vector(self, speech: Speech) -> Floats:
        """The first embedder's centred unit vector: enough to cluster a recording's voices."""
        narrowband = speech.narrowband
        return self.centred([self.embedders[0].embed(speech, narrowband)], narrowband)[0]

    def _embed(self, speech: Speech, narrowband: bool) -> tuple[Floats, ...]:
        return tuple(embedder.embed(speech, narrowband) for embedder in self.embedders)

    def probe(self, speech: Speech, telephone: bool = False) -> Probe:
        probe = Probe(speech.seconds, speech.narrowband, self._embed(speech, speech.narrowband))
        return self.with_telephone(probe, speech) if telephone else probe

    def with_telephone(self, probe: Probe, speech: Speech) -> Probe:
        """`probe`, with telephone vectors from `speech`, which may be a sample of its voice."""
        if probe.narrowband:
            return probe
        call = Speech(band_limited(speech.audio).samples)
        return replace(probe, telephone_vectors=self._embed(call, _NARROWBAND))

    def voiceprint(self, speech: Speech) -> Voiceprints:
        views = enrolment_views(speech)
        embedded = parallel_map(lambda view: self.centred(self._embed(*view), view[1]), views)
        parts = []
        for band in (_WIDEBAND, _NARROWBAND):
            in_band = [each for each, view in zip(embedded, views, strict=True) if view[1] == band]
            for index, embedder in enumerate(self.embedders):
                zeros = np.zeros(embedder.size(band), np.float32)
                parts.append(to_bytes(sum((vectors[index] for vectors in in_band), zeros)))
        return np.concatenate(parts)

    def columns(self, narrowband: bool) -> list[slice]:
        """Where each embedder's vector for that bandwidth lies in a voiceprint."""
        bands = (_WIDEBAND, _NARROWBAND)
        sizes = [padded_size(each.size(band)) for band in bands for each in self.embedders]
        spans = [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]
        return spans[len(self.embedders) :] if narrowband else spans[: len(self.embedders)]

    def scorer(self, voiceprints: Voiceprints) -> Scorer:
        return _CosineScorer(self, voiceprints)


class _CosineScorer(Scorer):
    def __init__(self, engine: CosineEngine, voiceprints: Voiceprints) -> None:
        self._engine, self._voiceprints = engine, voiceprints
        self._columns = [engine.columns(band) for band in (_WIDEBAND, _NARROWBAND)]
        # Every row's first vector is read for every clip, so those are kept side by side.
        self._firsts = [np.ascontiguousarray(voiceprints[:, each[0]]) for each in self._columns]
        self._everybody = np.arange(len(voiceprints))
        self._calls_only = np.asarray(~self._firsts[_WIDEBAND].any(axis=1))
        self.needs_telephone = bool(self._calls_only.any())

    def __call__(self, probe: Probe) -> Scores:
        if probe.narrowband or not self.needs_telephone:
            values = self._fused(probe.vectors, probe.narrowband, self._everybody)
            return Scores(values, self._calls_only | probe.narrowband)
        callers, others = np.flatnonzero(self._calls_only), np.flatnonzero(~self._calls_only)
        values = np.empty(len(self._everybody), np.float32)
        values[others] = self._fused(probe.vectors, _WIDEBAND, others)
        values[callers] = self._fused(probe.telephone_vectors, _NARROWBAND, callers)
        return Scores(values, self._calls_only)

    def _fused(self, vectors: Sequence[Floats], narrowband: bool, rows: Ints) -> Floats:
        first, *others = self._engine.centred(vectors, narrowband)
        weights, columns = self._engine.weights[narrowband], self._columns[narrowband]
        values = weights[0] * cosines(self._firsts[narrowband], rows, 0, first)
        for vector, weight, span in zip(others, weights[1:], columns[1:], strict=True):
            best = _shortlist(values)
            values[best] += weight * cosines(self._voiceprints, rows[best], span.start, vector)
        return values


def _shortlist(values: Floats) -> Ints | slice:
    if len(values) <= _SHORTLIST:
        return slice(None)
    return np.argpartition(values, -_SHORTLIST)[-_SHORTLIST:]
