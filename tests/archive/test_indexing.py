"""Keeping an index in step with a folder."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from earmark import Archive, Gallery
from earmark.archive import disk, indexing
from earmark.archive.results import IndexReport
from earmark.errors import ArchiveError, InputError, UnknownSpeakerError


@pytest.fixture
def indexed(scripts, archive):
    for name, people in {"a.wav": "1 2", "b.wav": "1 3", "c.wav": "1 4", "d.wav": "5 2"}.items():
        scripts.write(name, people)
    assert archive.index(scripts.folder) == IndexReport(added=4)
    scripts.analysed.clear()
    return archive


def files_of(archive, voice):
    return [Path(each.file).name for each in archive.find(voice)]


def edit(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def test_a_second_run_does_only_new_changed_and_failed_files(indexed, scripts):
    scripts.write("bad.wav", "broken")
    scripts.write("notes.txt", "passed over")
    first = indexed.index(scripts.folder)
    assert (first.unchanged, first.passed_over) == (4, 1)
    assert first.failed == tuple(indexed.failed_files()) and "not audio" in first.failed[0].error

    scripts.write("bad.wav", "2 6")
    scripts.write("b.wav", "3 # person 1 was cut out")
    (scripts.folder / "a.wav").touch()
    scripts.analysed.clear()
    assert indexed.index(scripts.folder) == IndexReport(1, 1, unchanged=3, passed_over=1)
    assert sorted(scripts.analysed) == ["b.wav", "bad.wav"]
    assert files_of(indexed, "voice-1") == ["a.wav", "c.wav"]
    assert files_of(indexed, "voice-3") == ["b.wav"]  # Heard nowhere else, and still the same id.


def test_a_change_that_keeps_the_size_and_the_date_is_noticed(indexed, scripts):
    before = (scripts.folder / "c.wav").stat()
    os.utime(scripts.write("c.wav", "7 4"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert indexed.index(scripts.folder).changed == 1
    assert files_of(indexed, "voice-1") == ["a.wav", "b.wav"]


@pytest.mark.parametrize("text", ["broken", "growing 1 4"])
def test_a_file_that_fails_or_is_being_copied_keeps_no_turns(text, indexed, scripts):
    scripts.write("c.wav", text)
    assert [Path(each.file).name for each in indexed.index(scripts.folder).failed] == ["c.wav"]
    assert files_of(indexed, "voice-1") == ["a.wav", "b.wav"]
    indexed.index(scripts.folder)
    assert scripts.analysed == ["c.wav", "c.wav"]


def test_a_bug_that_one_file_meets_does_not_stop_the_others(scripts, archive):
    scripts.write("a.wav", "nobody-known")
    scripts.write("b.wav", "1")
    report = archive.index(scripts.folder)
    assert report.added == 1 and "KeyError" in report.failed[0].error


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_or_a_broken_link_fails_alone(indexed, scripts):
    os.mkfifo(scripts.folder / "pipe.wav")
    (scripts.folder / "link.wav").symlink_to("nowhere.wav")
    link, pipe = indexed.index(scripts.folder).failed
    assert "cannot be read" in link.error and "not a regular file" in pipe.error


def test_moved_swapped_and_copied_files_are_not_analysed_again(indexed, scripts):
    folder, ids = scripts.folder, {Path(each.file).name: each.id for each in indexed.files()}
    (folder / "old").mkdir()
    (folder / "a.wav").rename(folder / "old" / os.fsdecode(b"caf\xe9.wav"))
    for old, new in (("b", "x"), ("d", "b"), ("x", "d")):
        (folder / f"{old}.wav").rename(folder / f"{new}.wav")
    shutil.copy(folder / "c.wav", folder / "copy.wav")
    assert indexed.index(folder) == IndexReport(added=1, changed=2, moved=1, unchanged=1)
    assert files_of(indexed, "voice-1") == ["c.wav", "copy.wav", "d.wav", "caf\udce9.wav"]
    assert indexed.file(ids["a.wav"]).file.endswith("caf\udce9.wav")

    assert indexed.index(folder.rename(folder.with_name("renamed"))) == IndexReport(moved=5)
    assert len(indexed.files()) == 5 and not scripts.analysed


def test_a_deleted_file_is_erased_with_the_voices_heard_only_there(indexed, scripts):
    with closing(sqlite3.connect(indexed.path)) as db:
        (vectors,) = db.execute(
            "SELECT vectors FROM details JOIN appearances ON appearances.id = appearance "
            "JOIN files USING (recording) ORDER BY path DESC"
        ).fetchone()
    assert vectors in indexed.path.read_bytes()
    (scripts.folder / "d.wav").unlink()
    assert indexed.index(scripts.folder) == IndexReport(unchanged=3, dropped=1)
    assert vectors not in (left := indexed.path.read_bytes()) and b"d.wav" not in left

    scripts.write("e.wav", "9")
    indexed.index(scripts.folder)
    assert files_of(indexed, "voice-6") == ["e.wav"]
    with pytest.raises(UnknownSpeakerError, match="no voice-5"):
        indexed.find("voice-5")


def test_other_folders_stay(indexed, scripts, tmp_path):
    (tmp_path / "shows 2").mkdir()
    (tmp_path / "shows 2" / "e.wav").write_text("1 9")
    assert indexed.index(tmp_path / "shows 2") == IndexReport(added=1)
    assert indexed.index(scripts.folder) == IndexReport(unchanged=4)
    assert len(files_of(indexed, "voice-1")) == 4


def test_a_folder_that_is_gone_or_empty_drops_nothing_unless_pruned(indexed, scripts):
    shutil.rmtree(scripts.folder)
    for _ in range(2):
        with pytest.raises(InputError, match="Is its disk mounted"):
            indexed.index(scripts.folder)
        scripts.folder.mkdir(exist_ok=True)
    stray = scripts.write("recorded while the disk was away.wav", "8")
    assert indexed.index(scripts.folder) == IndexReport(added=1, offline=4)
    assert indexed.index(scripts.folder) == IndexReport(unchanged=1, offline=4)
    stray.unlink()
    assert indexed.index(scripts.folder, prune=True) == IndexReport(dropped=5)
    assert indexed.voices() == []


@pytest.mark.parametrize("sign", ["empty folder", "broken link", "nothing mounted", None])
def test_a_disk_inside_the_folder_may_be_unmounted(sign, indexed, scripts, tmp_path, monkeypatch):
    inner = scripts.folder / "disk"
    if sign == "broken link":
        (tmp_path / "media").mkdir()
        inner.symlink_to(tmp_path / "media")
    mounts = {Path("/"), inner} if sign == "nothing mounted" else {Path("/")}
    monkeypatch.setattr(disk.os.path, "ismount", mounts.__contains__)
    for number in range(3):
        scripts.write(f"disk/{number}.wav", f"1 1{number}")
    indexed.index(scripts.folder)

    shutil.rmtree(inner.resolve())
    mounts.discard(inner)
    if sign == "empty folder":
        inner.mkdir()
    report = indexed.index(scripts.folder)
    assert (report.offline, report.dropped) == ((3, 0) if sign else (0, 3))


def test_cancelling_keeps_the_files_that_were_finished(scripts, archive, monkeypatch, caplog):
    monkeypatch.setenv("EARMARK_THREADS", "1")
    for number in range(12):
        scripts.write(f"{number:02}.wav", f"1 {number + 10}")
    seen = []

    def progress(done, total):
        seen.append(done / total)
        if done > total / 3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        archive.index(scripts.folder, progress=progress)
    assert seen == sorted(seen)
    assert 4 < (kept := len(archive.find("voice-1"))) < 12 and "not finished" in caplog.text
    assert archive.index(scripts.folder) == IndexReport(added=12 - kept, unchanged=kept)
    assert len(archive.find("voice-1")) == 12


def test_files_that_a_kill_left_unlinked_are_linked_by_the_next_run(scripts, archive, monkeypatch):
    scripts.write("a.wav", "1 2")
    scripts.write("b.wav", "1 3")
    with monkeypatch.context() as patch:
        patch.setattr(indexing.Linker, "link", lambda *_: None)
        archive.index(scripts.folder)
    assert archive.voices() == []
    assert archive.index(scripts.folder) == IndexReport(unchanged=2)
    assert [each.files for each in archive.voices()] == [2, 1, 1]


def test_two_runs_at_once_link_to_each_other_s_voices(scripts, archive, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_THREADS", "1")
    for number, people in enumerate(["1", "2", "3", "4", "9 5"]):
        scripts.write(f"{number}.wav", people)
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "x.wav").write_text("9")
    other = Archive(archive.path, archive.gallery)
    archive.index(scripts.folder, progress=lambda *_: other.index(tmp_path / "more"))
    assert [each.files for each in archive.voices()] == [2, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("UPDATE setup SET fingerprint = 'old'", "another version of the builtin engine"),
        ("UPDATE setup SET fingerprint = 'old', engine = 'wespeaker'", "wespeaker engine, not b"),
        ("PRAGMA user_version = 7", "has format 7"),
    ],
)
def test_other_models_or_formats_are_said_and_rebuilt(statement, said, indexed, scripts, caplog):
    edit(indexed.path, statement)
    with pytest.raises(ArchiveError, match=f"{said}.*earmark index"):
        indexed.voices()
    assert indexed.index(scripts.folder).added == 4 and said in caplog.text
    # An id that somebody noted must not come to mean another person.
    assert [each.voice for each in indexed.voices()] == [f"voice-{n}" for n in range(6, 11)]


def test_another_segmenter_rebuilds_and_other_folders_are_marked(indexed, scripts, tmp_path):
    edit(indexed.path, "UPDATE setup SET segmenter = 'pyannote'")
    assert len(indexed.voices()) == 5
    scripts.write("../more/e.wav", "1")
    indexed.index(tmp_path / "more", segmenter="builtin")
    assert len(indexed.voices()) == 1 and len(indexed.failed_files()) == 4


def test_the_index_is_private_and_no_other_file_is_taken_for_one(indexed, scripts, gallery):
    assert indexed.path.stat().st_mode & 0o777 == 0o600
    for path in (scripts.folder / "a.wav", gallery.path):
        before = path.read_bytes()
        with pytest.raises(ArchiveError, match="not an Earmark index"):
            Archive(path, Gallery(path.with_name("none.db"), "builtin")).index(scripts.folder)
        assert path.read_bytes() == before
    with pytest.raises(ArchiveError, match="both the index and the gallery"):
        Archive("same.db", "same.db")
