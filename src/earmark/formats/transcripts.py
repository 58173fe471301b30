"""Putting names on a transcript that another tool made. Everything else in it is kept."""

import json
import math
import os
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from earmark.errors import InputError
from earmark.formats.files import read_text
from earmark.formats.times import parse_time
from earmark.formats.transcript.subtitles import srt_name
from earmark.formats.transcript.subtitles import vtt_text as vtt_name
from earmark.results import Timeline

_Lookup = Callable[[float, float], str | None]
#: A cue that falls in a pause goes to a turn no further off than this.
_NEAR_SECONDS = 0.5


class Transcript:
    """An SRT, VTT or Whisper JSON file. It is checked at once, before any long analysis."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path, self._text = path, read_text(path)
        self.with_names(Timeline("", 0, ()))

    def with_names(self, timeline: Timeline) -> str:
        is_json = self._text.lstrip().startswith(("{", "["))
        return (self._json if is_json else self._subtitles)(_lookup(timeline))

    def _subtitles(self, speaker_of: _Lookup) -> str:
        lines, cues = self._text.split("\n"), 0
        is_vtt = self._text.lstrip().upper().startswith("WEBVTT")
        for index, line in enumerate(lines):
            # An arrow among words is speech; one after a digit is meant as a cue's times.
            if not re.match(r"\s*\d[\d:.,\s]*-+>|\s*\d+:\d\S*\s+-+>", line):
                continue
            start, end = re.split(r"-+>", line, maxsplit=1)
            try:
                speaker = speaker_of(parse_time(start), parse_time("".join(end.split()[:1])))
            except InputError as error:
                raise InputError(f"{self._path}, line {index + 1}: {error}") from error
            cues += 1
            if speaker and (words := "".join(lines[index + 1 : index + 2])).strip():
                lines[index + 1] = (
                    f"<v {vtt_name(speaker)}>{re.sub(r'^<v[ .][^>]*>', '', words)}"
                    if is_vtt
                    else f"{srt_name(speaker)}: {words}"
                )
        if not cues:
            raise InputError(f"{self._path} has no timed cues; give SRT, VTT or Whisper's JSON.")
        return "\n".join(lines)

    def _json(self, speaker_of: _Lookup) -> str:
        fault = "expected a list of `segments`"
        try:
            document = json.loads(self._text)
            for number, segment in enumerate(_segments(document), 1):
                fault = f"segment {number} needs a `start` and an `end`, in seconds"
                segment["speaker"] = speaker_of(*_span(segment))
                for word in segment.get("words") or ():
                    if word.get("start") is not None:
                        word["speaker"] = speaker_of(*_span(word))
        except json.JSONDecodeError as error:
            raise InputError(f"{self._path}, line {error.lineno}: {error.msg}.") from error
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{self._path}: {fault}.") from error
        return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def _segments(document: Any) -> Any:
    if isinstance(document, list):
        return document
    return document["transcription" if "transcription" in document else "segments"]


def _span(segment: Any) -> tuple[float, float]:
    if "offsets" in segment:  # whisper.cpp, in milliseconds.
        return segment["offsets"]["from"] / 1000, segment["offsets"]["to"] / 1000
    start, end = float(segment["start"]), float(segment["end"])
    if not math.isfinite(start + end):
        raise ValueError
    return start, end


def _lookup(timeline: Timeline) -> _Lookup:
    """A function from a span of time to whoever speaks most in it."""
    starts = [turn.start for turn in timeline.turns]
    latest_ends = list(accumulate((turn.end for turn in timeline.turns), max))

    def speaker_of(start: float, end: float) -> str | None:
        for slack in (0.001, _NEAR_SECONDS):
            low, high = start - slack, end + slack
            overlaps: defaultdict[str, float] = defaultdict(float)
            for turn in timeline.turns[bisect_right(latest_ends, low) : bisect_left(starts, high)]:
                if (overlap := min(turn.end, high) - max(turn.start, low)) > 0:
                    overlaps[turn.speaker] += overlap
            if overlaps:
                return max(overlaps, key=overlaps.__getitem__)
        return None

    return speaker_of
