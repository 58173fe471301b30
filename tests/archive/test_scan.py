import csv
import json
import shutil
import sqlite3
import time

import pytest
from support import ENROLLED, VOICES, clip, earmark_process

COPIES = 40


@pytest.fixture
def archive(tmp_path):
    for copy in range(COPIES):
        (folder := tmp_path / "archive" / f"day {copy}").mkdir(parents=True)
        for voice in VOICES:
            shutil.copy(clip(f"{voice}-3"), folder / f"{voice}.OPUS")
    (tmp_path / "archive" / "day 0" / "broken.wav").write_text("not audio")
    (tmp_path / "archive" / "notes.txt").write_text("passed over")
    return tmp_path / "archive"


def assert_whole(rows):
    """Each enrolled voice once in each copy, no stranger, and the bad file."""
    assert len(rows) == len({row["file"] for row in rows}) == COPIES * len(ENROLLED) + 1
    for row in rows:
        assert row["file"].endswith(
            f"{row['speaker']}.OPUS" if row.get("speaker") else "broken.wav"
        )


def wait_for_rows(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.stat().st_size > 300) and time.monotonic() < deadline:
        time.sleep(0.01)


def test_a_scan_carries_on_past_bad_files_and_later_adds_only_new_ones(run, archive, gallery):
    assert (
        "1 unreadable, 1 not audio" in run("scan", archive, "--out", "found.csv", status=2).stderr
    )
    with open("found.csv") as file:
        assert_whole(list(csv.DictReader(file)))
    shutil.copy(clip("june-2"), archive)
    assert "Scanned 1 file;" in run("scan", archive, "--out", "found.csv", status=2).stderr
    gallery.remove("june")
    assert "Delete it to start again" in run("scan", archive, "--out", "found.csv", status=2).stderr


def test_a_killed_scan_resumes_with_no_file_lost_or_repeated(run, archive, gallery, tmp_path):
    out = tmp_path / "found.jsonl"
    process = earmark_process("scan", archive, "--out", out, "--gallery", gallery.path)
    wait_for_rows(out)
    process.kill()
    process.communicate()
    with out.open("a") as file:
        file.write('{"file": "half a ro')
    run("scan", archive, "--out", out, status=2)
    assert_whole([json.loads(line) for line in out.read_text().splitlines()])


def test_a_scan_never_writes_over_another_file_or_a_running_scan(run, archive, gallery, tmp_path):
    assert "not a scan" in run("scan", archive, "--out", gallery.path, status=2).stderr
    other = sqlite3.connect(tmp_path / "found.csv.progress")
    other.execute("BEGIN EXCLUSIVE")
    assert "another scan" in run("scan", archive, "--out", "found.csv", status=2).stderr
    other.close()


def test_a_cluster_finishes_when_a_worker_is_killed(archive, gallery, tmp_path):
    import psutil
    from distributed import LocalCluster

    out = tmp_path / "found.jsonl"
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        victim = psutil.Process(next(iter(cluster.workers.values())).pid)
        process = earmark_process(
            "scan",
            archive,
            "--out",
            out,
            "--gallery",
            gallery.path,
            "--scheduler",
            cluster.scheduler_address,
        )
        workers, deadline = cluster.scheduler.workers, time.monotonic() + 120
        while not all(worker.has_what and worker.processing for worker in list(workers.values())):
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.005)
        victim.kill()
        assert "1 unreadable" in process.communicate()[1]
    assert_whole([json.loads(line) for line in out.read_text().splitlines()])


def test_a_lost_scheduler_is_said_in_words(archive, gallery):
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        process = earmark_process(
            "scan", archive, "--gallery", gallery.path, "--scheduler", address
        )
        while not cluster.scheduler.tasks:
            assert process.poll() is None
            time.sleep(0.01)
    assert f"scheduler at {address} was lost" in process.communicate()[1]
