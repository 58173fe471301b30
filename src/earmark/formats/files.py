"""Reading the text files that people give, and writing the tables that they open."""

import csv
import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from earmark.errors import InputError
from earmark.formats.names import printable

#: Room for five million trials.
MAX_TEXT_BYTES = 256 << 20


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        if os.path.getsize(path) > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over {MAX_TEXT_BYTES >> 20} MB; is it the right file?")
        text = Path(path).read_text(encoding="utf-8-sig")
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


def numbered_lines(path: str | os.PathLike[str]) -> Iterator[tuple[str, str]]:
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
