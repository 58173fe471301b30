"""Which of an archive's voices are enrolled people. It is decided afresh at each query."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earmark.archive.tables import Tables
from earmark.archive.voice_map import Candidate, VoiceMap
from earmark.arrays import Floats
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers

#: A voice's score is the mean over this many of its longest appearances.
_APPEARANCES_SCORED = 4
#: Candidates come nearest first. After this many in a row that fail, the rest are not scored.
_FAILURES_IN_A_ROW = 12


class _Favourite(NamedTuple):
    """The name that a voice scores highest for."""

    name: str
    score: float


class Namer:
    """Names whole voices, so that a person has one name in every file.

    A search tries a name on every voice. The false-accept rate is shared among those tries: it is
    the chance that one search gives the name to any impostor, at any size of archive.
    """

    def __init__(
        self,
        tables: Tables,
        enrolled: EnrolledSpeakers,
        rule: DecisionRule,
        enrolled_as: Mapping[int, str],
    ) -> None:
        """`enrolled_as` has the voices that somebody was enrolled from, which need no scoring."""
        self._tables, self.enrolled, self._rule = tables, enrolled, rule
        self._enrolled_as = enrolled_as
        self._favourites: dict[int, _Favourite] = {}

    @cached_property
    def _map(self) -> VoiceMap:
        return VoiceMap(self.enrolled.recogniser, self._tables)

    def with_speakers(self, others: EnrolledSpeakers) -> "Namer":
        """A namer for speakers outside the gallery, which shares this one's map."""
        namer = Namer(self._tables, others, self._rule, {})
        namer._map = self._map
        return namer

    def names(self, wanted: Collection[str]) -> dict[int, str]:
        """The name of each voice that is one of the `wanted` speakers."""
        if not (wanted := set(wanted)):
            return {}
        vectors = self.enrolled.voice_vectors
        return {
            voice: name
            for row, name in enumerate(self.enrolled.names)
            if name in wanted
            for voice in self._voices_of(name, vectors[:, row])
        }

    def person(self, voice: int) -> dict[int, str]:
        """`names` for the speaker who has this voice; nothing if nobody enrolled has."""
        if not self.enrolled.names:
            return {}
        named = self.names([self._enrolled_as.get(voice) or self._favourite(voice).name])
        return named if voice in named else {}

    def _voices_of(self, name: str, query: Floats) -> list[int]:
        certain = [voice for voice, own in self._enrolled_as.items() if own == name]
        scores = {voice: self._favourite(voice).score for voice in certain}
        threshold = self._rule.threshold(max(len(self._map), len(self.enrolled.names)))
        failures = 0
        for candidate in self._map.nearest(query, leaving_out=self._enrolled_as):
            favourite = self._favourite(candidate.voice)
            if (
                favourite.name == name
                and favourite.score >= threshold
                and self._stands_out(query, candidate)
                and self._outweighs_company(candidate.voice, favourite.score, threshold, scores)
            ):
                scores[candidate.voice], failures = favourite.score, 0
            elif (failures := failures + 1) == _FAILURES_IN_A_ROW:
                break
        return list(scores)

    def _favourite(self, voice: int) -> _Favourite:
        if voice not in self._favourites:
            enrolled, probes = self.enrolled, self._tables.probes(voice, _APPEARANCES_SCORED)
            weights = [probe.seconds for probe in probes]
            scores = np.average([enrolled.scores(p).values for p in probes], 0, weights)
            best = int(scores.argmax())
            self._favourites[voice] = _Favourite(enrolled.names[best], float(scores[best]))
        return self._favourites[voice]

    def _stands_out(self, query: Floats, candidate: Candidate) -> bool:
        """Whether it beats this archive's own impostors, of whom the gallery knows nothing."""
        around = self._map.surroundings(self._tables, query, candidate)
        step = self._map.yardsticks[candidate.band].step
        level = around.level + max(around.crowding, around.known_lift)
        return candidate.score >= level + step * self._map.steps_for(self._rule.false_accept)

    def _outweighs_company(
        self, voice: int, score: float, threshold: float, named: Mapping[int, float]
    ) -> bool:
        """A voice that is heard beside the named person is somebody else, or them heard as two.

        It must score nearer to that person than to the threshold.
        """
        beside = named.keys() & self._tables.voices_heard_with(voice) if named else ()
        return all(score >= (named[other] + threshold) / 2 for other in beside)
