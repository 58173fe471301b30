import contextlib
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import ENROLLED, ROOT, audio, clip, earmark_process, samples

from earmark import Gallery
from earmark.audio.wav import to_pcm16
from earmark.errors import GalleryError
from earmark.formats import sqlite
from earmark.gallery.records import Records

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@posix_only
def test_a_gallery_is_one_file_for_its_owner_alone(shared_gallery):
    assert stat.S_IMODE(shared_gallery.path.stat().st_mode) == 0o600
    assert list(shared_gallery.path.parent.iterdir()) == [shared_gallery.path]


def test_stored_speech_is_the_input_exactly(tmp_path):
    pcm = to_pcm16(samples("carlo-3"))
    gallery = Gallery(tmp_path / "voices.db")
    gallery.enroll("carlo", audio(pcm))
    stored = to_pcm16(gallery.clip_audio("carlo", 1).samples)
    assert len(stored) > 0.9 * len(pcm)
    assert all(frame.tobytes() in pcm.tobytes() for frame in stored.reshape(-1, 320))


@pytest.mark.parametrize("engine", ["builtin", "lda-gmm"])
def test_a_removed_speaker_leaves_no_bytes_behind(engine, gallery):
    gallery.use_engine(engine)
    gallery.rename("carlo", "Carlo Secret")
    (pcm,), (vector,), (background,) = (
        execute(gallery.path, query)[0]
        for query in (
            "SELECT pcm FROM speech WHERE clip = 2",
            "SELECT vector FROM voiceprints WHERE speaker = 2",
            "SELECT background FROM setup",
        )
    )
    traces = [b"Carlo Secret", b"carlo-1", pcm[40_000:40_032], pcm[-20_032:-20_000], vector[64:96]]
    traces += [background[-2000:-1968]] if engine == "lda-gmm" else []  # Learned from them.
    assert all(trace in gallery.path.read_bytes() for trace in traces)
    gallery.remove("Carlo Secret")
    assert not any(trace in gallery.path.read_bytes() for trace in traces)
    assert list(gallery.path.parent.iterdir()) == [gallery.path]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("My notes\n" * 99), "not an Earmark gallery"),
        (lambda path: path.write_text("x"), "not an Earmark gallery"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "not an Earmark gallery"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "Upgrade Earmark"),
        (
            lambda path: execute(
                path, "CREATE TRIGGER t AFTER INSERT ON clips BEGIN DELETE FROM speech; END"
            ),
            "not an Earmark",
        ),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
    ],
)
def test_other_files_are_refused_untouched(spoil, cause, gallery):
    spoil(gallery.path)
    before = gallery.path.read_bytes()
    with pytest.raises(GalleryError, match=cause):
        Gallery(gallery.path).enroll("new", clip("ivrvoice-1"))
    assert gallery.path.read_bytes() == before


def test_a_pickle_in_a_gallery_is_never_run(gallery, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "payload.npz", world=np.array([Payload()]))
    execute(
        gallery.path,
        f"UPDATE setup SET background = x'{(tmp_path / 'payload.npz').read_bytes().hex()}'",
    )
    with pytest.raises(GalleryError, match="damaged"):
        Gallery(gallery.path).identify(clip("june-3"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("stale", [False, True])
def test_a_read_only_gallery_identifies(stale, gallery, monkeypatch):
    if stale:
        execute(gallery.path, "UPDATE setup SET fingerprint = 'older weights'")
    # Permissions do not bind root, so the file is opened as SQLite does when they forbid writing.
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda address, *a, **k: connect(address.replace("mode=rw", "mode=ro"), *a, **k),
    )
    before = gallery.path.read_bytes()
    assert gallery.identify(clip("june-3")).speaker == "june"
    with pytest.raises(GalleryError, match="read-only"):
        gallery.remove("june")
    assert gallery.path.read_bytes() == before


def test_stale_derived_data_is_replaced_even_if_it_cannot_be_read(gallery, caplog):
    calibration = '{"origin": "user", "older": 1}'
    execute(
        gallery.path,
        f"UPDATE setup SET fingerprint = 'old', calibration = '{calibration}', background = x'00'",
    )
    reopened = Gallery(gallery.path)
    reopened.enroll("new", clip("ivrvoice-1"))
    assert reopened.identify(clip("june-3")).speaker == "june"
    assert "calibrate` again" in caplog.text


def test_a_full_disk_loses_nothing(gallery, monkeypatch):
    before = gallery.path.read_bytes()
    monkeypatch.setattr(
        sqlite,
        "_SETTINGS",
        (*sqlite._SETTINGS, f"PRAGMA max_page_count = {len(before) // 4096 + 9}"),
    )
    with pytest.raises(GalleryError, match="free some space"):
        gallery.enroll("new", clip("ivrvoice-1"))
    assert gallery.path.read_bytes() == before


@posix_only
@pytest.mark.parametrize("room", [0, 20_000, 100_000])
@pytest.mark.parametrize(
    "change",
    [("enroll", "new", clip("ivrvoice-1")), ("speakers", "remove", "june")],
    ids=["add", "cut"],
)
def test_writes_that_the_system_refuses_lose_nothing(change, room, gallery, monkeypatch):
    import resource

    # Under the limit, Python would leave cut-off bytecode for every later process to fail on.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = gallery.speakers(), gallery.identify(clip("june-3"))
    process = earmark_process(*change, "--gallery", gallery.path, preexec_fn=limit)
    assert "Nothing was changed" in process.communicate()[1]
    reopened = Gallery(gallery.path)
    assert (reopened.speakers(), reopened.identify(clip("june-3"))) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda g: g.enroll("new", clip("ivrvoice-1")),
        lambda g: g.remove("june"),
        lambda g: g.use_engine("classic"),
    ],
)
def test_ctrl_c_at_the_last_moment_changes_nothing(change, gallery, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = gallery.path.read_bytes()
    monkeypatch.setattr(Records, "mark_changed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        change(gallery)
    assert gallery.path.read_bytes() == before


@posix_only
def test_kills_leave_the_gallery_wholly_old_or_wholly_new():
    done = subprocess.run(
        [sys.executable, ROOT / "tools" / "kill_changes.py", "12"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" 0 torn") == 4


def test_threads_and_processes_read_and_write_at_once(tmp_path):
    gallery = Gallery(tmp_path / "voices.db")
    processes = [
        earmark_process("enroll", name, clip(f"{name}-1"), "--gallery", gallery.path)
        for name in ENROLLED
    ]

    def work(index):
        gallery.enroll(f"t{index}", audio(samples("ivrvoice-2", index / 2, index / 2 + 4)))
        return gallery.identify(clip("ivrvoice-3"), closed_set=True).speaker

    with ThreadPoolExecutor(4) as pool:
        assert all(name.startswith("t") for name in pool.map(work, range(8)))
    assert [(process.communicate()[1], process.returncode)[1] for process in processes] == [0, 0, 0]
    assert len(gallery.enrolled().names) == 11


@pytest.mark.parametrize("weights_changed", [False, True])
def test_a_format_1_gallery_opens_whole(weights_changed, tmp_path):
    path = shutil.copy(ROOT / "tests" / "data" / "format-1.db", tmp_path / "a #1 100%?.db")
    if weights_changed:
        execute(path, "UPDATE setup SET fingerprint = 'older weights'")
        execute(path, "UPDATE voiceprints SET vector = x'00'")
    gallery = Gallery(path)
    assert [(s.name, [c.source for c in s.clips]) for s in gallery.speakers()] == [
        ("Carlo Flora", ["carlo-1.opus"]),
        ("June", ["june-1.opus", "june-2.opus"]),
    ]
    assert [gallery.identify(clip(f"{voice}-3")).speaker for voice in ("carlo", "june")] == [
        "Carlo Flora",
        "June",
    ]
    assert gallery.clip_audio("June", 2).seconds == gallery.speakers()[1].clips[0].speech_seconds
    rebuilt = gallery.path.read_bytes()
    Gallery(path).identify(clip("june-3"))
    assert gallery.path.read_bytes() == rebuilt
