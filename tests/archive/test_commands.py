"""From a folder of unknown episodes to every clip of one person, on real speech."""

import csv
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import clip, samples, silence, write_wav

from earmark import Archive, Excerpt, Gallery
from earmark.archive import linking, listing
from earmark.archive.enrolling import enrol_excerpts
from earmark.archive.results import SPAN, Appearance
from earmark.audio import decode
from earmark.audio.decode import read_audio
from earmark.errors import AudioError, WrongVoiceError
from earmark.formats.rttm import read_rttm


def speaker_at(truth, row):
    middle = (row["start"] + row["end"]) / 2
    return next(who for who, start, end in truth[row["file"]] if start <= middle <= end)


def heard(truth, rows):
    return {(Path(row["file"]).stem, speaker_at(truth, row)) for row in rows}


def test_voices_are_linked_and_found_with_no_gallery(run, episodes):
    _, _, truth = episodes
    voices = run("voices", "--json").objects
    assert sorted(each["files"] for each in voices) == [1, 1, 2, 2]
    for each in voices:
        rows = run("find", each["voice"], "--json").objects
        assert each["speaker"] is None and len({speaker_at(truth, row) for row in rows}) == 1
        assert sum(r["end"] - r["start"] for r in rows) == pytest.approx(each["seconds"], abs=0.02)
    assert len(run("voices", "--min-files", 2).stdout.splitlines()) == 3
    like = run("find", "--like", clip("carlo-3"), "--json").objects
    assert heard(truth, like) == {("one", "carlo"), ("two", "carlo")}
    assert not Path("voices.db").exists()


def test_a_new_enrolment_is_found_with_no_audio_read(run, episodes, monkeypatch):
    _, archive, truth = episodes
    archive.gallery.enroll("José", clip("june-3"))
    monkeypatch.setattr(decode, "_opened", None)
    rows = run("find", "Jose\u0301", "--json").objects
    assert heard(truth, rows) == {("one", "june"), ("three", "june")}
    assert {row["speaker"] for row in rows} == {"José"}
    assert run("find", "--json").objects == rows == run("find", rows[0]["voice"], "--json").objects
    assert [each.speaker for each in archive.voices()].count("José") == 1
    assert b"Jos" not in archive.path.read_bytes()
    in_file = archive.heard_in(archive.find("José")[0].file_id)
    assert [each.speaker for each in in_file] == ["José", "voice-2"]


def test_the_turns_are_the_timeline_s(episodes):
    _, archive, _ = episodes
    file = archive.files()[0]
    turns = sorted((t.start, t.end) for each in archive.heard_in(file.id) for t in each.turns)
    timeline = archive.gallery.timeline(file.file, segmenter="builtin")
    assert turns == [(turn.start, turn.end) for turn in timeline.turns]


def test_enrolling_a_voice_then_cutting_its_clips(run, episodes):
    _, archive, _ = episodes
    (enrolment,) = run("enroll", "AC/DC", "--voice", "voice-2", "--json").objects
    assert enrolment["added"] == 2
    assert archive.gallery.identify(clip("carlo-3")).speaker == "AC/DC"
    rows = run("find", "AC/DC", "--json", "--clips", "clips").objects
    clips = sorted(Path("clips").iterdir())
    assert len(clips) == len(rows) and clips[0].name.startswith("AC_DC_one_00-00-0")
    whole, cut = read_audio(rows[0]["file"]).samples, read_audio(clips[0]).samples
    np.testing.assert_array_equal(cut, whole[round(16000 * rows[0]["start"]) :][: len(cut)])
    assert len(cut) / 16000 == pytest.approx(rows[0]["end"] - rows[0]["start"], abs=0.001)

    clips[0].write_bytes(b"edited")
    run("find", "AC/DC", "--clips", "clips")
    assert clips[0].read_bytes() == b"edited" and len(os.listdir("clips")) == len(rows) + 1

    run("voices", "--samples", "samples")
    assert len(os.listdir("samples")) == 4
    assert 3 < read_audio("samples/voice-2.wav").seconds < 10
    assert archive.gallery.identify("samples/voice-2.wav").speaker == "AC/DC"


def test_enrolling_twice_with_one_name_joins_two_voices(tmp_path, monkeypatch):
    monkeypatch.setattr(linking, "_STEPS_WHEN_SMALL", 99)  # So that one person is two voices.
    (tmp_path / "calls").mkdir()
    for name in ("carlo-2", "carlo-telephone"):
        shutil.copy(clip(name), tmp_path / "calls")
    archive = Archive(tmp_path / "archive.db", tmp_path / "voices.db", "builtin")
    archive.index(tmp_path / "calls")
    archive.enroll("carlo", "voice-1")
    assert len(archive.voices(false_accept=1e-9)) == 2
    archive.enroll("carlo", "voice-2")
    archive.gallery.rename("carlo", "Carlo")
    (person,) = archive.voices(false_accept=1e-9)
    assert (person.voice, person.speaker, person.joined) == ("voice-1", "Carlo", ("voice-2",))
    assert [(each.speaker, each.voice) for each in archive.find("voice-2")] == [
        ("Carlo", "voice-1")
    ] * 2
    archive.gallery.remove("Carlo")
    assert [each.speaker for each in archive.voices()] == [None, None]


def test_a_voice_gets_a_second_name_only_by_force(run, episodes):
    _, archive, _ = episodes
    archive.enroll("june", "voice-1")
    with pytest.raises(WrongVoiceError, match="enrolled as june"):
        archive.enroll("eve", "voice-1")
    run("enroll", "eve", "--voice", "voice-1", "--force")
    assert {each.speaker for each in archive.find("voice-1")} == {"eve"}


def test_one_wrong_excerpt_among_several_is_left_out(tmp_path, caplog):
    excerpts = [Excerpt(clip(name)) for name in ("june-1", "june-2", "carlo-1", "june-3")]
    gallery = Gallery(tmp_path / "voices.db", "builtin")
    gallery.enroll("carlo", clip("carlo-1"))
    _, cut = enrol_excerpts(gallery, "june", excerpts, force=False)
    assert [each.source for each in cut] == ["june-1.opus", "june-2.opus", "june-3.opus"]
    assert "Left out carlo-1.opus" in caplog.text


def test_nothing_is_cut_from_a_file_that_has_changed(episodes, tmp_path):
    folder, archive, _ = episodes
    shutil.copytree(folder, tmp_path / "copy")
    assert archive.index(tmp_path / "copy").added == 4
    write_wav(changed := tmp_path / "copy" / "one.wav", samples("allison-1"))
    found = [each for each in archive.find("voice-1") if each.file.startswith(str(tmp_path))]
    with pytest.raises(AudioError, match=f"{changed}: it has changed"):
        archive.save_clips(found, tmp_path / "clips")
    assert {name.split("_")[1] for name in os.listdir(tmp_path / "clips")} == {"three"}


def test_every_format_gives_the_same_turns(run, episodes):
    rows = run("find", "voice-1", "voice-2", "--json").objects
    expected = [(r["file"], r["speaker"], r["start"], r["end"]) for r in rows]
    assert expected == sorted(expected, key=lambda row: (row[0], row[2]))
    for out in ("found.csv", "found.rttm"):
        run("find", "voice-1", "voice-2", "--out", out)
    with open("found.csv") as file:
        table = list(csv.DictReader(file))
    assert [
        (r["file"], r["speaker"], float(r["start"]), float(r["end"])) for r in table
    ] == expected
    assert expected == [
        (file, turn.speaker, turn.start, turn.end)
        for file in dict.fromkeys(row["file"] for row in rows)
        for turn in read_rttm("found.rttm", file).turns
    ]
    talk = run("find", "voice-1", "--talk-time", "--json").objects
    assert [Path(each["file"]).stem for each in talk] == ["one", "three"]
    assert "Talk time" in run("find", "voice-1").stdout


def test_awkward_names_stay_text_and_files_stay_apart():
    name, turn = '=HYPERLINK("x"), Jr.', SPAN.pack(0, 1500, 2, 0)
    found = [Appearance(f"/{n}/a.wav", 1, name, True, "voice-1", 1.5, turn) for n in ("x", "y")]
    row = next(csv.DictReader(io.StringIO("".join(listing.as_csv(found)))))
    assert (row["speaker"], row["end"], row["channel"]) == (f"'{name}", "1.5", "2")
    assert [line.split()[1] for line in listing.as_rttm(found)] == ["x__a.wav", "y__a.wav"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("find nobody", "Nobody called"),
        ("find voice-99", "has no voice-99"),
        ("find", "no gallery"),
        ("find --like silence.wav", "too little speech"),
        ("find voice-1 --out archive.db", "would destroy"),
        ("find voice-1 --talk-time --format rttm", "RTTM holds turns"),
        ("voices --index typo.db", "no index at"),
        ("index typo --index typo.db", "no folder typo"),
        ("index silence.wav", "is a file"),
        ("enroll ada --voice ada", "not a voice's id"),
    ],
)
def test_mistakes_are_said_in_words(command, said, run, episodes):
    write_wav(Path("silence.wav"), silence(2))
    assert said in run(*command.split(), status=2).stderr
    assert sorted(os.listdir()) == ["archive.db", "silence.wav"]


def test_scan_writes_its_whole_output_each_time(run, episodes, gallery):
    folder, _, _ = episodes
    shutil.copytree(folder / "season 2", "shows")
    Path("shows/broken.wav").write_text("not audio")
    assert "1 unreadable" in run("scan", "shows", "--out", "found.csv", status=2).stderr
    first = Path("found.csv").read_text()
    assert first.startswith("file,speaker,start,end,channel,error")
    rows = list(csv.DictReader(io.StringIO(first)))
    assert {(row["file"], row["speaker"], bool(row["error"])) for row in rows} == {
        ("shows/two.wav", "carlo", False),
        ("shows/two.wav", "allison", False),
        ("shows/three.wav", "june", False),
        ("shows/broken.wav", "", True),
    }
    Path("found.csv").write_bytes(first[:-20].replace("\n", "\r\n").encode())
    run("scan", "shows", "--out", "found.csv", status=2)
    assert Path("found.csv").read_text() == first

    for name in ("broken", "three"):
        Path(f"shows/{name}.wav").unlink()
    gallery.remove("carlo")
    assert {row["speaker"] for row in run("scan", "shows").objects} == {"allison"}
    assert sorted(os.listdir()) == ["archive.db", "found.csv", "shows", "voices.db"]


def test_scan_does_not_rebuild_an_index_that_it_was_not_given(run, episodes, gallery):
    with open("archive.db", "r+b") as file:
        file.seek(63)  # The last byte of SQLite's `user_version`.
        file.write(b"\x07")
    before = Path("archive.db").read_bytes()
    Path("shows").mkdir()
    shutil.copy(clip("june-3"), "shows")
    result = run("scan", "shows")
    assert {row["speaker"] for row in result.objects} == {"june"}
    assert "is not kept" in result.stderr and Path("archive.db").read_bytes() == before


def test_a_gallery_whose_engine_cannot_follow_a_conversation_still_names(episodes, tmp_path):
    _, archive, _ = episodes
    Gallery(tmp_path / "voices.db", "classic").enroll("carlo", clip("carlo-1"))
    assert [Path(each.file).stem for each in archive.find("carlo")] == ["one", "two"]
