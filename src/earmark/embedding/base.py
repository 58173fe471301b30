"""The one interface of all embedders."""

from typing import Protocol

from earmark.arrays import Floats
from earmark.speech.clips import Speech


class Embedder(Protocol):
    """Says what speech sounds like. Wideband and narrowband may each have a space of their own."""

    def size(self, narrowband: bool) -> int:
        """How many values an embedding has."""

    def embed(self, speech: Speech, narrowband: bool) -> Floats:
        """The embedding, at length one."""
