"""Making each of the shipped models."""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from earmark.assets import ASSETS
from earmark.embedding.front_ends import BUILTIN_FRONT_END
from earmark.embedding.network import NetworkEmbedder
from earmark.embedding.supervector import SupervectorEmbedder
from earmark.engines import shipped
from earmark.results import Progress, reported
from earmark.runtime.onnx import Network
from earmark.scoring.thresholds import THRESHOLDS
from earmark.speech.detector import DETECTOR_BANK
from earmark.training import recipe
from earmark.training.background import fit_background
from earmark.training.detector import DetectorNetwork, train_detector
from earmark.training.export import export_onnx, load_weights
from earmark.training.material import Material
from earmark.training.network import BANDS, SpeakerNetwork
from earmark.training.thresholds import fit_thresholds
from earmark.training.trainer import Trainer
from earmark.training.whitening import whitened

#: With fewer, a network is left to calibrate itself like any other.
_FEWEST_HELD_OUT = 20


def make_network(
    material: Material, out: Path, steps: int | None, fine_tune: bool, progress: Progress
) -> Path:
    torch.manual_seed(0)
    network, planned = SpeakerNetwork(), recipe.FINE_TUNING if fine_tune else recipe.FROM_SCRATCH
    if fine_tune:
        load_weights(network, ASSETS / shipped.NETWORK)
    stretch = steps / sum(stage.steps for stage in planned) if steps else 1
    stages = [replace(stage, steps=max(1, round(stage.steps * stretch))) for stage in planned]
    trainer = Trainer(material, network, out / "checkpoint.pt")
    losses = trainer.run(stages)
    torch.set_flush_denormal(True)
    try:
        deque(reported(losses, progress, sum(stage.steps for stage in stages), trainer.step), 0)
    finally:
        torch.set_flush_denormal(False)  # It is a processor flag, and would outlast the training.
    has_thresholds = len(material.held_out) >= _FEWEST_HELD_OUT
    companions = [shipped.BACKGROUND] * (out / shipped.BACKGROUND).is_file() + [
        THRESHOLDS
    ] * has_thresholds
    finished = whitened(trainer.result, material)
    metadata = {"framework": "earmark", shipped.COMPANIONS: " ".join(companions)}
    export_onnx(finished, BANDS, "embs", out / shipped.NETWORK, metadata)
    if has_thresholds:
        (out / THRESHOLDS).touch()  # The network will not load without it.
        make_thresholds(material, out, progress)
    return (out / shipped.NETWORK).absolute()


def make_detector(material: Material, out: Path, progress: Progress) -> Path:
    torch.manual_seed(0)
    network = DetectorNetwork()
    losses = train_detector(network, material, recipe.DETECTOR_STEPS)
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
    model = shipped.own_or_shipped(out, shipped.NETWORK)
    engine = shipped.fused_engine(
        NetworkEmbedder.tried(Network(model), BUILTIN_FRONT_END), model, out
    )
    fit_thresholds(engine, material).save(out / THRESHOLDS)
    return out / THRESHOLDS


OTHER_PARTS = {
    "detector": make_detector,
    "background": make_background,
    "thresholds": make_thresholds,
}
