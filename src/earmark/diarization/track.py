"""One side of a recording, boiled down to what is needed to tell its voices apart.

Positions here count speech frames: 20 ms frames with the pauses left out.
"""

from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

import numpy as np

from earmark.arrays import Floats, Ints
from earmark.audio.wav import to_pcm16
from earmark.engines.cosine import CosineEngine
from earmark.features.mel import cosine_basis
from earmark.speech.clips import Speech
from earmark.speech.detector import HOP, Activity

WINDOW_FRAMES = 75
_WINDOW_STEP, _SHORTEST_WINDOW = 40, 25
#: No window reaches across a pause this long, since the speaker so often changes there.
_PAUSE_FRAMES = 10
_CEPSTRA = 26


@dataclass(frozen=True, eq=False)
class Stretch:
    """The speech frames of part of a track."""

    #: Each speech frame's place among all frames.
    times: Ints
    cepstra: Floats
    #: [windows, 2]: where each starts and ends, and a voice vector for each.
    windows: Ints
    vectors: Floats


def describe(activity: Activity, engine: CosineEngine) -> tuple[Stretch, bytes]:
    """A stretch, counted from its own start, and its speech as 16-bit samples."""
    times, samples = np.flatnonzero(activity.speaking), activity.speech_samples
    breaks = np.flatnonzero(np.diff(times) > _PAUSE_FRAMES) + 1
    windows = []
    for start, end in zip([0, *breaks], [*breaks, len(times)], strict=True):
        length = min(end - start, WINDOW_FRAMES)
        if length >= _SHORTEST_WINDOW:
            count = 1 + round((end - start - length) / _WINDOW_STEP + 0.25)
            windows += [
                (s, s + length) for s in np.linspace(start, end - length, count).astype(int)
            ]
    vectors = [engine.voice_vector(Speech(samples[s * HOP : e * HOP])) for s, e in windows]
    energies = activity.energies[times]
    cepstra = np.einsum("tb,cb->tc", energies, cosine_basis(energies.shape[1])[1 : 1 + _CEPSTRA])
    # Half precision keeps ten hours of both within about 100 MB.
    stretch = Stretch(
        times.astype(np.int32),
        cepstra.astype(np.float16),
        np.array(windows, np.int32).reshape(-1, 2),
        np.array(vectors, np.float16),
    )
    return stretch, to_pcm16(samples).tobytes()


class Track:
    """Gathers stretches. Past half an hour their audio waits in a nameless temporary file."""

    def __init__(self) -> None:
        self._stretches: list[Stretch] = []
        self._audio = SpooledTemporaryFile(60 << 20)  # noqa: SIM115  # Closed by `close`.
        self._speech_frames = 0

    def close(self) -> None:
        self._audio.close()

    def add(self, stretch: Stretch, pcm: bytes, first_frame: int) -> None:
        times, windows = stretch.times + first_frame, stretch.windows + self._speech_frames
        self._stretches.append(Stretch(times, stretch.cepstra, windows, stretch.vectors))
        self._speech_frames += len(times)
        self._audio.write(pcm)

    def whole(self) -> Stretch | None:
        """Everything added, as one stretch; None if no part was long enough for a window."""
        parts, self._stretches = self._stretches, []
        if not (vectors := [part.vectors for part in parts if len(part.windows)]):
            return None
        return Stretch(
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.cepstra for part in parts]),
            np.concatenate([part.windows for part in parts]),
            np.concatenate(vectors),
        )

    def speech(self, start: int, end: int) -> Speech:
        self._audio.seek(2 * HOP * start)
        return Speech.from_pcm(self._audio.read(2 * HOP * (end - start)))
