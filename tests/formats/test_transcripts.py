"""Each sample has the layout that its tool's own writer gives."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_saved

from earmark.errors import InputError
from earmark.formats.files import Upload
from earmark.formats.timelines import FORMATS, output_format, timeline_text
from earmark.formats.transcript import WRITERS, read_transcript
from earmark.formats.transcript.replacing import check_words_are_kept
from earmark.results import Timeline, Turn

TIMELINE = Timeline("a.wav", 20, (Turn(0, 4, "ada", True), Turn(4, 8, "guest-1")))
SRT = "1\n00:00:01,000 --> 00:00:04,200\nHello --> you.\n<i>Again.</i>\n\n2\n00:00:04,500 --> 00:00:06,000\n42\n"  # noqa: E501
TEAMS = """WEBVTT

NOTE kept

5f1c/7-0
00:00:01.000 --> 00:00:03.000 align:start
<v Room 4>Tea &amp; {cake}
for two.</v>

5f1c/9-0
0:0:5.0 --> 0:0:7.0
<v Hopper, Grace>Yes.</v>
"""
ZOOM = """WEBVTT

1
00:00:01.000 --> 00:00:03.000
Ada King: Note: tea.

2
00:00:05.000 --> 00:00:07.000
Grace Hopper: Yes.
"""
WORDS = [(" Tea,", 1, 2), (" anybody?", 2, 3.9), (" Yes", 4.1, 5), (" please.", 5, 6)]
SAID = " Tea, anybody? Yes please."
WHISPERX_WORDS = [
    {"word": word.strip(), "start": start, "end": end, "speaker": "SPEAKER_00"}
    for word, start, end in WORDS
]
JSONS = {
    "whisper": {
        "text": SAID,
        "segments": [
            {"id": 0, "start": 1, "end": 6, "text": SAID, "tokens": [1, 2]}
            | {"words": [{"word": w, "start": s, "end": e, "probability": 1} for w, s, e in WORDS]}
        ],
    },
    "whisperx": {
        "segments": [
            {"start": 1, "end": 6, "text": SAID, "speaker": "SPEAKER_00"}
            | {"words": [*WHISPERX_WORDS[:3], {"word": "please."}]}
        ],
        "word_segments": [*WHISPERX_WORDS[:3], {"word": "please."}],
    },
    "faster-whisper": [
        {"start": 1, "end": 6, "text": SAID, "words": [[s, e, w, 0.9] for w, s, e in WORDS]}
    ],
    "openai": {
        "segments": [{"start": 1, "end": 6, "text": SAID}],
        "words": [{"word": w.strip(" ,.?"), "start": s, "end": e} for w, s, e in WORDS],
    },
    "transformers": {
        "text": SAID,
        "chunks": [
            {"timestamp": [1, 3.9], "text": " Tea, anybody?"},
            {"timestamp": [4.1, None], "text": " Yes please."},
        ],
    },
    "transformers by word": {"chunks": [{"text": w, "timestamp": [s, e]} for w, s, e in WORDS]},
    "whisper.cpp": {
        "transcription": [
            {"offsets": {"from": 1000, "to": 6000}, "text": SAID}
            | {
                "tokens": [
                    {"text": text, "offsets": {"from": 1000 * start, "to": 1000 * end}}
                    for text, start, end in [
                        ("[_BEG_]", 0, 0),
                        WORDS[0],
                        (" any", 2, 3.9),
                        ("body?", 4, 4.1),
                        *WORDS[2:],
                        ("[_TT_300]", 6, 6),
                    ]
                ]
            }
        ]
    },
}
SAMPLES = {
    "srt": SRT,
    "teams": TEAMS,
    "zoom": ZOOM,
    "whisperx srt": SRT.replace("Hello", "[SPEAKER_00]: Hello"),
    "tsv": "start\tend\ttext\n1000\t3000\tTea?\n5000\t7000\tYes.\n",
    **{tool: json.dumps(document) for tool, document in JSONS.items()},
}


def named(content, form=None, timeline=TIMELINE):
    data = content if isinstance(content, bytes) else content.encode()
    transcript = read_transcript(Upload("words", data))
    return timeline_text(timeline, form or transcript.form, transcript)


@pytest.mark.parametrize("saved", as_saved(SRT))
@pytest.mark.parametrize("label", [b"", b"[SPEAKER_00]: ", b"(speaker 1) ", b"Speaker 2: "])
def test_srt_gets_names_in_place_of_labels_and_keeps_the_rest(saved, label):
    expected = SRT.replace("Hello", "ada: Hello").replace("42", "guest-1: 42")
    assert named(saved.replace(b"Hello", label + b"Hello")) == expected


def test_a_real_name_is_never_lost():
    note = "NOTE kept\n\nNOTE original speaker: Room 4"
    assert named(TEAMS) == TEAMS.replace("<v Room 4>", "<v ada>").replace("NOTE kept", note)
    assert named(ZOOM) == ZOOM.replace("Ada King", "ada (Ada King)")
    assert named(TEAMS, "text") == (
        "[00:00:01] ada (Room 4)\nTea & {cake} for two.\n\n[00:00:05] Hopper, Grace\nYes.\n"
    )
    assert json.loads(named(ZOOM, "json"))["segments"][0] == {
        "start": 1,
        "end": 3,
        "text": "Note: tea.",
        "speaker": "ada",
        "original_speaker": "Ada King",
    }


def test_speech_with_a_colon_is_not_taken_for_a_name():
    assert "ada: Note: hello" in named(SRT.replace("Hello", "Note: hello"))


def test_each_format_is_valid_in_the_other():
    assert named(SRT, "vtt").startswith(
        "WEBVTT\n\n00:00:01.000 --> 00:00:04.200\n<v ada>Hello --&gt; you.\n<i>Again.</i>\n\n"
    )
    assert named(TEAMS, "srt").startswith(
        "1\n00:00:01,000 --> 00:00:03,000\nada (Room 4): Tea & {cake}\nfor two.\n\n2\n"
    )


@pytest.mark.parametrize("tool", JSONS)
def test_a_cue_is_split_where_the_speaker_changes(tool):
    assert named(SAMPLES[tool], "text") == (
        "[00:00:01] ada\nTea, anybody?\n\n[00:00:04] guest-1\nYes please.\n"
    )
    assert named(SAMPLES[tool], "srt").count("-->") == 2
    assert "SPEAKER_00" not in named(SAMPLES[tool])


def test_json_keeps_its_tools_layout():
    first, second = json.loads(named(SAMPLES["whisper"]))["segments"]
    assert (first["id"], first["end"], first["text"]) == (0, 3.9, " Tea, anybody?")
    assert (second["id"], second["start"], second["tokens"]) == (1, 4.1, [])
    word = {"word": " Yes", "start": 4.1, "end": 5, "probability": 1, "speaker": "guest-1"}
    assert second["words"][0] == word
    repeated = json.loads(named(SAMPLES["whisperx"]))["word_segments"]
    assert [word["speaker"] for word in repeated] == ["ada", "ada", "guest-1", "guest-1"]
    last = json.loads(named(SAMPLES["whisper.cpp"]))["transcription"][1]
    assert (last["offsets"], len(last["tokens"])) == ({"from": 4100, "to": 6000}, 3)


def test_whisper_cpp_may_split_a_character_over_tokens():
    times = b'"offsets": {"from": 1000, "to": 2000}'
    tokens = b'{"text": "\xe8\x8c", %s}, {"text": "\xb6", %s}' % (times, times)
    data = b'{"transcription": [{%s, "text": "\xe8\x8c\xb6", "tokens": [%s]}]}' % (times, tokens)
    (segment,) = json.loads(named(data).encode())["transcription"]
    assert [token["text"] for token in segment["tokens"]] == ["", "\u8336"]


def test_overlap_and_a_slip_of_the_word_times_split_nothing():
    words = [{"word": w, "start": s, "end": e} for w, s, e in [*WORDS[:2], ("now", 4, 4.1)]]
    overlapped = Timeline("a.wav", 9, (Turn(0, 4, "ada"), Turn(2, 8, "bob")))
    document = json.dumps([{"start": 1, "end": 4.1, "text": "Tea, anybody? now", "words": words}])
    assert named(document, "text", overlapped) == "[00:00:01] ada\nTea, anybody? now\n"


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("form", ["srt", "vtt", "json", "tsv"])
@pytest.mark.parametrize("name", ["ada", "Dr: <A> & B"])
def test_naming_twice_equals_naming_once(sample, form, name):
    timeline = Timeline("a.wav", 20, (Turn(0, 4, name, True), TIMELINE.turns[1]))
    once = named(SAMPLES[sample], form, timeline)
    assert named(once, form, timeline) == once
    later = Timeline("a.wav", 20, (timeline.turns[0], Turn(4, 8, "grace", True)))
    assert named(once, form, later) == named(SAMPLES[sample], form, later)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SRT.replace("06,000", "six"), "line 7"),
        ("just words", "no timed cues"),
        ('{"a": 1}', "segments"),
        ('[{"start": 1, "end": 2}, {"start": NaN, "end": 3}]', "segment 2 needs"),
        ("{\n,", "line 2"),
        (SRT.encode().replace(b"you", b"\xe9"), "line 3: this is not UTF-8"),
        (SRT.replace("00:00:", "01:00:"), "run from 01:00:01.000 .* ends at 00:00:20.*whole hour"),
        (SRT.replace(":00:0", ":00:1"), "where nobody speaks"),
    ],
)
def test_a_bad_transcript_is_explained(content, cause):
    with pytest.raises(InputError, match=cause):
        named(content)


@given(
    st.sampled_from(sorted(SAMPLES)),
    st.integers(0, 400),
    st.text('0:,->\n x{["', max_size=4),
    st.sampled_from(sorted(WRITERS)),
)
def test_a_damaged_transcript_is_named_or_explained(sample, place, junk, form):
    try:
        assert named(SAMPLES[sample][:place] + junk + SAMPLES[sample][place + 1 :], form)
    except InputError as error:
        assert str(error).startswith("words")


def test_the_suffix_decides_the_format():
    words = read_transcript(Upload("words", SRT.encode()))
    outs = ["a.VTT", "a.json", "a.txt", "a", None]
    assert [output_format(out, None, words) for out in outs] == [
        "vtt",
        "json",
        "text",
        "srt",
        "srt",
    ]
    assert output_format("a.txt", "rttm") == "rttm"
    with pytest.raises(InputError, match="cannot be written as png"):
        output_format("a.png", None, words)
    with pytest.raises(InputError, match="would hold srt"):
        output_format("a.vtt", "srt")


def test_an_output_replaces_an_earlier_one_but_no_other_transcript(tmp_path):
    words = read_transcript(Upload("words", TEAMS.encode()))
    for form, text in FORMATS.items():
        (out := tmp_path / f"a.{'txt' if form == 'text' else form}").write_text(text(TIMELINE))
        check_words_are_kept(out, "a.wav", None, ["ada"])
    for form in ("srt", "vtt", "json", "tsv", "text"):
        (out := tmp_path / "named").write_text(named(TEAMS, form))
        check_words_are_kept(out, "a.wav", words, ["ada"])
        with pytest.raises(InputError, match="destroy a transcript"):
            check_words_are_kept(out, "a.wav", None, ["ada"])
    for name, text in (("a.txt", "Good morning."), ("other.srt", SRT)):
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match="destroy a transcript"):
            check_words_are_kept(tmp_path / name, "a.wav", words, ["ada"])
