"""Reading a table as people and spreadsheets save it."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from earmark.errors import InputError
from earmark.formats.files import read_text

#: From each column to the headings that it may have, as `heading_of` gives them.
Columns: TypeAlias = Mapping[str, Sequence[str]]
Rows: TypeAlias = Iterator[tuple[str, dict[str, str]]]
#: A header is looked for among so many rows, since titles and notes may come first.
TITLE_ROWS = 20
_SEARCHED_CHARACTERS = 1 << 16
_DELIMITERS = ",;\t| "


def _rows(text: str, delimiter: str, path: object) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.") from error


def heading_of(cell: str) -> str:
    """Without case, spaces or punctuation, so that `Speaker ID` is `speaker_id`."""
    return re.sub(r"[\W_]+", "", cell.lower())


def read_table(path: str | os.PathLike[str], columns: Columns, required: Sequence[str]) -> Rows:
    """Each row by column, after "file, line N". Raises `InputError` if there is no header."""
    if (rows := find_table(path, columns, required)) is None:
        raise InputError(
            f"{path}, line 1: expected a header with the columns {' and '.join(required)}."
        )
    return rows


def find_table(
    path: str | os.PathLike[str], columns: Columns, required: Sequence[str]
) -> Rows | None:
    """The header is the first row with the `required` columns, which settles the delimiter too."""
    text = read_text(path)
    for delimiter in _DELIMITERS:
        top = islice(_rows(text[:_SEARCHED_CHARACTERS], delimiter, path), TITLE_ROWS)
        for above, (number, cells) in enumerate(top):
            headings = list(map(heading_of, cells))
            places = {
                column: found[0]
                for column, names in columns.items()
                if (found := [headings.index(name) for name in names if name in headings])
            }
            if all(column in places for column in required):
                used = [headings[place] for place in places.values()]
                if twice := [heading for heading in used if headings.count(heading) > 1]:
                    raise InputError(f"{path}, line {number}: two columns are called {twice[0]!r}.")
                rows = islice(_rows(text, delimiter, path), above + 1, None)
                return _body(path, rows, cells, places, required)
    return None


def _body(
    path: object,
    rows: Iterator[tuple[int, list[str]]],
    header: list[str],
    places: dict[str, int],
    required: Sequence[str],
) -> Rows:
    for number, cells in rows:
        where = f"{path}, line {number}"
        if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{where}: more cells than the header has; put quotes round the text.")
        row = {column: "".join(cells[place : place + 1]) for column, place in places.items()}
        if empty := [column for column in required if not row[column]]:
            raise InputError(f"{where}: the {empty[0]} is missing.")
        yield where, row
