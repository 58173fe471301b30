"""A batch of the speaker network's training: households of strangers, each in one place."""

from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, Ints
from earmark.audio.signal import SPEECH_RATE
from earmark.features.kaldi import POVEY_BANK
from earmark.training.augment import SPEEDS, Augmenter
from earmark.training.material import Material
from earmark.training.recipe import Stage
from earmark.training.sessions import vary_channel, vary_delivery


@dataclass(frozen=True, eq=False)
class Batch:
    #: [crops, frames, bands]. The crops of a household are neighbours.
    feats: Floats
    #: [households, people].
    speakers: Ints
    #: [crops]: a speaker at each speed is a class.
    classes: Ints
    #: The half of each speaker's speech that the crops are from, if they keep to one.
    half: int | None


class Batches:
    """Call it with a step to get that step's batch, so that a resumed run sees the same ones."""

    def __init__(self, material: Material, stage: Stage) -> None:
        self._material, self._stage = material, stage
        shares = material.balanced_shares if stage.is_balanced else material.shares
        self._shares = shares / shares.sum()
        length = round(stage.crop_seconds * SPEECH_RATE)
        self._augmenter = Augmenter(
            length,
            material.noises + material.music,
            material.rooms,
            stage.colour_db,
            stage.clean_share,
        )

    def __call__(self, step: int) -> Batch:
        stage, rng = self._stage, np.random.default_rng(step)
        speakers = np.array([self._household(rng) for _ in range(stage.batch // stage.household)])
        speeds = rng.integers(len(SPEEDS), size=speakers.size)
        half = step % 2 if stage.is_cross_half else None
        voices = self._material.voices if half is None else self._material.halves[half]
        spectra = self._augmenter.spectra([voices[each] for each in speakers.ravel()], speeds, rng)
        heard = self._augmenter.degrade(
            spectra, rng, stage.telephone_share, stage.household, stage.codec_share
        )
        feats = np.array([POVEY_BANK.log_energies(crop) for crop in heard])
        for crop in feats:
            vary_delivery(crop, stage, rng)
        for household in np.split(feats, len(speakers)):
            vary_channel(household, stage, rng)
        return Batch(feats, speakers, speakers.ravel() * len(SPEEDS) + speeds, half)

    def _household(self, rng: np.random.Generator) -> Ints:
        """People of one corpus. They share a language, an age or a script, as real ones do."""
        corpora = self._material.corpora
        shares = self._shares * (corpora == rng.choice(corpora, p=self._shares))
        return rng.choice(len(shares), self._stage.household, p=shares / shares.sum())
