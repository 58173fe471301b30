"""Meetings assembled from read speech, with their truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from earmark import Audio
from earmark.results import Timeline, Turn

RATE = 16000


@dataclass(frozen=True)
class Meeting:
    audio: Audio
    truth: Timeline
    #: 20 s from another chapter, for the people who are enrolled. The others are guests.
    enrolments: dict[str, Audio]


def _speech(chapter: Path) -> np.ndarray:
    """Pauses are shortened to 0.2 s by level, so that the truth owes nothing to any detector."""
    parts = []
    for file in sorted(chapter.iterdir()):
        samples = soundfile.read(file, dtype="float32")[0]
        blocks = samples[: len(samples) // 160 * 160].reshape(-1, 160)
        powers = blocks.var(axis=1)
        is_loud = powers > np.percentile(powers, 95) / 1000
        parts.append(blocks[np.convolve(is_loud, np.ones(21), "same") > 0].ravel())
    joined = np.concatenate(parts)
    return joined * (0.05 / joined.std())


def read_voices(folder: Path, most: int | None = None) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each speaker with two long chapters: one to enrol from, and one to speak from."""
    voices = {}
    for speaker in sorted(folder.iterdir()):
        if len(voices) == most:
            break
        if len(list(speaker.iterdir())) < 2:
            continue
        chapters = sorted(map(_speech, sorted(speaker.iterdir())), key=len, reverse=True)
        if len(chapters) > 1 and len(chapters[1]) >= 20 * RATE:
            voices[speaker.name] = chapters[1][: 20 * RATE], chapters[0]
    return voices


def assemble(voices: dict[str, tuple[np.ndarray, np.ndarray]], speakers: int, seed: int) -> Meeting:
    """Turns of 1 to 10 s, half of which follow with no pause.

    A quarter of the people, rounded up, are guests.
    Two more people are enrolled who never speak. No audio is used twice.
    """
    rng = np.random.default_rng([seed, speakers])
    names = [str(name) for name in rng.choice(list(voices), speakers + 2, replace=False)]
    left = {name: voices[name][1] for name in names[:speakers]}
    parts, turns, time, last = [], [], 0.0, None
    while choices := [name for name in left if name != last and len(left[name]) >= RATE]:
        last = str(rng.choice(choices))
        words, left[last] = np.split(left[last], [round(rng.uniform(1, 10) * RATE)])
        pause = np.zeros(round(rng.uniform(0.1, 1) * RATE) * rng.integers(2), np.float32)
        turns.append(Turn(time, time + len(words) / RATE, last))
        parts += [words, pause]
        time += (len(words) + len(pause)) / RATE
    samples = np.concatenate(parts)
    enrolled = names[-(-speakers // 4) :]
    return Meeting(
        Audio(samples + rng.normal(0, 1e-4, len(samples)), RATE),
        Timeline("", time, tuple(turns)),
        {name: Audio(voices[name][0], RATE) for name in enrolled},
    )
