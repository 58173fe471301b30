import pytest
from fastapi.testclient import TestClient
from support import meeting

from earmark.audio.wav import wav_bytes
from earmark.server.app import create_app

SRT = "1\n00:00:06,000 --> 00:00:08,000\nCiao\n"
RTTM = "SPEAKER a 1 0 5 <NA> <NA> june <NA> <NA>\nSPEAKER a 1 5 5 <NA> <NA> Grace <NA> <NA>\n"


@pytest.fixture
def post(shared_gallery):
    client = TestClient(create_app(shared_gallery), "http://localhost")
    talk = wav_bytes(meeting(("june-2", 0, 5), ("carlo-2", 0, 5))[0])

    def post(route, **texts):
        files = {field: (f"my.{field}", text) for field, text in texts.items()}
        return client.post(f"/api/{route}", files={"file": ("talk.wav", talk)} | files)

    return post


def test_the_options_are_the_librarys(post, pyannote):
    voices = post("timeline?segmenter=pyannote").json()["voices"]
    assert {(v["speaker"], v["score"] > v["threshold"]) for v in voices} == {
        ("june", True),
        ("carlo", True),
    }
    assert len(post("timeline?max_speakers=1&segmenter=builtin").json()["voices"]) == 1
    assert "at least 3" in post("timeline?min_speakers=3&max_speakers=2").json()["error"]
    assert post("timeline?format=rttm").text.startswith("SPEAKER talk 1 ")


def test_a_transcript_comes_back_named_by_the_audio_or_by_edited_turns(post):
    named = post("timeline", transcript=SRT)
    assert named.headers["content-type"] == "application/x-subrip"
    assert named.text.strip().endswith("carlo: Ciao")
    assert "Grace" in post("timeline?format=txt", transcript=SRT, rttm=RTTM).text
    refusal = post("timeline", rttm="not turns")
    assert refusal.is_client_error
    assert "my.rttm, line 1" in refusal.json()["error"]


def test_a_timeline_is_scored_against_a_reference(post):
    scored = post("evaluate?collar=0.5", rttm=RTTM).json()
    assert scored["der"] < 0.03
    assert scored["wrong_name"] == pytest.approx(0.5, abs=0.03)
