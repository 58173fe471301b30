"""The JSON of Whisper and its kin. A copy keeps its tool's layout, and every other key.

| Tool | Cues | Their times | Words |
|---|---|---|---|
| Whisper, faster-whisper | `segments`, or a bare list | `start`, `end` | `words` |
| WhisperX | `segments` | the same | `words`, and again in `word_segments` |
| OpenAI's API | `segments` | the same | `words`, beside the segments |
| whisper.cpp | `transcription` | `offsets`, in ms | `tokens`, each a part of a word |
| Transformers | `chunks` | `timestamp`; an end may be null | a chunk each |
"""

import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from earmark.errors import InputError
from earmark.formats.times import MAX_TIME_SECONDS, clock
from earmark.formats.transcript.model import Cue, Transcript, Word, is_unspaced

_CUE_KEYS = ("transcription", "segments", "chunks", "words")
#: Lists that say again what the cues do, and so carry speakers of their own.
_REPEATING_KEYS = ("word_segments", "words", "speakers")
_CONTROL_TOKEN = re.compile(r"\[_\w+\]|<\|[^|]*\|>")
_FAULTS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
#: Transformers gives no end to a chunk that the audio cuts short.
_OPEN_END_SECONDS = 2.0


def read_json(text: str, name: str) -> Transcript:
    """`text` may hold bytes that are not UTF-8, as surrogates."""
    try:
        document = json.loads(text, strict=False)  # whisper.cpp leaves control characters bare.
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{name}: this is not a transcript's JSON.") from error
    key = _cue_key(document)
    entries = document[key] if key else document
    if not isinstance(entries, list):
        raise InputError(f"{name}: expected a list of `segments`, `chunks` or `transcription`.")
    cues: list[Cue] = []
    try:
        if key == "transcription":
            _mend_characters(entries)
        for entry in entries:
            cues.append(_cue(entry, cues[-1].end if cues else 0.0))
        if key == "segments" and not any(cue.words for cue in cues):
            cues = _with_words(cues, document.get("words") or ())
        for each in _repeating_lists(document):
            for entry in document[each]:
                _word(entry)
    except _FAULTS as error:
        which = f"segment {len(cues) + 1}" if len(cues) < len(entries) else "each word"
        raise InputError(f"{name}: {which} needs a `start` and an `end`, in seconds.") from error
    return Transcript(name, "json", tuple(cues), document)


def _cue_key(document: Any) -> str | None:
    if not isinstance(document, dict):
        return None
    return next((key for key in _CUE_KEYS if isinstance(document.get(key), list)), None)


def _repeating_lists(document: Any) -> list[str]:
    if (own := _cue_key(document)) is None:
        return []
    lists = (key for key in _REPEATING_KEYS if key != own and isinstance(document.get(key), list))
    return [key for key in lists if all(isinstance(entry, dict) for entry in document[key])]


def _mend_characters(segments: list[Any]) -> None:
    """whisper.cpp cuts text at tokens, even inside a character. It goes where it is finished."""
    tokens = [token for segment in segments for token in segment.get("tokens") or ()]
    for entries in (segments, tokens):
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        for entry in entries:
            if isinstance(text := entry.get("text"), str) and not _CONTROL_TOKEN.fullmatch(text):
                entry["text"] = decoder.decode(text.encode(errors="surrogateescape"))


def _span(entry: Any, default_start: float | None = None) -> tuple[float, float] | None:
    if "offsets" in entry:
        start, end = entry["offsets"]["from"] / 1000, entry["offsets"]["to"] / 1000
    elif "timestamp" in entry:
        start, end = entry["timestamp"]
        start = default_start if start is None else start
        end = float(start) + _OPEN_END_SECONDS if end is None and start is not None else end
    else:
        start, end = entry.get("start"), entry.get("end")
    if start is None or end is None:
        return None
    if not (abs(float(start)) < MAX_TIME_SECONDS and abs(float(end)) < MAX_TIME_SECONDS):
        raise ValueError
    return max(0.0, float(start)), max(0.0, float(start), float(end))


def _text_key(entry: Any) -> str:
    return "word" if "word" in entry else "text"


def _text(entry: Any) -> str:
    return str(entry.get(_text_key(entry)) or "")


def _name(entry: Any, key: str = "speaker") -> str | None:
    return None if entry.get(key) is None else " ".join(str(entry[key]).split()) or None


def _cue(entry: Any, previous_end: float) -> Cue:
    if (span := _span(entry, previous_end)) is None:
        raise ValueError
    if "offsets" in entry:
        words = _words_from_tokens(entry.get("tokens") or ())
    else:
        words = tuple(map(_word, entry.get("words") or ()))
    return Cue(
        *span, _text(entry).strip(), _name(entry), words, _name(entry, "original_speaker"), entry
    )


def _word(entry: Any) -> Word:
    if isinstance(entry, list):  # faster-whisper's named tuple, as `json.dump` writes it.
        entry = dict(zip(("start", "end", "word", "probability"), entry, strict=True))
    untimed = "start" in entry and entry["start"] != entry["start"]  # WhisperX may write NaN.
    return Word(_text(entry), None if untimed else _span(entry), _name(entry), entry)


def _words_from_tokens(tokens: Iterable[Any]) -> tuple[Word, ...]:
    """A word's `original` is the list of its tokens, with the control tokens next to them."""
    groups: list[list[Any]] = []
    has_text = False
    for token in tokens:
        text = "" if _CONTROL_TOKEN.fullmatch(_text(token)) else _text(token)
        starts_word = text.startswith(" ") or (is_unspaced(text) and text[0].isalnum())
        if not groups or (starts_word and has_text):
            groups.append([])
        groups[-1].append(token)
        has_text = has_text or bool(text)
    words = []
    for group in groups:
        spoken = [token for token in group if not _CONTROL_TOKEN.fullmatch(_text(token))]
        spans = [span for token in spoken if (span := _span(token))]
        span = (spans[0][0], max(end for _, end in spans)) if spans else None
        words.append(Word("".join(map(_text, spoken)), span, None, group))
    return tuple(words)


def _with_words(cues: list[Cue], entries: Iterable[Any]) -> list[Cue]:
    """Share out words that were listed apart from the cues."""
    starts, shares = [cue.start for cue in cues], [list[Word]() for _ in cues]
    for word in map(_word, entries):
        if word.span and cues:
            shares[max(0, bisect_right(starts, sum(word.span) / 2) - 1)].append(word)
    return [replace(cue, words=tuple(words)) for cue, words in zip(cues, shares, strict=True)]


def json_text(transcript: Transcript) -> str:
    document: Any
    if transcript.form != "json":
        document = {"segments": [_new_entry(transcript, cue) for cue in transcript.cues]}
    elif key := _cue_key(transcript.original):
        document = transcript.original | {key: _entries(transcript.cues)}
        for each in _repeating_lists(document):
            document[each] = _relabelled(document[each], transcript.cues)
    else:
        document = _entries(transcript.cues)
    try:
        return json.dumps(document, ensure_ascii=False, indent=1) + "\n"
    except RecursionError as error:
        raise InputError(f"{transcript.name}: this is not a transcript's JSON.") from error


def _speakers(cue: Cue) -> dict[str, str | None]:
    former = {"original_speaker": cue.original_speaker} if cue.original_speaker else {}
    return {"speaker": cue.speaker, **former}


def _new_entry(transcript: Transcript, cue: Cue) -> dict[str, Any]:
    return {"start": cue.start, "end": cue.end, "text": transcript.plain(cue.text)} | _speakers(cue)


def _entries(cues: tuple[Cue, ...]) -> list[dict[str, Any]]:
    entries, is_split = [], False
    for index, cue in enumerate(cues):
        entry = cue.original | _speakers(cue)
        continues = index > 0 and cue.original is cues[index - 1].original
        if continues or (index + 1 < len(cues) and cue.original is cues[index + 1].original):
            entry |= _as_piece(cue, is_first=not continues)
            is_split = True
        if "offsets" in entry and cue.words:
            entry["tokens"] = [token for word in cue.words for token in word.original]
        elif entry.get("words"):
            entry["words"] = [word.original | {"speaker": word.speaker} for word in cue.words]
        entries.append(entry)
    if is_split and all(type(entry.get("id")) is int for entry in entries):
        for number, entry in enumerate(entries, entries[0]["id"]):
            entry["id"] = number
    return entries


def _as_piece(cue: Cue, is_first: bool) -> dict[str, Any]:
    """The keys that change when a cue is one piece of its original."""
    lead = " " * _text(cue.original).startswith(" ")
    changes: dict[str, Any] = {_text_key(cue.original): lead + cue.text}
    if "offsets" in cue.original:
        return changes | {
            "timestamps": {"from": clock(cue.start, ","), "to": clock(cue.end, ",")},
            "offsets": {"from": round(cue.start * 1000), "to": round(cue.end * 1000)},
        }
    if not is_first:  # These cannot be shared out by word, so the first piece keeps them all.
        changes |= {key: [] for key in ("tokens", "chars") if key in cue.original}
    if "timestamp" in cue.original:
        return changes | {"timestamp": [cue.start, cue.end]}
    return changes | {"start": cue.start, "end": cue.end}


def _relabelled(entries: list[Any], cues: tuple[Cue, ...]) -> list[Any]:
    """Each entry with the speaker of the word that it repeats, or else of the cue that it is in."""
    words = [word for cue in cues for word in cue.words]
    if [word.text for word in words] == list(map(_text, entries)):
        return [e | {"speaker": word.speaker} for e, word in zip(entries, words, strict=True)]
    ordered = sorted(cues, key=lambda cue: cue.start)
    starts, speaker, relabelled = [cue.start for cue in ordered], None, []
    for entry in entries:
        if (span := _word(entry).span) and ordered:
            speaker = ordered[max(0, bisect_right(starts, sum(span) / 2) - 1)].speaker
        relabelled.append(entry | {"speaker": speaker})
    return relabelled
