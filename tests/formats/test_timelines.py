from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_saved

from earmark.errors import InputError
from earmark.formats.rttm import read_rttm, rttm_text
from earmark.formats.timelines import FORMATS
from earmark.results import Timeline, Turn, Voice
from earmark.timeline.excerpts import excerpt_of

TIMELINE = Timeline(
    "my call.wav", 3700, (Turn(0.5, 4, "Ada King", True), Turn(4, 3661.25, "=<b>&"))
)
RTTM = (
    "SPEAKER call 1 0.5 3.5 <NA> <NA> ada <NA> <NA>\nSPEAKER call 1 3 3 <NA> <NA> bob <NA> <NA>\n"
)


def test_each_format_keeps_names_as_text():
    assert (
        FORMATS["srt"](TIMELINE).split("\n\n")[1]
        == "2\n00:00:04,000 --> 01:01:01,250\n=\uff1cb\uff1e&"
    )
    assert FORMATS["vtt"](TIMELINE).endswith("01:01:01.250\n<v =&lt;b&gt;&amp;>=&lt;b&gt;&amp;\n\n")
    assert FORMATS["csv"](TIMELINE).splitlines()[1:] == [
        "0.5,4,Ada King,true,,,,,",
        "4,3661.25,'=<b>&,false,,,,,",
    ]
    assert FORMATS["rttm"](TIMELINE).startswith(
        "SPEAKER my%20call 1 0.500 3.500 <NA> <NA> Ada%20King <NA> <NA>\n"
    )
    assert "Ada King  00:00:03.5    0%" in FORMATS["text"](TIMELINE)


@given(
    st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1),
    st.integers(0, 10**7),
    st.integers(1, 10**5),
)
def test_any_name_survives_rttm(tmp_path_factory, name, start, length):
    path = tmp_path_factory.getbasetemp() / "round.rttm"
    turn = Turn(start / 1000, (start + length) / 1000, name)
    path.write_text(rttm_text(Timeline("a.wav", turn.end, (turn,))), "utf-8")
    assert read_rttm(path).turns == (turn,)


@pytest.mark.parametrize(
    "saved",
    [
        *as_saved(RTTM),
        *(
            text.encode()
            for text in (
                RTTM.replace(" ", "\t"),
                RTTM.replace(" ", ";"),
                RTTM.replace(" ", "  "),
                RTTM.lower(),
                f";; note\n{RTTM}",
                f"SPKR-INFO call 1 <NA> <NA> <NA> unknown ada <NA> <NA>\n{RTTM}",
            )
        ),
    ],
)
def test_rttm_as_people_save_it(saved, tmp_path):
    (tmp_path / "a.rttm").write_bytes(saved)
    assert read_rttm(tmp_path / "a.rttm").turns == (Turn(0.5, 4, "ada"), Turn(3, 6, "bob"))


@pytest.mark.parametrize(
    "line",
    [
        "SPEAKER call 1 x 1 <NA> <NA> a",
        "SPEAKER call 1 1 -1 <NA> <NA> a",
        "hello",
        "SPEKER call 1 0 1 <NA> <NA> ada <NA> <NA>",
        "SPEAKER call 1 0 1 <NA> <NA> Ada King",
        "SPEAKER call 1 0 1 <NA> <NA> Ada King <NA> <NA>",
    ],
)
def test_a_bad_rttm_line_is_named(line, tmp_path):
    (tmp_path / "a.rttm").write_text(RTTM + line)
    with pytest.raises(InputError, match="line 3"):
        read_rttm(tmp_path / "a.rttm")


def test_rttm_finds_a_recording_however_its_accents_are_stored(tmp_path):
    (tmp_path / "a.rttm").write_text(RTTM.replace("call", "caf\u00e9", 1), "utf-8")
    assert read_rttm(tmp_path / "a.rttm", "cafe\u0301.wav").turns == (Turn(0.5, 4, "ada"),)


@given(st.integers(0, len(RTTM)), st.text("01.,-;\t\n <x", max_size=5))
def test_damaged_rttm_is_read_or_explained(tmp_path_factory, place, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.rttm"
    path.write_text(RTTM[:place] + junk + RTTM[place + 1 :])
    try:
        assert all(0 <= turn.start <= turn.end for turn in read_rttm(path, "call.wav").turns)
    except InputError as error:
        assert "damaged.rttm" in str(error)


def test_an_excerpt_leaves_out_overlapping_speech():
    timeline = Timeline("a.wav", 9, (Turn(0, 9, "ada"), Turn(3, 4, "bob")))
    assert excerpt_of("a.wav", timeline, "ada").spans == ((0, 2.85), (4.15, 9))
    with pytest.raises(InputError, match="it has ada, bob"):
        excerpt_of("a.wav", timeline, "eve")


@pytest.mark.parametrize("name", ["NA", "None", "null", "nan", "N/A", "<NA>", '"Al', "007"])
def test_pyannote_reads_every_name(name, tmp_path):
    from pyannote.database.util import load_rttm

    turns = (Turn(0, 1, name), Turn(0.5, 2, "bob"))
    (tmp_path / "a.rttm").write_text(rttm_text(Timeline("NA.wav", 2, turns)))
    (annotation,) = load_rttm(tmp_path / "a.rttm").values()
    assert sorted(map(unquote, annotation.labels())) == sorted([name, "bob"])
    assert read_rttm(tmp_path / "a.rttm").turns == turns


def test_overlaps_and_near_misses_show_in_the_outputs():
    turns = (Turn(0, 9, "ada", True, track=1), Turn(3, 4, "guest-1", track=2))
    voices = (Voice("ada", True, 9, "ada", 7.25, 3), Voice("guest-1", False, 1, "bob", 2.5, 3))
    timeline = Timeline("a.mkv", 9, turns, voices)
    assert "00:00:04.0  guest-1  (over ada)" in FORMATS["text"](timeline)
    for form in ("text", "vtt"):
        assert "nearest: bob, score 2.5 (a match needs 3.0)" in FORMATS[form](timeline)
    assert FORMATS["csv"](timeline).endswith("3,4,guest-1,false,,2,bob,2.5,3\n")
