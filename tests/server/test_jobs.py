"""Jobs: their life, their limits, and the corrections of their timelines."""

import io
import socket
import tempfile
import time
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from fastapi.testclient import TestClient
from support import RATE, clip

from earmark.archive.archive import Archive
from earmark.audio.decode import read_audio
from earmark.server.app import create_app
from earmark.server.limits import Limits
from earmark.timeline.excerpts import excerpt_of

SRT = "1\n00:00:06,000 --> 00:00:09,000\n<i>Privet</i>\n\n2\n00:00:13,000 --> 00:00:16,000\nCiao\n"


def client_of(gallery, **settings):
    return TestClient(create_app(gallery, **settings), "http://localhost")


def start(client, file, name=None, query=""):
    upload = {"file": (name or file.name, file.read_bytes())}
    answer = client.post(f"/api/jobs/timeline{query}", files=upload)
    assert answer.status_code == 202, answer.text
    return f"/api/jobs/{answer.json()['id']}"


def ended(client, job):
    while (status := client.get(f"{job}?wait=10").json())["state"] in ("waiting", "running"):
        pass
    return status


def speakers(working):
    return [turn["speaker"] for turn in working["timeline"]["turns"]]


@pytest.fixture
def client(gallery):
    with client_of(gallery) as client:
        yield client


@pytest.fixture
def job(client, talk, gallery, monkeypatch):
    """A finished job, whose recording may not be analysed again."""
    job = start(client, talk)
    assert ended(client, job)["state"] == "done"
    monkeypatch.setattr(gallery, "diarize", None)
    return job


def test_a_job_gives_the_librarys_timeline_and_the_very_samples(client, job, gallery, talk):
    expected = gallery.timeline(talk).to_dict() | {"file": "talk.wav"}
    assert client.get(f"{job}/timeline").json()["timeline"] == expected
    assert client.get(f"{job}/download").json() == expected
    whole = read_audio(talk).samples
    piece = read_audio(io.BytesIO(client.get(f"{job}/audio?start=3.5&end=5").content))
    np.testing.assert_array_equal(piece.samples, whole[56_000:80_000])
    peaks = np.frombuffer(client.get(f"{job}/peaks").content, np.uint8)
    highest = np.abs(whole).reshape(-1, RATE // 50).max(axis=1)
    np.testing.assert_allclose(peaks, 255 * np.sqrt(highest), atol=0.6)
    for query in ("start=5&end=5", "start=0&end=500", "start=nan&end=1", "start=-1&end=1"):
        assert client.get(f"{job}/audio?{query}").status_code == 422
    assert client.delete(job).status_code == 204
    assert client.get(f"{job}/audio?start=0&end=1").status_code == 404


def test_corrections_can_be_undone_and_are_in_every_download(client, job):
    def correct(query="", **body):
        return client.post(f"{job}/corrections{query}", json=body)

    first = client.get(f"{job}/timeline").json()
    assert (speakers(first), first["guests"]) == (["june", "guest-1", "carlo", "june"], ["guest-1"])
    correct(speaker="guest-1", name=" Irina ")
    correct(turn=3, name="allison")
    assert correct("?revision=1", turn=0, name="stale").status_code == 409
    assert correct(name="nobody in particular").status_code == 422
    joined = correct(speaker="carlo", name="Irina").json()
    assert speakers(joined) == ["june", "Irina", "Irina", "allison"]
    assert speakers(client.post(f"{job}/undo").json()) == ["june", "Irina", "carlo", "allison"]
    assert client.post(f"{job}/redo").json()["timeline"] == joined["timeline"]

    attached = client.put(f"{job}/transcript", files={"file": ("talk.srt", SRT)}).json()
    assert attached["transcript"]["words"] == ["", "Privet", "Ciao", ""]
    for form in set(attached["formats"]) - {"png", "pdf"}:
        text = client.get(f"{job}/download?format={form}").text
        assert ("Irina" in text, "guest-1" in text) == (True, False), form
    for form, magic in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        assert client.get(f"{job}/download?format={form}").content.startswith(magic)
    for form in attached["transcript"]["formats"]:
        text = client.get(f"{job}/download?format={form}&transcript=true").text
        assert ("Ciao" in text, "Irina" in text, "carlo" in text) == (True, True, False), form
    misfit = client.put(f"{job}/transcript", files={"file": ("b.srt", SRT.replace("00:0", "01:0"))})
    assert (misfit.status_code, "ends at" in misfit.text) == (422, True)
    assert client.post(f"{job}/names").json()["timeline"] == first["timeline"]


def test_naming_a_guest_is_vetted_and_undoing_it_unenrols_them(client, job, gallery, talk):
    def enrol(name):
        body = {"speaker": "guest-1", "name": name, "enroll": True}
        return client.post(f"{job}/corrections", json=body).json()

    before = gallery.speakers()
    gallery.enroll("twin", excerpt_of(talk, gallery.timeline(talk), "guest-1"))
    assert enrol("carlo")["can_force"]
    gallery.remove("twin")
    assert client.get(f"{job}/timeline").json()["revision"] == 1
    assert enrol("Irina")["enrolment"]["added"] == 1
    assert gallery.identify(clip("ivrvoice-1")).speaker == "Irina"
    gallery.rename("Irina", "Irina P")
    undone = client.post(f"{job}/undo").json()
    assert ("guest-1" in speakers(undone), "redo" in undone) == (True, False)
    assert gallery.speakers() == before
    gallery.enroll("Irina", clip("ivrvoice-1"))
    assert speakers(client.post(f"{job}/names").json())[1] == "Irina"


def test_the_number_of_speakers_can_be_given_afterwards(client, talk):
    ended(client, job := start(client, talk))
    assert client.post(f"{job}/restart?min_speakers=3&max_speakers=2").status_code == 422
    client.post(f"{job}/restart?speakers=1")
    ended(client, job)
    assert len(set(speakers(client.get(f"{job}/timeline").json()))) == 1
    assert len(set(speakers(client.post(f"{job}/undo").json()))) == 3


def test_a_files_name_stays_text_in_a_downloads_header(client):
    ended(client, job := start(client, clip("june-3"), "=a;b=c é<i>.opus"))
    header = client.get(f"{job}/download?format=csv").headers["content-disposition"]
    kind, name = header.split(";")
    assert (kind, unquote(name)) == ("attachment", " filename*=UTF-8''=a;b=c é_i_-speakers.csv")


def test_a_job_shows_progress_and_can_be_cancelled(client, endless_analysis):
    job = start(client, clip("june-3"), "endless.opus")
    assert endless_analysis.started.wait(60)
    status = client.get(f"{job}?wait=0.1").json()
    assert (status["state"], status["stage"], status["progress"]) == ("running", "listening", 0.25)
    assert client.get(f"{job}/timeline").status_code == 409
    assert client.post(f"{job}/restart").status_code == 409
    client.post(f"{job}/cancel")
    assert ended(client, job)["state"] == "cancelled"
    assert endless_analysis.stopped.is_set()


def test_a_job_stops_when_nobody_watches_and_a_result_expires(gallery, endless_analysis):
    with client_of(gallery, limits=Limits(unwatched_seconds=2)) as client:
        job = start(client, clip("june-3"), "endless.opus")
        while not endless_analysis.started.is_set():
            client.get(f"{job}?wait=0.1")
        assert endless_analysis.stopped.wait(60)
        assert ended(client, job)["state"] == "abandoned"
    with client_of(gallery, limits=Limits(result_seconds=1)) as client:
        job = start(client, clip("june-3"))
        assert ended(client, job)["has_result"]
        time.sleep(1)
        assert client.get(f"{job}/timeline").status_code == 404


def test_a_plain_request_stops_when_its_client_leaves(host, gallery, endless_analysis):
    address = urlsplit(host(gallery))
    part = b'--x\r\nContent-Disposition: form-data; name="file"; filename="endless.opus"\r\n\r\n'
    body = part + clip("june-3").read_bytes() + b"\r\n--x--\r\n"
    head = (
        "POST /api/timeline HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(head.encode() + body)
        assert endless_analysis.started.wait(60)
    assert endless_analysis.stopped.wait(60)


def test_a_full_server_keeps_its_results_and_leaves_no_file(gallery, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (junk := tmp_path / "junk.wav").write_text("words " * 99)
    upload = {"file": clip("june-3").read_bytes()}
    with client_of(gallery, limits=Limits(jobs=1)) as client:
        failed = start(client, junk)
        assert "not audio" in ended(client, failed)["error"]
        ended(client, kept := start(client, clip("june-3")))
        assert client.get(failed).status_code == 404
        assert "no room" in client.post("/api/jobs/timeline", files=upload).json()["error"]
        assert client.get(f"{kept}/timeline").status_code == 200
        assert list(scratch.iterdir()) == []
    decoded_bytes = 2 * len(read_audio(clip("june-3")).samples)
    with client_of(gallery, limits=Limits(job_bytes=int(1.5 * decoded_bytes))) as client:
        ended(client, kept := start(client, clip("june-3")))
        second = start(client, clip("june-3"))
        assert "no room" in ended(client, second)["error"]
        client.delete(kept)
        client.post(f"{second}/restart")
        assert ended(client, second)["state"] == "done"
        assert len(client.get(f"{second}/audio?start=0&end=99").content) == 44 + decoded_bytes


def test_a_job_is_reached_only_with_its_own_servers_token(gallery):
    with client_of(gallery, token="пароль") as own, client_of(gallery, token="other") as other:
        own.headers = {"Authorization": "Bearer пароль".encode()}
        other.headers["Authorization"] = "Bearer other"
        ended(own, job := start(own, clip("june-3")))
        for path in ("", "/timeline", "/peaks", "/audio?start=0&end=1", "/download"):
            assert own.get(job + path).status_code == 200
            assert own.get(job + path, headers=other.headers).status_code == 401
            assert other.get(job + path).status_code == 404
        assert own.get("/api/jobs").status_code == 404


def test_the_archive_is_indexed_searched_and_played_by_id(gallery, shows, tmp_path):
    archive = Archive(tmp_path / "archive.db", gallery)
    assert client_of(gallery).get("/api/archive").status_code == 404
    assert client_of(gallery, archive=archive).post("/api/archive/index").status_code == 409
    client = client_of(gallery, archive=archive, folders=[shows])
    assert client.get("/api/archive").json()["files"] == 0
    status = ended(client, f"/api/jobs/{client.post('/api/archive/index').json()['id']}")
    assert status["report"]["folders"][0]["added"] == 2

    voices = client.get("/api/archive/voices").json()
    assert voices == [each.to_dict() for each in archive.voices()]
    voice = next(each["voice"] for each in voices if each["files"] == 2)
    found = client.get(f"/api/archive/find?who={voice}").json()
    assert found == [each.summary() for each in archive.find(voice)]
    like = client.post("/api/archive/find", files={"file": clip("ivrvoice-3").read_bytes()})
    assert like.json() == found
    assert client.post(f"/api/archive/voices/{voice}/enroll", json={"speaker": "=Irina"}).is_success
    assert ",'=Irina," in client.get("/api/archive/find?who==Irina&format=csv").text

    broken, one, _ = (each["id"] for each in client.get("/api/archive/files").json())
    piece = client.get(f"/api/archive/files/{one}/audio?start=1&end=2").content
    expected = read_audio(shows / "one.wav").samples[RATE : 2 * RATE]
    np.testing.assert_array_equal(read_audio(io.BytesIO(piece)).samples, expected)
    opened = f"/api/jobs/{client.post(f'/api/archive/files/{one}/timeline').json()['id']}"
    ended(client, opened)
    assert speakers(client.get(f"{opened}/timeline").json()) == ["=Irina", "june"]

    (shows / "one.wav").unlink()
    (shows / "one.wav").symlink_to(clip("carlo-1"))
    for file, code in ((one, 422), (broken, 422), (10**30, 404), ("two.wav", 422)):
        assert client.get(f"/api/archive/files/{file}/audio?start=0&end=1").status_code == code
        assert client.post(f"/api/archive/files/{file}/timeline").status_code == code


def test_serve_refuses_an_archive_that_it_cannot_offer(run):
    assert "give --index" in run("serve", "--folder", ".", status=2).stderr
    assert "no index at" in run("serve", "--index", "a.db", status=2).stderr
    assert "no folder" in run("serve", "--index", "a.db", "--folder", "b", status=2).stderr
