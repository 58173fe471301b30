import hashlib
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from support import ENROLLED, clip, earmark_process, samples, small_network

from earmark import Gallery
from earmark.assets import ASSETS
from earmark.engines import cosine
from earmark.engines.shipped import shipped_engine, trained_engine
from earmark.errors import EngineError
from earmark.speech.clips import Speech, read_speech


def test_the_shipped_thresholds_were_fitted_to_the_shipped_models():
    """Only the thresholds are in the fingerprint, so new weights alone would rebuild nothing."""
    assert trained_engine(ASSETS, (ASSETS / "network.onnx").read_bytes())
    assert not trained_engine(ASSETS, b"other weights")


def test_a_frame_more_or_less_hardly_moves_the_embedding():
    vectors = [
        shipped_engine("builtin").network.embed(Speech(samples("june-3")[: 240 + 160 * n]), False)
        for n in (199, 200, 201)
    ]
    assert (np.array(vectors) @ vectors[0]).min() > 0.99


@pytest.mark.parametrize("offset", [0, 3])
def test_any_network_rejects_strangers_with_no_set_up(offset, tmp_path):
    """The offset crowds all cosines towards 1, where any fixed threshold would name everybody."""
    gallery = Gallery(
        tmp_path / "voices.db", f"builtin:{small_network(tmp_path / 'n.onnx', offset)}"
    )
    gallery.enroll_many({name: [clip(f"{name}-1")] for name in ENROLLED})
    assert gallery.identify(clip("june-3")).speaker == "june"
    assert gallery.identify(clip("ivrvoice-3")).decision == "unknown"


def test_a_replaced_network_rebuilds_the_voiceprints(tmp_path):
    engine = f"builtin:{small_network(tmp_path / 'n.onnx')}"
    Gallery(tmp_path / "old.db", engine).enroll("june", clip("june-1"))
    small_network(tmp_path / "n.onnx", 3)
    Gallery(tmp_path / "new.db", engine).enroll("june", clip("june-1"))
    old, new = (Gallery(tmp_path / name).identify(clip("june-3")) for name in ("old.db", "new.db"))
    assert old == new


def test_a_gallery_finds_its_network_beside_it_after_a_move(tmp_path, network_file):
    (tmp_path / "here").mkdir()
    network = shutil.copy(network_file, tmp_path / "here")
    Gallery(tmp_path / "here" / "voices.db", f"builtin:{network}").enroll("june", clip("june-1"))
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert Gallery(moved / "voices.db").identify(clip("june-3")).speaker == "june"
    (moved / network_file.name).unlink()
    with pytest.raises(EngineError, match="is missing"):
        Gallery(moved / "voices.db").identify(clip("june-3"))
    Gallery(moved / "voices.db").use_engine("builtin")
    assert Gallery(moved / "voices.db").identify(clip("june-3")).speaker == "june"


def test_a_file_that_is_no_network_leaves_no_gallery(tmp_path):
    with pytest.raises(EngineError, match="not an ONNX network"):
        Gallery(tmp_path / "voices.db", f"wespeaker:{clip('june-1')}").enroll(
            "june", clip("june-1")
        )
    assert not list(tmp_path.iterdir())


def test_the_shortlist_leaves_the_best_scores_as_they_were(shared_gallery, monkeypatch):
    enrolled, speech = shared_gallery.enrolled(), read_speech(clip("june-3"))
    full = enrolled.plain_scores(enrolled.probe(speech)).values
    monkeypatch.setattr(cosine, "_SHORTLIST", 1)
    short = enrolled.plain_scores(enrolled.probe(speech)).values
    assert (short == full).tolist() == (full == full.max()).tolist()


@pytest.fixture
def hub(network_file, tmp_path):
    """A stand-in for the Hugging Face hub on loopback, and the environment that points to it."""
    model = network_file.read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            wanted = (
                "/Wespeaker/wespeaker-voxceleb-resnet34-LM/resolve/main/voxceleb_resnet34_LM.onnx"
            )
            self.send_response(200 if server.is_open and self.path == wanted else 403)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(model).hexdigest()}"')
            self.send_header("Content-Length", str(len(model)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(model)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.is_open = False
        server.environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "NO_PROXY": "127.0.0.1",
        }
        yield server
        server.shutdown()


def test_wespeaker_downloads_once_and_a_failure_changes_nothing(hub, gallery):
    def earmark(*arguments):
        process = earmark_process(*arguments, "--gallery", gallery.path, env=hub.environment)
        return "".join(process.communicate()), process.returncode

    before = gallery.path.read_bytes()
    message, status = earmark("engine", "use", "wespeaker")
    assert (status, gallery.path.read_bytes()) == (2, before)
    assert "Could not download" in message
    hub.is_open = True
    assert earmark("engine", "use", "wespeaker")[1] == 0
    hub.is_open = False
    assert '"speaker": "june"' in earmark("identify", "--json", "--closed-set", clip("june-3"))[0]
    assert gallery.engine == "wespeaker"
