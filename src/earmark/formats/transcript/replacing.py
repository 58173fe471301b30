"""Keeping a transcript from being replaced by an output that lacks its words.

`timeline talk.mp4 --out talk.srt` is a natural thing to type, and talk.srt is also the name that
Whisper gave to an hour of its work.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from earmark.errors import InputError
from earmark.formats.files import read_text
from earmark.formats.transcript import read_transcript
from earmark.formats.transcript.model import Transcript, is_anonymous
from earmark.formats.transcript.plain import PARAGRAPH_HEADING
from earmark.formats.transcript.subtitles import srt_name, with_prefixes_as_speakers

#: A new version of a transcript, after corrections, still has this share of the old one's words.
_SHARED_WORDS = 0.5
_TIMELINE_TEXT = re.compile(r"\d{2,}:\d\d:\d\d\.\d  |No speech was found|SPEAKER |\{|start,|WEBVTT")


def check_words_are_kept(
    out: str | os.PathLike[str] | None,
    recording: str | os.PathLike[str],
    transcript: Transcript | None,
    names: Collection[str] = (),
) -> None:
    """Refuse to write `recording`'s timeline, or named `transcript`, over some other transcript.

    The enrolled `names` tell an earlier timeline, whose cues are names alone, from a transcript.
    """
    if out is None or not Path(out).is_file():
        return
    old = _vocabulary(_existing_words(Path(out), Path(recording), names))
    new = _vocabulary(_words(transcript, names)) if transcript else set()
    if len(old & new) < _SHARED_WORDS * len(old - _vocabulary(" ".join(names))):
        raise InputError(
            f"Writing to {out} would destroy a transcript; choose another name. "
            "To put names on it, give it as --transcript."
        )


def _vocabulary(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+", text.casefold()))


def _words(transcript: Transcript, names: Collection[str]) -> str:
    cues = with_prefixes_as_speakers(transcript, names).cues
    return " ".join(transcript.plain(cue.text) for cue in cues)


def _existing_words(path: Path, recording: Path, names: Collection[str]) -> str:
    with suppress(InputError):
        existing = read_transcript(path)
        return "" if _is_timeline(existing, names) else _words(existing, names)
    with suppress(InputError):
        text = read_text(path, errors="replace")
        if PARAGRAPH_HEADING.match(text):
            return re.sub(rf"(?m)^{PARAGRAPH_HEADING.pattern}.*", "", text)
        # Text without times is known for a transcript only by its name.
        is_beside = path.stem in (recording.stem, recording.name)
        if is_beside and path.suffix.lower() in (".txt", ".srt", ".vtt"):
            return "" if _TIMELINE_TEXT.match(text) and "-->" not in text else text
    return ""


def _is_timeline(transcript: Transcript, names: Collection[str]) -> bool:
    texts = [transcript.plain(cue.text) for cue in transcript.cues]
    if transcript.form != "srt":
        return all(text == cue.speaker for text, cue in zip(texts, transcript.cues, strict=True))
    known = set(map(srt_name, names))
    labels = sum(text in known or (len(text) > 3 and is_anonymous(text)) for text in set(texts))
    # Somebody may have been renamed since, but a timeline's few names still come again and again.
    is_repetitive = len(set(texts)) <= len(texts) / 2 and not any(
        "<u>" in c.text for c in transcript.cues
    )
    return 2 * labels >= len(set(texts)) or is_repetitive
