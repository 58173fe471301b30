import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import InputError
from earmark.formats.files import csv_text, read_text
from earmark.formats.names import clean_name, folder_names
from earmark.formats.times import clock, parse_range, parse_time


@given(st.integers(0, 48 * 3600 * 1000), st.sampled_from(".,"))
def test_a_written_time_reads_back(milliseconds, mark):
    assert parse_time(clock(milliseconds / 1000, mark)) == pytest.approx(milliseconds / 1000)


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("5-7.5", (5, 7.5)),
        ("1:05 \N{EN DASH} 1:30", (65, 90)),
        ("-9", (0, 9)),
        ("0-1.5E+01", (0, 15)),
        ("1:00:00-", (3600, float("inf"))),
    ],
)
def test_ranges(text, span):
    assert parse_range(text) == span


@pytest.mark.parametrize("text", ["5", "a-b", "nan-3", "1-2-3"])
def test_bad_ranges(text):
    with pytest.raises(InputError, match="is not a time"):
        parse_range(text)


@given(st.text(max_size=30))
def test_a_clean_name_stays_as_it_is(text):
    try:
        name = clean_name(text)
    except InputError:
        return
    assert clean_name(name) == name == name.strip()
    assert "\n" not in name


@pytest.mark.parametrize("name", ["", "  ", "a" * 201, "a\x1b[31m", "..", None])
def test_unusable_names(name):
    with pytest.raises(InputError):
        clean_name(name)


def test_folder_names_are_distinct_and_stay_inside():
    assert folder_names(["Ada", "ada", "../x", "a/b", "a_b"]) == [
        "Ada",
        "ada (2)",
        "_._x",
        "a_b",
        "a_b (2)",
    ]


def test_csv_cells_cannot_be_formulas():
    (row,) = csv.reader(io.StringIO(csv_text([["=1+1", " @x", "-a", 'say "hi", ok', -1.5, None]])))
    assert row == ["'=1+1", "' @x", "'-a", 'say "hi", ok', "-1.5", ""]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_named_not_guessed(encoding, tmp_path):
    (tmp_path / "a.txt").write_text("one\nJosé\n", encoding)
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_text(tmp_path / "a.txt")
