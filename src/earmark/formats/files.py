"""Reading the text files that people give, and writing the tables that they open."""

import csv
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from earmark.errors import InputError
from earmark.formats.names import printable

#: Room for five million trials.
MAX_TEXT_BYTES = 256 << 20


@dataclass(frozen=True)
class Upload:
    """A text file that is not on disk. Every reader takes one in place of a path."""

    #: What messages call it.
    name: str
    content: bytes

    def __str__(self) -> str:
        return self.name


TextFile: TypeAlias = str | os.PathLike[str] | Upload


def _limited_bytes(path: str | os.PathLike[str]) -> bytes:
    if (size := os.path.getsize(path)) <= MAX_TEXT_BYTES:
        with open(path, "rb") as file:
            content = file.read(-1 if size else MAX_TEXT_BYTES + 1)  # A pipe claims no size.
        if len(content) <= MAX_TEXT_BYTES:
            return content
    raise InputError(f"{path} is over {MAX_TEXT_BYTES >> 20} MB; is it the right file?")


def read_text(path: TextFile, errors: str = "strict") -> str:
    """UTF-8 text with any line endings. `errors` is as for `open`."""
    try:
        content = path.content if isinstance(path, Upload) else _limited_bytes(path)
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text; save it as UTF-8."
        ) from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    if "\0" in text:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8.")
    return text


def numbered_lines(path: TextFile) -> Iterator[tuple[str, str]]:
    """Each line that is neither empty nor a comment, after "file, line N" for messages."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (line := line.strip()) and not line.startswith(("#", ";;")):
            yield f"{path}, line {number}", line


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()
