"""Voices, rooms and conversations for the benchmarks of live audio and assistants."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from earmark import Audio
from earmark.audio.channels import through_room, with_noise
from earmark.audio.decode import read_audio
from earmark.results import Turn

RATE = 16000


@cache
def speech_of(recording: Path, seconds: float) -> np.ndarray:
    """The start of a file or a folder of them, with pauses shortened to 0.2 s by level alone."""
    parts = []
    for file in sorted(recording.iterdir()) if recording.is_dir() else [recording]:
        samples = read_audio(file).samples
        frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
        powers = frames.var(axis=1)
        is_loud = powers > np.percentile(powers, 95) / 1000
        parts.append(frames[np.convolve(is_loud, np.ones(21), "same") > 0].ravel())
        if sum(map(len, parts)) >= seconds * RATE:
            break
    joined = np.concatenate(parts)[: round(seconds * RATE)]
    return joined * np.float32(0.05 / joined.std())


def _bytes_in(recording: Path) -> int:
    files: Iterable[Path] = recording.iterdir() if recording.is_dir() else [recording]
    return sum(file.stat().st_size for file in files)


@cache
def two_chapters(data: Path) -> dict[str, list[Path]]:
    """Each speaker's two largest recordings, where the first has about 30 s and the second 10."""
    largest = {
        speaker.name: sorted(sorted(speaker.iterdir()), key=_bytes_in, reverse=True)[:2]
        for speaker in sorted((data / "voices").iterdir())
    }
    return {
        name: own
        for name, own in largest.items()
        if len(own) == 2 and _bytes_in(own[0]) > 120_000 and _bytes_in(own[1]) > 24_000
    }


@cache
def _steady_noises(data: Path) -> list[np.ndarray]:
    """Those whose level hardly moves, like a fan's."""

    def is_steady(noise: np.ndarray) -> bool:
        levels = noise[: len(noise) // 1600 * 1600].reshape(-1, 1600).std(axis=1)
        return np.std(20 * np.log10(levels + 1e-9)) < 3

    noises = (read_audio(file).samples for file in sorted((data / "noise").iterdir()))
    return list(filter(is_steady, noises))


@dataclass(frozen=True)
class Room:
    """A measured impulse response, and a steady noise 15 dB under the speech."""

    response: np.ndarray
    noise: np.ndarray

    @classmethod
    def pick(cls, data: Path, rng: np.random.Generator) -> "Room":
        response = read_audio(rng.choice(sorted((data / "rooms").iterdir()))).samples
        noises = _steady_noises(data)
        return cls(response[np.abs(response).argmax() :][:12000], noises[rng.integers(len(noises))])

    def __call__(self, samples: np.ndarray, rng: np.random.Generator) -> Audio:
        heard = through_room(Audio(samples, RATE), rng, self.response)
        noisy = with_noise(heard, rng, 15, np.roll(self.noise, rng.integers(len(self.noise))))
        return Audio(noisy.samples * (0.05 / noisy.samples.std()), RATE)


def conversation(
    voices: dict[str, np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, list[Turn]]:
    """Turns of 0.5 to 12 s until the speech runs out. A third begin before the last has ended."""
    left = dict(voices)
    mix = np.zeros(3 * sum(map(len, voices.values())), np.float32)
    turns: list[Turn] = []
    last = Turn(0.5, 0.5, "")
    while able := [name for name in left if name != last.speaker and len(left[name]) >= RATE / 2]:
        name = str(rng.choice(able))
        wanted_seconds = np.clip(rng.lognormal(np.log(2.2), 0.9), 0.5, 12)
        words, left[name] = np.split(left[name], [round(wanted_seconds * RATE)])
        seconds = len(words) / RATE
        if rng.random() < 1 / 3:
            start = last.end - min(rng.uniform(0.3, 2), (last.end - last.start) / 2, seconds / 2)
        else:
            start = last.end + min(rng.exponential(0.4), 2)
        mix[round(start * RATE) :][: len(words)] += words
        turns.append(last := Turn(start, start + seconds, name))
    mix = mix[: round((last.end + 1) * RATE)]
    return mix + rng.normal(0, 1e-4, len(mix)).astype(np.float32), turns
