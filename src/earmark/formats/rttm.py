"""NIST's RTTM format. Its fields are split on spaces, so spaces in names are written as %20."""

import math
import os
import re
from pathlib import PurePath
from urllib.parse import quote, unquote

from earmark.errors import InputError
from earmark.formats.files import numbered_lines
from earmark.formats.names import composed, printable
from earmark.results import Timeline, Turn

#: The format's other kinds of line, which say nothing of turns.
_OTHER_KINDS = re.compile(
    "SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P",
    re.IGNORECASE,
)
_CONFIDENCE = re.compile(r"<NA>|[\d.]*", re.IGNORECASE)


def _field(text: str) -> str:
    return re.sub(r"[\s%]", lambda match: quote(match[0]), printable(text))


def rttm_text(timeline: Timeline) -> str:
    recording = _field(PurePath(timeline.file).stem) or "audio"
    return "".join(
        f"SPEAKER {recording} {turn.channel or 1} {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {_field(turn.speaker)} <NA> <NA>\n"
        for turn in timeline.turns
    )


def _turn(fields: list[str]) -> Turn:
    """Raises ValueError unless the fields are a SPEAKER line's."""
    if fields[0].upper() != "SPEAKER" or not 8 <= len(fields) <= 10:
        raise ValueError
    start, length = (float(field.replace(",", ".")) for field in fields[3:5])
    confidence = "".join(fields[8:9])  # Anything else here is half of a name with a space in it.
    if not (0 <= start <= start + length < math.inf and _CONFIDENCE.fullmatch(confidence)):
        raise ValueError
    channel = int(fields[2]) if fields[2] in ("1", "2") else None
    return Turn(start, round(start + length, 6), unquote(fields[7]), channel=channel)


def read_rttm(path: str | os.PathLike[str], audio_file: str = "") -> Timeline:
    """The turns of `audio_file`, or of the only recording that the file describes."""
    recordings: dict[str, list[Turn]] = {}
    for where, line in numbered_lines(path):
        is_table = max(line.count("\t"), line.count(";")) >= 7
        fields = re.split(r"\s*[\t;]\s*", line) if is_table else line.split()
        if _OTHER_KINDS.fullmatch(fields[0]):
            continue
        try:
            turn = _turn(fields)
        except ValueError:
            raise InputError(
                f"{where}: expected SPEAKER FILE 1 START DURATION <NA> <NA> NAME <NA> <NA>, "
                "with %20 for a space in a name."
            ) from None
        recordings.setdefault(composed(unquote(fields[1])), []).append(turn)
    if not recordings:
        raise InputError(f"{path} has no SPEAKER lines.")
    name = next(iter(recordings)) if len(recordings) == 1 else composed(PurePath(audio_file).stem)
    if name not in recordings:
        raise InputError(f"{path} has no turns for {name!r}; it has {', '.join(recordings)}.")
    turns = sorted(recordings[name], key=lambda turn: turn.start)
    if not any(turn.channel == 2 for turn in turns):  # Writers put 1 when they mean no channel.
        turns = [Turn(turn.start, turn.end, turn.speaker) for turn in turns]
    return Timeline(audio_file or name, max(turn.end for turn in turns), tuple(turns))
