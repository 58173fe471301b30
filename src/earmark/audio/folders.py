"""Finding the recordings in a folder tree."""

import os
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import InputError

_SUFFIXES = (
    "3g2 3ga 3gp aac ac3 aif aifc aiff amr ape asf au avi awb caf dss eac3 flac flv g722 gsm m2ts "
    "m4a m4b m4r m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mpga mts mxf nist oga ogg ogv opus rf64 snd "
    "sph spx ts tta voc w64 wav wave weba webm wma wmv wv wv1 wv2"
)
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information"}
#: Below one folder, recordings or not. VoxCeleb2 has 1.1 million.
MAX_FILES = 3_000_000
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())


@dataclass(frozen=True)
class Found:
    """Audio files in a fixed order, and how many other files were passed over."""

    files: tuple[Path, ...]
    passed_over: int


def is_hidden(name: str) -> bool:
    """Dot files, and the folders that archivers, file servers and file systems leave behind."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES and not is_hidden(path.name)


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot read this folder ({error.strerror}).")


def find_audio(folder: str | os.PathLike[str]) -> Found:
    """Every recording below `folder`. Linked folders are followed, each once."""
    files: list[Path] = []
    others, visited = 0, set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        audio = [path for name in sorted(names) if is_audio(path := Path(parent, name))]
        files += audio
        others += len(names) - len(audio)
        if len(files) + others > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files; give a part of it.")
    return Found(tuple(files), others)


def find_speakers(
    folder: str | os.PathLike[str], may_be_empty: bool = False
) -> tuple[dict[str, tuple[Path, ...]], int]:
    """The recordings in each speaker's folder, and how many files were passed over."""
    try:
        entries = sorted(Path(folder).iterdir())
    except OSError as error:
        _refuse(error)
    found = {e.name: find_audio(e) for e in entries if e.is_dir() and not is_hidden(e.name)}
    speakers = {name: each.files for name, each in found.items() if each.files}
    if not speakers and not may_be_empty:
        raise InputError(f"{folder} has no folders with audio; give each speaker a folder in it.")
    loose = sum(not entry.is_dir() for entry in entries)
    return speakers, loose + sum(each.passed_over for each in found.values())
