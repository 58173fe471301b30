"""What recorded and live timelines share: the network that separates voices, and their labels."""

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.decision.casting import cast
from earmark.engines.embedding import EmbeddingEngine
from earmark.engines.network import NetworkEmbedder
from earmark.engines.shipped import builtin_network
from earmark.kernels.threads import parallel_map
from earmark.roster import Roster
from earmark.speech.clips import Speech


def separating_network(roster: Roster) -> NetworkEmbedder:
    """The gallery's network, or else the builtin one: a GMM needs longer windows."""
    engine = roster.recogniser.engine
    if isinstance(engine, EmbeddingEngine) and isinstance(engine.embedders[0], NetworkEmbedder):
        return engine.embedders[0]
    return builtin_network()


def name_voices(voices: Iterable[Speech], roster: Roster, false_accept: float) -> list[str | None]:
    """The names of different voices from one recording; None for a guest."""

    def scores(speech: Speech) -> Floats:
        pieces = speech.pieces(20)
        return as_float32(np.mean([roster.plain_scores(each).values for each in pieces], axis=0))

    calibration = roster.recogniser.calibration
    assert calibration, "an open-set roster is calibrated"
    chosen = cast(np.array(parallel_map(scores, voices)), calibration, false_accept)
    return [None if index is None else roster.names[index] for index in chosen]


def guest_labels(roster: Roster) -> Iterator[str]:
    """guest-1, guest-2 and so on, less any that somebody is enrolled as."""
    return (label for number in count(1) if (label := f"guest-{number}") not in roster.names)
