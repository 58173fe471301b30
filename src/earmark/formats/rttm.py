"""NIST's RTTM format. Its fields are split on spaces, so spaces in names are written as %20."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from urllib.parse import quote, unquote

from earmark.errors import InputError
from earmark.formats.files import TextFile, numbered_lines
from earmark.formats.names import composed, printable
from earmark.formats.times import MAX_TIME_SECONDS
from earmark.results import Timeline, Turn

#: The format's other kinds of line, which say nothing of turns.
_OTHER_KINDS = re.compile(
    "SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P",
    re.IGNORECASE,
)
_CONFIDENCE = re.compile(r"<NA>|[\d.]*", re.IGNORECASE)
#: What pandas, and so pyannote, reads as a missing value.
_MISSING = re.compile(r"#?N/A|#?NA|<NA>|-?NaN|-?nan|NULL|null|None|n/a|-?1\.#(IND|QNAN)")


@lru_cache(maxsize=1024)
def _field(text: str) -> str:
    text = re.sub(r'[\s%;]|^"', lambda match: quote(match[0]), printable(text))
    return f"%{ord(text[0]):02X}{text[1:]}" if _MISSING.fullmatch(text) else text


def rttm_text(timeline: Timeline) -> str:
    recording = _field(PurePath(timeline.file).stem) or "audio"
    # There is no field for a track, and a channel's number means nothing without it.
    has_channels = len({turn.track for turn in timeline.turns}) == 1
    return "".join(
        f"SPEAKER {recording} {turn.channel or 1 if has_channels else 1} "
        f"{turn.start:.3f} {turn.end - turn.start:.3f} <NA> <NA> {_field(turn.speaker)} <NA> <NA>\n"
        for turn in timeline.turns
    )


def _turn(fields: list[str]) -> Turn:
    """Raises ValueError unless the fields are a SPEAKER line's."""
    if fields[0].upper() != "SPEAKER" or not 8 <= len(fields) <= 10:
        raise ValueError
    start, length = (float(field.replace(",", ".")) for field in fields[3:5])
    confidence = "".join(fields[8:9])  # Anything else here is half of a name with a space in it.
    if not (0 <= start <= start + length < MAX_TIME_SECONDS and _CONFIDENCE.fullmatch(confidence)):
        raise ValueError
    channel = int(fields[2]) if re.fullmatch("[0-9]{1,2}", fields[2]) else None
    return Turn(start, round(start + length, 6), unquote(fields[7]), channel=channel)


def read_recordings(path: TextFile) -> dict[str, Timeline]:
    """The timeline of every recording that the file describes, by the recording's name.

    Raises:
        InputError: A line is not RTTM, or there are no turns.
    """
    recordings: dict[str, list[Turn]] = {}
    for where, line in numbered_lines(path):
        is_table = max(line.count("\t"), line.count(";")) >= 7
        fields = [cell.strip() for cell in re.split("[\t;]", line)] if is_table else line.split()
        fields = list(filter(None, fields)) or [""]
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
    return {name: _timeline(name, turns) for name, turns in recordings.items()}


def _timeline(name: str, turns: list[Turn]) -> Timeline:
    turns = sorted(turns, key=lambda turn: turn.start)
    channels = {turn.channel or 0 for turn in turns}
    if max(channels) < 2 or 0 in channels:  # Writers put 0 or 1 when they mean no channel.
        turns = [replace(turn, channel=None) for turn in turns]
    return Timeline(name, max(turn.end for turn in turns), tuple(turns))


def read_rttm(path: TextFile, audio_file: str = "") -> Timeline:
    """The turns of `audio_file`, or of the only recording that the file describes.

    Raises:
        InputError: As `read_recordings`, or the file describes several, but not `audio_file`.
    """
    recordings = read_recordings(path)
    name = next(iter(recordings)) if len(recordings) == 1 else composed(PurePath(audio_file).stem)
    if name not in recordings:
        raise InputError(f"{path} has no turns for {name!r}; it has {', '.join(recordings)}.")
    return replace(recordings[name], file=audio_file or name)
