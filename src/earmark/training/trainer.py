"""The training loop of the speaker network, resumable from its checkpoint."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from earmark.arrays import Floats, Ints
from earmark.audio.signal import SPEECH_RATE
from earmark.errors import InputError
from earmark.features.kaldi import POVEY_BANK
from earmark.runtime.threads import stream_map
from earmark.training.augment import SPEEDS, Augmenter
from earmark.training.muon import Muon
from earmark.training.network import GATE_WIDTH, MarginClassifier, SpeakerNetwork
from earmark.training.recipe import Stage
from earmark.training.sessions import vary_sessions

_CHECKPOINT_STEPS = 200


class Trainer:
    """A network, its optimisers, and a running average of its weights, which is what ships."""

    def __init__(
        self,
        voices: Sequence[np.ndarray],
        shares: Floats,
        network: SpeakerNetwork,
        checkpoint: Path,
    ) -> None:
        self._voices, self._shares, self._checkpoint = voices, shares / shares.sum(), checkpoint
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._classifier = MarginClassifier(len(voices) * len(SPEEDS)).to(self._device)
        self._average = AveragedModel(
            network, multi_avg_fn=get_ema_multi_avg_fn(0.99), use_buffers=True
        )
        hidden = {
            n: w for n, w in network.named_parameters() if w.ndim in (2, 4) and len(w) != GATE_WIDTH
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
            if len(saved["parts"][1]["centres"]) != len(self._classifier.centres):
                raise InputError(f"{checkpoint} is from another corpus; choose another --out.")
            for part, state in zip(self._parts, saved["parts"], strict=True):
                part.load_state_dict(state)

    @property
    def _parts(self) -> list[torch.nn.Module | torch.optim.Optimizer]:
        return [self._network, self._classifier, self._average, *self._optimisers]

    @property
    def result(self) -> torch.nn.Module:
        return self._average.module

    def run(
        self, stages: Sequence[Stage], noises: Sequence[Floats], rooms: Sequence[Floats]
    ) -> Iterator[float]:
        """Take the steps that remain, yielding each one's loss."""
        end = 0
        for stage in stages:
            start, end = end, end + stage.steps
            if self.step >= end:
                continue
            length = round(stage.crop_seconds * SPEECH_RATE)
            augmenter = Augmenter(length, noises, rooms, stage.colour_db, stage.clean_share)
            for batch in stream_map(partial(self._batch, stage, augmenter), range(self.step, end)):
                loss = self._learn(stage, (self.step - start + 1) / stage.steps, *batch)
                self.step += 1
                if self.step % _CHECKPOINT_STEPS == 0 or self.step == end:
                    self._save()
                yield loss

    def _batch(self, stage: Stage, augmenter: Augmenter, step: int) -> tuple[Floats, Ints]:
        rng = np.random.default_rng(step)  # So a resumed run sees the same batches.
        speakers = rng.choice(len(self._voices), stage.batch, p=self._shares)
        speeds = rng.integers(len(SPEEDS), size=stage.batch)
        spectra = augmenter.spectra([self._voices[s] for s in speakers], speeds, rng)
        feats = np.array(
            [POVEY_BANK.log_energies(crop) for crop in augmenter.degrade(spectra, rng)]
        )
        vary_sessions(feats, stage.pitch_share, stage.ripple_db, rng)
        return feats, speakers * len(SPEEDS) + speeds

    def _learn(self, stage: Stage, progress: float, feats: Floats, classes: Ints) -> float:
        labels = torch.from_numpy(classes).to(self._device)
        embeddings = self._network(torch.from_numpy(feats).to(self._device))
        loss = self._classifier(embeddings, labels, np.interp(progress, (0, 1), stage.margin))
        loss.backward()
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = float(np.interp(progress, (0, 1), stage.learning_rate))
            optimiser.step()
            optimiser.zero_grad()
        self._average.update_parameters(self._network)
        return float(loss.detach())

    def _save(self) -> None:
        unfinished = self._checkpoint.with_suffix(".partial")
        torch.save({"step": self.step, "parts": [p.state_dict() for p in self._parts]}, unfinished)
        unfinished.replace(self._checkpoint)
