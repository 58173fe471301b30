import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_saved

from earmark.errors import InputError
from earmark.formats.rttm import read_rttm, rttm_text
from earmark.formats.timelines import FORMATS
from earmark.formats.transcripts import Transcript
from earmark.results import Timeline, Turn
from earmark.timeline.excerpts import excerpt_of

TIMELINE = Timeline(
    "my call.wav", 3700, (Turn(0.5, 4, "Ada King", True), Turn(4, 3661.25, "=<b>&"))
)
RTTM = (
    "SPEAKER call 1 0.5 3.5 <NA> <NA> ada <NA> <NA>\nSPEAKER call 1 3 3 <NA> <NA> bob <NA> <NA>\n"
)
SRT = (
    "1\n00:00:01,000 --> 00:00:04,500\nHello --> you.\nAgain.\n\n2\n"
    "00:00:04,500 --> 00:00:06,000\nHi.\n"
)


def test_each_format_keeps_names_as_text():
    assert (
        FORMATS["srt"](TIMELINE).split("\n\n")[1]
        == "2\n00:00:04,000 --> 01:01:01,250\n=\uff1cb\uff1e&"
    )
    assert FORMATS["vtt"](TIMELINE).endswith("01:01:01.250\n<v =&lt;b&gt;&amp;>=&lt;b&gt;&amp;\n\n")
    assert FORMATS["csv"](TIMELINE).splitlines()[1:] == [
        "0.5,4,Ada King,true,",
        "4,3661.25,'=<b>&,false,",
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


def named(tmp_path, content):
    (tmp_path / "words").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Transcript(tmp_path / "words").with_names(TIMELINE)


@pytest.mark.parametrize("saved", as_saved(SRT))
def test_srt_gets_names_and_keeps_the_rest(saved, tmp_path):
    assert (
        named(tmp_path, saved).strip()
        == SRT.replace("Hello", "Ada King: Hello").replace("Hi.", "=\uff1cb\uff1e&: Hi.").strip()
    )


def test_vtt_gets_voice_tags_in_place_of_old_ones(tmp_path):
    text = "WEBVTT\n\nNOTE kept\n\nintro\n00:01.000 --> 00:03.000 align:start\n<v Someone>Hello\n"
    assert named(tmp_path, text) == text.replace("Someone", "Ada King")


def test_whisper_json_gets_a_speaker_on_segments_and_words(tmp_path):
    words = [{"word": "a", "start": 1, "end": 2}, {"word": "b", "start": 4.2, "end": 4.2}]
    document = {
        "language": "en",
        "segments": [{"start": 1, "end": 4.3, "words": words}, {"start": 3690, "end": 3691}],
    }
    result = json.loads(named(tmp_path, json.dumps(document)))
    assert [s["speaker"] for s in result["segments"] + result["segments"][0]["words"]] == [
        "Ada King",
        None,
        "Ada King",
        "=<b>&",
    ]
    assert result["language"] == "en"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SRT.replace("06,000", "six"), "line 7"),
        ("just words", "no timed cues"),
        ('{"a": 1}', "segments"),
        ('[{"start": 1, "end": 2}, {"start": NaN, "end": 3}]', "segment 2 needs"),
        ("{\n,", "line 2"),
    ],
)
def test_a_bad_transcript_is_explained(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        named(tmp_path, content)


@given(st.integers(0, len(SRT)), st.text("0:,->\n x{[", max_size=5))
def test_damaged_subtitles_keep_their_lines_or_are_explained(tmp_path_factory, place, junk):
    damaged = SRT[:place] + junk + SRT[place + 1 :]
    try:
        assert named(tmp_path_factory.getbasetemp(), damaged).count("\n") == damaged.count("\n")
    except InputError as error:
        assert "words" in str(error)
