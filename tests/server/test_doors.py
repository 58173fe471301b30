"""The token holds wherever the app is mounted, and silent clients give up their place."""

import socket
import threading
import time
from contextlib import suppress

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from starlette.testclient import WebSocketDenialResponse
from websockets.sync.client import connect

from earmark.server.app import create_app
from earmark.server.limits import Limits
from earmark.server.running import http_server


def mounted(app, *prefixes):
    for prefix in reversed(prefixes):
        app, inner = FastAPI(openapi_url=None), app
        app.mount(prefix, inner)
    return app


@pytest.mark.parametrize("prefixes", [("/voices",), ("/a", "/b/c"), ("/page",), ("/api",)])
def test_the_token_guards_a_mounted_app(prefixes, shared_gallery):
    base = "".join(prefixes)
    app = mounted(create_app(shared_gallery, "secret"), *prefixes)
    client = TestClient(app, "http://localhost")
    paths = ("/", "/page/main.js", "/api/health", "/api/speakers", "/api/utterances/1")
    assert [client.get(base + path).status_code for path in paths] == [200, 200, 200, 401, 401]
    assert client.delete(f"{base}/api/speakers/api/health").status_code == 401
    assert client.get(f"{base}/api/speakers", headers={"Authorization": "Bearer secret"}).json()
    with (
        pytest.raises(WebSocketDenialResponse),
        client.websocket_connect(f"ws://localhost{base}/api/live"),
    ):
        pass


@pytest.mark.parametrize("root_path", ["/voices", "/ap"])
def test_the_token_holds_behind_a_proxy_that_strips_the_prefix(root_path, shared_gallery):
    app = create_app(shared_gallery, "secret")
    client = TestClient(app, "http://localhost", root_path=root_path)
    assert [client.get(p).status_code for p in ("/api/health", "/api/speakers")] == [200, 401]


@pytest.fixture(scope="module")
def impatient(shared_gallery):
    """The address of a server that waits half a second for a request's headers."""
    server = http_server(create_app(shared_gallery), Limits(idle_seconds=0.5))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


_HEALTH = b"GET /api/health HTTP/1.1\r\nHost: localhost\r\n"


@pytest.mark.parametrize(
    "before_answer, after_answer",
    [
        (b"", None),
        (_HEALTH, None),
        (_HEALTH + b"\r\n", b"G"),
        (_HEALTH + b"Content-Length: 99\r\n\r\n", b"part of a body that nobody wants"),
    ],
    ids=["nothing", "half a request", "half a second request", "half a body"],
)
def test_a_silent_connection_is_closed(before_answer, after_answer, impatient):
    with socket.create_connection(impatient, timeout=30) as client:
        client.sendall(before_answer)
        if after_answer:
            assert client.recv(4096).startswith(b"HTTP/1.1 200")
            client.sendall(after_answer)
        with suppress(ConnectionResetError):
            while client.recv(4096):  # It would time out if the connection stayed open.
                pass


def test_a_websocket_outlives_the_wait_for_headers(impatient):
    with connect(f"ws://127.0.0.1:{impatient[1]}/api/live?turns=1", proxy=None) as client:
        time.sleep(0.8)
        client.send("end")
        assert "not_enough_speech" in client.recv(30)
