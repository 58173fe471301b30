"""Other tools' transcripts: one model, a reader and a writer for each format, and naming."""

import re
from collections.abc import Callable

from earmark.errors import InputError
from earmark.formats.files import TextFile, read_text
from earmark.formats.transcript import plain, subtitles, whisper
from earmark.formats.transcript.model import Cue, Transcript, Word
from earmark.formats.transcript.naming import name_transcript

__all__ = [
    "WRITERS",
    "Cue",
    "Transcript",
    "Word",
    "name_transcript",
    "read_transcript",
    "transcript_text",
]

WRITERS: dict[str, Callable[[Transcript], str]] = {
    "srt": subtitles.srt_text,
    "vtt": subtitles.webvtt_text,
    "json": whisper.json_text,
    "text": plain.reading_text,
    "tsv": plain.tsv_text,
    "csv": plain.table_text,
}


def read_transcript(path: TextFile) -> Transcript:
    """An SRT, VTT, Whisper JSON or Whisper TSV file. Its content tells which, not its suffix.

    Raises:
        InputError: The file is none of these. The message names the line or the segment.
    """
    text = read_text(path, errors="surrogateescape")
    # Only whisper.cpp's JSON may hold broken characters. Any other file is refused for them.
    is_whisper_cpp = re.search(r'"transcription"\s*:\s*\[', text)
    if not is_whisper_cpp and re.search("[\udc80-\udcff]", text):
        text = read_text(path)
    name = str(path)
    # A file that is none of them gets the message of the format that its suffix names.
    meant = "" if "-->" in text else name.lower().rpartition(".")[2]
    is_json = text.lstrip().startswith(("{", "[")) and not plain.PARAGRAPH_HEADING.match(text)
    if is_json or meant == "json":
        return whisper.read_json(text, name)
    if (header := plain.tsv_header(text)) is not None:
        return plain.read_tsv(text, name, header)
    if meant == "tsv":
        raise InputError(f"{name}, line 1: expected Whisper's start, end and text, between tabs.")
    return subtitles.read_subtitles(text, name)


def transcript_text(transcript: Transcript, form: str | None = None) -> str:
    """The transcript as one of the `WRITERS`' formats, or else in its own."""
    form = form or transcript.form
    if form not in WRITERS:
        raise InputError(f"A transcript cannot be written as {form}; choose {', '.join(WRITERS)}.")
    return WRITERS[form](transcript if form == "json" else plain.in_sentences(transcript))
