"""One file's analysis: all the work of indexing that can be done on another thread or machine."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from earmark.archive.disk import digest_of
from earmark.archive.results import SPAN
from earmark.arrays import Floats
from earmark.diarization.pipeline import diarize
from earmark.diarization.result import Diarization, Segment
from earmark.diarization.segmenters import Segmenter
from earmark.engines.cosine import CosineEngine
from earmark.engines.probe import Probe
from earmark.errors import AudioError, EarmarkError
from earmark.formats.packing import pack
from earmark.results import Progress, no_progress


@dataclass(frozen=True, eq=False)
class HeardVoice:
    """A voice of one recording, as it is stored."""

    seconds: float
    #: Its turns, and the parts of them in which nobody else is heard, as `SPAN`s.
    turns: bytes
    clean: bytes
    #: A packed `Probe`, to name it by.
    probe: bytes
    #: [wideband or narrowband, size]: the network's embedding, uncentred; zeros for no wideband.
    vectors: Floats
    #: How much speech the embedding was made from.
    probe_seconds: float


@dataclass(frozen=True, eq=False)
class Analysis:
    """A file's voices; or an `error`; or a `digest` alone, if the index has that content."""

    digest: bytes = b""
    seconds: float | None = None
    voices: tuple[HeardVoice, ...] = ()
    error: str | None = None

    @classmethod
    def of(cls, digest: bytes, diarization: Diarization) -> "Analysis":
        """A voice with under half a second of speech has no probe, and is left out."""
        turns: dict[int, list[Segment]] = {}  # The voices come in the order that they first speak.
        for turn in diarization.turns():
            turns.setdefault(turn.voice, []).append(turn)
        voices = [
            heard_voice(probe, own, diarization.clean_segments(voice))
            for voice, own in turns.items()
            if (probe := diarization.voices[voice])
        ]
        return cls(digest, diarization.seconds, tuple(voices))


def heard_voice(probe: Probe, turns: list[Segment], clean: list[Segment]) -> HeardVoice:
    own = probe.vectors[0]
    absent = np.zeros_like(own)
    by_telephone = probe.telephone_vectors[0] if probe.telephone_vectors else absent
    # Half precision halves the index, and moves a cosine by under 0.001.
    compact = replace(
        probe,
        vectors=tuple(each.astype(np.float16) for each in probe.vectors),
        telephone_vectors=tuple(each.astype(np.float16) for each in probe.telephone_vectors),
    )
    return HeardVoice(
        seconds=round(sum(turn.end - turn.start for turn in turns), 3),
        turns=packed_spans(turns),
        clean=packed_spans(clean),
        probe=pack(compact),
        vectors=np.stack([absent, own] if probe.narrowband else [own, by_telephone]),
        probe_seconds=probe.seconds,
    )


def packed_spans(segments: Iterable[Segment]) -> bytes:
    return b"".join(
        SPAN.pack(round(1000 * s.start), round(1000 * s.end), s.channel or 0, s.track or 0)
        for s in segments
    )


def analyse(
    path: Path,
    known_digests: frozenset[bytes],
    engine: CosineEngine,
    segmenter: Segmenter,
    progress: Progress = no_progress,
) -> Analysis:
    """Separate a file's voices, unless its content is known: then it was moved or copied."""
    try:
        if (digest := digest_of(path)) in known_digests:
            return Analysis(digest)
        return Analysis.of(digest, diarize(path, engine, progress=progress, segmenter=segmenter))
    except AudioError as error:
        return Analysis(error=str(error))
    except (EarmarkError, MemoryError):
        raise
    except Exception as error:  # One strange file must not keep the rest out of the index.
        return Analysis(error=f"{path}: Earmark failed on this file ({error!r}).")
