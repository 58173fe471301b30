"""Corpora that are folder trees: TIMIT, LibriSpeech, VoxCeleb, or a folder for each speaker."""

import re
from dataclasses import replace
from pathlib import Path

from earmark.audio.folders import find_audio
from earmark.errors import InputError
from earmark.evaluation.corpora.corpus import Corpus, Utterance
from earmark.evaluation.corpora.listed import read_sexes
from earmark.formats.files import numbered_lines

TIMIT = "TIMIT"
#: Patterns for the end of a file's whole path, giving its speaker and recording.
_LAYOUTS = {
    TIMIT: r"/(?P<recording>dr[1-8])/(?P<speaker>[fm][a-z]{3}\d)/s[aix]\d+(\.\w+)+",
    "LibriSpeech": r"/(?P<speaker>\d+)/(?P<recording>\d+)/(?P=speaker)-(?P=recording)-\d+\.\w+",
    "VoxCeleb": r"/(?P<speaker>id\d{5})/(?P<recording>[^/]+)/\d+\.\w+",
}


def read_tree(root: Path) -> Corpus:
    """A known corpus may be given at any level above its speakers."""
    found = find_audio(root)
    for kind, pattern in _LAYOUTS.items():
        search = re.compile(pattern + "$", re.IGNORECASE).search
        matches = [search(file.absolute().as_posix()) for file in found.files]
        if matches and all(matches):
            labels = [(m["speaker"].lower(), m["recording"]) for m in matches if m]
            utterances = _utterances(root, list(zip(found.files, labels, strict=True)))
            if kind == TIMIT:
                return _timit(utterances, found.passed_over)
            return Corpus(kind, utterances, _sexes(root), found.passed_over)
    paths = [(file, file.relative_to(root).parts) for file in found.files]
    # With no level for recordings, each file is one.
    labelled = [(file, (parts[0], parts[1])) for file, parts in paths if len(parts) > 1]
    if not labelled:
        raise InputError(f"{root} has no folders with audio; give each speaker a folder in it.")
    passed_over = found.passed_over + len(paths) - len(labelled)
    return Corpus(
        "a folder for each speaker", _utterances(root, labelled), _sexes(root), passed_over
    )


def _utterances(root: Path, files: list[tuple[Path, tuple[str, str]]]) -> tuple[Utterance, ...]:
    return tuple(
        Utterance(file.relative_to(root).as_posix(), *label, file) for file, label in files
    )


def sentence_of(utterance: Utterance) -> str:
    """A TIMIT sentence's name, such as sx12."""
    return Path(utterance.id).name.partition(".")[0].lower()


def _timit(utterances: tuple[Utterance, ...], passed_over: int) -> Corpus:
    """Each speaker had one session, which is named for their dialect region."""
    # Some copies keep a converted SA1.WAV.wav beside each SA1.WAV.
    once = {
        (u.speaker, sentence_of(u)): replace(u, recording=u.recording.lower())
        for u in reversed(utterances)
    }
    sexes = {speaker: speaker[0].upper() for speaker, _ in once}
    return Corpus(TIMIT, tuple(once[key] for key in sorted(once)), sexes, passed_over)


def _sexes(root: Path) -> dict[str, str]:
    """From speakers.csv or LibriSpeech's SPEAKERS.TXT, in the folder or the one above."""
    for folder in (root, root.absolute().parent):
        if (folder / "speakers.csv").is_file():
            return read_sexes(folder / "speakers.csv")
        if (folder / "SPEAKERS.TXT").is_file():
            return _librispeech_sexes(folder / "SPEAKERS.TXT")
    return {}


def _librispeech_sexes(path: Path) -> dict[str, str]:
    """No table reader can take it as it is distributed: a reader's name holds its delimiter."""
    pattern = re.compile(r'"?(\d+)"?\s*[|,;\t]\s*"?([FM])\b')
    rows = (pattern.match(line) for _, line in numbered_lines(path))
    if not (sexes := {row[1]: row[2] for row in rows if row}):
        raise InputError(f"{path}: expected lines that start ID | SEX, as LibriSpeech's do.")
    return sexes
