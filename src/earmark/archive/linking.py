"""Linking each recording's voices to the archive's. Old links are never made again."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import add

from earmark.archive.records import Profile
from earmark.archive.tables import Tables
from earmark.archive.voice_map import VoiceMap
from earmark.arrays import Floats
from earmark.scoring.recogniser import Recogniser

#: How many steps above the impostors' level a link must stand. In a small archive the level is
#: mostly the cohort's, which no new voice can be linked to, so fewer are as safe.
_STEPS_WHEN_SMALL, _STEPS_WHEN_LARGE = 4.4, 5.8
_CANDIDATES = 3


class Linker:
    """Keeps the voices in memory from one transaction to the next."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._revision: int | None = None
        self._map: VoiceMap

    def link(self, tables: Tables, recording: int) -> None:
        """Give each of a recording's appearances a voice, new or not, and no two the same."""
        appearances = tables.appearances_in(recording)
        if all(appearance.voice is not None for appearance in appearances):
            return
        self._catch_up(tables)
        vectors = [self._map.centred(appearance.vectors) for appearance in appearances]
        offers = [
            (strength, place, voice)
            for place, own in enumerate(vectors)
            for strength, voice in self._matches(
                tables, own, company=[other for other in vectors if other is not own]
            )
        ]
        chosen: dict[int, int] = {}
        for _, place, voice in sorted(offers, reverse=True):
            if place not in chosen and voice not in chosen.values():
                chosen[place] = voice
        for place, appearance in enumerate(appearances):
            known, profile = chosen.get(place), appearance.profile
            if known is not None:
                profile = tables.profile(known) + profile
            tables.link(appearance.id, self._put(tables, known, profile))

    def reconsider(self, tables: Tables, voices: Iterable[int], last_lasting: int) -> None:
        """Join voices that were too unlike when they first met, but agree now that more is heard.

        The later of two voices goes into the earlier. Numbers up to `last_lasting` have been
        shown to the user, so those voices are never given up.
        """
        self._catch_up(tables)
        for voice in voices:
            if not tables.has_voice(voice):
                continue
            apart = {voice, *tables.voices_heard_with(voice)}
            company = self._map.company(tables, voice)
            matches = self._matches(tables, self._map.vectors(voice), company, apart, voice)
            if best := max(matches, default=None):
                kept, gone = sorted((voice, best[1]))
                if gone > last_lasting:
                    self._put(tables, kept, tables.profile(kept) + tables.profile(gone))
                    tables.absorb(gone, kept)
                    self._map.remove(gone)

    def _matches(
        self,
        tables: Tables,
        query: Floats,
        company: Sequence[Floats],
        apart: Collection[int] = (),
        own_voice: int | None = None,
    ) -> Iterator[tuple[float, int]]:
        """The voices that the query may be linked to, each after its strength, in steps."""
        voices = self._map
        needed = voices.archive_share * (_STEPS_WHEN_LARGE - _STEPS_WHEN_SMALL) + _STEPS_WHEN_SMALL
        for candidate in islice(voices.nearest(query, apart), _CANDIDATES):
            yardstick = voices.yardsticks[candidate.band]
            if candidate.score < yardstick.level + needed / 2 * yardstick.step:
                continue  # Hopeless, and measuring its surroundings would take time.
            around = voices.surroundings(tables, query, candidate, company, own_voice)
            # A host is far likelier to be heard again than a guest. Without this allowance, the
            # few poor appearances that were left unlinked would crowd out all the later ones.
            allowance = math.log(voices.prevalence(candidate.voice))
            suspected = max(around.crowding, around.archive_lift) - allowance * yardstick.step
            level = around.level + max(suspected, around.known_lift)
            if candidate.score > level + needed * yardstick.step:
                yield candidate.score / yardstick.step + allowance, candidate.voice

    def _put(self, tables: Tables, voice: int | None, profile: Profile) -> int:
        voice = tables.put_voice(voice, profile)
        self._map.put(voice, profile)
        return voice

    def _catch_up(self, tables: Tables) -> None:
        """Before a change: read the voices, if another run has changed them since the last."""
        if tables.links_revision() != self._revision:
            self._map = VoiceMap(self._recogniser, tables)
        self._revision = tables.next_links_revision()


def forget_unused_recordings(tables: Tables) -> None:
    """Erase the recordings that no file holds any more, and their part in each voice."""
    for voice in tables.drop_unused_recordings():
        if left := tables.appearances_of(voice):
            tables.put_voice(voice, reduce(add, (appearance.profile for appearance in left)))
        else:
            tables.drop_voice(voice)
        tables.next_links_revision()
