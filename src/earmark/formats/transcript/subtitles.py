"""SRT and WebVTT.

pysubs2 is not used because it loses content: it drops VTT's voices, notes and cue settings and
any text in braces, and it puts Teams' cue identifiers into the text of the cue before.
"""

import html
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from earmark.errors import InputError
from earmark.formats.times import clock, parse_time
from earmark.formats.transcript.model import Cue, Transcript, is_anonymous

# An arrow among words is speech; one after a time is meant as a cue's times.
_TIMING = re.compile(r"\s*(?:\d[\d:.,\s]*|\d+:\d[^\s>]*\s+)-+>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?[ \t]([^<>]*)>")
_FORMER_NAME = "NOTE original speaker: "
_OTHER_BLOCK = re.compile(r"\n[ \t]*\n(?=(?:NOTE|STYLE|REGION)\b)")
#: WhisperX's "[SPEAKER_00]: " and whisper.cpp's "(speaker 0)".
_BRACKETED = re.compile(r"\[([^\[\]\n]{1,200})\]:[ \t]*|[\[(](?i:(speaker[ _][\d?]+))[\])][ \t]*")
#: Zoom's "Ada Lovelace: ". Speech can look the same.
_PREFIX = re.compile(r"((?:[^\s:?!<>]{1,40} ){0,7}[^\s:?!<>]{1,40}):(?: +|$)")
_EMPHASIS = re.compile(r"(</?[biu]>)")


@dataclass(frozen=True)
class _Heading:
    """What stood above a cue's text, which a copy in the same format keeps as it was."""

    blocks: str
    identifier: str
    timing: str
    #: The voice's opening tag, if it had one.
    voice: str = ""
    #: The speaker stood in the text, where every player shows it.
    has_prefix: bool = False


def srt_name(name: str) -> str:
    """SRT has no escapes, so what players would take for a tag is swapped for a look-alike."""
    return name.translate(str.maketrans("<>{}", "\uff1c\uff1e\uff5b\uff5d"))


def vtt_text(text: str) -> str:
    return html.escape(text, quote=False)


def read_subtitles(text: str, name: str) -> Transcript:
    form = "vtt" if text.lstrip().upper().startswith("WEBVTT") else "srt"
    lines = text.split("\n")
    timings = [index for index, line in enumerate(lines) if _TIMING.match(line)]
    if not timings:
        raise InputError(f"{name} has no timed cues; give SRT, VTT or Whisper's JSON.")
    tops = [index - _has_identifier(lines, index, form) for index in timings]
    cues, blocks = [], "\n".join(lines[: tops[0]]).strip()
    for index, (top, bottom) in zip(timings, pairwise([*tops, len(lines)]), strict=True):
        body = "\n".join(["", *lines[index + 1 : bottom]])
        words, *following = _OTHER_BLOCK.split(body, 1) if form == "vtt" else [body]
        heading = _Heading(blocks, "".join(lines[top:index]), lines[index])
        try:
            cue = Cue(*_times(lines[index]), words.strip(), original=heading)
        except InputError as error:
            raise InputError(f"{name}, line {index + 1}: {error}") from error
        cues.append(_with_marked_speaker(cue, form))
        blocks = "".join(following).strip()
    return Transcript(name, form, tuple(cues), blocks)


def _has_identifier(lines: list[str], timing: int, form: str) -> bool:
    above = lines[timing - 1].strip() if timing else ""
    if form == "srt" or above.isdecimal():
        return above.isdecimal()
    follows_blank = timing >= 2 and not lines[timing - 2].strip()
    return bool(above) and follows_blank and not above.upper().startswith("WEBVTT")


def _times(line: str) -> tuple[float, float]:
    before, _, after = line.partition("->")
    start, end = parse_time(before.rstrip("-")), parse_time("".join(after.split()[:1]))
    return start, max(start, end)


def _with_marked_speaker(cue: Cue, form: str) -> Cue:
    """Take the speaker out of the text, where markup leaves no doubt that it is one."""
    text, speaker, heading = cue.text, None, cue.original
    voice = _VOICE.match(text)
    if voice and len(set(_VOICE.findall(text))) == 1:
        speaker, text = html.unescape(voice[1]).strip(), _VOICE.sub("", text)
        heading = replace(heading, voice=voice[0])
        if form == "srt":
            text = text.replace("</v>", "")
    if found := _BRACKETED.match(text):
        label = found[1] or found[2]
        if not speaker or is_anonymous(label):
            speaker, text = speaker or label, text[found.end() :]
    kept, note, former = heading.blocks.rpartition(_FORMER_NAME)
    if not note or "\n" in former:
        return replace(cue, text=text, speaker=speaker or None, original=heading)
    heading, former = replace(heading, blocks=kept.strip()), html.unescape(former)
    return replace(cue, text=text, speaker=speaker, original_speaker=former, original=heading)


def with_prefixes_as_speakers(transcript: Transcript, names: Collection[str]) -> Transcript:
    """Read "Name: " as a cue's speaker, if it is one of `names` or most cues start that way."""
    if transcript.form not in ("srt", "vtt"):
        return transcript
    written = vtt_text if transcript.form == "vtt" else srt_name
    known = {written(name): name for name in names}
    options = "|".join(map(re.escape, sorted(known, key=len, reverse=True))) or "(?!)"
    known_prefix = re.compile(rf"({options})(?: \(([^\n]{{1,200}}?)\))?:(?: +|$)")
    prefixed = sum(bool(_PREFIX.match(cue.text)) and not cue.speaker for cue in transcript.cues)
    is_labelled = prefixed >= 2 and prefixed > 0.6 * len(transcript.cues)

    def lifted(cue: Cue) -> Cue:
        former = None
        if found := known_prefix.match(cue.text):
            speaker, former = known[found[1]], found[2] and transcript.plain(found[2])
        elif (found := _PREFIX.match(cue.text)) and (is_labelled or _is_numbered(found[1])):
            speaker = transcript.plain(found[1])
        else:
            return cue
        text = cue.text[found.end() :]
        if cue.speaker:
            return replace(cue, text=text) if is_anonymous(speaker) else cue
        heading = replace(cue.original, has_prefix=not is_anonymous(speaker))
        return replace(cue, text=text, speaker=speaker, original_speaker=former, original=heading)

    return replace(transcript, cues=tuple(map(lifted, transcript.cues)))


def _is_numbered(label: str) -> bool:
    return len(label) > 3 and is_anonymous(label)


def has_several_voices(cue: Cue) -> bool:
    """Such a cue names its speakers more finely than its times can."""
    return isinstance(cue.original, _Heading) and bool(_VOICE.search(cue.text))


def srt_text(transcript: Transcript) -> str:
    def text(cue: Cue) -> str:
        words = cue.text if transcript.form == "srt" else _converted(transcript, cue, "srt")
        return f"{srt_name(cue.label)}: {words}" if cue.label and words else words

    return _file(_cue_blocks(transcript, "srt", map(text, transcript.cues)))


def webvtt_text(transcript: Transcript) -> str:
    is_copy = transcript.form == "vtt"

    def text(cue: Cue) -> str:
        words = cue.text if is_copy else _converted(transcript, cue, "vtt")
        if not cue.label or not words:
            return words.replace("</v>", "") if is_copy and cue.original.voice else words
        if is_copy and cue.original.has_prefix:
            return f"{vtt_text(cue.label)}: {words}"
        classes = re.match(r"<v\S*", cue.original.voice) if is_copy else None
        voice = f"{classes[0] if classes else '<v'} {vtt_text(cue.speaker or '')}>"
        return voice + re.sub(r"</v>(?=\s*\S)", "", words)

    blocks = _cue_blocks(transcript, "vtt", map(text, transcript.cues))
    return _file([*blocks, transcript.original] if is_copy else ["WEBVTT", *blocks])


def _converted(transcript: Transcript, cue: Cue, form: str) -> str:
    """A cue's text for another format. Both kinds of subtitle have italics, bold and underline."""
    text = _VOICE.sub(r"\1: ", cue.text) if has_several_voices(cue) else cue.text
    pieces = _EMPHASIS.split(text) if transcript.form in ("srt", "vtt") else [text]
    escaped = vtt_text if form == "vtt" else lambda words: words.replace("-->", "->")
    pieces[::2] = (escaped(transcript.plain(piece)) for piece in pieces[::2])
    return re.sub(r"\n\s*\n", "\n", "".join(pieces)).strip()  # A blank line would end the cue.


def _cue_blocks(transcript: Transcript, form: str, texts: Iterable[str]) -> list[str]:
    blocks, mark = [], "," if form == "srt" else "."
    for number, (cue, text) in enumerate(zip(transcript.cues, texts, strict=True), 1):
        timing = f"{clock(cue.start, mark)} --> {clock(cue.end, mark)}"
        made = _Heading("", str(number) if form == "srt" else "", timing)
        heading = cue.original if transcript.form == form else made
        blocks.append(heading.blocks)
        if form == "vtt" and cue.original_speaker and not heading.has_prefix:
            blocks.append(_FORMER_NAME + vtt_text(cue.original_speaker))
        blocks.append("\n".join(filter(None, (heading.identifier, heading.timing, text))))
    return blocks


def _file(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
