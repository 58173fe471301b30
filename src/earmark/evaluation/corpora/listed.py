"""Corpora that a file describes: CSV manifests and Kaldi data folders."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from earmark.audio.source import Excerpt, Source
from earmark.errors import InputError
from earmark.evaluation.corpora.corpus import Corpus, Utterance
from earmark.formats.files import numbered_lines
from earmark.formats.names import clean_name, composed
from earmark.formats.tables import read_table
from earmark.formats.times import parse_time

_SPEAKER = ("speaker", "speakerid", "spk", "spkid", "name", "label")
_SEGMENT = re.compile(r"(\S+)\s+(\S+)\s+(\S+)(?:\s+([0-9]{1,2}))?")
_SEX = ("sex", "gender")
_MANIFEST = {
    "path": ("path", "file", "filepath", "filename", "audio", "audiopath", "audiofilepath", "wav"),
    "speaker": _SPEAKER,
    "recording": ("recording", "recordingid", "session", "chapter"),
    "start": ("start",),
    "end": ("end", "stop"),
    "sex": _SEX,
}


def _sex(text: str) -> str | None:
    return {"f": "F", "female": "F", "m": "M", "male": "M"}.get(text.strip().lower())


def read_sexes(path: Path) -> dict[str, str]:
    rows = read_table(path, {"speaker": _SPEAKER, "sex": _SEX}, ["speaker"])
    return {composed(row["speaker"]): sex for _, row in rows if (sex := _sex(row.get("sex", "")))}


def _audio_file(text: str, folders: list[Path], where: str) -> Path:
    """A list written on Windows or macOS may spell its slashes or accents another way."""
    portable = text.replace("\\", "/")
    for spelling in (text, portable, normalize("NFC", portable), normalize("NFD", portable)):
        for folder in folders:
            if os.path.isfile(path := folder / os.path.expanduser(spelling)):
                return path
    raise InputError(f"{where}: there is no file {text!r} in {folders[0]}.")


def _part(path: Path, start: str, end: str, where: str, channel: int | None = None) -> Source:
    is_open = re.fullmatch(r"|-1(\.0*)?", end)  # Kaldi's -1 is the end of the recording.
    try:
        span = parse_time(start or "0"), math.inf if is_open else parse_time(end)
        return Excerpt(path, (span,), channel) if start or end else path
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def read_manifest(path: Path) -> Corpus:
    """Columns `path` and `speaker`; optionally `recording`, `start`, `end` and `sex`."""
    utterances: dict[Source, Utterance] = {}
    sexes = {}
    spellings: dict[str, str] = {}
    for where, row in read_table(path, _MANIFEST, ["path", "speaker"]):
        try:
            speaker = clean_name(row["speaker"])
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        if (above := spellings.setdefault(speaker.casefold(), speaker)) != speaker:
            raise InputError(
                f"{where}: is {speaker!r} the {above!r} above? Spell each name one way."
            )
        file = _audio_file(row["path"], [path.parent], where)
        source = _part(file, row.get("start", ""), row.get("end", ""), where)
        name = row["path"] + (f"@{row.get('start')}" if isinstance(source, Excerpt) else "")
        # A repeated row counts once, or the same audio could be both enrolled and tested.
        utterance = Utterance(name, speaker, row.get("recording") or str(file), source)
        if (other := utterances.setdefault(source, utterance).speaker) != speaker:
            raise InputError(f"{where}: this audio is listed above as {other!r}.")
        if sex := _sex(row.get("sex", "")):
            sexes[speaker] = sex
    return Corpus("CSV manifest", tuple(utterances.values()), sexes)


def _keyed_lines(path: Path, form: str) -> Iterator[tuple[str, str, str]]:
    seen = set()
    for where, line in numbered_lines(path):
        key, *rest = line.split(maxsplit=1)
        if not rest or key in seen:
            raise InputError(f"{where}: expected {form}, once for each.")
        seen.add(key)
        yield where, key, rest[0]


def read_kaldi(folder: Path) -> Corpus:
    """`wav.scp` and `utt2spk`; optionally `segments` and `spk2gender`."""
    files = {}
    for where, recording, entry in _keyed_lines(folder / "wav.scp", "ID PATH"):
        if entry.endswith("|"):
            raise InputError(
                f"{where}: this is a command, and Earmark runs none. Give the file's path."
            )
        # Kaldi's paths are relative to the recipe's folder, two above data/NAME.
        files[recording] = _audio_file(entry.strip('"'), [folder, Path(), folder / "../.."], where)
    parts: dict[str, tuple[str, Source]] = {name: (name, file) for name, file in files.items()}
    if (folder / "segments").exists():
        parts = {}
        for where, name, entry in _keyed_lines(folder / "segments", "ID RECORDING START END"):
            fields = _SEGMENT.fullmatch(entry)
            if not fields or (recording := fields[1]) not in files:
                raise InputError(
                    f"{where}: expected ID RECORDING START END [CHANNEL], "
                    "of a recording in wav.scp."
                )
            channel = int(fields[4]) + 1 if fields[4] else None  # Kaldi counts them from 0.
            parts[name] = recording, _part(files[recording], fields[2], fields[3], where, channel)
    utterances = []
    for where, name, speaker in _keyed_lines(folder / "utt2spk", "ID SPEAKER"):
        if name not in parts:
            raise InputError(f"{where}: {name!r} is in neither wav.scp nor segments.")
        utterances.append(Utterance(name, speaker, *parts[name]))
    genders = folder / "spk2gender"
    entries = _keyed_lines(genders, "SPEAKER f|m") if genders.exists() else ()
    return Corpus(
        "Kaldi data folder", tuple(utterances), {s: sex for _, s, e in entries if (sex := _sex(e))}
    )
