"""Identify with no options takes a shorter way, and must answer as the long way does."""

import pytest
from fastapi.testclient import TestClient
from support import clip

from earmark.server.app import create_app

FORM = {"content-type": "multipart/form-data; boundary=part"}
AUDIO = clip("june-3").read_bytes()


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"files": {"file": ("june.opus", AUDIO)}}, 200),
        ({"content": AUDIO}, 200),
        ({"files": {"other": ("june.opus", AUDIO)}}, 422),
        ({"files": {"file": (None, "june.opus")}}, 422),
        ({"content": b""}, 422),
        ({"content": b"no form at all", "headers": FORM}, 400),
        ({"content": AUDIO, "headers": {"content-type": "multipart/form-data"}}, 400),
    ],
)
def test_both_ways_give_one_answer(gallery, request_, status):
    client = TestClient(create_app(gallery), "http://localhost")
    short, long = (client.post(f"/api/identify{query}", **request_) for query in ("", "?top=5"))
    assert (short.status_code, short.json()) == (status, long.json())
