"""Going back to the audio: a person's turns as files, and the cleanest speech of a voice."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from pathlib import Path

import numpy as np

from earmark.archive.disk import digest_of, stamp_of
from earmark.archive.records import Spoken
from earmark.archive.results import Appearance, unpack_spans, voice_id
from earmark.archive.tables import Tables
from earmark.archive.voice_map import NARROWBAND, WIDEBAND
from earmark.arrays import unit_length
from earmark.audio.decode import read_spans
from earmark.audio.signal import Audio
from earmark.audio.source import Excerpt
from earmark.audio.wav import wav_bytes
from earmark.errors import AudioError, NotEnoughSpeechError
from earmark.formats.names import folder_names, printable
from earmark.formats.outputs import write_bytes
from earmark.formats.times import clock
from earmark.results import Turn

#: Left off both ends of a clean segment, since boundaries are never exact.
_MARGIN_SECONDS = 0.15
_SHORTEST_PIECE_SECONDS = 0.5
#: Where a voice has appearances with this much speech, no other is used: their links are surest.
_AMPLE_SECONDS = 8.0
_PAUSE_SECONDS = 0.3
_LONGEST_NAME_BYTES = 100


def require_unchanged(path: str, identity: tuple[str, bytes] | None) -> None:
    """The stored times would cut somebody else's speech out of a file that has been replaced."""
    if not (status := stamp_of(Path(path))):
        raise AudioError(f"{path}: it is not there. Mount its disk, or run `earmark index` again.")
    if not identity or (status[1] != identity[0] and digest_of(Path(path)) != identity[1]):
        raise AudioError(f"{path}: it has changed since it was indexed; run `earmark index` again.")


def _typical_appearances(tables: Tables, voice: int) -> Iterator[Spoken]:
    """A voice's clean segments in each recording, those most like the voice as a whole first.

    An appearance that was linked by mistake, or that is full of noise, comes last.
    """
    profile = tables.profile(voice)
    band = WIDEBAND if profile.weights[WIDEBAND] else NARROWBAND
    centre = unit_length(profile.vectors[band])
    appearances = tables.appearances_of(voice)
    appearances.sort(key=lambda each: -float(each.vectors[band] @ centre))
    ample = [each for each in appearances if each.probe_seconds >= _AMPLE_SECONDS]
    for appearance in ample or appearances:
        copies = tables.clean_segments([appearance.id])
        if copies:
            yield next((copy for copy in copies if Path(copy.file).exists()), copies[0])


def cleanest_excerpts(tables: Tables, voice: int, files: int, seconds: float) -> list[Excerpt]:
    """Up to `seconds` of a voice's cleanest speech, from up to so many files.

    Raises:
        AudioError: Every file that would do is missing or has changed.
        NotEnoughSpeechError: The voice is never heard alone for long enough.
    """
    usable: list[Spoken] = []
    trouble: AudioError = NotEnoughSpeechError(
        f"{voice_id(voice)} is never heard alone for long enough to cut it out."
    )
    for spoken in _typical_appearances(tables, voice):
        try:
            require_unchanged(spoken.file, tables.identity(spoken.file_id))
        except AudioError as error:
            trouble = error
            continue
        if _longest_parts(spoken, seconds):
            usable.append(spoken)
        if len(usable) == files:
            break
    if not usable:
        raise trouble
    return list(filter(None, (_longest_parts(each, seconds / len(usable)) for each in usable)))


def _longest_parts(spoken: Spoken, seconds: float) -> Excerpt | None:
    """Up to `seconds` from the longest clean segments, which are the likeliest to be one voice."""
    segments = sorted(unpack_spans(spoken.spans), key=lambda span: span[0] - span[1])
    spans: list[tuple[float, float]] = []
    for start, end, *place in segments:
        start, length = start + _MARGIN_SECONDS, min(end - start - 2 * _MARGIN_SECONDS, seconds)
        if length >= _SHORTEST_PIECE_SECONDS and tuple(place) == segments[0][2:]:
            spans.append((start, start + length))
            seconds -= length
    return Excerpt(spoken.file, tuple(spans), *segments[0][2:]) if spans else None


def sample_of(excerpts: Sequence[Excerpt]) -> Audio:
    """The excerpts end to end, at the first one's sample rate, with a pause after each piece."""
    pieces: list[Audio] = []
    for excerpt in excerpts:
        pieces += read_spans(excerpt, excerpt.spans, pieces[0].sample_rate if pieces else None)
    rate = pieces[0].sample_rate
    pause = np.zeros(round(_PAUSE_SECONDS * rate), np.float32)
    return Audio(np.concatenate([part for p in pieces for part in (p.samples, pause)]), rate)


def write_turns(appearances: Sequence[Appearance], folder: Path) -> Iterator[Path]:
    """Write each turn of one file's appearances as a WAV file, named by speaker, file and time."""
    file = appearances[0].file

    def place(turn: Turn) -> tuple[int, int]:
        return turn.channel or 0, turn.track or 0

    turns = (turn for appearance in appearances for turn in appearance.turns)
    for _, group in groupby(sorted(turns, key=lambda turn: (place(turn), turn.start)), place):
        alike = list(group)
        source = Excerpt(file, channel=alike[0].channel, track=alike[0].track)
        clips = read_spans(source, [(turn.start, turn.end) for turn in alike], None)
        for turn, audio in zip(alike, clips, strict=True):
            start = re.sub("[:.]", "-", clock(turn.start))
            yield write_audio(audio, folder, [turn.speaker, Path(file).stem, start])


def write_audio(audio: Audio, folder: Path, name_parts: Iterable[str]) -> Path:
    """No file is replaced. One that is there already is kept, and another gets a number."""
    parts = (
        printable(p).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore") for p in name_parts
    )
    (stem,), data = folder_names(["_".join(parts)]), wav_bytes(audio)
    for number in count(1):
        path = folder / (f"{stem}.wav" if number == 1 else f"{stem} ({number}).wav")
        if not path.exists():
            write_bytes(path, data)
            break
        if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
            break
    return path
