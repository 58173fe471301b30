"""Speakers' names."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain, count

from earmark.errors import InputError

MAX_NAME_LENGTH = 200
_WINDOWS_DEVICE = re.compile(
    r"^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9\xb9\xb2\xb3])(?= *(\.|$))", re.IGNORECASE
)


def composed(text: str) -> str:
    """Accents as most systems type them. macOS stores file names with them decomposed."""
    return unicodedata.normalize("NFC", text)


def clean_name(name: str) -> str:
    """One spelling for each name, however its accents and spaces were typed."""
    if not isinstance(name, str):
        raise InputError(f"A speaker's name must be text, not {type(name).__name__}.")
    name = " ".join(composed(name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A name needs 1 to {MAX_NAME_LENGTH} characters, not {len(name)}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"The name {name!a} holds control characters or is not valid UTF-8.")
    if name in (".", ".."):
        raise InputError(
            f"{name!r} cannot be a name: addresses and folders give it another meaning."
        )
    return name


def printable(text: str) -> str:
    """A file name, with whatever would upset a terminal or an encoder spelled out."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def folder_names(names: Sequence[str], reserved: Sequence[str] = ()) -> list[str]:
    """A distinct folder for each name that any file system takes, changed as little as can be."""
    folders, taken = [], set(map(_loosely, reserved))
    for name in names:
        stem = name.encode()[:200].decode(errors="ignore")
        stem = _WINDOWS_DEVICE.sub(r"\g<0>_", re.sub(r'[<>:"/\\|?*]|^\.|[. ]$', "_", stem))
        options = chain([stem], (f"{stem} ({number})" for number in count(2)))
        folders.append(next(folder for folder in options if _loosely(folder) not in taken))
        taken.add(_loosely(folders[-1]))
    return folders


def _loosely(name: str) -> str:
    """What a name has in common with all that some disk would take for the same."""
    return unicodedata.normalize("NFKD", name.upper().casefold())
