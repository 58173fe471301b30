"""The training loop of the speaker network, resumable from its checkpoint."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import fft
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from earmark.audio.signal import SPEECH_RATE
from earmark.errors import InputError
from earmark.features.kaldi import POVEY_BANK
from earmark.runtime.threads import slices, stream_map
from earmark.training.augment import SPEEDS, Augmenter
from earmark.training.batches import Batch, Batches
from earmark.training.losses import CrossHalfClassifier, MarginClassifier, housemate_similarity
from earmark.training.material import Material
from earmark.training.muon import Muon, take_step
from earmark.training.network import GATE_WIDTH, SpeakerNetwork
from earmark.training.recipe import Stage

_CHECKPOINT_STEPS = 200
_CENTRE_SAMPLES = 3 * SPEECH_RATE


class Trainer:
    """A network, its optimisers, and a running average of its weights, which is what ships."""

    def __init__(self, material: Material, network: SpeakerNetwork, checkpoint: Path) -> None:
        self._material, self._checkpoint = material, checkpoint
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        classes = len(material.voices) * len(SPEEDS)
        self._classifier = MarginClassifier(classes).to(self._device)
        self._cross_half = CrossHalfClassifier(classes).to(self._device)
        self._average = AveragedModel(
            network, multi_avg_fn=get_ema_multi_avg_fn(0.99), use_buffers=True
        )
        hidden = {
            name: weight
            for name, weight in network.named_parameters()
            if weight.ndim in (2, 4) and len(weight) != GATE_WIDTH
        }
        others = [w for name, w in network.named_parameters() if name not in hidden]
        groups: list[dict[str, Any]] = [
            {"params": others},
            {"params": [self._classifier.centres], "weight_decay": 0.02},
        ]
        self._optimisers: list[torch.optim.Optimizer] = [
            Muon(hidden.values(), lr=0, weight_decay=0.1),
            torch.optim.AdamW(groups, lr=0, weight_decay=0, fused=True),
        ]
        self.step = 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, self._device, weights_only=True)
            self.step = saved["step"]
            try:
                for part, state in zip(self._parts, saved["parts"], strict=True):
                    part.load_state_dict(state)
            except (RuntimeError, ValueError):
                raise InputError(
                    f"{checkpoint} is from another corpus or release; choose another --out."
                ) from None

    @property
    def _parts(self) -> list[torch.nn.Module | torch.optim.Optimizer]:
        return [self._network, self._classifier, self._cross_half, self._average, *self._optimisers]

    @property
    def result(self) -> torch.nn.Module:
        return self._average.module

    @torch.no_grad()
    def _place_centres(self) -> None:
        """Start each half's centre where the network puts it already."""
        rng, augmenter = np.random.default_rng(0), Augmenter(_CENTRE_SAMPLES)
        self._network.eval()
        for centres, voices in zip(self._cross_half.centres, self._material.halves, strict=True):
            for part in slices(len(centres), 64):
                speakers, speeds = np.divmod(np.arange(len(centres))[part], len(SPEEDS))
                waves = fft.irfft(augmenter.spectra([voices[s] for s in speakers], speeds, rng))
                feats = torch.from_numpy(np.array([POVEY_BANK.log_energies(w) for w in waves]))
                embeddings = self._network(feats.to(self._device))
                centres[part] = torch.nn.functional.normalize(embeddings)
        self._network.train()

    def run(self, stages: Sequence[Stage]) -> Iterator[float]:
        """Take the steps that remain, yielding each one's loss."""
        end = 0
        for stage in stages:
            start, end = end, end + stage.steps
            if self.step >= end:
                continue
            if stage.is_cross_half and not self._cross_half.centres.any():
                self._place_centres()
            for batch in stream_map(Batches(self._material, stage), range(self.step, end)):
                loss = self._learn(stage, (self.step - start + 1) / stage.steps, batch)
                self.step += 1
                if self.step % _CHECKPOINT_STEPS == 0 or self.step == end:
                    self._save()
                yield loss

    def _learn(self, stage: Stage, progress: float, batch: Batch) -> float:
        feats, speakers, classes = (
            torch.from_numpy(each).to(self._device)
            for each in (batch.feats, batch.speakers, batch.classes)
        )
        embeddings = self._network(feats)
        margin = np.interp(progress, (0, 1), stage.margin)
        if batch.half is None:
            loss = self._classifier(embeddings, classes, margin)
        else:
            loss = self._cross_half(embeddings, classes, margin, batch.half)
        if stage.housemate_weight:
            households = embeddings.unflatten(0, speakers.shape)
            loss += stage.housemate_weight * housemate_similarity(households, speakers)
        loss.backward()
        take_step(self._optimisers, float(np.interp(progress, (0, 1), stage.learning_rate)))
        self._average.update_parameters(self._network)
        return float(loss.detach())

    def _save(self) -> None:
        unfinished = self._checkpoint.with_suffix(".partial")
        torch.save({"step": self.step, "parts": [p.state_dict() for p in self._parts]}, unfinished)
        unfinished.replace(self._checkpoint)
