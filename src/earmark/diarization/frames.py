"""The second stage: a recording's speech, boiled down to what tells its voices apart.

From here on, positions count speech frames: 20 ms frames with the pauses left out, block after
block, and within a block channel after channel.
"""

from dataclasses import dataclass, fields, replace
from tempfile import SpooledTemporaryFile
from threading import Lock

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.arrays import Floats, Ints, Mask
from earmark.audio.decode import Origin
from earmark.audio.wav import to_pcm16
from earmark.diarization.channels import Block, SegmentedChannel
from earmark.diarization.segmenters import NOBODY
from earmark.diarization.settings import Settings, to_frames
from earmark.diarization.spans import changes, runs
from earmark.embedding.base import Embedder
from earmark.features.mel import cosine_basis
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech
from earmark.speech.detector import HOP

#: About a quarter of an hour. More speech than this waits in a nameless temporary file.
_AUDIO_IN_MEMORY_BYTES = 30 << 20


@dataclass(frozen=True, eq=False)
class SpeechFrames:
    """Half precision keeps an hour within 15 MB."""

    #: For each frame: its place among all the recording's frames, and the number of its channel.
    times: Ints
    channels: Ints
    cepstra: Floats
    #: For each frame, as in `Segmentation`, with local speakers numbered through the recording.
    overlap: Floats
    local_speakers: Ints
    #: For each frame, whether it lies in a short pause that the segmenter counted as speech.
    lulls: Mask
    #: For each frame, whether a pause or the segmenter suggests a new speaker there.
    breaks: Mask
    #: [windows, 2]: where each starts and ends, and the builtin network's embedding of it.
    windows: Ints
    embeddings: Floats

    def __len__(self) -> int:
        return len(self.times)


def describe(
    block: Block, channel: SegmentedChannel, embedder: Embedder, settings: Settings
) -> tuple[SpeechFrames, Floats]:
    """A channel's speech in a block, counted from its own start, and its samples."""
    found, activity = channel.segmentation, channel.activity
    own = np.arange(len(found.speaking))[block.own]
    spoken = own[found.speaking[own]]
    lulls = _lulls(activity.energies, settings)[spoken]
    samples = activity.samples[: len(found.speaking) * HOP].reshape(-1, HOP)[spoken]

    pauses = np.diff(spoken, prepend=-len(found.speaking)) > to_frames(settings.pause_seconds)
    breaks = pauses | found.change[spoken] | changes(lulls)
    windows = _windows(breaks, lulls, settings)
    embeddings = [embedder.embed(Speech(samples[s:e].ravel()), False) for s, e in windows]
    # The first cepstrum is the level, which says how near somebody sits and not who they are.
    basis = cosine_basis(activity.energies.shape[1])[1 : 1 + settings.cepstra]
    frames = SpeechFrames(
        times=(spoken + block.first_frame).astype(np.int32),
        channels=np.zeros(len(spoken), np.int16),
        cepstra=np.einsum("tb,cb->tc", activity.energies[spoken], basis).astype(np.float16),
        overlap=found.overlap[spoken].astype(np.float16),
        local_speakers=found.speakers[spoken],
        lulls=lulls,
        breaks=breaks,
        windows=np.array(windows, np.int32).reshape(-1, 2),
        embeddings=np.array(embeddings, np.float16).reshape(-1, embedder.size(False)),
    )
    return frames, samples.ravel()


def _lulls(energies: Floats, settings: Settings) -> Mask:
    """Short pauses, found by level. Segmenters pass over them, yet speakers often change there."""
    if not len(energies):
        return np.zeros(0, bool)
    level_db = 10 * np.log10(np.exp(energies).sum(axis=1))
    reach = to_frames(settings.lull_reach_seconds)
    peaks = sliding_window_view(np.pad(level_db, reach, "edge"), reach + 1).max(axis=1)
    # Against the softer side, so that a quiet answer to a loud question is no lull.
    is_low = level_db < np.minimum(peaks[:-reach], peaks[reach:]) - settings.lull_db
    for start, end in runs(changes(is_low)):
        is_low[start:end] &= end - start >= to_frames(settings.lull_seconds)
    return np.asarray(is_low)


def _windows(breaks: Mask, lulls: Mask, settings: Settings) -> list[tuple[int, int]]:
    """Windows spread evenly over each run between breaks. A short run is one window."""
    windows = []
    for start, end in runs(breaks):
        length = min(end - start, to_frames(settings.window_seconds))
        if length >= to_frames(settings.shortest_embedding_seconds) and not lulls[start]:
            steps = round((end - start - length) / to_frames(settings.window_step_seconds) + 0.25)
            firsts = np.linspace(start, end - length, 1 + steps).astype(int)
            windows += [(first, first + length) for first in firsts]
    return windows


class SpeechStore:
    """Gathers what `describe` gives, and keeps the audio for the engine to hear later."""

    def __init__(self) -> None:
        #: By the numbers in `SpeechFrames.channels`.
        self.origins: list[Origin] = []
        self._parts: list[SpeechFrames] = []
        self._frames = self._local_speakers = 0
        self._audio = SpooledTemporaryFile(_AUDIO_IN_MEMORY_BYTES)  # noqa: SIM115  # See `close`.
        self._reading = Lock()

    def close(self) -> None:
        self._audio.close()

    def add(self, origin: Origin, part: SpeechFrames, samples: Floats) -> None:
        if not len(part):
            return
        if origin not in self.origins:
            self.origins.append(origin)
        local = part.local_speakers
        self._parts.append(
            replace(
                part,
                channels=part.channels + self.origins.index(origin),
                local_speakers=np.where(local == NOBODY, NOBODY, local + self._local_speakers),
                windows=part.windows + self._frames,
            )
        )
        self._frames += len(part)
        self._local_speakers += int(local.max()) + 1
        # Embedders ignore level, and 16 bits would clip a loud recording or coarsen a faint one.
        self._audio.write(to_pcm16(samples * (0.5 / max(np.abs(samples).max(), 1e-9))).tobytes())

    def gathered(self) -> SpeechFrames | None:
        """Everything added, as one; None if there is too little speech to judge."""
        parts, self._parts = self._parts, []
        if self._frames < to_frames(MIN_SPEECH_SECONDS) or not any(len(p.windows) for p in parts):
            return None
        names = (field.name for field in fields(SpeechFrames))
        return SpeechFrames(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))

    def speech(self, start: int, end: int) -> Speech:
        with self._reading:
            self._audio.seek(2 * HOP * start)
            return Speech.from_pcm(self._audio.read(2 * HOP * (end - start)))
