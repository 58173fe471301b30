import shutil
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
from support import RATE, ROOT, clip, samples, silence

from earmark import Gallery
from earmark.audio.wav import to_pcm16
from earmark.errors import GalleryError, InputError, NotEnoughSpeechError
from earmark.formats.sqlite import address
from earmark.gallery.records import reading

JUNE, CARLO, GUEST = (samples(f"{name}-3", 0, 3) for name in ("june", "carlo", "ivrvoice"))


def say(gallery, *commands, keep=5):
    stream = gallery.turns(RATE, pause_seconds=0, keep=keep)
    return [(stream.feed(command) + stream.end())[0].kept for command in commands]


def is_in_the_folder(gallery, command):
    stored = b"".join(file.read_bytes() for file in gallery.path.parent.iterdir())
    pcm = to_pcm16(command)
    snippets = (pcm[at : at + 16] for at in range(0, len(pcm) - 16, 500))
    return any(part.tobytes() in stored for part in snippets if len(set(part)) > 12)


def test_the_last_few_wait_and_change_no_voiceprint(gallery):
    before = gallery.enrolled(), gallery.speakers()
    assert say(gallery, CARLO, JUNE, silence(1), GUEST, keep=2) == [1, 2, None, 3]
    assert [(each.id, each.speaker) for each in gallery.waiting()] == [(2, "june"), (3, None)]
    assert (gallery.enrolled(), gallery.speakers()) == before
    assert is_in_the_folder(gallery, JUNE)
    assert not is_in_the_folder(gallery, CARLO)


def test_without_keep_the_file_is_untouched(gallery):
    before = gallery.path.read_bytes()
    assert say(gallery, JUNE, keep=0) == [None]
    assert gallery.waiting() == []
    with pytest.raises(InputError, match="No utterance 1"):
        gallery.discard(1)
    assert gallery.path.read_bytes() == before


def test_discarding_is_all_or_nothing_and_leaves_no_bytes(gallery):
    say(gallery, JUNE, CARLO)
    with pytest.raises(InputError, match="No utterance"):
        gallery.discard(1, 10**30)
    assert len(gallery.waiting()) == 2
    gallery.discard(2)
    assert not is_in_the_folder(gallery, CARLO)
    assert say(gallery, GUEST) == [3]  # A number is never given out twice.


def test_erasing_a_speaker_erases_whatever_may_be_theirs(gallery):
    say(gallery, JUNE, CARLO, GUEST)
    gallery.remove("june")
    assert [each.speaker for each in gallery.waiting()] == ["carlo"]
    assert not is_in_the_folder(gallery, JUNE)
    assert b"june" not in gallery.path.read_bytes()


def test_guesses_follow_a_rename_and_a_merge(gallery):
    say(gallery, JUNE, CARLO, GUEST)
    gallery.rename("carlo", "Carlo")
    gallery.merge("june", "allison")
    assert [each.speaker for each in gallery.waiting()] == ["allison", "Carlo", None]


def test_a_household_starts_from_nothing(tmp_path):
    gallery = Gallery(tmp_path / "new.db")
    first, second = say(gallery, samples("june-2", 0, 1.6), samples("june-2", 2, 3.8))
    with pytest.raises(NotEnoughSpeechError):
        gallery.confirm("june", first)
    assert gallery.confirm("june", first, second, second).added == 2
    assert gallery.waiting() == []
    assert gallery.identify(clip("june-3")).speaker == "june"


def test_a_format_1_gallery_keeps_utterances_and_stays_format_1(tmp_path, monkeypatch):
    gallery = Gallery(shutil.copy(ROOT / "tests" / "data" / "format-1.db", tmp_path))
    speakers = gallery.speakers()
    say(gallery, JUNE)
    assert (gallery.waiting()[0].speaker, gallery.speakers()) == ("June", speakers)
    with closing(sqlite3.connect(gallery.path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    read_only = address(gallery.path).replace("mode=rw", "mode=ro")
    monkeypatch.setattr("earmark.formats.sqlite.address", lambda path: read_only)
    assert say(gallery, JUNE, keep=0) == [None]
    with pytest.raises(GalleryError, match="read-only"):
        say(gallery, JUNE)


def test_a_clip_is_found_by_its_samples(gallery):
    with reading(gallery.path) as records:
        (pcm,) = records.pcm("june").values()
        assert (records.owners_of_pcm(pcm), records.owners_of_pcm(pcm[2:])) == (["june"], [])


def test_a_gallery_can_be_on_a_network_share(shared_gallery):
    """SQLite refuses a URI with a host. POSIX reads //folder/... as /folder/..., so it opens."""
    share = PureWindowsPath("\\" + str(shared_gallery.path).replace("/", "\\"))
    if not share.drive.startswith("\\\\"):
        pytest.skip("needs POSIX paths to stand in for a share")
    with closing(sqlite3.connect(address(share), uri=True)) as db:
        assert db.execute("SELECT count(*) FROM speakers").fetchone() == (3,)
