"""Engines that score by the cosine between embeddings, fusing those of several embedders."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from earmark.arrays import Arrays, Floats, Ints, Mask, Voiceprints, as_float32, unit_length
from earmark.audio.channels import band_limited
from earmark.embedding.base import Embedder
from earmark.embedding.network import NetworkEmbedder
from earmark.engines.base import Engine, Scorer, Scores, sample_rows
from earmark.engines.probe import Probe
from earmark.engines.views import enrolment_views
from earmark.runtime.cosines import cosines, padded_size, to_bytes
from earmark.runtime.threads import parallel_map
from earmark.speech.channel import FLOOR_BANDS, Channel
from earmark.speech.clips import Speech

#: Raise this when a change of code alters the voiceprints or scores of engines with a network.
NETWORK_REVISION = b"3"
#: In a large gallery, only this many of the first embedder's favourites are put to the others.
_SHORTLIST = 512
#: A voiceprint keeps the noise floors of this many stretches of its speech, of 10 s or more
#: each, since its clips may come from several places. They are stored in half decibels.
_FLOORS, _FLOOR_SECONDS, _FLOOR_STEPS_PER_DB = 4, 10, 2
#: Speech with less range than this was heard in a room already, and a second one only blurs it.
_NOISY_RANGE_DB = 24
#: With less range than this, a GMM learns the room or the line more than the voice. It would only
#: lift the strangers who share them, so beside a network it is left out of that voiceprint.
_GMM_RANGE_DB = 31
#: The network then gains this share of the most that the GMM could add, so that impostors' highest
#: scores are as high without it as with it.
_STAND_IN_SHARE = 0.4
#: Keeps the score of a clip against itself finite.
_LIMIT_MARGIN = 1.01
#: The cosine between a clip of 3 s and an impostor's voiceprint, as a share of that between
#: the two people's voiceprints. A GMM needs longer to settle than a network does.
_NETWORK_CLIP_SHARE, _GMM_CLIP_SHARE = 0.89, 0.6
#: A GMM's vector is never zero in so many places at once.
_TELLING_VALUES = 64
_WIDEBAND, _NARROWBAND = False, True


@dataclass(frozen=True, eq=False)
class CosineEngine(Engine):
    """A score is a weighted sum of cosines, one from each embedder.

    A voiceprint holds the voice twice, in wideband and by telephone, and a clip meets the one of
    its own bandwidth. Somebody enrolled from calls alone has zeros for the first, and clips are
    cut down to the telephone band to meet them. With a network, the noise floors of the
    enrolment follow, so that a clip from the same room can be noticed.
    """

    fingerprint: str
    embedders: Sequence[Embedder]
    #: [wideband or narrowband][embedder]: what each cosine counts for.
    weights: Sequence[Sequence[float]] = ((1.0,), (1.0,))
    #: The most that a cosine from any embedder but the first counts as: in noise, and in quiet.
    ceilings: tuple[float, float] = (1.0, 1.0)
    #: [wideband or narrowband, size]: what all voices share in the first embedder's space.
    centres: Floats | None = None
    #: Where its models came from, if `earmark train` made them.
    folder: Path | None = None
    voiceprint_type = np.int8

    @property
    def network(self) -> NetworkEmbedder | None:
        """The first embedder, if it is a network. Only those can tell voices apart in a second."""
        first = self.embedders[0]
        return first if isinstance(first, NetworkEmbedder) else None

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

    def probe(
        self,
        speech: Speech,
        telephone: bool = False,
        embedding: Floats | None = None,
        narrowband: bool | None = None,
    ) -> Probe:
        """The first embedder's `embedding`, and the bandwidth, may be given if they are known."""
        band = speech.narrowband if narrowband is None else narrowband
        first = self.embedders[0].embed(speech, band) if embedding is None else embedding
        vectors = (first, *(each.embed(speech, band) for each in self.embedders[1:]))
        channel = speech.channel if self.network else None
        probe = Probe(speech.seconds, band, vectors, (), channel)
        return self.with_telephone(probe, speech) if telephone else probe

    def with_telephone(self, probe: Probe, speech: Speech) -> Probe:
        """`probe`, with telephone vectors from `speech`, which may be a sample of its voice."""
        if probe.narrowband:
            return probe
        call = Speech(band_limited(speech.audio).samples)
        return replace(probe, telephone_vectors=self._embed(call, _NARROWBAND))

    def voiceprint(self, speech: Speech) -> Voiceprints:
        channels = _channels(speech) if self.network else []
        is_noisy = bool(channels) and max(each.range_db for each in channels) < _NOISY_RANGE_DB

        def probe(view: tuple[Speech, bool]) -> Probe:
            return Probe(view[0].seconds, view[1], self._embed(*view))

        probes = parallel_map(probe, enrolment_views(speech, with_rooms=not is_noisy))
        return self.voiceprint_of(probes, channels)

    def voiceprint_of(self, probes: Sequence[Probe], channels: Sequence[Channel]) -> Voiceprints:
        """From speech that is already embedded, and the channels that it came through."""
        is_clear = not channels or max(each.range_db for each in channels) >= _GMM_RANGE_DB
        parts = []
        for band in (_WIDEBAND, _NARROWBAND):
            in_band = [self.centred(p.vectors, band) for p in probes if p.narrowband == band]
            for index, embedder in enumerate(self.embedders):
                used = in_band if is_clear or index == 0 else []
                zeros = np.zeros(embedder.size(band), np.float32)
                parts.append(to_bytes(sum((vectors[index] for vectors in used), zeros)))
        if self.network:
            floors = np.resize([each.floor_db for each in channels], _FLOORS * FLOOR_BANDS)
            parts.append(np.round(floors * _FLOOR_STEPS_PER_DB).clip(-127, 127).astype(np.int8))
        return np.concatenate(parts)

    def stretched(self, fused: Floats, narrowband: bool) -> Floats:
        """Fisher's transform, for engines with a network.

        Cosines crowd together as they near their limit, so impostors who are all lifted would
        spread less than others. After this they spread alike.
        """
        if not self.network:
            return fused
        first, *others = self.weights[narrowband]
        limit = np.float32(_LIMIT_MARGIN * (first + self.ceilings[1] * sum(others)))
        stretched: Floats = np.arctanh(fused / limit)
        return stretched

    def stand_in_weight(self, narrowband: bool) -> float:
        """What the first embedder's cosine counts for in a voiceprint that has no other."""
        first, *others = self.weights[narrowband]
        return first + _STAND_IN_SHARE * self.ceilings[1] * sum(others)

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
        # Where the GMM was left out, its place holds zeros.
        starts = [each[-1].start for each in self._columns]
        self._has_gmm = np.array([voiceprints[:, s : s + _TELLING_VALUES].any(1) for s in starts])
        self._first_weights = [
            as_float32(np.where(has_gmm, engine.weights[band][0], engine.stand_in_weight(band)))
            for band, has_gmm in zip((_WIDEBAND, _NARROWBAND), self._has_gmm, strict=True)
        ]

    def __call__(self, probe: Probe) -> Scores:
        noisy, clear = self._engine.ceilings
        ceiling = noisy + (clear - noisy) * probe.clarity
        if probe.narrowband or not self.needs_telephone:
            values = self._fused(probe.vectors, probe.narrowband, self._everybody, ceiling)
            return Scores(values, self._calls_only | probe.narrowband)
        callers, others = np.flatnonzero(self._calls_only), np.flatnonzero(~self._calls_only)
        values = np.zeros(len(self._everybody), np.float32)
        values[others] = self._fused(probe.vectors, _WIDEBAND, others, ceiling)
        if probe.telephone_vectors:  # Without them, a clip can say nothing of callers.
            values[callers] = self._fused(probe.telephone_vectors, _NARROWBAND, callers, ceiling)
        return Scores(values, self._calls_only)

    def _fused(
        self, vectors: Sequence[Floats], narrowband: bool, rows: Ints, ceiling: float
    ) -> Floats:
        engine = self._engine
        first, *others = engine.centred(vectors, narrowband)
        weights, columns = engine.weights[narrowband], self._columns[narrowband]
        values = cosines(self._firsts[narrowband], rows, 0, first)
        values *= self._first_weights[narrowband][rows]
        for vector, weight, span in zip(others, weights[1:], columns[1:], strict=True):
            chosen = self._shortlist(values, rows)
            found = cosines(self._voiceprints, rows[chosen], span.start, vector)
            values[chosen] += weight * np.minimum(found, ceiling)
        return engine.stretched(values, narrowband)

    def _shortlist(self, values: Floats, rows: Ints) -> Ints | slice:
        """The favourites, and those whose scores serve to normalise theirs."""
        if len(values) <= _SHORTLIST:
            return slice(None)
        favourites = np.argpartition(values, -_SHORTLIST)[-_SHORTLIST:]
        sample = sample_rows(len(self._everybody))
        places = np.searchsorted(rows, sample).clip(max=len(rows) - 1)
        return np.union1d(favourites, places[rows[places] == sample])

    def are_callers(self, rows: Ints) -> Mask:
        return self._calls_only[rows]

    def channel_distances_db(self, probe: Probe, rows: Ints) -> Floats:
        if probe.channel is None:
            return super().channel_distances_db(probe, rows)
        stored = self._voiceprints[rows, -_FLOORS * FLOOR_BANDS :].reshape(-1, _FLOORS, FLOOR_BANDS)
        return probe.channel.distances_db(stored / np.float32(_FLOOR_STEPS_PER_DB))

    def gmm_cosine(self, probe: Probe, row: int) -> float:
        if probe.narrowband or len(probe.vectors) < 2:
            return 0.0
        start = self._columns[_WIDEBAND][1].start
        return float(cosines(self._voiceprints, np.array([row]), start, probe.vectors[1])[0])

    def gmm_silence(self, probe: Probe, row: int) -> float:
        if len(probe.vectors) < 2:
            return 0.0
        return 1 - probe.clarity**2 if self._has_gmm[int(_WIDEBAND), row] else 1.0

    def mutual_scores(self, rows: Ints, narrowband: bool) -> Floats:
        if not self._engine.network:
            return super().mutual_scores(rows, narrowband)
        rows = rows[self._calls_only[rows] == narrowband]
        table = np.zeros((len(rows), len(rows)), np.float32)
        weights, columns = self._engine.weights[narrowband], self._columns[narrowband]
        for place, (weight, span) in enumerate(zip(weights, columns, strict=True)):
            vectors = unit_length(as_float32(self._voiceprints[rows, span]))
            if place == 0:
                own = self._first_weights[narrowband][rows, None]
                table += own * _NETWORK_CLIP_SHARE * vectors @ vectors.T
            else:
                table += weight * np.minimum(
                    _GMM_CLIP_SHARE * vectors @ vectors.T, self._engine.ceilings[0]
                )
        return self._engine.stretched(table[np.triu_indices(len(rows), 1)], narrowband)


def _channels(speech: Speech) -> list[Channel]:
    """Those of a few stretches of the speech, each from at most a minute."""
    count = min(max(1, int(speech.seconds // _FLOOR_SECONDS)), _FLOORS)
    return [Speech(part).head(60).channel for part in np.array_split(speech.samples, count)]
