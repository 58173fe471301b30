"""The speech detector's network and its training."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy import fft, ndimage
from torch import Tensor, nn

from earmark.arrays import Floats, Mask, as_float32
from earmark.audio.signal import SPEECH_RATE
from earmark.speech.detector import DETECTOR_BANK
from earmark.training.augment import Augmenter, excerpt
from earmark.training.network import TimeDelay

_LENGTH, _BATCH = 40960, 32
_HOP = DETECTOR_BANK.framing.hop


class DetectorNetwork(nn.Module):
    """Log-mel frames [batch, frames, bands] to the log odds of speech [batch, frames].

    Levels are taken relative to the loudest frame nearby, so gain changes nothing. A frame's
    result depends on 30 frames either side.
    """

    def __init__(self) -> None:
        super().__init__()
        self.first = TimeDelay(DETECTOR_BANK.bands, 48, 1)
        self.context = nn.ModuleList(TimeDelay(48, 48, reach) for reach in (2, 4, 8))
        self.odds = nn.Linear(48, 1)

    def forward(self, feats: Tensor) -> Tensor:
        level = nn.functional.max_pool1d(feats.amax(dim=2).unsqueeze(1), 31, 1, 15)
        x = self.first((feats - level.transpose(1, 2)).clamp(min=-14) / 3 + 1.5)
        for layer in self.context:
            x = x + layer(x)
        odds: Tensor = self.odds(x).squeeze(2)
        return odds


def _machine_sound(rng: np.random.Generator) -> Floats:
    """Hum, beeps, sirens and held notes: harmonic like a voice, but not one."""
    seconds = np.arange(_LENGTH) / SPEECH_RATE
    pitch = np.full(_LENGTH, rng.choice([50, 60, rng.uniform(80, 400), rng.uniform(300, 1500)]))
    gate = np.ones(_LENGTH)
    if rng.random() < 0.6:
        note = (seconds / rng.uniform(0.1, 0.8)).astype(int)
        pitch = pitch * 2 ** (rng.integers(-6, 7, note[-1] + 1)[note] / 12 * rng.integers(2))
        decay = rng.uniform(0, 8) * (seconds - seconds[np.searchsorted(note, note)])
        gate = (rng.random(note[-1] + 1) < 0.75)[note] * np.exp(-decay)
    elif rng.random() < 0.3:
        pitch = pitch * (1 + 0.2 * np.sin(2 * np.pi * rng.uniform(0.3, 4) * seconds))
    harmonics = np.arange(1, max(2, min(rng.integers(2, 40), 7000 // pitch.max())))[:, None]
    levels = rng.random(harmonics.shape) / harmonics ** rng.uniform(0, 2)
    phases = np.linspace(0, 2 * np.pi, 4096, endpoint=False)
    cycle = (levels * np.sin(harmonics * phases)).sum(axis=0)
    return as_float32(cycle[(np.cumsum(pitch) / SPEECH_RATE * 4096).astype(int) % 4096] * gate)


def _other_sound(noises: Sequence[Floats], rng: np.random.Generator) -> Floats:
    if rng.random() < 0.2:
        return _machine_sound(rng)
    if rng.random() < 0.08:
        return rng.standard_normal(_LENGTH, np.float32)
    speed = rng.uniform(0.6, 1.4)  # Makes many dogs of each dog.
    sound = excerpt(noises[int(rng.integers(len(noises)))], round(_LENGTH * speed) + 1, rng)
    return as_float32(np.interp(np.arange(_LENGTH) * speed, np.arange(len(sound)), sound))


def _example(
    voice: np.ndarray, noises: Sequence[Floats], rng: np.random.Generator
) -> tuple[Floats, Mask]:
    """Speech with a pause or another sound in it, or no speech at all; and where the speech is."""
    samples = excerpt(voice, _LENGTH, rng)
    samples /= samples.std() + 1e-6
    start, end = np.sort(rng.integers(-_LENGTH // 4, _LENGTH * 5 // 4, 2)).clip(0, _LENGTH)
    start, end = ((0, _LENGTH), (0, 0), (start, end))[rng.choice(3, p=(0.35, 0.15, 0.5))]
    samples[start:end] = 0
    speaking = (samples.reshape(-1, _HOP) ** 2).mean(axis=1) > 0.005
    speaking = ndimage.binary_closing(np.pad(speaking, 8, "edge"), np.ones(9))[8:-8]
    if end - start == _LENGTH or rng.random() < 0.4:
        other = _other_sound(noises, rng)
        samples[start:end] = other[start:end] / (other.std() + 1e-6) * 10 ** rng.uniform(-1.5, 0.3)
    return samples, speaking


def train_detector(
    network: DetectorNetwork,
    voices: Sequence[np.ndarray],
    noises: Sequence[Floats],
    rooms: Sequence[Floats],
    steps: int,
) -> Iterator[float]:
    """Fit `network` in place, yielding each step's loss."""
    rng = np.random.default_rng(0)
    augmenter = Augmenter(_LENGTH, noises, rooms, colour_db=4, clean_share=0.5)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 0.01, total_steps=steps, pct_start=0.1
    )
    shares = np.sqrt([len(voice) for voice in voices])
    for _ in range(steps):
        speakers = rng.choice(len(voices), _BATCH, p=shares / shares.sum())
        samples, speaking = zip(*(_example(voices[s], noises, rng) for s in speakers), strict=True)
        heard = augmenter.degrade(fft.rfft(np.array(samples)), rng)
        feats = torch.from_numpy(np.array([DETECTOR_BANK.log_energies(crop) for crop in heard]))
        length = rng.choice([40, feats.shape[1], feats.shape[1]])  # Short clips are mostly edge.
        targets = torch.from_numpy(as_float32(np.array(speaking)[:, :length]))
        loss = nn.functional.binary_cross_entropy_with_logits(network(feats[:, :length]), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        yield float(loss.detach())
