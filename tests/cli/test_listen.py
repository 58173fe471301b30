"""`listen` and `review`."""

import builtins
import io
import subprocess
import sys
import types

import numpy as np
import pytest
from support import RATE, earmark_process, meeting, samples, silence

from earmark.audio.decode import read_audio
from earmark.audio.wav import to_pcm16, wav_bytes


class PortAudioError(Exception):
    pass


def commands(*parts):
    return to_pcm16(np.concatenate([np.r_[samples(*part), silence(1)] for part in parts])).tobytes()


@pytest.fixture
def sound_card(monkeypatch):
    """A stand-in for `sounddevice`, whose microphone says one sentence and then nothing more."""

    class Microphone:
        samplerate = float(RATE)

        def __init__(self, device, channels, callback):
            self.callback = callback

        def __enter__(self):
            self.callback(samples("june-3")[:, None])

        def __exit__(self, *_):
            pass

    played = []
    module = types.SimpleNamespace(
        InputStream=Microphone,
        PortAudioError=PortAudioError,
        play=lambda samples, rate, blocking: played.append(samples),
        played=played,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    monkeypatch.setattr("earmark.audio.feeds._MICROPHONE_TIMEOUT_SECONDS", 0.01)
    return module


def test_listen_takes_raw_samples_or_a_stream_on_a_pipe(run, gallery):
    talk = wav_bytes(meeting(("june-2", 0, 5), ("ivrvoice-2", 0, 7), ("carlo-2", 0, 4))[0])
    raw = run("listen", "--rate", RATE, "--json", stdin=talk[44:]).objects
    assert [event["speaker"] for event in raw] == ["june", "guest-1", "carlo", "carlo"]
    closed = run("listen", "--rate", RATE, "--json", "--closed-set", stdin=talk[44:]).objects
    assert {event["enrolled"] for event in closed} == {True}
    process = earmark_process("listen", "--gallery", gallery.path, stdin=subprocess.PIPE)
    process.stdin.buffer.write(talk[: 8 * RATE])
    process.stdin.flush()
    assert process.stdout.readline().split()[1:] == ["start", "june"]  # The pipe is still open.
    process.communicate()


def test_ctrl_c_ends_listening_to_the_microphone(run, gallery, sound_card, monkeypatch):
    class Queue(list):
        put = list.append

        def get(self, timeout):
            if self:
                return self.pop()
            raise KeyboardInterrupt

    stand_in = types.SimpleNamespace(SimpleQueue=Queue, Empty=IndexError)
    monkeypatch.setattr("earmark.audio.feeds.queue", stand_in)
    events = run("listen", "--device", 0, "--json").objects
    assert [(e["kind"], e["speaker"]) for e in events] == [("start", "june"), ("stop", "june")]


@pytest.mark.parametrize("fault", ["import", "__init__", "__enter__", "unplugged"])
def test_a_missing_microphone_is_explained(fault, run, gallery, sound_card, monkeypatch):
    def fail(*_, **__):
        raise PortAudioError("no device")

    if fault == "import":
        real = builtins.__import__
        monkeypatch.setattr(
            builtins,
            "__import__",
            lambda name, *a, **k: fail() if name == "sounddevice" else real(name, *a, **k),
        )
    elif fault != "unplugged":
        monkeypatch.setattr(sound_card.InputStream, fault, fail)
    assert "Cannot record from the microphone" in run("listen", "--device", 0, status=2).stderr


def test_turns_are_kept_and_reviewed_by_number(run, gallery, sound_card):
    audio = commands(("june-2", 0, 3), ("carlo-2", 0, 3), ("ivrvoice-2", 0, 3))
    assert "need --turns" in run("listen", "--keep", 5, stdin=audio, status=2).stderr
    results = run("listen", "--turns", "--keep", 5, "--rate", RATE, "--json", stdin=audio).objects
    assert [(r["speaker"], r["kept"], len(r["candidates"])) for r in results] == [
        ("june", 1, 3),
        ("carlo", 2, 3),
        (None, 3, 3),
    ]
    assert [each["speaker"] for each in run("review", "--json").objects] == ["june", "carlo", None]
    assert len(run("review").stdout.splitlines()) == 4
    run("review", "play", 2)
    piped = read_audio(io.BytesIO(run("review", "play", 2, "--out", "-").stdout_bytes))
    np.testing.assert_array_equal(piped.samples, sound_card.played[0])
    assert run("review", "add", "june", 1, "--json").objects[0]["clips"] == 2
    assert "No utterance 1" in run("review", "discard", 1, 2, status=2).stderr
    assert "no gallery" in run("review", "--gallery", "other.db", "discard", 2, status=2).stderr
    run("review", "discard", "--all")
    assert "No utterance is waiting" in run("review", "list").stderr


def test_review_at_a_terminal_enrols_only_what_is_confirmed(run, gallery, sound_card, monkeypatch):
    guest = ("ivrvoice-2", 0, 1.6), ("ivrvoice-2", 2, 3.8)
    audio = commands(("june-2", 0, 3), ("carlo-2", 0, 3), *guest, ("allison-2", 0, 3))
    assert (
        "june  match" in run("listen", "--turns", "--keep", 9, "--rate", RATE, stdin=audio).stdout
    )
    monkeypatch.setattr("earmark.cli.review._is_at_terminal", lambda: True)
    run("review", stdin="a\ny\n\nn\nIrina\nn\nIrina\nd\n")
    assert len(sound_card.played) == 6
    clips = {speaker.name: len(speaker.clips) for speaker in gallery.speakers()}
    assert clips == {"Irina": 2, "allison": 1, "carlo": 1, "june": 2}
    assert [each.speaker for each in gallery.waiting()] == ["carlo"]
