"""What commands read and write: pipes, tracks, outputs, backups and transcripts."""

import errno
import io
import json
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from support import SHARED, clip, earmark_process, meeting, needs_shared, write_wav

from earmark import Gallery
from earmark.formats.names import folder_names
from earmark.gallery import backup

SRT = "1\n00:00:01,000 --> 00:00:04,000\n[SPEAKER_00]: Good morning.\n"


@pytest.fixture
def talk(tmp_path):
    return write_wav(
        tmp_path / "talk.wav", meeting(("june-2", 0, 5), ("ivrvoice-2", 0, 6))[0].samples
    )


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("part", [("--range", "5.2-"), ("--label", "guest-1")])
def test_enrolling_part_of_standard_input(part, run, gallery, talk):
    (outcome,) = run("enroll", "Irina", "-", *part, "--json", stdin=Pipe(talk.read_bytes())).objects
    assert 4.5 < outcome["speech_seconds"] < 6.1
    assert run("identify", clip("ivrvoice-3"), "--json").objects[0]["speaker"] == "Irina"


def test_the_rttm_of_another_recording_is_refused(run, gallery, talk):
    Path("a.rttm").write_text("SPEAKER other 1 5.2 5 <NA> <NA> x <NA> <NA>\n")
    shutil.copy(clip("carlo-2"), "other.opus")
    command = "enroll", "Irina", talk, "--rttm", "a.rttm", "--label", "x"
    assert "has the turns of" in run(*command, status=2).stderr
    run(*command, "--force")


def test_no_output_replaces_a_gallery_a_recording_or_a_transcript(run, gallery, talk):
    for name in ("other.db", "other.csv"):
        shutil.copy(gallery.path, name)
    shutil.copy(clip("june-1"), "sound.png")
    Path("talk.srt").write_text(SRT)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for out in ("other.db", "sound.png", "talk.srt", "talk.wav", "voices.db"):
        assert "would destroy" in run("timeline", talk, "--out", out, status=2).stderr
    for out in ("other.csv", "sound.png"):
        assert "would destroy" in run("features", talk, "--out", out, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_transcript_is_written_as_the_suffix_says(run, gallery, talk):
    Path("x.json").write_text(json.dumps({"chunks": [{"timestamp": [1, 4], "text": " Hello."}]}))
    run("timeline", talk, "--transcript", "x.json", "--out", "a.srt")
    assert Path("a.srt").read_text() == "1\n00:00:01,000 --> 00:00:04,000\njune: Hello.\n"
    run("timeline", talk, "--transcript", "a.srt", "--out", "a.vtt")
    assert Path("a.vtt").read_text() == "WEBVTT\n\n00:00:01.000 --> 00:00:04.000\n<v june>Hello.\n"


@needs_shared
def test_the_shared_transcript(run):
    cases = SHARED / "cases"
    for person in ("ada", "bob"):
        run("enroll", person, cases / f"{person}.opus")
    named = run("timeline", cases / "late-audio.mp4", "--transcript", cases / "late-audio.srt")
    assert named.stdout.splitlines()[2::4] == ["ada: The first cue.", "bob: The second cue."]


def stored(path):
    gallery = Gallery(path)
    return {
        person.name: [
            (clip.source, gallery.clip_audio(person.name, clip.id).samples.tobytes())
            for clip in person.clips
        ]
        for person in gallery.speakers()
    }


@pytest.mark.parametrize(
    "names",
    [("Bob Jr.", "AC/DC", "AC_DC"), ("dev", "Dev", "CON"), (".x", "speakers.json", "__MACOSX")],
)
def test_every_name_and_sample_comes_back_from_a_backup(names, run, gallery):
    for person, name in zip(gallery.speakers(), names, strict=True):
        gallery.rename(person.name, name)
    run("speakers", "export", "backup")
    assert "Passed over" not in run("enroll", "--from", "backup", "--gallery", "copy.db").stderr
    assert stored("copy.db") == stored(gallery.path)


def test_folders_suit_every_system():
    names = ["dev", "Dev", "CON", "aux.x", "Connie", "lpt1", "Bob Jr.", "\u00e9" * 200]
    expected = ["dev", "Dev (2)", "CON_", "aux_.x", "Connie", "lpt1_", "Bob Jr_", "\u00e9" * 100]
    assert folder_names(names) == expected


def test_a_backup_is_whole_or_absent(run, gallery, monkeypatch):
    run("speakers", "export", "backup")
    next(Path("backup/june").iterdir()).unlink()
    assert "is missing" in run("enroll", "--from", "backup", "--gallery", "b.db", status=2).stderr
    full = Mock(side_effect=[b"one clip fits", OSError(errno.ENOSPC, "No space left on device")])
    monkeypatch.setattr(backup, "wav_bytes", full)
    run("speakers", "export", "second", status=2)
    assert sorted(os.listdir()) == ["backup", "voices.db"]


def test_a_match_into_a_closed_pipe_is_not_a_no(gallery):
    process = earmark_process("verify", "june", clip("june-3"), "--gallery", gallery.path)
    process.stdout.close()
    with process.stderr:
        assert "Traceback" not in process.stderr.read()
    assert process.wait() == 2
