"""Reading a table as people and spreadsheets save it."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from earmark.errors import InputError
from earmark.formats.files import read_text


def _rows(text: str, delimiter: str, path: object) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.") from error


def read_table(
    path: str | os.PathLike[str], columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row by column, after "file, line N". `columns` gives the headings each may have.

    The header is the first row with the `required` columns, which also settles the delimiter.
    """
    text = read_text(path)
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter, path)
        for _, (number, cells) in zip(range(20), rows, strict=False):
            headings = [re.sub(r"[\W_]+", "", cell.lower()) for cell in cells]
            places = {
                column: found[0]
                for column, names in columns.items()
                if (found := [headings.index(name) for name in names if name in headings])
            }
            if all(column in places for column in required):
                used = [headings[place] for place in places.values()]
                if twice := [heading for heading in used if headings.count(heading) > 1]:
                    raise InputError(f"{path}, line {number}: two columns are called {twice[0]!r}.")
                return _body(path, rows, cells, places, required)
    raise InputError(
        f"{path}, line 1: expected a header with the columns {' and '.join(required)}."
    )


def _body(
    path: object,
    rows: Iterator[tuple[int, list[str]]],
    header: list[str],
    places: dict[str, int],
    required: Sequence[str],
) -> Iterator[tuple[str, dict[str, str]]]:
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
