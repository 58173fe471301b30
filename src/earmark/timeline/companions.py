"""Finding the RTTM files and transcripts that belong to a folder's recordings."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from earmark.audio.folders import find_audio, is_hidden
from earmark.errors import InputError
from earmark.formats.names import composed
from earmark.formats.rttm import read_recordings
from earmark.results import Timeline

#: The most telling first: JSON may have word times.
_TRANSCRIPT_SUFFIXES = (".json", ".vtt", ".srt", ".tsv")
#: What downloaders and Zoom put before the suffix: talk.en-GB.vtt, talk.transcript.vtt.
_TAG = re.compile(r"\.([a-z]{2,3}(-\w+)?|transcript)$")


@dataclass(frozen=True)
class References:
    """Recordings with the turns that RTTM files give them."""

    turns: Mapping[Path, Timeline]
    #: The recordings that have no reference, and the references that have no recording.
    unlabelled: Sequence[Path]
    unmatched: Sequence[str]


def find_references(recordings: str | os.PathLike[str], rttm: str | os.PathLike[str]) -> References:
    """Pair a recording, or a folder of them, with the turns in an RTTM file or a folder of those.

    A recording takes the RTTM file of its own name, or else the lines that carry its name.

    Raises:
        InputError: Nothing pairs up, a pairing is ambiguous, or an RTTM file cannot be read.
    """
    recordings, rttm = Path(recordings), Path(rttm)
    files = find_audio(recordings).files if recordings.is_dir() else (recordings,)
    references = list(_references(rttm))
    if not (recordings.is_dir() or rttm.is_dir()) and len(references) == 1:
        return References({recordings: references[0][1]}, (), ())

    stems = Counter(composed(file.stem) for file in files)
    turns: dict[Path, Timeline] = {}
    for file in files:
        stem = composed(file.stem)
        place = composed(Path(os.path.relpath(file, recordings)).with_name(stem).as_posix())
        # Recordings of one name in several folders need RTTM files in folders like theirs.
        fitting = [each for key, each in references if key == place] or [
            each for key, each in references if key.rpartition("/")[2] == stem
        ]
        if not fitting and stems[stem] == 1:
            fitting = [each for _, each in references if each.file == stem]
        if len(fitting) > 1 or any(fitting and fitting[0] is each for each in turns.values()):
            raise InputError(
                f"Several recordings or references are called {stem}. Rename them, or give "
                f"{rttm} the same folders as {recordings}."
            )
        if fitting:
            turns[file] = fitting[0]
    if not turns:
        raise InputError(
            f"No recording in {recordings} has turns in {rttm}. A recording's name, without its "
            "suffix, must be that of an RTTM file or the second field of its lines."
        )
    used = set(map(id, turns.values()))
    unmatched = [key for key, each in references if id(each) not in used]
    return References(turns, [file for file in files if file not in turns], unmatched)


def _references(rttm: Path) -> Iterator[tuple[str, Timeline]]:
    """Each recording's turns, keyed by its name, or by the place of an RTTM file of its own."""
    if not rttm.is_dir():
        yield from read_recordings(rttm).items()
        return
    for path in sorted(rttm.rglob("*")):
        place = path.relative_to(rttm)
        if path.suffix.lower() == ".rttm" and not any(map(is_hidden, place.parts)):
            for name, turns in (found := read_recordings(path)).items():
                yield composed(place.with_suffix("").as_posix()) if len(found) == 1 else name, turns


def find_transcripts(
    recordings: Sequence[Path], folder: Path, transcripts: Path
) -> dict[Path, Path]:
    """The transcript of each recording in `folder` that has one in the same place in `transcripts`.

    That of talk.mp4 is talk.json, talk.mp4.srt, talk.en.vtt or the like. The folders may be one.
    """
    if not transcripts.is_dir():
        raise InputError(f"{transcripts} is not a folder of transcripts.")
    found: dict[Path, Path] = {}
    listings: dict[Path, dict[str, Path]] = {}
    for recording in recordings:
        place = transcripts / recording.parent.relative_to(folder)
        if place not in listings:
            listings[place] = _transcripts_by_stem(place)
        for stem in map(composed, (recording.stem, recording.name)):  # The fuller name wins.
            if stem in listings[place]:
                found[recording] = listings[place][stem]
    return found


def _transcripts_by_stem(folder: Path) -> dict[str, Path]:
    files = [path for path in folder.glob("*") if path.suffix.lower() in _TRANSCRIPT_SUFFIXES]
    files.sort(key=lambda path: (_TRANSCRIPT_SUFFIXES.index(path.suffix.lower()), path.name))
    by_stem: dict[str, Path] = {}
    for path in files:
        by_stem.setdefault(composed(path.stem), path)
    for path in files:
        by_stem.setdefault(_TAG.sub("", composed(path.stem)), path)
    return by_stem
