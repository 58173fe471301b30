"""What recorded and live timelines share: the network that separates voices, and their labels."""

from collections.abc import Iterator
from itertools import count

from earmark.engines.embedding import EmbeddingEngine
from earmark.engines.network import NetworkEmbedder
from earmark.engines.shipped import builtin_network
from earmark.roster import Question, Roster
from earmark.speech.clips import Speech


def separating_network(roster: Roster) -> NetworkEmbedder:
    """The gallery's network, or else the builtin one: a GMM needs longer windows."""
    engine = roster.recogniser.engine
    if isinstance(engine, EmbeddingEngine) and isinstance(engine.embedders[0], NetworkEmbedder):
        return engine.embedders[0]
    return builtin_network()


def name_of(speech: Speech, roster: Roster, false_accept: float) -> str | None:
    if not roster.names:
        return None
    return roster.decide(speech.pieces(20), Question(1, false_accept)).speaker


def guest_labels(roster: Roster) -> Iterator[str]:
    """guest-1, guest-2 and so on, less any that somebody is enrolled as."""
    return (label for number in count(1) if (label := f"guest-{number}") not in roster.names)
