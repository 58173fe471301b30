import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ENROLLED, clip, earmark_process, encode, meeting, samples, write_wav

from earmark.cli import output


@pytest.fixture
def recording(tmp_path):
    return write_wav(
        tmp_path / "meeting.wav",
        meeting(("june-2", 0, 5), ("ivrvoice-2", 0, 7), ("carlo-2", 0, 4))[0].samples,
    )


def test_help_loads_no_decoder_compiler_or_runtime():
    code = (
        "import sys, earmark.cli; print({'av', 'numba', 'numpy', 'onnxruntime', "
        "'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("command", "loaded"),
    [("speakers list", ""), ("engine list", ""), ("identify meeting.wav", "numba onnxruntime")],
)
def test_a_command_loads_only_what_it_uses(command, loaded, gallery, recording, tmp_path):
    process = earmark_process(
        *command.split(), cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = process.communicate()[1].split()
    assert process.returncode == 0
    assert [name for name in ("av", "numba", "onnxruntime") if name in imported] == loaded.split()


@pytest.mark.skipif(os.name != "posix", reason="sets the home folder as POSIX does")
def test_no_library_starts_its_telemetry(tmp_path):
    """ONNX Runtime's would leave a device identifier in the home folder."""
    process = earmark_process("demo", env={"HOME": str(tmp_path), "PATH": os.defpath})
    assert "a stranger" in process.communicate()[0]
    left = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in left if "numba" not in path.parts] == []


def test_the_demo_is_right_and_leaves_nothing(run, tmp_path):
    assert [o["speaker"] for o in run("demo", "--json").objects] == [
        *ENROLLED,
        "allison",
        "carlo",
        None,
    ]
    assert "Carlo, by telephone" in run("demo").stdout
    assert not list(tmp_path.iterdir())


def test_one_bad_file_does_not_stop_the_others(run, gallery):
    result = run(
        "identify", clip("june-3"), "gone.wav", clip("ivrvoice-3"), "--json", "--top", 1, status=2
    )
    assert [(o["decision"], o["speaker"]) for o in result.objects] == [
        ("match", "june"),
        ("error", None),
        ("unknown", None),
    ]
    assert set(result.objects[0]) == {
        "file",
        "decision",
        "speaker",
        "speech_seconds",
        "candidates",
        "threshold",
        "speaker_share",
    }
    assert result.objects[1]["error"] in result.stderr


def test_verify_and_compare_say_no_with_status_1(run, gallery):
    run("verify", "june", clip("june-3"), "--false-accept", "0.5%")
    run("verify", "june", clip("june-3"), clip("carlo-3"), status=1)
    assert "Nobody called" in run("verify", "eve", clip("june-3"), status=2).stderr
    assert "The same voice" in run("compare", clip("june-1"), clip("june-3")).stdout
    run("compare", clip("june-1"), clip("carlo-3"), status=1)
    assert (
        run("compare", clip("june-1"), "gone.wav", "--json", status=2).objects[0]["file"]
        == "gone.wav"
    )


@pytest.mark.parametrize(
    "command",
    [
        "identify x.wav",
        "speakers list",
        "engine use classic",
        "scan .",
        "timeline x.wav --gallery typo.db",
        "enroll ada gone.wav",
    ],
)
def test_only_a_real_enrolment_creates_a_gallery(command, run, tmp_path):
    assert run(*command.split(), status=2).stderr.startswith("earmark: ")
    assert not list(tmp_path.iterdir())


def test_enrolling_a_cluttered_folder_then_exporting_it(run, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_GALLERY", "deep/people.db")
    for name, voice in (("Zoë [bold]B", "june"), ("carlo", "carlo")):
        (folder := tmp_path / "in" / name).mkdir(parents=True)
        shutil.copy(clip(f"{voice}-1"), folder / "one take.OPUS")
        for clutter in (".DS_Store", "._one take.OPUS", "words.txt"):
            (folder / clutter).write_text("x")
    (folder / "broken.wav").write_text("x")
    result = run("enroll", "--from", "in", "--engine", "classic", status=2)
    assert "Passed over 6 files" in result.stderr and "broken.wav" in result.stderr
    assert "Zoë [bold]B" in run("identify", clip("june-3")).stdout
    assert [o["engine"] for o in run("engine", "list", "--json").objects if o["in_use"]] == [
        "classic"
    ]
    run("speakers", "export", "out")
    run("enroll", "--from", "out", "--gallery", "copy.db")
    assert [
        o["name"] for o in run("speakers", "list", "--gallery", "copy.db", "--json").objects
    ] == ["Zoë [bold]B", "carlo"]
    assert "not empty" in run("speakers", "export", "out", status=2).stderr


def test_managing_speakers(run, gallery):
    mixed = "enroll", "june", clip("june-2"), clip("june-3"), clip("carlo-2")
    assert "carlo-2.opus: this sounds like somebody other" in run(*mixed, status=2).stderr
    hint = run(*mixed, "--force").stderr
    assert "carlo-2.opus does not sound like" in hint
    run(*hint.partition("run: earmark ")[2].split())
    run("speakers", "rename", "june", "June W")
    run("speakers", "remove", "allison")
    assert [(o["name"], len(o["clips"])) for o in run("speakers", "list", "--json").objects] == [
        ("June W", 3),
        ("carlo", 1),
    ]
    hint = run("enroll", "Carlo F", clip("carlo-2")).stderr
    run(*shlex.split(hint.partition("run: earmark ")[2]))
    assert [len(o["clips"]) for o in run("speakers", "list", "--json").objects] == [3, 2]


def test_channel_picks_one_party_and_odd_names_print(run, gallery, tmp_path):
    call = encode(
        tmp_path / "call.wav",
        np.stack([samples("june-2", 0, 5), samples("carlo-2", 0, 5)], axis=1),
        "pcm_s16le",
    )
    odd = call.rename(tmp_path / os.fsdecode(b"caf\xe9\x1b.wav"))
    assert [
        run("identify", odd, "--channel", n, "--json").objects[0]["speaker"] for n in (1, 2)
    ] == ["june", "carlo"]
    assert "\\x1b" in run("identify", odd).stdout


@pytest.mark.parametrize(
    "part",
    [
        ("--range", "0:05.2-11.8"),
        ("--label", "guest-1"),
        ("--label", "guest-1", "--rttm", "m.rttm"),
    ],
)
def test_enrolling_from_part_of_a_recording(part, run, gallery, recording):
    run("timeline", recording, "--out", "m.rttm")
    (outcome,) = run("enroll", "Irina", recording, *part, "--json").objects
    assert 5.5 < outcome["speech_seconds"] < 7
    assert list(run("timeline", recording, "--json").objects[0]["talk_seconds"]) == [
        "Irina",
        "june",
        "carlo",
    ]


def test_timeline_outputs(run, gallery, recording):
    assert run("timeline", recording, "--format", "vtt").stdout.count("-->") == 3
    run("timeline", recording, "--out", "picture.png")
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")
    Path("words.srt").write_text("1\n00:00:13,000 --> 00:00:15,000\nCiao\n")
    assert run("timeline", recording, "--transcript", "words.srt").stdout.endswith("carlo: Ciao\n")
    for out in (gallery.path, "words.srt"):
        refusal = run("timeline", recording, "--transcript", "words.srt", "--out", out, status=2)
        assert "destroy an input" in refusal.stderr


def test_features_as_npy_csv_and_a_picture(run):
    options = ["--engine", "lda-vq", "--kind", "mfcc", "--kind", "lsp"]
    for out in ("a.npy", "a.csv", "a.svg"):
        run("features", clip("june-3"), *options, "--out", out)
    assert np.load("a.npy").shape[1] == 28
    np.testing.assert_allclose(
        np.loadtxt("a.csv", delimiter=",", skiprows=1), np.load("a.npy"), rtol=1e-6
    )
    assert run("features", clip("june-3"), *options).stdout == Path("a.csv").read_text()
    assert "<svg" in Path("a.svg").read_text()


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "earmark.server.running", raising=False)
    assert "server extra" in run("serve", status=2).stderr


def test_serving_beyond_loopback_needs_a_token(run, tmp_path):
    assert "EARMARK_TOKEN" in run("serve", "--host", "0.0.0.0", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_a_bar_on_a_terminal_and_lines_in_a_log(is_terminal, monkeypatch, capsys):
    for delay in ("_QUIET_SECONDS", "_LOG_SECONDS"):
        monkeypatch.setattr(output, delay, -1)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with output.progress_bar("Listening") as progress:
        progress(1, 4)
    shown = capsys.readouterr()
    assert "Listening" in shown.err and "25%" in shown.err and not shown.out
    assert ("\N{BOX DRAWINGS HEAVY HORIZONTAL}" in shown.err) == is_terminal


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_an_error(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = [sys.executable, "-m", "earmark", "timeline", clip("june-3")]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "No space left" in done.stderr) == (2, True)
