"""A search's results as text, a file at a time, since there can be millions of turns."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from earmark.archive.results import Appearance, ArchiveVoice, IndexedFile, unpack_spans
from earmark.formats.files import csv_text
from earmark.formats.names import printable
from earmark.formats.rttm import rttm_text
from earmark.formats.times import clock
from earmark.results import Timeline

_COLUMNS = ("file", "speaker", "start", "end", "channel", "error", "track", "voice")
#: From an appearance to the function that writes one of its turns. What all of its lines share is
#: escaped once, which is five times as fast as giving each line to `csv` or `json`.
_LineMaker = Callable[[Appearance], Callable[[float, float, int | None, int | None], str]]


def _by_file(found: Sequence[Appearance]) -> Iterator[list[Appearance]]:
    return (list(group) for _, group in groupby(found, lambda each: each.file))


def _lines(appearances: list[Appearance], maker: _LineMaker) -> str:
    """One file's turns, in order of starting time."""
    lines = []
    for appearance in appearances:
        line = maker(appearance)
        lines += [(span[0], line(*span)) for span in unpack_spans(appearance.packed_turns)]
    return "".join(text for _, text in sorted(lines))


def as_json(found: Sequence[Appearance], failed: Sequence[IndexedFile] = ()) -> Iterator[str]:
    def maker(each: Appearance) -> Callable[..., str]:
        head = json.dumps({"file": each.file, "speaker": each.speaker})[:-1]
        tail = json.dumps({"voice": each.voice, "enrolled": each.enrolled})[1:]

        def line(start: float, end: float, channel: int | None, track: int | None) -> str:
            place = f'"channel": {channel}, ' if channel else ""
            place += f'"track": {track}, ' if track else ""
            return f'{head}, "start": {start}, "end": {end}, {place}{tail}\n'

        return line

    yield from (_lines(appearances, maker) for appearances in _by_file(found))
    yield from (json.dumps({"file": each.file, "error": each.error}) + "\n" for each in failed)


def as_csv(found: Sequence[Appearance], failed: Sequence[IndexedFile] = ()) -> Iterator[str]:
    def maker(each: Appearance) -> Callable[..., str]:
        head = csv_text([(each.file, each.speaker)])[:-1]
        return lambda start, end, channel, track: (
            f"{head},{start},{end},{channel or ''},,{track or ''},{each.voice}\n"
        )

    yield csv_text([_COLUMNS])
    yield from (_lines(appearances, maker) for appearances in _by_file(found))
    rows = ({"file": each.file, "error": each.error} for each in failed)
    yield csv_text(map(row.get, _COLUMNS) for row in rows)


def as_rttm(found: Sequence[Appearance]) -> Iterator[str]:
    """RTTM knows a recording by its stem. Files that share one get their folders and suffix too."""
    files = {each.file for each in found}
    stems = Counter(Path(file).stem for file in files)
    common = os.path.commonpath(files) if files else ""
    for appearances in _by_file(found):
        file = appearances[0].file
        if stems[Path(file).stem] > 1:
            file = os.path.relpath(file, common).replace(os.sep, "__") + ".rttm"
        turns = sorted((t for each in appearances for t in each.turns), key=lambda t: t.start)
        yield rttm_text(Timeline(file, 0, tuple(turns)))


def as_text(found: Sequence[Appearance]) -> Iterator[str]:
    """The turns under each file's name, then the talk times."""

    def maker(each: Appearance) -> Callable[..., str]:
        speaker = printable(each.speaker)
        return lambda start, end, *_: f"  {clock(start)[:-2]}  {clock(end)[:-2]}  {speaker}\n"

    for appearances in _by_file(found):
        yield f"{_shown(appearances[0].file)}\n{_lines(appearances, maker)}\n"
    yield from talk_as_text(found)


def talk_as_text(found: Sequence[Appearance]) -> Iterator[str]:
    """Each person's talk time, the longest first, and under it their time in each file."""
    by_person = defaultdict[str, list[Appearance]](list)
    for each in found:
        by_person[each.speaker].append(each)
    totals = {who: sum(each.seconds for each in own) for who, own in by_person.items()}
    if totals:
        yield "Talk time\n"
    for who in sorted(totals, key=lambda who: -totals[who]):
        yield f"{clock(totals[who])[:-2]}  {printable(who)}\n"
        yield from (f"  {clock(a.seconds)[:-2]}  {_shown(a.file)}\n" for a in by_person[who])


def talk_as_json(found: Sequence[Appearance]) -> Iterator[str]:
    return (json.dumps(each.summary()) + "\n" for each in found)


def talk_as_csv(found: Sequence[Appearance]) -> Iterator[str]:
    rows = ((each.file, each.speaker, each.seconds, each.voice) for each in found)
    yield csv_text([("file", "speaker", "seconds", "voice"), *rows])


def voices_as_text(voices: Sequence[ArchiveVoice]) -> Iterator[str]:
    width = max((len(each.voice) for each in voices), default=0)
    if voices:
        yield f"{'Voice':{width}}  {'Talk time':>12}  {'Files':>6}  Speaker\n"
    for each in voices:
        joined = f" (with {', '.join(each.joined)})" if each.joined else ""
        numbers = f"{clock(each.seconds)[:-2]:>12}  {each.files:6,}"
        yield f"{each.voice:{width}}  {numbers}  {printable(each.speaker or '-')}{joined}\n"


def voices_as_json(voices: Sequence[ArchiveVoice]) -> Iterator[str]:
    return (json.dumps(each.to_dict()) + "\n" for each in voices)


def voices_as_csv(voices: Sequence[ArchiveVoice]) -> Iterator[str]:
    rows = ((v.voice, v.speaker, v.seconds, v.files, " ".join(v.joined)) for v in voices)
    yield csv_text([("voice", "speaker", "seconds", "files", "joined"), *rows])


def _shown(file: str) -> str:
    return printable(file.removeprefix(os.getcwd() + os.sep))


_Format = Callable[[Sequence[Appearance]], Iterator[str]]
TURNS: dict[str, _Format] = {"text": as_text, "json": as_json, "csv": as_csv, "rttm": as_rttm}
TALK_TIMES: dict[str, _Format] = {"text": talk_as_text, "json": talk_as_json, "csv": talk_as_csv}
VOICES = {"text": voices_as_text, "json": voices_as_json, "csv": voices_as_csv}
