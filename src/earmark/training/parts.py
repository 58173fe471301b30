"""Making each of the shipped models."""

import json
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from earmark.assets import ASSETS
from earmark.audio.signal import SPEECH_RATE, full_scale
from earmark.embedding.front_ends import BUILTIN_FRONT_END
from earmark.embedding.network import NetworkEmbedder
from earmark.embedding.supervector import SupervectorEmbedder
from earmark.engines import shipped
from earmark.results import Progress, reported
from earmark.runtime.onnx import Network
from earmark.scoring.fitting import TrialSpeaker, fit_calibration, run_trials
from earmark.speech.clips import Speech
from earmark.speech.detector import DETECTOR_BANK
from earmark.training import recipe
from earmark.training.background import fit_background
from earmark.training.detector import DetectorNetwork, train_detector
from earmark.training.export import export_onnx, load_weights
from earmark.training.material import Material
from earmark.training.network import BANDS, SpeakerNetwork
from earmark.training.trainer import Trainer
from earmark.training.whitening import whitened

#: With fewer, a network is left to calibrate itself like any other.
_FEWEST_HELD_OUT = 20


def make_network(
    material: Material, out: Path, steps: int | None, fine_tune: bool, progress: Progress
) -> Path:
    torch.manual_seed(0)
    network, stages = SpeakerNetwork(), recipe.FINE_TUNING if fine_tune else recipe.FROM_SCRATCH
    if fine_tune:
        load_weights(network, ASSETS / shipped.NETWORK)
    stretch = steps / sum(stage.steps for stage in stages) if steps else 1
    stages = tuple(replace(stage, steps=max(1, round(stage.steps * stretch))) for stage in stages)
    trainer = Trainer(material.voices, material.shares, network, out / "checkpoint.pt")
    losses = trainer.run(stages, material.noises, material.rooms)
    torch.set_flush_denormal(True)
    try:
        deque(reported(losses, progress, sum(stage.steps for stage in stages), trainer.step), 0)
    finally:
        torch.set_flush_denormal(False)  # It is a processor flag, and would outlast the training.
    export_onnx(
        whitened(trainer.result, material.typical_clips(1000)), BANDS, "embs", out / shipped.NETWORK
    )
    if len(material.held_out) >= _FEWEST_HELD_OUT:
        make_thresholds(material, out, progress)
    return (out / shipped.NETWORK).absolute()


def make_detector(material: Material, out: Path, progress: Progress) -> Path:
    torch.manual_seed(0)
    network = DetectorNetwork()
    losses = train_detector(
        network, material.voices, material.noises, material.rooms, recipe.DETECTOR_STEPS
    )
    deque(reported(losses, progress, recipe.DETECTOR_STEPS), 0)
    export_onnx(network, DETECTOR_BANK.bands, "odds", out / "detector.onnx")
    return out / "detector.onnx"


def make_background(material: Material, out: Path, progress: Progress) -> Path:
    bands = reported((fit_background(material, band) for band in (False, True)), progress, 2)
    np.savez(
        out / shipped.BACKGROUND,
        allow_pickle=False,
        **SupervectorEmbedder(tuple(bands)).to_arrays(),
    )
    return out / shipped.BACKGROUND


def make_thresholds(material: Material, out: Path, progress: Progress) -> Path:
    """For the network and background in `out`, or else the shipped ones."""
    network = (
        out / shipped.NETWORK if (out / shipped.NETWORK).is_file() else ASSETS / shipped.NETWORK
    )
    model = network.read_bytes()
    engine = shipped.fused_engine(
        NetworkEmbedder.tried(Network(model), BUILTIN_FRONT_END), model, out
    )
    centres = engine.mean_embeddings(material.typical_clips(600))
    fitted = {
        "models": engine.fingerprint,
        "centres": centres.astype(float).round(5).tolist(),
        "calibration": {},
    }

    def split(samples: np.ndarray) -> TrialSpeaker:
        cut = min(len(samples) // 2, 20 * SPEECH_RATE)
        return TrialSpeaker(Speech(full_scale(samples[:cut])), Speech(full_scale(samples[cut:])))

    # Strangers come from the speaker's own corpus, which is what a name's prefix gives. They
    # share a language and a kind of microphone, as a real gallery's strangers do.
    corpora = np.array([name.rpartition("-")[0] for name in material.held_out])
    # A rare prefix is only part of somebody's name.
    corpora[(corpora[:, None] == corpora).sum(axis=1) < 5] = ""
    voices = [split(samples) for samples in material.held_out.values()]
    engine = engine.using({"centres": centres})
    trials = run_trials(engine, voices, corpora[:, None] == corpora, progress=progress)
    fitted["calibration"] = json.loads(fit_calibration(trials).to_json())
    (out / "thresholds.json").write_text(json.dumps(fitted) + "\n")
    return out / "thresholds.json"


OTHER_PARTS = {
    "detector": make_detector,
    "background": make_background,
    "thresholds": make_thresholds,
}
