"""Transcripts without markup: Whisper's TSV, a table for spreadsheets, and text to read."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from earmark.errors import InputError
from earmark.formats.files import csv_text
from earmark.formats.tables import TITLE_ROWS, heading_of
from earmark.formats.times import MAX_TIME_SECONDS, clock
from earmark.formats.transcript.model import Cue, Transcript, ends_sentence, joined

#: How `reading_text` begins a paragraph.
PARAGRAPH_HEADING = re.compile(r"\[\d{2,}:\d\d:\d\d\]")
_TSV_COLUMNS = {"start", "end", "text"}
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_MILLISECONDS = re.compile(r"[0-9]{1,10}(?:[.,]0{1,2}|(?:[.,][0-9]+)?[eE]\+?[0-9]{1,2})?")
#: A paragraph ends at a pause this long, or with the first sentence past this many characters.
_PARAGRAPH_PAUSE_SECONDS, _PARAGRAPH_LENGTH = 5.0, 600
#: The same for a subtitle made of single words, which is at most two lines of 42.
_SUBTITLE_PAUSE_SECONDS, _SUBTITLE_LENGTH = 1.0, 84


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("\t")]


def tsv_header(text: str) -> int | None:
    """The index of the line that has Whisper's three headings, in any order, if there is one."""
    top = text.split("\n", TITLE_ROWS)[:TITLE_ROWS]
    is_header = [_TSV_COLUMNS.issubset(map(heading_of, _cells(line))) for line in top]
    return is_header.index(True) if any(is_header) else None


def _unquoted(cell: str, are_all_quoted: bool) -> str:
    """Whisper quotes nothing, so a `csv` reader would eat the marks around a quotation.

    A spreadsheet shows itself by doubling the marks inside, or by quoting the headings too.
    """
    if _QUOTED.fullmatch(cell) and (are_all_quoted or '""' in cell):
        return cell[1:-1].replace('""', '"')
    return cell


def _seconds(milliseconds: str, where: str) -> float:
    """A fraction is refused: that column is in seconds, or has a mark for thousands."""
    if _MILLISECONDS.fullmatch(milliseconds):
        value = float(milliseconds.replace(",", "."))
        if value.is_integer() and value < 1000 * MAX_TIME_SECONDS:
            return value / 1000
    raise InputError(f"{where}: expected a start and an end in whole ms, not {milliseconds!r}.")


def read_tsv(text: str, name: str, header: int) -> Transcript:
    """`header` is as `tsv_header` gives it."""
    lines, cues = text.split("\n"), []
    headings, are_all_quoted = list(map(heading_of, _cells(lines[header]))), '"' in lines[header]
    for number, line in enumerate(lines[header + 1 :], header + 2):
        cells, where = _cells(line), f"{name}, line {number}"
        if not any(cells) or line == lines[header]:
            continue
        if any(cells[len(headings) :]):
            raise InputError(f"{where}: more cells than the header has; take the tab out.")
        unquoted = (_unquoted(cell, are_all_quoted) for cell in cells)
        row = defaultdict(str, zip(headings, unquoted, strict=False))
        start, end = _seconds(row["start"], where), _seconds(row["end"], where)
        cues.append(Cue(start, max(start, end), row["text"], row["speaker"] or None))
    return Transcript(name, "tsv", tuple(cues))


def _line(transcript: Transcript, cue: Cue) -> str:
    return " ".join(transcript.plain(cue.text).split())


def tsv_text(transcript: Transcript) -> str:
    return "start\tend\ttext\tspeaker\n" + "".join(
        f"{round(cue.start * 1000)}\t{round(cue.end * 1000)}\t{_line(transcript, cue)}\t"
        f"{cue.label or ''}\n"
        for cue in transcript.cues
    )


def table_text(transcript: Transcript) -> str:
    rows = [(cue.start, cue.end, cue.label, _line(transcript, cue)) for cue in transcript.cues]
    return csv_text([("start", "end", "speaker", "text"), *rows])


def reading_text(transcript: Transcript) -> str:
    """A paragraph for each turn, under its time and speaker."""
    lines = [replace(cue, text=_line(transcript, cue)) for cue in transcript.cues]
    # Whisper's --highlight_words writes a line again for each of its words.
    is_highlighted = any("<u>" in cue.text for cue in transcript.cues)
    if is_highlighted:
        lines = [next(run) for _, run in groupby(lines, lambda cue: (cue.speaker, cue.text))]
    return "\n".join(
        f"[{clock(cue.start).partition('.')[0]}] {cue.label or ''}".rstrip() + f"\n{cue.text}\n"
        for cue in _merged(lines, _PARAGRAPH_PAUSE_SECONDS, _PARAGRAPH_LENGTH, None)
    )


def in_sentences(transcript: Transcript) -> Transcript:
    """A transcript with a cue for each word, as one whose cues are long enough to read."""
    cues = transcript.cues
    is_by_word = len(cues) > 2 and all(len(cue.text.split()) <= 1 and not cue.words for cue in cues)
    if transcript.form != "json" or not is_by_word:
        return transcript
    merged = _merged(list(cues), _SUBTITLE_PAUSE_SECONDS, 0, _SUBTITLE_LENGTH)
    return replace(transcript, cues=tuple(merged))


def _merged(cues: list[Cue], pause_seconds: float, enough: int, most: int | None) -> list[Cue]:
    """Join one speaker's cues, until a pause, a sentence's end past `enough`, or `most` letters."""
    groups: list[list[Cue]] = []
    length = 0
    for cue in (cue for cue in cues if cue.text):
        last = groups[-1][-1] if groups else None
        if (
            last is None
            or last.label != cue.label
            or cue.start - last.end > pause_seconds
            or (length > enough and ends_sentence(last.text))
            or (most is not None and length + len(cue.text) > most)
        ):
            groups.append([])
            length = 0
        groups[-1].append(cue)
        length += len(cue.text) + 1
    return [
        replace(group[0], end=group[-1].end, text=joined([cue.text for cue in group]))
        for group in groups
    ]
