"""Input past a limit is refused by a real process that has little memory to do it in."""

import struct
import sys

import pytest
from support import clip, earmark_process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
MEMORY_BYTES = 700 << 20


def capped(*arguments, cwd, limit="RLIMIT_DATA", size=MEMORY_BYTES):
    import resource

    def cap():
        resource.setrlimit(getattr(resource, limit), (size, size))

    process = earmark_process(*arguments, cwd=cwd, preexec_fn=cap)
    return process.communicate()[1], process.returncode


def sparse(path, size, head=b""):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(len(head) + size)


def silent_wav(path, seconds, rate=8000, channels=1, width=2):
    frame = channels * width
    size = round(seconds * rate) * frame
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * frame, frame, 8 * width)
    riff, data = struct.pack("<I", 36 + size), struct.pack("<I", size)
    sparse(path, size, b"RIFF" + riff + b"WAVEfmt " + layout + b"data" + data)


@pytest.fixture(autouse=True)
def _few_threads(monkeypatch):
    monkeypatch.setenv("EARMARK_THREADS", "2")  # Each thread's stack counts towards the cap.


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"seconds": 49 * 3600}, "longer than 48 hours"),
        ({"seconds": 49 * 3600, "width": 1}, "longer than 48 hours"),
        ({"seconds": 10, "rate": 10**8}, "sample rate"),
        ({"seconds": 10, "channels": 10_000}, "channels"),
    ],
)
def test_audio_past_a_limit(layout, cause, gallery, tmp_path):
    silent_wav(tmp_path / "big.wav", **layout)
    message, status = capped("identify", "big.wav", cwd=tmp_path)
    assert (status, cause in message) == (2, True), message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("engine", "use", "wespeaker:big.onnx"), "up to 1 GB"),
        (("engine", "use", "builtin:big.onnx"), "up to 1 GB"),
        (("engine", "use", "big.toml"), "over 256 MB"),
        (("engine", "use", "huge-model.toml"), "1 to 1024"),
        (("timeline", clip("june-3"), "--transcript", "big.toml"), "over 256 MB"),
        (("timeline", clip("june-3"), "--rttm", "/dev/zero"), "over 256 MB"),
        (("timeline", clip("june-3"), "--speakers", 10**9), "1 to 100"),
        (("enroll", "n" * 100_000, clip("june-3")), "1 to 200 characters"),
    ],
    ids=["network", "own", "engine file", "model", "transcript", "pipe", "speakers", "name"],
)
def test_models_text_and_names_past_a_limit(arguments, cause, gallery, tmp_path):
    for name in ("big.toml", "big.onnx"):
        sparse(tmp_path / name, 2 << 30)
    (tmp_path / "thresholds.json").write_text("{}")
    (tmp_path / "huge-model.toml").write_text("[model]\nsize = 1_000_000_000")
    before = gallery.path.read_bytes()
    message, status = capped(*arguments, cwd=tmp_path)
    assert (status, cause in message) == (2, True), message
    assert gallery.path.read_bytes() == before


def test_a_folder_past_the_limit(run, tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.audio.folders.MAX_FILES", 2)
    (tmp_path / "disk").mkdir()
    for name in ("a.wav", "b.txt", "c.txt"):
        (tmp_path / "disk" / name).touch()
    assert "over 2 files" in run("index", "disk", status=2).stderr


def test_the_widest_audio_allowed_fits_in_the_same_memory(gallery, tmp_path):
    silent_wav(tmp_path / "wide.wav", 8, rate=768_000, channels=64)
    assert capped("identify", "wide.wav", cwd=tmp_path) == ("", 0)


def test_running_out_of_memory_is_said_in_words(tmp_path):
    silent_wav(tmp_path / "long.wav", 10 * 3600, rate=16000)
    message, status = capped("features", "long.wav", "--out", "a.npy", cwd=tmp_path)
    assert (status, "not enough memory" in message) == (2, True), message


@pytest.mark.parametrize("megabytes", [250, 400])
def test_libraries_that_do_not_fit_are_said_in_words(megabytes, gallery, tmp_path):
    cap = {"limit": "RLIMIT_AS", "size": megabytes << 20}
    message, status = capped("identify", clip("june-3"), cwd=tmp_path, **cap)
    assert (status, message.count("\n"), "not enough memory" in message) == (2, 1, True), message
