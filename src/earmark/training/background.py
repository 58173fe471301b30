"""Fitting the background of the `classic` engine: LDA, the UBM and the nuisance directions."""

from dataclasses import replace

import numpy as np

from earmark.arrays import Floats, Ints, as_float32, unit_length
from earmark.audio.signal import SPEECH_RATE
from earmark.embedding.supervector import Background, features
from earmark.features.kaldi import PCM_SCALE
from earmark.models import Lda, Mixture
from earmark.runtime.threads import parallel_map, slices
from earmark.training.augment import Augmenter, excerpt
from earmark.training.material import Material

#: Wideband, then narrowband.
_COMPONENTS = (256, 128)
_NUISANCE_DIRECTIONS, _TRAIT_DIRECTIONS = 30, 34
_CROPS, _CROP_SAMPLES = 2000, 3 * SPEECH_RATE


def fit_background(material: Material, narrowband: bool) -> Background:
    rng = np.random.default_rng(0)
    augmenter = Augmenter(_CROP_SAMPLES, material.noises, material.rooms, clean_share=0.7)
    voices, crops = material.voices, min(_CROPS, 20 * len(material.voices))

    def heard(speakers: Ints) -> list[Floats]:
        frames: list[Floats] = []
        for part in slices(len(speakers), 128):
            spectra = augmenter.spectra(
                [voices[s] for s in speakers[part]], 0 * speakers[part], rng
            )
            waves = augmenter.degrade(spectra, rng, telephone_share=float(narrowband)) / PCM_SCALE
            frames += parallel_map(lambda wave: features(wave, narrowband), waves)
        return frames

    speakers = rng.choice(len(voices), crops, p=material.focused_shares)
    as_recorded = [excerpt(voices[s], _CROP_SAMPLES, rng) / PCM_SCALE for s in speakers]
    clips = (
        heard(speakers)
        if narrowband
        else parallel_map(lambda wave: features(wave, False), as_recorded)
    )
    pooled = np.vstack([frames[::3] for frames in clips])
    # MFCC and LPC cepstra say much the same, and LDA would blow up the noise between them.
    projection = as_float32(
        Lda.fit(clips).matrix.T if narrowband else np.diag(1 / pooled.std(axis=0))
    )
    ubm = Mixture.fit(pooled @ projection, _COMPONENTS[narrowband], rounds=20)
    size, none = ubm.means.size, np.zeros((0, ubm.means.size))
    bare = Background(projection, ubm.weights, ubm.means, ubm.variances, np.zeros(size), none, none)
    # Two clips of each voice, through different channels.
    shifts = np.array([parallel_map(bare.shifts, heard(speakers)) for _ in range(2)])
    centre = shifts.mean(axis=(0, 1))
    pairs = unit_length(shifts - centre)
    nuisance = _main_directions(pairs[0] - pairs[1], _NUISANCE_DIRECTIONS)
    voice_parts = pairs.sum(axis=0)
    traits = _main_directions(voice_parts - voice_parts @ nuisance.T @ nuisance, _TRAIT_DIRECTIONS)
    return replace(bare, centre=centre, nuisance=nuisance, traits=traits)


def _main_directions(vectors: Floats, count: int) -> Floats:
    """The Gram matrix is far smaller than the covariance, and gives the same directions."""
    return unit_length(np.linalg.eigh(vectors @ vectors.T)[1][:, -count:].T @ vectors)
