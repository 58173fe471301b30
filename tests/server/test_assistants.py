"""What assistants use: bare bodies, a result for each utterance, and the review list."""

import io

import numpy as np
import pytest
from fastapi.testclient import TestClient
from support import RATE, clip, samples, silence

from earmark import Audio
from earmark.audio.decode import read_audio
from earmark.audio.wav import to_pcm16, wav_bytes
from earmark.server.app import create_app


@pytest.fixture
def client(gallery):
    return TestClient(create_app(gallery, keep=3), "http://localhost")


def test_a_bare_body_gives_the_result_of_the_form(client):
    pcm = to_pcm16(samples("june-3", 0, 3, rate=22050))
    wav = wav_bytes(Audio(pcm, 22050))
    expected = client.post("/api/identify", files={"file": ("upload", wav)}).json()
    assert expected["speaker"] == "june"
    for query, content_type, body in [
        ("", "audio/wav", wav),
        ("", "application/x-www-form-urlencoded", wav),  # As `curl --data-binary` sends it.
        ("sample_rate=8000", "audio/wav", wav),
        ("", "", iter([wav[:999], wav[999:]])),
        ("sample_rate=22050", "application/octet-stream", pcm.tobytes()),
        ("", "audio/pcm; rate=22050", pcm.tobytes()),
        ("channel=2", "audio/pcm;rate=22050;channels=2", np.c_[0 * pcm, pcm].tobytes()),
        ("", "audio/L16;rate=22050", pcm.astype(">i2").tobytes()),
        ("", 'Audio/L16; Rate="22050"; endianness=little-endian', pcm.tobytes()),
    ]:
        headers = {"content-type": content_type}
        answer = client.post(f"/api/identify?{query}", content=body, headers=headers)
        assert answer.json() == expected, content_type
    in_a_form = client.post(
        "/api/identify?sample_rate=22050", files={"file": ("upload", pcm.tobytes())}
    )
    assert in_a_form.json() == expected


def test_every_route_with_one_recording_takes_a_bare_body(client, gallery):
    body = clip("ivrvoice-1").read_bytes()
    enrolment = client.post("/api/speakers/Irina?range=0-4", content=body).json()
    assert enrolment["speech_seconds"] == pytest.approx(4, abs=0.5)
    assert client.post("/api/verify/Irina", content=body).json()["decision"] == "match"
    assert client.post("/api/speech", content=body).json()["speech_seconds"] > 4
    assert list(client.post("/api/timeline", content=body).json()["talk_seconds"]) == ["Irina"]
    embedding = client.post("/api/embed", content=body).json()["embedding"]
    assert embedding == list(gallery.embed(clip("ivrvoice-1")).embedding)


@pytest.mark.parametrize(
    "query, content_type, body, words",
    [
        ("", "audio/pcm", bytes(32), "need their rate"),
        ("", "audio/pcm;rate=fast", bytes(32), "need their rate"),
        ("sample_rate=5", "", bytes(32), "sample rate"),
        ("", "audio/pcm;rate=16000;channels=0", bytes(32), "0 channels"),
        ("sample_rate=16000", "", bytes(33), "whole number"),
        ("", "", b"", "empty"),
    ],
)
def test_bad_bare_bodies_are_explained(query, content_type, body, words, client):
    headers = {"content-type": content_type}
    answer = client.post(f"/api/identify?{query}", content=body, headers=headers)
    assert (answer.status_code, words in answer.json()["error"]) == (422, True), answer.text


def test_a_websocket_gives_a_result_for_each_utterance(client, gallery):
    first, second = (to_pcm16(samples(name, 0, 3)) for name in ("june-3", "carlo-3"))
    with client.websocket_connect("ws://localhost/api/live?turns=true&top=2") as socket:
        socket.send_bytes(first.tobytes() + b"\0")
        socket.send_text("end")
        expected = gallery.identify(Audio(first, RATE, "<live>"), top=2).to_dict()
        assert socket.receive_json().items() >= (expected | {"kept": 1}).items()
        socket.send_bytes(second.tobytes() + to_pcm16(silence(1)).tobytes())
        assert socket.receive_json()["speaker"] == "carlo"
        socket.send_text("close")
        assert socket.receive()["type"] == "websocket.close"
    with client.websocket_connect("ws://localhost/api/live?closed_set=true") as socket:
        socket.send_bytes(to_pcm16(samples("ivrvoice-3", 0, 3)).tobytes())
        assert socket.receive_json()["enrolled"]


def test_reviewing_over_http(client, gallery):
    for name in ("carlo-3", "june-3"):
        client.post("/api/identify", content=clip(name).read_bytes())
    waiting = client.get("/api/utterances").json()
    assert [(each["id"], each["speaker"]) for each in waiting] == [(1, "carlo"), (2, "june")]
    played = read_audio(io.BytesIO(client.get("/api/utterances/2").content))
    assert len(played.samples) == len(samples("june-3"))
    confirmation = {"speaker": "june", "utterances": [2]}
    assert client.post("/api/utterances/confirm", json=confirmation).json()["clips"] == 2
    assert client.post("/api/utterances/confirm", json=confirmation).status_code == 404
    assert [client.delete("/api/utterances/1").status_code for _ in range(2)] == [204, 404]
    assert gallery.waiting() == []


def test_nothing_is_kept_unless_asked(gallery):
    before = gallery.path.read_bytes()
    client = TestClient(create_app(gallery), "http://localhost")
    assert client.post("/api/identify", content=clip("june-3").read_bytes()).json()["speaker"]
    assert client.get("/api/utterances").json() == []
    assert gallery.path.read_bytes() == before


def test_merging_speakers(client, gallery):
    assert client.post("/api/merge", json={"from": "june", "into": "nobody"}).status_code == 404
    assert client.post("/api/merge", json={"from": "june", "into": "allison"}).status_code == 204
    assert [(s.name, len(s.clips)) for s in gallery.speakers()] == [("allison", 2), ("carlo", 1)]


def test_another_voice_is_enrolled_only_by_force(client):
    body = clip("carlo-1").read_bytes()  # It is enrolled as carlo.
    refusal = client.post("/api/speakers/june", content=body)
    assert (refusal.status_code, refusal.json()["can_force"]) == (422, True)
    assert "?force=true" in refusal.json()["error"]
    assert client.post("/api/speakers/june?force=true", content=body).json()["clips"] == 2
