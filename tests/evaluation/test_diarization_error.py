import json
from pathlib import Path

import numpy as np
import pytest
from pyannote.core import Annotation, Segment
from pyannote.core import Timeline as Regions
from pyannote.metrics.diarization import DiarizationErrorRate, JaccardErrorRate
from pyannote.metrics.identification import IdentificationErrorRate
from support import meeting, write_wav

from earmark.errors import InputError
from earmark.evaluation.diarization_error import DiarizationErrors, diarization_errors
from earmark.formats.rttm import rttm_text
from earmark.results import Timeline, Turn
from earmark.timeline.companions import find_references

ENROLLED = ("a", "b")


def random_timeline(rng, labels):
    """Turns overlap, a speaker's own too, and the last may run past the end."""
    starts = np.sort(rng.uniform(0, 29, rng.integers(0, 12)))
    turns = (Turn(s, s + rng.exponential(3), str(rng.choice(list(labels)))) for s in starts)
    return Timeline("", 30, tuple(turns))


def annotation(timeline, label=lambda name: name):
    labelled = Annotation()
    for index, turn in enumerate(timeline.turns):
        labelled[Segment(turn.start, turn.end), index] = label(turn.speaker)
    return labelled


@pytest.mark.parametrize("collar", [0, 0.25, 1])
def test_every_figure_agrees_with_pyannote_metrics(collar):
    rng, whole, total = np.random.default_rng(0), Regions([Segment(0, 30)]), DiarizationErrors()
    kinds = DiarizationErrorRate, JaccardErrorRate, IdentificationErrorRate
    der, jer, naming = (kind(collar=collar) for kind in kinds)
    for _ in range(30):
        pair = random_timeline(rng, "abcd"), random_timeline(rng, "abxyz")
        ours = diarization_errors(*pair, ENROLLED, collar)
        total += ours
        parts = der(*map(annotation, pair), uem=whole, detailed=True)
        guests = (annotation(each, lambda n: n if n in ENROLLED else "guest") for each in pair)
        expected = {
            "der": parts["diarization error rate"],
            "speech_seconds": parts["total"],
            "missed_seconds": parts["missed detection"],
            "false_alarm_seconds": parts["false alarm"],
            "confusion_seconds": parts["confusion"],
            "jer": jer(*map(annotation, pair), uem=whole),
            "wrong_name_seconds": naming(*guests, uem=whole, detailed=True)["confusion"],
        }
        assert {key: getattr(ours, key) for key in expected} == pytest.approx(expected, abs=1e-5)
    assert (total.der, total.jer) == pytest.approx((abs(der), abs(jer)))


def lines(name, *turns):
    return rttm_text(Timeline(name, 0, tuple(Turn(*turn) for turn in turns)))


def test_the_command_scores_each_file_and_all(run, gallery):
    sound = meeting(("june-2", 0, 5), ("carlo-2", 0, 5))[0].samples
    for name in ("right", "swapped", "unlabelled"):
        write_wav(Path("talks", f"{name}.wav"), sound)
    Path("truth.rttm").write_text(
        lines("right", (0, 5, "june"), (5, 10, "carlo"))
        + lines("swapped", (0, 5, "carlo"), (5, 10, "june"))
    )
    arguments = "evaluate", "talks", "--rttm", "truth.rttm", "--gallery", gallery.path
    result = run(*arguments, "--collar", 0.5, "--json", "--out", "results")
    right, swapped, both = result.objects
    assert "1 recording with no reference" in result.stderr
    assert max(right["der"], swapped["der"], right["wrong_name"]) < 0.03
    assert swapped["wrong_name"] > 0.95
    assert both["file"] is None
    assert both["speech_seconds"] == 18
    assert both["wrong_name"] == pytest.approx(0.5, abs=0.03)
    assert json.dumps(both["jer"]) in Path("results/results.csv").read_text()
    assert "--trials is for clips" in run(*arguments, "--trials", "x", status=2).stderr
    assert "--rttm" in run("evaluate", "talks", "--collar", 1, status=2).stderr


def test_recordings_of_one_name_need_references_in_like_folders(tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        (tmp_path / day / "call.wav").touch()
        (tmp_path / day / "call.rttm").write_text(lines("audio", (0, 1, day)))
    found = find_references(tmp_path, tmp_path).turns
    assert {file.parent.name: each.turns[0].speaker for file, each in found.items()} == {
        "monday": "monday",
        "tuesday": "tuesday",
    }
    (tmp_path / "tuesday" / "call.rttm").unlink()
    with pytest.raises(InputError, match="Several recordings or references are called call"):
        find_references(tmp_path, tmp_path)
