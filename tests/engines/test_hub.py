"""Pretrained engines by name, against a stand-in for the Hugging Face hub on loopback."""

import hashlib
import os
import shutil
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from support import clip

from earmark import Gallery
from earmark.engines.catalogue import PRETRAINED
from earmark.errors import DownloadError
from earmark.runtime import downloads

CAMPPLUS = PRETRAINED["campplus"][1]


def point_at(port, monkeypatch, tmp_path):
    """The client read its settings when it was imported, so they are changed in place."""
    address = f"http://127.0.0.1:{port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(downloads, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture
def hub(network_file, tmp_path, monkeypatch):
    model = network_file.read_bytes()
    digest = hashlib.sha256(model).hexdigest()
    paths = {f"/{m.repository}/resolve/main/{m.file}" for _, m in PRETRAINED.values()}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests += 1
            self.send_response(200 if server.is_open and self.path in paths else 403)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{digest}"')
            self.send_header("Content-Length", str(len(model)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(model)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.is_open, server.requests = True, 0
        point_at(server.server_port, monkeypatch, tmp_path)
        pinned = "3dspeaker", replace(CAMPPLUS, sha256=digest)
        monkeypatch.setitem(PRETRAINED, "campplus", pinned)
        yield server
        server.shutdown()


def test_a_new_gallery_downloads_campplus_once(hub, tmp_path, caplog):
    Gallery(tmp_path / "voices.db").enroll("june", clip("june-1"))
    assert "Licence: Apache-2.0" in caplog.text
    hub.is_open, hub.requests = False, 0
    assert Gallery(tmp_path / "voices.db").identify(clip("june-3")).speaker == "june"
    assert Gallery(tmp_path / "none.db").embed(clip("june-3")).model == "campplus"
    assert hub.requests == 0


def test_a_refusal_gives_builtin_in_one_line_and_is_remembered_for_a_day(hub, tmp_path, caplog):
    hub.is_open = False
    Gallery(tmp_path / "first.db").enroll("june", clip("june-1"))
    (line,) = (record.message for record in caplog.records if "campplus" in record.message)
    assert line.endswith("earmark engine use campplus")
    hub.is_open, hub.requests = True, 0
    assert (Gallery(tmp_path / "second.db").engine, hub.requests) == ("builtin", 0)
    (refusal,) = (tmp_path / "cache").iterdir()
    os.utime(refusal, (0, refusal.stat().st_mtime - 24 * 3600))
    assert [Gallery(tmp_path / name).engine for name in ("first.db", "second.db")] == [
        "builtin",
        "campplus",
    ]


def test_a_hub_that_never_answers_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "_ANSWER_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_at(silent.getsockname()[1], monkeypatch, tmp_path)
        assert Gallery(tmp_path / "voices.db").engine == "builtin"


@pytest.mark.parametrize("name", PRETRAINED)
def test_an_engine_asked_for_by_name_is_never_replaced(name, hub, gallery, tmp_path):
    hub.is_open, before = False, gallery.path.read_bytes()
    with pytest.raises(DownloadError, match=f"Could not download {name}.*EARMARK_MODELS"):
        gallery.use_engine(name)
    with pytest.raises(DownloadError):
        Gallery(tmp_path / "new.db", name).enroll("june", clip("june-1"))
    assert (gallery.path.read_bytes(), (tmp_path / "new.db").exists()) == (before, False)
    hub.is_open = True
    assert PRETRAINED[name][1].require().is_file()


def test_a_download_with_the_wrong_checksum_is_deleted(hub, tmp_path):
    with pytest.raises(DownloadError, match="wrong checksum"):
        CAMPPLUS.require()
    assert CAMPPLUS.at_hand() is None


def test_offline_and_the_demo_ask_nothing_of_the_hub(hub, run, gallery, monkeypatch):
    run("demo")
    run("engine", "list")
    run("identify", clip("june-3"), "--gallery", "missing.db", status=2)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert Gallery("new.db").engine == "builtin"
    assert "HF_HUB_OFFLINE" in run("engine", "use", "wespeaker", status=2).stderr
    assert hub.requests == 0


@pytest.mark.parametrize("file", ["campplus.onnx", CAMPPLUS.file])
def test_a_folder_of_models_serves_with_no_network(file, run, network_file, tmp_path, monkeypatch):
    def at_hand():
        return {row["engine"] for row in run("engine", "list", "--json").objects if row["at_hand"]}

    without = at_hand()
    shutil.copy(network_file, tmp_path / file)
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path))
    assert at_hand() - without == {"campplus"}
    assert run("embed", clip("june-3")).objects[0]["model"] == "campplus"
