"""A timeline as text."""

import html
import json
from collections.abc import Callable

from earmark.formats.files import csv_text
from earmark.formats.rttm import rttm_text
from earmark.formats.times import clock
from earmark.results import Timeline


def srt_name(name: str) -> str:
    """SRT has no escapes, so what players would take for a tag is swapped for a look-alike."""
    return name.translate(str.maketrans("<>{}", "\uff1c\uff1e\uff5b\uff5d"))


def vtt_name(name: str) -> str:
    return html.escape(name, quote=False)


def _text(timeline: Timeline) -> str:
    if not timeline.turns:
        return "No speech was found.\n"
    talk = timeline.talk_seconds
    width, total = max(map(len, talk)), sum(talk.values())
    turns = [f"{clock(t.start)[:-2]}  {clock(t.end)[:-2]}  {t.speaker}" for t in timeline.turns]
    shares = [
        f"{name:{width}}  {clock(talk[name])[:-2]}  {talk[name] / total:4.0%}" for name in talk
    ]
    return "\n".join([*turns, "", "Talk time", *shares, ""])


def _srt(timeline: Timeline) -> str:
    return "".join(
        f"{number}\n{clock(turn.start, ',')} --> {clock(turn.end, ',')}\n"
        f"{srt_name(turn.speaker)}\n\n"
        for number, turn in enumerate(timeline.turns, 1)
    )


def _vtt(timeline: Timeline) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{clock(turn.start)} --> {clock(turn.end)}\n"
        f"<v {vtt_name(turn.speaker)}>{vtt_name(turn.speaker)}\n\n"
        for turn in timeline.turns
    )


def _csv(timeline: Timeline) -> str:
    rows = [(t.start, t.end, t.speaker, str(t.enrolled).lower(), t.channel) for t in timeline.turns]
    return csv_text([("start", "end", "speaker", "enrolled", "channel"), *rows])


FORMATS: dict[str, Callable[[Timeline], str]] = {
    "text": _text,
    "json": lambda timeline: json.dumps(timeline.to_dict()) + "\n",
    "rttm": rttm_text,
    "srt": _srt,
    "vtt": _vtt,
    "csv": _csv,
}
