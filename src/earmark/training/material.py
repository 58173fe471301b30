"""A corpus read into memory for training, with some speakers held out."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np

from earmark.arrays import Floats, Ints
from earmark.audio.decode import read_audio
from earmark.audio.folders import find_audio
from earmark.audio.signal import SPEECH_RATE
from earmark.audio.source import Source
from earmark.errors import InputError
from earmark.evaluation.corpora import Corpus
from earmark.features.kaldi import PCM_SCALE
from earmark.results import Progress, reported
from earmark.runtime.threads import parallel_map, stream_map
from earmark.speech.clips import Speech
from earmark.training.augment import excerpt
from earmark.training.balance import balanced
from earmark.training.recipe import is_held_out

#: Of each speaker. At this length, 5,000 speakers take 48 GB.
_MOST_SECONDS = 300


@dataclass(frozen=True, eq=False)
class Material:
    """Each voice is one speaker's recordings end to end, as 16-bit samples."""

    voices: list[Ints]
    #: 2 for each favoured speaker, else 1.
    favoured: Floats
    #: The corpus of each voice.
    corpora: np.ndarray
    held_out: dict[str, Ints]
    noises: list[Floats]
    rooms: list[Floats]
    music: list[Floats]

    @classmethod
    def of(
        cls,
        speakers: dict[str, Ints],
        noises: list[Floats],
        rooms: list[Floats],
        music: list[Floats],
        favour: str | None,
    ) -> "Material":
        held_out = {
            n: voice for n, voice in speakers.items() if is_held_out(n, len(voice) / SPEECH_RATE)
        }
        names = [
            n for n, voice in speakers.items() if n not in held_out and len(voice) >= SPEECH_RATE
        ]
        if len(names) < 2:
            raise InputError(
                "Training needs at least 2 speakers with a second of speech; use hundreds."
            )
        favoured = np.array([1.0 + fnmatchcase(name, favour or "") for name in names])
        voices = [speakers[name] for name in names]
        return cls(voices, favoured, corpora_of(names), held_out, noises, rooms, music)

    @cached_property
    def halves(self) -> list[tuple[Ints, ...]]:
        """[first or second][voice]."""
        return list(zip(*(np.array_split(voice, 2) for voice in self.voices), strict=True))

    @property
    def shares(self) -> Floats:
        """How often to draw each voice: more if it has more speech, but not in proportion."""
        shares: Floats = np.sqrt([len(voice) for voice in self.voices]) * self.favoured
        return shares

    @cached_property
    def balanced_shares(self) -> Floats:
        return balanced(self.shares, self.voices, self.corpora)

    @property
    def focused_shares(self) -> Floats:
        """For the small models, which must spend themselves on the favoured voices."""
        shares = self.shares * self.favoured**2
        return shares / float(shares.sum())

    def typical_clips(self, count: int, corpus: int | None = None) -> list[Speech]:
        """Clips of 3 s, as they were recorded, from all corpora or from one."""
        rng = np.random.default_rng(0)
        shares = self.focused_shares * (True if corpus is None else self.corpora == corpus)
        chosen = rng.choice(len(shares), min(count, 20 * len(shares)), p=shares / shares.sum())
        return [
            Speech(excerpt(self.voices[index], 3 * SPEECH_RATE, rng) / PCM_SCALE)
            for index in chosen
        ]


def corpora_of(names: Iterable[str]) -> np.ndarray:
    """A name's prefix gives its corpus. A rare prefix is only part of somebody's name."""
    prefixes = np.array([name.rpartition("-")[0] for name in names])
    _, places, counts = np.unique(prefixes, return_inverse=True, return_counts=True)
    return np.where(counts[places] < 5, -1, places)


def _loud_parts(source: Source) -> Ints:
    """Pauses are cut by level, since the detector is itself one of the things trained."""
    samples = read_audio(source).samples
    blocks = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    if not blocks.any():
        return np.zeros(0, np.int16)
    powers = blocks.var(axis=1)
    near_loud = np.convolve(powers > 1e-4 * np.percentile(powers, 95), np.ones(21))[10:-10] > 0
    return np.asarray(blocks[near_loud].ravel() * (30000 / np.abs(blocks).max()), np.int16)


def read_material(
    corpus: Corpus,
    noise: Path | None,
    rooms: Path | None,
    music: Path | None,
    favour: str | None,
    progress: Progress,
) -> Material:
    def voice(speaker: str) -> Ints:
        parts, most = [], _MOST_SECONDS * SPEECH_RATE
        for utterance in corpus.speakers[speaker]:
            parts.append(_loud_parts(utterance.source))
            if sum(map(len, parts)) >= most:
                break
        return np.concatenate(parts)[:most]

    def sounds(folder: Path | None) -> list[Floats]:
        read = parallel_map(read_audio, find_audio(folder).files if folder else ())
        return [audio.samples for audio in read if audio.samples.any()]

    voices = reported(stream_map(voice, corpus.speakers), progress, len(corpus.speakers))
    return Material.of(
        dict(zip(corpus.speakers, voices, strict=True)),
        sounds(noise),
        sounds(rooms),
        sounds(music),
        favour,
    )
