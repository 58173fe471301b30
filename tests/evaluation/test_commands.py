import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import VOICES, at_speed, samples, write_sphere, write_wav

from earmark.assets import ASSETS
from earmark.audio.decode import read_audio
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.protocol import Protocol, choose_subjects


def rows_of(path):
    with open(path) as file:
        return list(csv.DictReader(file))


def test_enrolment_and_tests_never_share_audio(corpus, tmp_path):
    shutil.copytree(corpus / "june-1.0", tmp_path / "several")
    shutil.copytree(corpus / "carlo-1.0" / "day1", tmp_path / "single")
    subjects = choose_subjects(read_corpus(tmp_path), Protocol(6, 2))
    assert [subject.across_recordings for subject in subjects.values()] == [True, False]
    for subject in subjects.values():
        enrolled = subject.enrolment.samples.tobytes()
        assert subject.enrolment.seconds == 6
        assert not any(
            test.samples[n : n + 50].tobytes() in enrolled
            for test in subject.tests
            for n in (0, -51)
        )


def test_evaluate_compares_engines_and_writes_its_files(run, corpus):
    options = [
        "--engine",
        "builtin",
        "--engine",
        "lda-vq",
        "--condition",
        "clean",
        "--condition",
        "telephone",
    ]
    result = run(
        "evaluate", corpus, *options, "--enrol-seconds", 7, "--out", "out", "--scores", "--json"
    )
    rates = {(row["engine"], row["condition"]): row["identified"] for row in result.objects}
    assert rates["builtin", "clean"] > 95
    assert rates["builtin", "telephone"] > rates["lda-vq", "telephone"]
    assert "For 12 the tests come from different recordings" in result.stderr
    assert [float(row["identified"]) for row in rows_of("out/results.csv")] == list(rates.values())
    assert Path("out/report.html").read_text().count("data:image/png") == 2
    scores, trials = (np.loadtxt(f"out/{name}", str) for name in ("scores-builtin-clean", "trials"))
    assert (scores[:, :2] == trials[:, :2]).all()
    assert (
        scores[trials[:, 2] == "target", 2].astype(float).mean()
        > 3 + scores[:, 2].astype(float).mean()
    )
    assert (
        run("evaluate", corpus, *options, "--enrol-seconds", 7, "--json").objects == result.objects
    )


def test_a_trial_list_with_a_calibrated_gallery_gives_cllr(run, gallery):
    readers = sorted((ASSETS / "cohort").iterdir())[:24]
    for place, file in enumerate(readers):
        for number, half in enumerate(np.split(read_audio(file).samples, [72_000])):
            write_wav(Path("known" if place >= 8 else "tried", file.stem, f"{number}.wav"), half)
    names = [file.stem for file in readers[:8]]
    lines = [f"{int(a == b)} {a}/0.wav {b}/1.wav" for a in names for b in names]
    Path("trials").write_text("\n".join(lines))
    run("calibrate", "known")
    (row,) = run(
        "evaluate", "tried", "--trials", "trials", "--gallery", gallery.path, "--json"
    ).objects
    assert (row["eer"], row["tests"]) == (0, 8)
    assert row["cllr"] < 0.3  # 1 is what knowing nothing costs.


def test_the_first_study_on_a_small_timit_and_ntimit(run):
    sentences = ["SA1", "SA2", "SI5", "SI6", "SI1000", "SX7", "SX8", "SX90", "SX100", "SX200"]
    for region, voice in enumerate(VOICES, 1):
        speech = np.concatenate([samples(f"{voice}-{n}") for n in (1, 2)])
        for name, part in zip(sentences, np.array_split(speech, 10), strict=True):
            write_sphere(Path(f"TIMIT/TRAIN/DR{region}/M{voice[:3].upper()}0/{name}.WAV"), part)
            write_sphere(
                Path(f"ntimit/train/dr{region}/m{voice[:3]}0/{name.lower()}.wav"), np.diff(part) / 2
            )
    assert (
        "dialect region 1"
        in run("reproduce", "concatenation", "TIMIT", "--out", "out", status=2).stderr
    )
    run(
        "reproduce",
        "concatenation",
        "TIMIT",
        "--telephone",
        "ntimit",
        "--speakers",
        4,
        "--out",
        "out",
    )
    rows = rows_of("out/results.csv")
    assert (
        len({tuple(row[key] for key in ("channel", "features", "model", "size")) for row in rows})
        == len(rows)
        == 240
    )
    assert {row["tests"] for row in rows} == {"12"}
    assert all(
        float(row["identified"]) > 80
        for row in rows
        if row["features"] == "Lda(MFC+LPCep)" and row["size"] == "8"
    )
    assert "The telephone speech is NTIMIT" in Path("out/report.html").read_text()


def test_the_second_study_fills_both_tables(run):
    for voice in ("allison", "carlo"):
        speech = np.concatenate([samples(f"{voice}-{n}") for n in (1, 2, 3)])
        write_wav(Path(f"voices/{voice}/all.wav"), at_speed(speech, 0.7))
    run("reproduce", "robust-features", "voices", "--speakers", 2, "--out", "out")
    rows = rows_of("out/results.csv")
    assert [sum(row["table"] == table for row in rows) for table in ("1", "2", "readings")] == [
        54,
        90,
        24,
    ]
    assert np.mean([float(row["identified"]) for row in rows if row["table"] == "2"]) > 90


@pytest.mark.parametrize(
    ("study", "need"),
    [("concatenation", "32 speakers with 22 s"), ("robust-features", "200 speakers with 40 s")],
)
def test_a_corpus_too_small_is_told_what_it_lacks(study, need, run, corpus):
    assert need in run("reproduce", study, corpus, "--out", "out", status=2).stderr
