"""From stored voices and their names to results. Voices that have one name are one person."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby

from earmark.archive.records import Spoken
from earmark.archive.results import SPAN, Appearance, ArchiveVoice, voice_id

#: A voice that has under so many seconds, and under this share of the talk in its only file, is
#: brief. Most such voices are a laugh, a jingle or a few odd words of somebody else.
_BRIEF_SECONDS, _BRIEF_SHARE = 5.0, 0.1


def _first_voices(names: Mapping[int, str]) -> dict[int, int]:
    """For each named voice, the lowest number with that name, which stands for the person."""
    first: dict[str, int] = {}
    return {voice: first.setdefault(names[voice], voice) for voice in sorted(names)}


def everybody(
    talk_times: Iterable[tuple[int, int, float]], names: Mapping[int, str]
) -> list[ArchiveVoice]:
    """Totals of (voice, file, seconds) for each person, the longest talk time first."""
    first = _first_voices(names)
    seconds, files = defaultdict[int, float](float), defaultdict[int, set[int]](set)
    talk_in_file = defaultdict[int, float](float)
    for voice, file, length in talk_times:
        talk_in_file[file] += length
        person = first.get(voice, voice)
        seconds[person] += length
        files[person].add(file)
    joined = defaultdict[int, list[str]](list)
    for voice, person in first.items():
        if voice != person:
            joined[person].append(voice_id(voice))

    def is_brief(person: int) -> bool:
        if person in names or len(files[person]) > 1:
            return False
        return seconds[person] < min(
            _BRIEF_SECONDS, _BRIEF_SHARE * talk_in_file[min(files[person])]
        )

    return [
        ArchiveVoice(
            voice_id(person),
            names.get(person),
            round(seconds[person], 2),
            len(files[person]),
            tuple(joined[person]),
            is_brief(person),
        )
        for person in sorted(seconds, key=lambda person: (-seconds[person], person))
    ]


def appearances(spoken: Iterable[Spoken], names: Mapping[int, str]) -> list[Appearance]:
    """One for each person in each file, in order of path."""
    first = _first_voices(names)

    def key(each: Spoken) -> tuple[str, int, int]:
        return each.file, each.file_id, first.get(each.voice, each.voice)

    found = []
    for (file, file_id, person), group in groupby(sorted(spoken, key=key), key):
        parts = list(group)
        turns = parts[0].spans
        if len(parts) > 1:
            spans = sorted(SPAN.iter_unpack(b"".join(part.spans for part in parts)))
            turns = b"".join(SPAN.pack(*span) for span in spans)
        seconds = round(sum(part.seconds for part in parts), 2)
        label = names.get(person, voice := voice_id(person))
        found.append(Appearance(file, file_id, label, person in names, voice, seconds, turns))
    return found
