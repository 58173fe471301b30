"""An ONNX speaker network, as an embedder."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from earmark.arrays import Floats, unit_length
from earmark.audio.signal import SPEECH_RATE
from earmark.embedding.front_ends import NetworkFrontEnd
from earmark.speech.clips import Speech


class FrameNetwork(Protocol):
    """From one clip's frames to one output."""

    @property
    def metadata(self) -> dict[str, str]: ...

    def __call__(self, clip: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class NetworkEmbedder:
    network: FrameNetwork
    front_end: NetworkFrontEnd
    dimensions: int
    #: How it answers two fixed sounds. It differs when a runtime computes the network otherwise.
    behaviour: bytes

    @classmethod
    def tried(cls, network: FrameNetwork, front_end: NetworkFrontEnd) -> "NetworkEmbedder":
        """Run the network on two fixed sounds. Raises `ValueError` unless it gives embeddings."""
        rng = np.random.default_rng(0)
        short, long = (network(front_end(_bursts(seconds, rng))) for seconds in (0.3, 0.5))
        if short.ndim != 1 or short.shape != long.shape or not np.isfinite(short - long).all():
            raise ValueError("its output is not one embedding")
        # Signs alone, since the last digits differ from one processor to the next.
        return cls(network, front_end, len(short), np.packbits(short > long).tobytes())

    def size(self, narrowband: bool) -> int:
        return self.dimensions

    def embed(self, speech: Speech, narrowband: bool) -> Floats:
        return unit_length(self.network(self.front_end(speech.samples)))


def _bursts(seconds: float, rng: np.random.Generator) -> Floats:
    """Noise whose level swings as syllables do."""
    times = np.arange(round(seconds * SPEECH_RATE), dtype=np.float32) / SPEECH_RATE
    bursts: Floats = (rng.random(len(times), np.float32) - 0.5) * np.sin(12 * times) ** 4
    return bursts
