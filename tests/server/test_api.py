import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest
from fastapi.testclient import TestClient
from starlette.testclient import WebSocketDenialResponse
from support import RATE, clip, meeting, samples

from earmark import Gallery
from earmark.audio.decode import read_audio
from earmark.audio.wav import to_pcm16, wav_bytes
from earmark.server.app import create_app
from earmark.server.limits import Limits

LIVE = "ws://localhost/api/live"


def client_of(gallery, **settings):
    return TestClient(create_app(gallery, **settings), "http://localhost")


def upload(name, field="file"):
    return {field: (f"{name}.opus", clip(name).read_bytes())}


@pytest.fixture
def client(gallery):
    return client_of(gallery)


def test_answers_are_the_librarys_own(client, gallery):
    expected = gallery.identify(clip("june-3"), top=2).to_dict() | {"file": "june-3.opus"}
    assert client.post("/api/identify?top=2", files=upload("june-3")).json() == expected
    assert client.post("/api/verify/carlo", files=upload("june-3")).json()["decision"] == "unknown"
    assert (
        client.post(
            "/api/compare", files=upload("june-1", "first") | upload("june-3", "second")
        ).json()["decision"]
        == "match"
    )
    talk = wav_bytes(meeting(("june-2", 0, 5), ("carlo-2", 0, 4))[0])
    assert list(client.post("/api/timeline", files={"file": talk}).json()["talk_seconds"]) == [
        "june",
        "carlo",
    ]


def test_a_speakers_whole_life_under_an_awkward_name(client):
    name = "a/clips/1 ?#%<b>é"
    path = f"/api/speakers/{quote(name, safe='')}"
    client.post(path, files=upload("ivrvoice-1"))
    assert (
        client.post(path, files=upload("ivrvoice-2"), data={"range": ["0-2", "4-6"]}).json()[
            "clips"
        ]
        == 2
    )
    first, second = next(
        s["clips"] for s in client.get("/api/speakers").json() if s["name"] == name
    )
    assert read_audio(
        io.BytesIO(client.get(f"/api/clips/{second['id']}").content)
    ).seconds == pytest.approx(4, abs=0.4)
    assert client.delete(f"/api/clips/{second['id']}").status_code == 204
    assert client.patch(path, json={"new_name": "june"}).status_code == 409
    assert client.patch(path, json={"new_name": "Irina"}).status_code == 204
    assert client.delete("/api/speakers/Irina").status_code == 204
    assert client.get(f"/api/clips/{first['id']}").status_code == 404


def test_changes_by_another_program_are_seen_at_once(client, gallery):
    assert client.post("/api/identify", files=upload("ivrvoice-3")).json()["speaker"] is None
    Gallery(gallery.path).enroll("Irina", clip("ivrvoice-1"))
    assert client.post("/api/identify", files=upload("ivrvoice-3")).json()["speaker"] == "Irina"


def test_errors_are_json_in_the_command_lines_words(client, tmp_path):
    cases = [
        (
            client.post("/api/identify", files={"file": ("a.wav", b"words" * 99)}),
            422,
            "a.wav: this is not audio",
        ),
        (client.post("/api/identify", data={"file": str(clip("june-3"))}), 422, "not audio"),
        (client.post("/api/identify?top=0", files=upload("june-3")), 422, "query.top"),
        (client.post("/api/verify/karlo", files=upload("june-3")), 404, "Did you mean 'carlo'"),
        (client.get("/api/nothing"), 404, "Not Found"),
        (
            client_of(Gallery(tmp_path / "new.db")).post("/api/identify", files=upload("june-3")),
            409,
            "Nobody is enrolled",
        ),
    ]
    for response, status, words in cases:
        assert (response.status_code, words in response.json()["error"]) == (status, True)


def test_a_failure_of_the_server_is_json_too_and_tells_nothing(gallery, monkeypatch):
    monkeypatch.setattr(gallery, "speakers", lambda: {}["secret"])
    client = TestClient(create_app(gallery), "http://localhost", raise_server_exceptions=False)
    response = client.get("/api/speakers")
    assert (response.status_code, list(response.json())) == (500, ["error"])
    assert "secret" not in response.text


def test_an_uploaded_list_cannot_reach_the_servers_files(client, monkeypatch):
    monkeypatch.chdir(clip("june-3").parent)
    listing = ("a.ffconcat", b"ffconcat version 1.0\nfile june-3.opus\n")
    assert client.post("/api/identify", files={"file": listing}).status_code == 422


def test_live_events_match_the_librarys(client, gallery):
    pcm, stream = to_pcm16(samples("june-3")), gallery.stream(RATE)
    expected = [event.to_dict() for event in stream.feed(pcm) + stream.close()]
    with client.websocket_connect(LIVE) as socket:
        for start in range(0, pcm.nbytes, 4097):
            socket.send_bytes(pcm.tobytes()[start : start + 4097])
        socket.send_text("end")
        assert [socket.receive_json(), socket.receive_json()] == expected
    with client.websocket_connect(f"{LIVE}?sample_rate=5") as socket:
        assert "sample rate" in socket.receive_json()["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(headers, client):
    assert client.get("/api/speakers", headers=headers).status_code == 403
    assert client.get("/api/speakers", headers={"Origin": "http://localhost"}).status_code == 200
    with pytest.raises(WebSocketDenialResponse), client.websocket_connect(LIVE, headers=headers):
        pass


def test_a_token_guards_everything_but_the_page_and_health(gallery):
    client = client_of(gallery, token="secret")
    assert [
        client.get(path).status_code
        for path in ("/", "/api/health", "/api/speakers", "/api/clips/1")
    ] == [200, 200, 401, 401]
    assert [
        client.get("/api/speakers", headers={"Authorization": f"Bearer {t}"}).status_code
        for t in ("secret", "guess")
    ] == [200, 401]
    with pytest.raises(WebSocketDenialResponse), client.websocket_connect(LIVE):
        pass
    with client.websocket_connect(f"{LIVE}?token=secret") as socket:
        socket.send_text("end")


def test_size_duration_and_concurrency_limits(gallery):
    client = client_of(
        gallery, limits=Limits(upload_bytes=40_000, clip_seconds=7, timeline_seconds=7, streams=1)
    )
    assert client.post("/api/identify", files=upload("june-3")).status_code == 200
    assert "40,000 bytes" in client.post("/api/identify", files=upload("june-1")).json()["error"]
    assert (
        client.patch("/api/speakers/june", content=(b" " * 9999 for _ in range(9))).status_code
        == 413
    )
    for path in ("identify", "timeline", "speakers/x"):
        assert "longer than" in client.post(f"/api/{path}", files=upload("june-2")).json()["error"]
    with (
        client.websocket_connect(LIVE),
        pytest.raises(WebSocketDenialResponse),
        client.websocket_connect(LIVE),
    ):
        pass


def test_long_jobs_hold_up_no_short_request(gallery, monkeypatch):
    started, release = threading.Barrier(3), threading.Event()
    timeline = gallery.timeline
    monkeypatch.setattr(
        gallery,
        "timeline",
        lambda *a, **k: (started.wait(60), release.wait(60), timeline(*a, **k))[2],
    )
    with client_of(gallery, limits=Limits(long_jobs=2)) as client, ThreadPoolExecutor() as pool:
        jobs = [pool.submit(client.post, "/api/timeline", files=upload("june-3")) for _ in range(2)]
        started.wait(60)
        assert client.post("/api/identify", files=upload("june-3")).json()["speaker"] == "june"
        assert client.post("/api/timeline", files=upload("june-3")).status_code == 503
        release.set()
        assert [job.result().status_code for job in jobs] == [200, 200]


def test_schemathesis_finds_no_server_error(serve, gallery, tmp_path):
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{serve(gallery.path)}openapi.json",
    ]
    options = [
        "--checks",
        "not_a_server_error",
        "--max-examples",
        "25",
        "--seed",
        "1",
        "--phases",
        "coverage,fuzzing",
        # It cannot guess a job's id, so these would only ever answer 404.
        "--exclude-path-regex",
        r"\{job_id\}/",
    ]
    done = subprocess.run(command + options, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
