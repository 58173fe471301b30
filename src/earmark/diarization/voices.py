"""From draft voices to people: what the engine hears, and the labels and probes that follow."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from earmark.arrays import Floats, Ints, as_float32, unit_length
from earmark.diarization.clustering import Embedded
from earmark.diarization.frames import SpeechFrames, SpeechStore
from earmark.diarization.pieces import (
    Piece,
    by_label,
    cut_pieces,
    mean_embedding,
    sample_of,
    window_centroids,
)
from earmark.diarization.resegmentation import (
    RULED_OUT,
    Evidence,
    label_frames,
    voice_models,
    window_evidence,
)
from earmark.diarization.segmenters import NOBODY
from earmark.diarization.settings import Settings
from earmark.engines.cosine import CosineEngine
from earmark.engines.probe import Probe
from earmark.models import Mixture
from earmark.runtime.threads import stream_map
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech


class PieceProbes:
    """The engine's probes of pieces. Each is made once, and serves clustering and naming alike."""

    def __init__(
        self, engine: CosineEngine, store: SpeechStore, on_probe: Callable[[], None]
    ) -> None:
        """`on_probe` is called after each, on the caller's thread. It may raise, to cancel."""
        self._engine, self._store, self._on_probe = engine, store, on_probe
        self._probes: dict[Piece, Probe] = {}

    def embedded(
        self, pieces: Sequence[Piece], frames: SpeechFrames, drafts: Ints, settings: Settings
    ) -> Embedded:
        """The pieces as the engine and the builtin network hear them together."""
        self._hear(pieces)
        vectors = {}
        for own in by_label(pieces, drafts).values():
            # One dull syllable can pass for a telephone call, so a draft's pieces decide together.
            narrowband = Probe.mean([self._probes[piece] for piece in own]).narrowband
            for piece in own:
                vectors[piece] = self._engine.centred(self._probes[piece].vectors, narrowband)[0]
        by_engine = np.array([vectors[piece] for piece in pieces])
        by_builtin = np.array([mean_embedding(frames, piece) for piece in pieces])
        share = settings.second_opinion_share
        return Embedded(
            unit_length(np.hstack([(1 - share) ** 0.5 * by_engine, share**0.5 * by_builtin])),
            np.array([piece.seconds for piece in pieces]),
            frames.channels[[piece.start for piece in pieces]],
            np.array([piece.label(drafts) for piece in pieces]),
            frames.local_speakers[[(piece.start + piece.end) // 2 for piece in pieces], 0],
        )

    def of_voices(
        self, frames: SpeechFrames, labels: Ints, telephone: bool, settings: Settings
    ) -> list[Probe | None]:
        """A probe of each voice, from its clean speech, or None where there is too little."""
        heard = by_label((p for p in self._probes if np.ptp(labels[p.start : p.end]) == 0), labels)
        is_heard = np.zeros(len(frames), bool)
        for piece in (piece for own in heard.values() for piece in own):
            is_heard[piece.start : piece.end] = True
        unheard = by_label(
            (
                p
                for p in cut_pieces(frames, labels, settings)
                if not is_heard[p.start : p.end].any()
            ),
            labels,
        )

        def probe(voice: int) -> Probe | None:
            own = sorted(heard.get(voice, []))
            long = [piece for piece in own if piece.seconds >= settings.shortest_voice_seconds]
            lacking = settings.naming_seconds - sum(piece.seconds for piece in long)
            more = sample_of(unheard.get(voice, []), lacking, settings)
            if sum(piece.seconds for piece in own + more) < MIN_SPEECH_SECONDS:
                return None
            probes = [self._probes[piece] for piece in (own if lacking > 0 else long)]
            if more:
                probes.append(self._engine.probe(self._joined(more)))
            if not telephone:
                return Probe.mean(probes)
            sample = self._joined(
                sample_of(sorted(own + more), settings.telephone_seconds, settings)
            )
            return self._engine.with_telephone(Probe.mean(probes), sample)

        found = []
        for each in stream_map(probe, range(int(labels.max()) + 1)):
            found.append(each)
            self._on_probe()
        return found

    def _hear(self, pieces: Sequence[Piece]) -> None:
        probes = stream_map(lambda piece: self._engine.probe(self._joined([piece])), pieces)
        for piece, probe in zip(pieces, probes, strict=True):
            self._probes[piece] = probe
            self._on_probe()

    def _joined(self, pieces: Iterable[Piece]) -> Speech:
        return Speech.join(self._store.speech(piece.start, piece.end) for piece in pieces)


def final_labels(
    frames: SpeechFrames,
    drafts: Ints,
    pieces: Sequence[Piece],
    voices: Ints,
    agreements: Floats,
    background: Mixture,
    settings: Settings,
) -> Ints:
    """The voice of each frame, given the `voices` of the pieces that the engine heard."""
    count = agreements.shape[1]
    known = _known_labels(drafts, pieces, voices)
    allowed = np.zeros((frames.channels.max() + 1, count), bool)
    allowed[frames.channels[[piece.start for piece in pieces]], voices] = True

    # The agreement of a syllable or two is mostly chance.
    trust = np.array([min(piece.seconds / settings.shortest_voice_seconds, 1) for piece in pieces])
    scores = as_float32(settings.piece_weight * trust[:, None] * agreements)
    for voice in range(count):  # Each voice keeps its longest piece, so none is lost in the search.
        longest = max(np.flatnonzero(voices == voice).tolist(), key=lambda row: pieces[row].seconds)
        scores[longest, np.arange(count) != voice] = RULED_OUT
    evidence = [
        window_evidence(frames, window_centroids(frames, known, count), settings),
        Evidence(np.array([(piece.start, piece.end) for piece in pieces]), scores),
    ]
    models = voice_models(frames, known, count, background, settings)
    labels = label_frames(frames, allowed, evidence, models, settings)
    return np.unique(labels, return_inverse=True)[1]


def _known_labels(drafts: Ints, pieces: Sequence[Piece], voices: Ints) -> Ints:
    """Heard pieces have their voices. The rest of a draft has the voice that most of it had."""
    votes = np.zeros((drafts.max() + 1, voices.max() + 1))
    for piece, voice in zip(pieces, voices, strict=True):
        votes[piece.label(drafts), voice] += piece.seconds
    known: Ints = np.where(votes.any(axis=1), votes.argmax(axis=1), NOBODY)[drafts]
    for piece, voice in zip(pieces, voices, strict=True):
        known[piece.start : piece.end] = voice
    return known
