"""Engines that map a clip to vectors: channel-aware enrolment, cosine scoring and fusion."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Protocol

import numpy as np

from earmark.arrays import Floats, Ints, Voiceprints
from earmark.audio.channels import band_limited, through_room, through_telephone, with_noise
from earmark.engines.base import Engine, Scorer, Scores
from earmark.kernels.cosines import cosines, padded_size, to_bytes
from earmark.kernels.threads import parallel_map
from earmark.speech.clips import Speech

_PIECE_SECONDS = 2.5
#: A voiceprint stops improving well before this many pieces.
_MOST_PIECES = 48
#: Only this many of the first embedder's favourites are put to the others.
_SHORTLIST = 512


class Embedder(Protocol):
    """Wideband and narrowband speech each have a space of their own."""

    def size(self, narrowband: bool) -> int: ...

    def embed(self, speech: Speech, narrowband: bool) -> Floats:
        """A unit vector."""


@dataclass(eq=False)
class EmbeddingEngine(Engine):
    """A score is a weighted sum of cosines, one from each embedder.

    Enrolment speech is cut into pieces, and each is heard as it is, in a simulated room and down
    a simulated line. So a voiceprint holds the voice twice, in wideband and by telephone, and a
    clip meets the one of its own bandwidth. Somebody enrolled from calls alone has zeros for the
    first, and clips are cut down to the telephone band to meet them.
    """

    fingerprint: str
    embedders: Sequence[Embedder]
    voiceprint_type = np.int8

    def weights(self, narrowband: bool) -> Sequence[float]:
        """What each embedder's cosine counts for."""
        return (1.0,)

    def voiceprint(self, speech: Speech) -> Voiceprints:
        views = enrolment_views(speech)
        embedded = parallel_map(lambda view: [each.embed(*view) for each in self.embedders], views)
        parts = []
        for band in (False, True):
            for index, embedder in enumerate(self.embedders):
                own = (
                    vectors[index]
                    for vectors, view in zip(embedded, views, strict=True)
                    if view[1] == band
                )
                parts.append(to_bytes(sum(own, np.zeros(embedder.size(band), np.float32))))
        return np.concatenate(parts)

    def scorer(self, voiceprints: Voiceprints) -> Scorer:
        sizes = [padded_size(each.size(band)) for band in (False, True) for each in self.embedders]
        starts = np.cumsum([0, *sizes[:-1]]).reshape(2, -1).tolist()
        # Every row's first vector is read for every clip, so those are kept side by side.
        firsts = [
            np.ascontiguousarray(voiceprints[:, s[0] : s[0] + n])
            for s, n in zip(starts, sizes[:: len(self.embedders)], strict=True)
        ]
        everybody, calls_only = np.arange(len(voiceprints)), np.asarray(~firsts[0].any(axis=1))
        by_band = np.flatnonzero(~calls_only), np.flatnonzero(calls_only)

        def fused(speech: Speech, band: bool, rows: Ints) -> Floats:
            weights = self.weights(band)
            vectors = [each.embed(speech, band) for each in self.embedders]
            values = weights[0] * cosines(firsts[band], rows, 0, vectors[0])
            for weight, start, vector in zip(
                weights[1:], starts[band][1:], vectors[1:], strict=True
            ):
                best = (
                    np.argpartition(values, -_SHORTLIST)[-_SHORTLIST:]
                    if len(rows) > _SHORTLIST
                    else slice(None)
                )
                values[best] += weight * cosines(voiceprints, rows[best], start, vector)
            return values

        def score(speech: Speech) -> Scores:
            if speech.narrowband or not len(by_band[1]):
                return Scores(
                    fused(speech, speech.narrowband, everybody), calls_only | speech.narrowband
                )
            values = np.empty(len(voiceprints), np.float32)
            values[by_band[0]] = fused(speech, False, by_band[0])
            values[by_band[1]] = fused(Speech(band_limited(speech.audio).samples), True, by_band[1])
            return Scores(values, calls_only)

        return score


def enrolment_views(speech: Speech) -> list[tuple[Speech, bool]]:
    """Pieces of speech through several channels, each with whether it is narrowband."""
    pieces = speech.pieces(_PIECE_SECONDS)
    chosen = np.linspace(0, len(pieces) - 1, min(len(pieces), _MOST_PIECES)).astype(int)
    calls = [pieces[index].narrowband for index in chosen]
    if np.mean(calls) < 0.2:  # A few dull pieces do not make a telephone call.
        calls = [False] * len(calls)
    rng = np.random.default_rng(0)
    views = []
    for index, is_call, in_room in zip(chosen, calls, cycle([True, False]), strict=False):
        audio = pieces[index].audio
        views.append((pieces[index], is_call))
        if not is_call:
            views.append((Speech(through_telephone(audio, rng).samples), True))
            if in_room:
                heard = with_noise(through_room(audio, rng), rng, rng.uniform(10, 25))
                views.append((Speech(heard.samples), False))
    return views
