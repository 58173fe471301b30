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
from earmark.training.material import Material
from earmark.training.muon import Muon, take_step
from earmark.training.network import TimeDelay

_LENGTH, _BATCH, _WIDTH = 40960, 32, 56
_HOP = DETECTOR_BANK.framing.hop


class DetectorNetwork(nn.Module):
    """Log-mel frames [batch, frames, bands] to the log odds of speech [batch, frames].

    Levels are taken relative to the loudest frame nearby, so gain changes nothing. A frame's
    result depends on 46 frames either side, since a held note takes a second to tell from a vowel.
    """

    def __init__(self) -> None:
        super().__init__()
        self.first = TimeDelay(DETECTOR_BANK.bands, _WIDTH, 1)
        self.context = nn.ModuleList(TimeDelay(_WIDTH, _WIDTH, reach) for reach in (2, 4, 8, 16))
        self.odds = nn.Linear(_WIDTH, 1)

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


def _at_any_speed(sounds: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """An excerpt of one of them, at unit level. Speed makes many dogs of each dog."""
    speed = rng.uniform(0.6, 1.4)
    sound = excerpt(sounds[int(rng.integers(len(sounds)))], round(_LENGTH * speed) + 1, rng)
    played = np.interp(np.arange(_LENGTH) * speed, np.arange(len(sound)), sound)
    return as_float32(played / (played.std() + 1e-6))


def _other_sound(material: Material, rng: np.random.Generator) -> Floats:
    if material.music and rng.random() < 0.45:
        return _at_any_speed(material.music, rng)
    if rng.random() < 0.2:
        return _machine_sound(rng)
    if rng.random() < 0.08:
        return rng.standard_normal(_LENGTH, np.float32)
    return _at_any_speed(material.noises, rng)


def _example(
    voice: np.ndarray, material: Material, rng: np.random.Generator
) -> tuple[Floats, Mask]:
    """Speech with a pause or another sound in it, or no speech at all; and where the speech is."""
    samples = excerpt(voice, _LENGTH, rng)
    samples /= samples.std() + 1e-6
    start, end = np.sort(rng.integers(-_LENGTH // 4, _LENGTH * 5 // 4, 2)).clip(0, _LENGTH)
    start, end = ((0, _LENGTH), (0, 0), (start, end))[rng.choice(3, p=(0.4, 0.15, 0.45))]
    samples[start:end] = 0
    speaking = (samples.reshape(-1, _HOP) ** 2).mean(axis=1) > 0.005
    speaking = ndimage.binary_closing(np.pad(speaking, 8, "edge"), np.ones(9))[8:-8]
    if material.music and speaking.any() and rng.random() < 0.25:
        samples += _at_any_speed(material.music, rng) * 10 ** (-rng.uniform(3, 20) / 20)
    elif end - start == _LENGTH or rng.random() < 0.4:
        other = _other_sound(material, rng)
        samples[start:end] = other[start:end] / (other.std() + 1e-6) * 10 ** rng.uniform(-1.5, 0.3)
    return samples, speaking


def train_detector(network: DetectorNetwork, material: Material, steps: int) -> Iterator[float]:
    """Fit `network` in place, yielding each step's loss."""
    rng, voices = np.random.default_rng(0), material.voices
    augmenter = Augmenter(
        _LENGTH, material.noises, material.rooms, colour_db=4, clean_share=0.5, distant_share=0.25
    )
    hidden = [weight for weight in network.parameters() if weight.ndim == 2 and len(weight) > 1]
    others = [weight for weight in network.parameters() if weight.ndim == 1 or len(weight) == 1]
    optimisers = [Muon(hidden, lr=0, weight_decay=0.05), torch.optim.AdamW(others, weight_decay=0)]
    shares = np.sqrt([len(voice) for voice in voices])
    for step in range(steps):
        speakers = rng.choice(len(voices), _BATCH, p=shares / shares.sum())
        samples, speaking = zip(
            *(_example(voices[s], material, rng) for s in speakers), strict=True
        )
        heard = augmenter.degrade(fft.rfft(np.array(samples)), rng)
        feats = torch.from_numpy(np.array([DETECTOR_BANK.log_energies(crop) for crop in heard]))
        length = rng.choice([40, feats.shape[1], feats.shape[1]])  # Short clips are mostly edge.
        targets = torch.from_numpy(as_float32(np.array(speaking)[:, :length]))
        loss = nn.functional.binary_cross_entropy_with_logits(network(feats[:, :length]), targets)
        loss.backward()
        take_step(optimisers, float(np.interp((step + 0.5) / steps, (0, 0.05, 1), (0, 0.012, 0))))
        yield float(loss.detach())
