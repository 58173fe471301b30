"""A transcript, whichever tool wrote it: timed cues, which may have timed words and a speaker."""

import html
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

#: Labels that only tell voices apart: guest-2, SPEAKER_00, Speaker 1, spk_0, A, 0.
_ANONYMOUS = re.compile(
    r"(?i:(guest|speaker|spkr?|voice)([\s_-]*(\d+|\?)|[\s_-][a-z])|unknown([\s_]speaker)?)"
    r"|\d{1,3}|[A-Z?]"
)
_MARKUP = {
    "srt": re.compile(r"</?(?:[biu]|font)(?: [^<>]*)?>|\{\\[^{}]*\}", re.IGNORECASE),
    "vtt": re.compile(r"</?(?:[bciuv]|ruby|rt|lang)(?:[ .][^<>]*)?>|<\d[\d:.]*>"),
}


@dataclass(frozen=True)
class Word:
    """Aligners leave some words, such as numbers, without a `span` of (start, end) seconds."""

    text: str
    span: tuple[float, float] | None
    speaker: str | None = None
    #: What the file held, for a writer of the same format.
    original: Any = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Cue:
    """`text` is in its own file's markup, without the speaker's label."""

    start: float
    end: float
    text: str
    speaker: str | None = None
    words: tuple[Word, ...] = ()
    #: A real name that the file gave this cue, where `speaker` has taken its place.
    original_speaker: str | None = None
    original: Any = field(default=None, compare=False, repr=False)

    @property
    def label(self) -> str | None:
        """Both names, for formats that have one place for them."""
        if self.speaker and self.original_speaker:
            return f"{self.speaker} ({self.original_speaker})"
        return self.speaker


@dataclass(frozen=True)
class Transcript:
    #: What messages call it.
    name: str
    #: srt, vtt, json or tsv.
    form: str
    cues: tuple[Cue, ...]
    #: Whatever else the file held.
    original: Any = field(default=None, compare=False, repr=False)

    def plain(self, text: str) -> str:
        """A cue's text without markup."""
        if self.form in _MARKUP:
            text = _MARKUP[self.form].sub("", text)
        return html.unescape(text) if self.form == "vtt" else text


def is_anonymous(label: str) -> bool:
    return bool(_ANONYMOUS.fullmatch(label))


def is_unspaced(text: str) -> bool:
    """Whether `text` starts in a script that puts no space between words."""
    return bool(text) and unicodedata.east_asian_width(text[0]) in "WF" and not _is_hangul(text[0])


def _is_hangul(character: str) -> bool:
    return unicodedata.name(character, "").startswith("HANGUL")


def joined(texts: list[str]) -> str:
    """Words or cues as running text."""
    pieces: list[str] = []
    for text in filter(None, map(str.strip, texts)):
        is_tight = not pieces or (is_unspaced(pieces[-1][-1]) and is_unspaced(text))
        pieces.append(text if is_tight else f" {text}")
    return "".join(pieces)


def ends_sentence(text: str) -> bool:
    return text.rstrip().rstrip("\"')\u201d\u00bb").endswith(tuple(".?!\u2026\u3002\uff1f\uff01"))
