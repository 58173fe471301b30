"""Telling a call with a party on each channel from ordinary stereo, and finding the speech."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, tee

import numpy as np

from earmark.arrays import Floats
from earmark.audio.decode import read_sides
from earmark.audio.mixing import to_mono
from earmark.audio.signal import SPEECH_RATE
from earmark.audio.source import Source
from earmark.results import Progress
from earmark.speech.detector import Activity, detect_blocks

_SAMPLED_SECONDS = 120
#: A channel with this many times the other's power (15 dB) has the sound to itself.
_DOMINANCE = 30


def _powers(samples: Floats) -> Floats:
    powers: Floats = samples[: len(samples) // 1600 * 1600].reshape(-1, 1600).var(axis=1)
    return powers


def _are_separate(blocks: list[list[Floats]]) -> bool:
    if {len(block) for block in blocks} != {2}:
        return False
    left, right = (np.concatenate([_powers(block[side]) for block in blocks]) for side in (0, 1))
    louder, softer = np.maximum(left, right), np.minimum(left, right)
    loud = louder > 0.01 * np.percentile(louder, 95) if len(louder) else louder > 0
    return bool(loud.any() and np.mean(louder[loud] > _DOMINANCE * softer[loud]) > 0.5)


def _without_crosstalk(sides: tuple[Activity, ...]) -> list[Activity]:
    """The detector ignores level, so it also hears each party's echo on the other side."""
    if not len(sides[0].speaking):
        return list(sides)
    powers = [np.convolve(np.exp(s.energies).sum(axis=1), np.ones(21))[10:-10] for s in sides]
    return [
        replace(side, speaking=side.speaking & (_DOMINANCE * own > other))
        for side, own, other in zip(sides, powers, powers[::-1], strict=True)
    ]


def activity_by_side(source: Source, progress: Progress) -> Iterator[list[Activity]]:
    """Stretch after stretch of a recording: two sides of each for a call, else one."""
    blocks, opening, samples = read_sides(source, progress), [], 0
    for block in blocks:
        opening.append(block)
        if len(block) == 1 or (samples := samples + len(block[0])) > _SAMPLED_SECONDS * SPEECH_RATE:
            break
    if _are_separate(opening):
        lefts, rights = tee(chain(opening, blocks))
        streams = detect_blocks(b[0] for b in lefts), detect_blocks(b[-1] for b in rights)
        return map(_without_crosstalk, zip(*streams, strict=True))
    mixed = (to_mono(np.stack(block, axis=1)) for block in chain(opening, blocks))
    return ([activity] for activity in detect_blocks(mixed))
