"""Labelled speech, whatever form it came in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from earmark.audio.source import Source
from earmark.speech.clips import Speech, read_speech


@dataclass(frozen=True)
class Utterance:
    #: What trial lists call it.
    id: str
    speaker: str
    #: Utterances of one recording share a microphone, a room and a day.
    recording: str
    source: Source


@dataclass(frozen=True)
class Corpus:
    #: The layout it was read from, in words.
    kind: str
    utterances: tuple[Utterance, ...]
    #: "F" or "M", for the speakers whose sex is known.
    sexes: dict[str, str] = field(default_factory=dict)
    passed_over: int = 0

    @cached_property
    def speakers(self) -> dict[str, list[Utterance]]:
        speakers: dict[str, list[Utterance]] = {}
        for utterance in self.utterances:
            speakers.setdefault(utterance.speaker, []).append(utterance)
        return dict(sorted(speakers.items()))

    def recordings(self, speaker: str) -> list[list[Utterance]]:
        groups: dict[str, list[Utterance]] = {}
        for utterance in self.speakers[speaker]:
            groups.setdefault(utterance.recording, []).append(utterance)
        return list(groups.values())


def speech_of(utterances: Sequence[Utterance], seconds: float) -> Speech:
    """Up to `seconds` of their speech, reading no more files than that takes."""
    parts: list[Speech] = []
    for utterance in utterances:
        if (missing := seconds - sum(part.seconds for part in parts)) <= 0:
            break
        parts.append(read_speech(utterance.source, missing).head(missing))
    return Speech.join(parts)
