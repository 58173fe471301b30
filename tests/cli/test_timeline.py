import json
from pathlib import Path

import pytest
from support import meeting, write_wav

SRT = "1\n00:00:01,000 --> 00:00:03,000\nBonjour\n\n2\n00:00:06,000 --> 00:00:08,000\nCiao\n"
EDITED = "SPEAKER talk 1 0 5 <NA> <NA> Grace%20H <NA>\nSPEAKER talk 1 5 4 <NA> <NA> june <NA>\n"


@pytest.fixture
def talk(run, gallery):
    """june for 5 s, then carlo. The gallery is the working folder's voices.db."""
    return write_wav(
        Path("talks/talk.wav"), meeting(("june-2", 0, 5), ("carlo-2", 0, 5))[0].samples
    )


def test_a_cue_is_split_where_its_words_change_speaker(run, talk):
    words = [{"word": " Bonjour", "start": 3, "end": 4}, {"word": " Ciao", "start": 6, "end": 7}]
    cue = {"start": 3, "end": 7, "text": " Bonjour Ciao", "words": words}
    Path("words.json").write_text(json.dumps({"segments": [cue]}))
    run("timeline", talk, "--transcript", "words.json", "--out", "named.txt")
    text = Path("named.txt").read_text()
    assert text.index("june") < text.index("Bonjour") < text.index("carlo") < text.index("Ciao")


def test_an_edited_rttm_is_taken_as_it_is(run, talk):
    Path("edited.rttm").write_text(EDITED)
    (found,) = run("timeline", talk, "--rttm", "edited.rttm", "--json").objects
    assert found["seconds"] == 10
    assert [(v["speaker"], v["enrolled"]) for v in found["voices"]] == [
        ("Grace H", False),
        ("june", True),
    ]
    arguments = "timeline", talk, "--rttm", "edited.rttm"
    assert "destroy an input" in run(*arguments, "--out", "edited.rttm", status=2).stderr
    assert "leave out" in run(*arguments, "--speakers", 2, status=2).stderr
    Path("edited.rttm").write_text(EDITED.replace(" 5 4 ", " 5 40 "))
    assert "another recording" in run(*arguments, status=2).stderr


def test_a_folder_is_done_with_its_transcripts_past_a_bad_file(run, talk):
    Path("talks/talk.en.srt").write_text(SRT)
    Path("talks/broken.wav").write_text("no audio")
    Path("talks/day 2").mkdir()
    Path("talks/day 2/bare.WAV").write_bytes(talk.read_bytes())
    assert "broken.wav" in run("timeline", "talks", "--out", "named", status=2).stderr
    assert sorted(path.as_posix() for path in Path("named").rglob("*.*")) == [
        "named/day 2/bare.txt",
        "named/talk.srt",
    ]
    assert "june: Bonjour" in (text := Path("named/talk.srt").read_text())
    assert "carlo: Ciao" in text
    lines = run("timeline", "talks", "--json", status=2).objects
    assert [sorted(line.get("talk_seconds", [])) for line in lines] == [
        [],
        *[["carlo", "june"]] * 2,
    ]


def test_a_folder_takes_edited_turns_and_never_replaces_its_transcripts(run, talk):
    Path("talks/talk.srt").write_text(SRT)
    Path("talks/talk.rttm").write_text(EDITED)
    assert "destroy an input" in run("timeline", "talks", "--out", "talks", status=2).stderr
    assert Path("talks/talk.srt").read_text() == SRT
    run("timeline", "talks", "--rttm", "talks", "--out", "talks", "--format", "txt")
    assert "Grace H" in Path("talks/talk.txt").read_text()


def test_bounds_on_the_number_of_speakers(run, talk):
    for option, number in (("--min-speakers", 3), ("--max-speakers", 1)):
        arguments = "timeline", talk, option, number, "--json", "--false-accept", 1e-9
        assert len(run(*arguments).objects[0]["voices"]) == number
    contradiction = "--min-speakers", 3, "--max-speakers", 2
    assert "at least 3" in run("timeline", talk, *contradiction, status=2).stderr


def test_a_segmenter_asked_for_by_name_has_no_stand_in(run, talk):
    assert "download" in run("timeline", talk, "--segmenter", "pyannote", status=2).stderr
