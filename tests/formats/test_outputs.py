import errno
import os
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

from earmark.audio.signal import Audio
from earmark.audio.wav import wav_bytes
from earmark.errors import InputError
from earmark.formats.outputs import check_folder, check_output, new_folder, output_file, write_text


def test_an_earlier_output_is_replaced_through_a_link_and_keeps_its_mode(tmp_path):
    write_text(tmp_path / "a.txt", "old")
    (tmp_path / "a.txt").chmod(0o600)
    (tmp_path / "link").symlink_to("a.txt")
    write_text(tmp_path / "link", "José")
    assert (tmp_path / "a.txt").read_bytes() == "José".encode()
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["a.txt", "link"]


@pytest.mark.parametrize("name", ["a.wav", "a.txt", "a.png", "a.npy", "a"])
def test_recordings_and_databases_are_kept_under_any_name(tmp_path, name):
    path = tmp_path / name
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE t (x)")
    for content in (path.read_bytes(), wav_bytes(Audio(np.zeros(100), 8000))):
        path.write_bytes(content)
        with pytest.raises(InputError, match="would destroy a"):
            write_text(path, "text")
        assert path.read_bytes() == content


def test_inputs_are_kept_by_any_route(tmp_path, monkeypatch):
    (words := tmp_path / "words.srt").write_text("words")
    os.link(words, tmp_path / "hard")
    (tmp_path / "soft").symlink_to(words)
    for name in ("words.srt", "hard", "soft", "new.db"):
        with pytest.raises(InputError, match="destroy an input"):
            check_output(tmp_path / name, [None, "-", words, tmp_path / "new.db"])
    with words.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        with pytest.raises(InputError, match="destroy an input"):
            check_output(words)


def test_a_failed_write_leaves_what_was_there_and_names_the_output(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match=r"a\.txt"), output_file(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["a.txt"]


def test_devices_are_written_in_place():
    write_text(os.devnull, "text")
    assert not os.path.isfile(os.devnull)


def test_paths_that_cannot_be_written_are_refused_early(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(InputError, match="no folder"):
        check_output(tmp_path / "absent" / "a.txt")
    with pytest.raises(InputError, match="is a file"):
        check_folder(tmp_path / "file" / "results")
    with pytest.raises(InputError, match="not empty"):
        check_folder(tmp_path, empty=True)


@pytest.mark.parametrize("exists", [False, True])
def test_a_folder_is_whole_or_absent(tmp_path, exists):
    target = tmp_path / "backup"
    if exists:
        target.mkdir()
    with pytest.raises(KeyboardInterrupt), new_folder(target) as folder:
        (folder / "a").touch()
        raise KeyboardInterrupt
    assert list(tmp_path.rglob("*")) == [target] * exists
    with new_folder(target) as folder:
        (folder / "a").touch()
    assert sorted(tmp_path.rglob("*")) == [target, target / "a"]
