import pytest

from earmark.errors import InputError
from earmark.formats.files import Upload
from earmark.formats.transcript import read_transcript


def cues(text):
    return [(c.start, c.end, c.text) for c in read_transcript(Upload("a.tsv", text.encode())).cues]


@pytest.mark.parametrize(
    "saved",
    [
        'start\tend\ttext\n0\t1500\t"Tea," she said\n1500\t4200\tYes.\n',
        'start\tend\ttext\n0\t1500\t"""Tea,"" she said"\n1500\t4200\tYes.\n',
        '"start"\t"end"\t"text"\n"0"\t"1500"\t"""Tea,"" she said"\n"1500"\t"4200"\t"Yes."\n',
        'Monday\n\n Text\tNote\tStart\tEnd\n"Tea," she said\tx\t0.0\t1.5E+03\nYes.\t\t1500\t4200',
    ],
)
def test_it_is_the_same_after_a_spreadsheet(saved):
    assert cues(saved) == [(0, 1.5, '"Tea," she said'), (1.5, 4.2, "Yes.")]


@pytest.mark.parametrize("end", ["1.5", "1.000", "1,500", "nan", ""])
def test_a_time_that_may_not_be_in_milliseconds_is_refused(end):
    with pytest.raises(InputError, match="line 2: expected a start and an end in whole ms"):
        cues(f"start\tend\ttext\n0\t{end}\tTea?\n")
