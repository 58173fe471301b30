"""Indexing on Dask clusters that the tests start on this machine."""

import shutil

import pytest
from distributed import LocalCluster

from earmark.archive import workers
from earmark.errors import EarmarkError

HERE = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}


def test_a_cluster_gives_the_same_index_though_a_worker_is_killed(
    shared_episodes, archive, tmp_path
):
    import psutil

    folder = shutil.copytree(shared_episodes[0], tmp_path / "episodes")
    (folder / "broken.wav").write_text("not audio")
    with LocalCluster(n_workers=1, **HERE) as cluster:
        victims = [psutil.Process(cluster.workers[0].pid)]

        def kill_the_worker(done, total):
            if victims and any(each.processing for each in cluster.scheduler.workers.values()):
                victims.pop().kill()

        address = cluster.scheduler_address
        report = archive.index(folder, scheduler=address, progress=kill_the_worker)
    assert not victims and (report.added, len(report.failed)) == (4, 1)
    assert archive.voices() == type(archive)(shared_episodes[1], archive.gallery).voices()


def test_a_cluster_with_no_workers_is_said_at_once_and_given_up(
    shared_episodes, archive, caplog, monkeypatch
):
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 0.3)
    with (
        LocalCluster(n_workers=0, **HERE) as cluster,
        pytest.raises(EarmarkError, match="still has no workers"),
    ):
        archive.index(shared_episodes[0], scheduler=cluster.scheduler_address)
    assert "has no workers; waiting" in caplog.text


def test_a_lost_scheduler_is_said_in_words(shared_episodes, archive):
    with LocalCluster(n_workers=0, **HERE) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(EarmarkError, match=f"scheduler at {address} was lost"):
            archive.index(
                shared_episodes[0], scheduler=address, progress=lambda *_: cluster.close()
            )
