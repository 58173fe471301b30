import json
import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import onnx
import pytest
from support import clip, samples, small_network

from earmark import Gallery
from earmark.assets import ASSETS
from earmark.audio.wav import to_pcm16
from earmark.embedding.front_ends import BUILTIN_FRONT_END
from earmark.engines.catalogue import EngineSpec
from earmark.engines.shipped import classic_engine, shipped_engine
from earmark.errors import InputError
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.thresholds import default_thresholds
from earmark.speech.clips import read_speech

torch = pytest.importorskip("torch", reason="needs the train extra")

from earmark.training import recipe, trainer  # noqa: E402
from earmark.training.export import load_weights  # noqa: E402
from earmark.training.material import Material  # noqa: E402
from earmark.training.network import SpeakerNetwork  # noqa: E402
from earmark.training.whitening import whitening_matrix  # noqa: E402


def test_the_shipped_network_loads_back_into_pytorch():
    network, feats = SpeakerNetwork().eval(), BUILTIN_FRONT_END(samples("june-3"))
    load_weights(network, ASSETS / "network.onnx")
    (whitening,) = (
        t for t in onnx.load(ASSETS / "network.onnx").graph.initializer if "whitening" in t.name
    )
    np.testing.assert_allclose(
        network(torch.from_numpy(feats)[None])[0].detach().numpy()
        @ onnx.numpy_helper.to_array(whitening).T,
        shipped_engine("builtin").network.network(feats),
        atol=2e-3,
    )


def test_training_learns_and_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_CHECKPOINT_STEPS", 5)
    voices = {name: to_pcm16(samples(f"{name}-1", 0, 9)) for name in ("june", "carlo")}
    material = Material.of(voices, [], [], [], None)
    first = recipe.Stage(16, (0.003, 0.003), (0, 0), crop_seconds=0.5, batch=16)
    stages = [first, replace(first, steps=6, is_cross_half=True)]

    def losses(name, steps=None):
        torch.manual_seed(0)
        run = trainer.Trainer(material, SpeakerNetwork(), tmp_path / name).run(stages)
        return list(islice(run, steps))

    unbroken = losses("whole.pt")
    assert np.mean(unbroken[11:16]) < 0.8 * np.mean(unbroken[:5])
    losses("broken.pt", 7)
    assert losses("broken.pt", 16) == pytest.approx(unbroken[5:21], rel=1e-3)
    assert losses("broken.pt") == pytest.approx(unbroken[20:], rel=1e-3)
    larger = Material.of(voices | {"twin": voices["june"]}, [], [], [], None)
    with pytest.raises(InputError, match="another corpus"):
        trainer.Trainer(larger, SpeakerNetwork(), tmp_path / "whole.pt")


def test_a_fine_tuned_network_is_an_engine(run, corpus, tmp_path):
    said = run("train", corpus, "--out", "mine", "--fine-tune", "--steps", 2).stderr
    assert "builtin:" in said
    gallery = Gallery(tmp_path / "voices.db", "builtin:mine/network.onnx")
    gallery.enroll_many({name: [clip(f"{name}-1")] for name in ("june", "allison")})
    assert gallery.identify(clip("june-3")).speaker == "june"


def test_the_other_shipped_models_can_be_remade(run, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "DETECTOR_STEPS", 3)
    monkeypatch.setattr("earmark.training.material.is_held_out", lambda name, _: "-1.0" not in name)
    parts = [word for part in ("detector", "background", "thresholds") for word in ("--part", part)]
    sounds = ["--noise", corpus / "carlo-0.8", "--music", corpus / "june-0.8"]
    run("train", corpus, "--out", "mine", *sounds, *parts)
    assert {file.name for file in (tmp_path / "mine").iterdir()} == {
        "detector.onnx",
        "background.npz",
        "thresholds.json",
    }
    enrolled = EnrolledSpeakers.of(
        classic_engine((tmp_path / "mine" / "background.npz").read_bytes()),
        {v: read_speech(clip(f"{v}-1")) for v in ("june", "allison")},
    )
    assert enrolled.scores(enrolled.probe(read_speech(clip("allison-3")))).values.argmax() == 1
    network = shutil.copy(ASSETS / "network.onnx", tmp_path / "mine")
    fitted = json.loads((tmp_path / "mine" / "thresholds.json").read_text())
    in_use = default_thresholds(EngineSpec.of(f"builtin:{network}").load())
    assert in_use.calibration.scale == fitted["calibration"]["scale"]
    assert EngineSpec.of(f"builtin:{small_network(network, 1)}").load().fingerprint != in_use.models


@pytest.mark.parametrize("corpora", [1, 4])
def test_whitening_makes_corpora_alike_and_narrows_the_widest_direction(corpora):
    rng = np.random.default_rng(0)
    embeddings = rng.normal(size=(2000, 24)) * np.r_[10, np.ones(23)]
    means = rng.normal(size=(corpora, 24)) * (np.arange(24) > 0)
    matrix = whitening_matrix(embeddings, means)
    np.testing.assert_allclose(np.ptp(means @ matrix, axis=0), 0, atol=1e-9)
    assert np.linalg.matrix_rank(matrix) == 25 - corpora
    deviations = (embeddings @ matrix).std(axis=0)
    assert deviations[0] < 5 * deviations[1:].max()
    assert deviations.min() > 0.1  # A constant output's sign would make fingerprints unsteady.
