"""A timeline as text, alone or on a transcript. Turns may overlap in every format."""

import json
import os
from collections.abc import Callable
from pathlib import PurePath

from earmark.errors import InputError
from earmark.formats.files import csv_text
from earmark.formats.rttm import rttm_text
from earmark.formats.times import clock
from earmark.formats.transcript import WRITERS, Transcript, name_transcript, transcript_text
from earmark.formats.transcript.subtitles import srt_name, vtt_text
from earmark.results import Timeline, Turn, Voice

PICTURES = ("png", "svg", "pdf")
_SUFFIX_FORMATS = {"txt": "text", "webvtt": "vtt"}


def output_format(
    out: str | os.PathLike[str] | None, asked: str | None, transcript: Transcript | None = None
) -> str:
    """The format to write: the one `asked` for, else the one that `out`'s suffix names.

    With neither, a transcript keeps its own format and a timeline is text.

    Raises:
        InputError: The format cannot hold what is to be written, or is not the suffix's.
    """
    suffix = PurePath(out or "").suffix[1:].lower()
    by_suffix = _SUFFIX_FORMATS.get(suffix, suffix)
    is_known = by_suffix in (*FORMATS, *WRITERS, *PICTURES)
    if asked and is_known and by_suffix not in (asked, "text"):
        raise InputError(f"{out} would hold {asked}; change its suffix, or leave the format out.")
    form = asked or (by_suffix if is_known else transcript.form if transcript else "text")
    offered = tuple(WRITERS) if transcript else (*FORMATS, *PICTURES)
    if form not in offered:
        subject = "A transcript" if transcript else "A timeline"
        raise InputError(f"{subject} cannot be written as {form}; choose {', '.join(offered)}.")
    return form


def timeline_text(timeline: Timeline, form: str, transcript: Transcript | None = None) -> str:
    """The timeline in one of the `FORMATS`, or else the transcript with the timeline's names.

    Raises:
        InputError: The transcript's times do not fit the recording.
    """
    if transcript:
        return transcript_text(name_transcript(transcript, timeline), form)
    return FORMATS[form](timeline)


def _scores(voice: Voice | None) -> str:
    if voice is None or voice.score is None:
        return ""
    needed = "" if voice.threshold is None else f" (a match needs {voice.threshold:.1f})"
    nearest = "" if voice.enrolled else f"nearest: {voice.nearest}, "
    return f"{nearest}score {voice.score:.1f}{needed}"


def _voices(timeline: Timeline) -> dict[str, Voice]:
    return {voice.speaker: voice for voice in timeline.voices}


def _text(timeline: Timeline) -> str:
    if not timeline.turns:
        return "No speech was found.\n"
    lines, ongoing = [], list[Turn]()
    for turn in timeline.turns:
        ongoing = [other for other in ongoing if other.end > turn.start]
        others = dict.fromkeys(other.speaker for other in ongoing if other.speaker != turn.speaker)
        over = f"  (over {', '.join(others)})" if others else ""
        lines.append(f"{clock(turn.start)[:-2]}  {clock(turn.end)[:-2]}  {turn.speaker}{over}")
        ongoing.append(turn)
    talk, voices = timeline.talk_seconds, _voices(timeline)
    width, total = max(map(len, talk)), sum(talk.values()) or 1
    lines += ["", "Talk time"]
    for name, seconds in talk.items():
        share = f"{name:{width}}  {clock(seconds)[:-2]}  {seconds / total:4.0%}"
        lines.append(f"{share}  {_scores(voices.get(name))}".rstrip())
    return "\n".join([*lines, ""])


def _srt(timeline: Timeline) -> str:
    return "".join(
        f"{number}\n{clock(turn.start, ',')} --> {clock(turn.end, ',')}\n"
        f"{srt_name(turn.speaker)}\n\n"
        for number, turn in enumerate(timeline.turns, 1)
    )


def _vtt(timeline: Timeline) -> str:
    notes = "".join(
        f"NOTE {vtt_text(f'{voice.speaker}: {scores}')}\n\n"
        for voice in timeline.voices
        if (scores := _scores(voice))
    )
    return f"WEBVTT\n\n{notes}" + "".join(
        f"{clock(turn.start)} --> {clock(turn.end)}\n"
        f"<v {vtt_text(turn.speaker)}>{vtt_text(turn.speaker)}\n\n"
        for turn in timeline.turns
    )


def _csv(timeline: Timeline) -> str:
    voices = _voices(timeline)

    def row(turn: Turn) -> tuple[object, ...]:
        voice = voices.get(turn.speaker)
        scores = (voice.nearest, voice.score, voice.threshold) if voice else (None,) * 3
        enrolled = str(turn.enrolled).lower()
        return turn.start, turn.end, turn.speaker, enrolled, turn.channel, turn.track, *scores

    header = "start,end,speaker,enrolled,channel,track,nearest,score,threshold"
    return csv_text([header.split(","), *map(row, timeline.turns)])


FORMATS: dict[str, Callable[[Timeline], str]] = {
    "text": _text,
    "json": lambda timeline: json.dumps(timeline.to_dict()) + "\n",
    "rttm": rttm_text,
    "srt": _srt,
    "vtt": _vtt,
    "csv": _csv,
}
