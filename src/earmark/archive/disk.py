"""What the disk says of a file: whether it has changed, and whether it is gone or only offline."""

import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from earmark.audio.files import naming_errors
from earmark.audio.folders import is_hidden
from earmark.errors import AudioError

#: A folder that loses this many files, and keeps none, looks more like a disk than a tidy-up.
FEWEST_LOST_AT_ONCE = 3


def stamp_of(path: Path) -> tuple[int, str] | None:
    """A file's size, and text that changes when the file may have; None if it cannot be reached.

    Copying tools can set a file's modification time back, but not its change time.
    """
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def digest_of(path: Path) -> bytes:
    """A hash of the whole file, so that it is known under any name. Raises `AudioError`."""
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise AudioError(f"{path}: it is not a regular file.")
    with naming_errors(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def mount_point(path: Path) -> Path:
    """Where the disk that holds a file is mounted."""
    real = Path(os.path.realpath(path))
    return next((each for each in real.parents if os.path.ismount(each)), real.parents[-1])


def offline_files(missing: Mapping[Path, Path]) -> set[Path]:
    """Those of the missing files, each given with its mount point, that were not deleted.

    A disk that is away leaves a mount point with nothing mounted, a broken link or an empty folder.
    """
    is_mounted = cache(os.path.ismount)
    nearest_entry = cache(_nearest_entry)
    homes = {path: path if path.is_symlink() else nearest_entry(path.parent) for path in missing}
    unreachable = {
        home
        for home, lost in Counter(homes.values()).items()
        if not home.exists()  # A link to nowhere.
        or (lost >= FEWEST_LOST_AT_ONCE and _is_empty(home))
    }
    return {p for p, mount in missing.items() if homes[p] in unreachable or not is_mounted(mount)}


def _nearest_entry(path: Path) -> Path:
    """The path, or else the nearest folder above it, that is there, if only as a broken link."""
    return next((each for each in (path, *path.parents) if os.path.lexists(each)), path)


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and all(is_hidden(name) for name in os.listdir(folder))
