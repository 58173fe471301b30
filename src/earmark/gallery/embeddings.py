"""Speaker embeddings for users' own use."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass

from earmark.audio.source import Source, several, source_name
from earmark.engines.base import Engine
from earmark.engines.cosine import CosineEngine
from earmark.engines.probe import Probe
from earmark.errors import AudioError, InputError, NotEnoughSpeechError
from earmark.results import Embedding, Progress, reported
from earmark.runtime.threads import stream_map
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech, speech_pieces


@dataclass(frozen=True)
class Extractor:
    """Gives the output of an engine's first embedder, before any centring or calibration."""

    name: str
    engine: CosineEngine

    @classmethod
    def of(cls, name: str, engine: Engine) -> "Extractor":
        if not isinstance(engine, CosineEngine):
            raise InputError(f"{name} models frames, and has no embedding. Use a network.")
        return cls(name, engine)

    def embed(self, source: Source) -> Embedding:
        """Over 30 s of speech is embedded in pieces, which are averaged."""
        file, mean = source_name(source), None
        for piece in stream_map(self._embed_piece, speech_pieces(source)):
            mean = Probe.mean([mean, piece]) if mean and piece else mean or piece
        if mean is None:
            raise NotEnoughSpeechError(f"{file}: found under {MIN_SPEECH_SECONDS:g} s of speech.")
        values = tuple(round(value, 7) for value in mean.vectors[0].tolist())
        return Embedding(file, values, self.name, self.engine.fingerprint, round(mean.seconds, 2))

    def embed_many(self, audio: Iterable[Source], progress: Progress) -> Iterator[Embedding]:
        def answer(source: Source) -> Embedding:
            try:
                return self.embed(source)
            except AudioError as error:
                return Embedding(source_name(source), error=str(error))

        sources = several(audio)
        total = len(sources) if isinstance(sources, Sized) else None
        return reported(stream_map(answer, sources, ahead=16), progress, total)

    def _embed_piece(self, speech: Speech) -> Probe | None:
        if speech.seconds < MIN_SPEECH_SECONDS or speech.is_faint:
            return None
        # Always as wideband, so that every vector from one model lies in one space.
        return Probe(speech.seconds, False, (self.engine.embedders[0].embed(speech, False),))
