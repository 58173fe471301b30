"""Which 20 ms frames hold speech, by a network of 45,000 weights.

An energy threshold would pass a barking dog, and any sound that passes can be given a name.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from earmark.arrays import Floats, Mask
from earmark.assets import ASSETS
from earmark.features.framing import Framing
from earmark.features.kaldi import PCM_SCALE
from earmark.features.mel import Filterbank
from earmark.runtime.compiling import inlined, kernel
from earmark.runtime.onnx import Network

DETECTOR_BANK = Filterbank(Framing(frame_ms=32, hop_ms=20, window="hann", preemphasis=0.9), 40)
#: Samples to a frame.
HOP = DETECTOR_BANK.framing.hop
#: Speech goes on while the log odds stay above zero, and counts if they average this somewhere.
_SURE, _SURE_FRAMES = 2.75, 9
#: The same for faint speech. About one noise in ten reaches this too.
_FAINT = 0.9
_HANGOVER_FRAMES = 5
#: How far a sure stretch vouches for the doubtful frames around it.
_VOUCHED_FRAMES = 40
#: Past speech, frames with these odds are still audible for this far, unless they are this much
#: quieter than it, in nepers of power (22 dB): a clean recording's pauses hide nothing.
_AUDIBLE_ODDS, _AUDIBLE_FRAMES, _AUDIBLE_RANGE = -2.5, 50, 5.0
#: Everything that a frame's flag depends on lies within this many frames of it.
CONTEXT_FRAMES = 151
_BLOCK_FRAMES = 1500


@dataclass(frozen=True, eq=False)
class Activity:
    """16 kHz samples, and for each whole frame of them two flags and the log-mel energies."""

    samples: Floats
    speaking: Mask
    energies: Floats
    #: `speaking`, and the doubtful frames near it. In noise those are mostly speech too, and a
    #: speaker network loses more by their absence than by a little noise.
    audible: Mask
    #: The network's log odds of speech.
    odds: Floats

    def frames(self, start: int, end: int) -> "Activity":
        part = slice(start, end)
        return Activity(
            self.samples[start * HOP : end * HOP],
            self.speaking[part],
            self.energies[part],
            self.audible[part],
            self.odds[part],
        )

    @property
    def speech_samples(self) -> Floats:
        return self.samples_where(self.speaking)

    @property
    def faint(self) -> Mask:
        """What may be speech, in a stretch where nothing surely is."""
        if len(self.odds) < _SURE_FRAMES:
            return self.audible
        best = float(np.convolve(self.odds, np.ones(_SURE_FRAMES), "valid").max()) / _SURE_FRAMES
        return (self.odds > _AUDIBLE_ODDS) & (best > _FAINT)

    def samples_where(self, flags: Mask) -> Floats:
        return self.samples[: len(flags) * HOP].reshape(-1, HOP)[flags].ravel()


@cache
def _network() -> Network:
    return Network(ASSETS / "detector.onnx")


@inlined
def _is_near(flags: Mask, frame: int, reach: int) -> bool:
    for other in range(max(0, frame - reach), min(len(flags), frame + reach + 1)):
        if flags[other]:
            return True
    return False


@kernel
def _speaking(odds: Floats) -> Mask:
    frames, reach = len(odds), _SURE_FRAMES // 2
    sure, vouched = np.empty(frames, np.bool_), np.empty(frames, np.bool_)
    speaking = np.empty(frames, np.bool_)
    for frame in range(frames):
        total = 0.0
        for other in range(max(0, frame - reach), min(frames, frame + reach + 1)):
            total += odds[other]
        sure[frame] = total > _SURE * _SURE_FRAMES
    for frame in range(frames):
        vouched[frame] = odds[frame] > 0 and _is_near(sure, frame, _VOUCHED_FRAMES)
    for frame in range(frames):
        speaking[frame] = _is_near(vouched, frame, _HANGOVER_FRAMES)
    return speaking


@kernel
def _audible(odds: Floats, speaking: Mask, energies: Floats) -> Mask:
    frames, bands = energies.shape
    levels = np.zeros(frames, np.float32)
    for frame in range(frames):
        for band in range(bands):
            levels[frame] += energies[frame, band] / bands
    audible = speaking.copy()
    for frame in range(frames):
        if not speaking[frame] and odds[frame] > _AUDIBLE_ODDS:
            loudest = -np.inf
            for other in range(
                max(0, frame - _AUDIBLE_FRAMES), min(frames, frame + _AUDIBLE_FRAMES)
            ):
                if speaking[other]:
                    loudest = max(loudest, levels[other])
            audible[frame] = loudest > -np.inf and levels[frame] > loudest - _AUDIBLE_RANGE
    return audible


def detect(samples: Floats) -> Activity:
    """Analyse 16 kHz mono samples in one piece."""
    if len(samples) < DETECTOR_BANK.framing.length:
        no_flags, no_frames = np.zeros(0, bool), np.zeros((0, DETECTOR_BANK.bands), np.float32)
        return Activity(samples, no_flags, no_frames, no_flags, no_frames[:, 0])
    energies = DETECTOR_BANK.log_energies(samples * PCM_SCALE)
    if len(energies) < len(samples) // HOP:
        energies = np.concatenate([energies, energies[-1:]])
    odds = _network()(energies)
    speaking = _speaking(odds)
    return Activity(samples, speaking, energies, _audible(odds, speaking, energies), odds)


def detect_blocks(blocks: Iterable[Floats]) -> Iterator[Activity]:
    """`detect` over a stream of any length, 30 s at a time, however it is cut into blocks."""
    held, done = np.zeros(0, np.float32), 0  # The first `done` frames held are only context.
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while len(held) >= (needed := (done + _BLOCK_FRAMES + CONTEXT_FRAMES) * HOP):
            yield detect(held[:needed]).frames(done, done + _BLOCK_FRAMES)
            held, done = held[needed - 2 * CONTEXT_FRAMES * HOP :], CONTEXT_FRAMES
    yield detect(held).frames(done, len(held) // HOP + 1)
