"""Live audio comes in chunks of any size. How it was cut must never change an answer."""

import numpy as np

from earmark.arrays import Floats
from earmark.audio.mixing import to_mono
from earmark.audio.resample import Resampler
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.errors import InputError

NO_SAMPLES = np.zeros(0, np.float32)
#: Long enough to tell whether two channels are in opposite phase.
_MIXED_SECONDS = 0.1


class Blocks:
    """Regroups chunks into blocks of `length` frames."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._waiting: Floats = NO_SAMPLES

    def feed(self, samples: Floats) -> list[Floats]:
        if len(self._waiting):
            samples = np.concatenate([self._waiting, samples])
        whole = len(samples) - len(samples) % self._length
        # Copies, since a sound card's driver reuses the buffer that it lends.
        self._waiting = samples[whole:].copy()
        return [samples[at : at + self._length].copy() for at in range(0, whole, self._length)]

    def flush(self) -> Floats:
        """The frames that did not fill a block."""
        rest, self._waiting = self._waiting, NO_SAMPLES
        return rest


class _Mixer:
    """`to_mono` for a stream of [frames, channels]."""

    def __init__(self, sample_rate: int) -> None:
        self._blocks = Blocks(round(_MIXED_SECONDS * sample_rate))
        self._previous: tuple[Floats, Floats] | None = None

    def feed(self, samples: Floats) -> Floats:
        return np.concatenate([NO_SAMPLES, *map(self._mix, self._blocks.feed(samples))])

    def flush(self) -> Floats:
        rest = self._blocks.flush()
        mono = self._mix(rest) if len(rest) else NO_SAMPLES
        self._previous = None
        return mono

    def _mix(self, block: Floats) -> Floats:
        if self._previous is None:
            mono = to_mono(block)
        else:
            # `to_mono` takes its polarity from the loudest channel, and a flip would click. So
            # the previous block is mixed again with this one, to see which way round it came out.
            previous_block, previous_mono = self._previous
            again, mono = np.split(
                to_mono(np.concatenate([previous_block, block])), [len(previous_block)]
            )
            if again @ previous_mono < 0:
                mono = -mono
        self._previous = block, mono
        return mono


class LiveInput:
    """Checks, mixes and resamples chunks as files are, to mono at 16 kHz."""

    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = Audio(NO_SAMPLES, sample_rate).sample_rate  # Checked and rounded.
        self._mixer = _Mixer(self._sample_rate)
        self._resampler = Resampler(self._sample_rate, SPEECH_RATE)
        self._channels = 1
        self.is_closed = False

    def require_open(self) -> None:
        if self.is_closed:
            raise InputError("This stream is closed; open another.")

    def feed(self, samples: np.ndarray) -> Floats:
        """Take whatever `Audio` takes. A chunk that is refused changes nothing."""
        self.require_open()
        chunk = Audio(self._frames_first(np.asarray(samples)), self._sample_rate).samples
        if not len(chunk):
            return NO_SAMPLES
        channels = 1 if chunk.ndim == 1 else chunk.shape[1]
        earlier = self._mixer.flush() if channels != self._channels else NO_SAMPLES
        self._channels = channels
        mono = chunk if channels == 1 else self._mixer.feed(chunk)
        return self._resampler.feed(np.concatenate([earlier, mono]))

    def flush(self) -> Floats:
        """All that is still held back. More may be fed afterwards."""
        rest = self._resampler.feed(self._mixer.flush(), last=True)
        self._resampler = Resampler(self._sample_rate, SPEECH_RATE)
        return rest

    def close(self) -> Floats:
        self.is_closed = True
        return self.flush()

    def _frames_first(self, samples: np.ndarray) -> np.ndarray:
        """`Audio` cannot tell which way round a short chunk is, but the earlier chunks can."""
        is_turned = samples.ndim == 2 and samples.shape[0] == self._channels != samples.shape[1]
        return samples.T if is_turned and len(samples) > 1 else samples


class Pcm16:
    """Samples from 16-bit little-endian bytes, which may be cut in the middle of a sample."""

    def __init__(self) -> None:
        self._odd_byte = b""

    def feed(self, data: bytes) -> np.ndarray:
        data = self._odd_byte + data
        samples = np.frombuffer(data, "<i2", len(data) // 2)
        self._odd_byte = data[samples.nbytes :]
        return samples
