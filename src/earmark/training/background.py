"""Fitting the background of the `classic` engine: LDA, the UBM and the nuisance directions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.arrays import Floats, Ints, as_float32, unit_length
from earmark.audio.signal import SPEECH_RATE
from earmark.engines.supervector import Background, features
from earmark.features.kaldi import PCM_SCALE
from earmark.kernels.threads import parallel_map, slices
from earmark.models import Lda, Mixture
from earmark.training.augment import Augmenter, excerpt
from earmark.training.material import Material

#: Wideband, then narrowband.
_COMPONENTS = (256, 128)
_NUISANCE_DIRECTIONS = 30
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
    size = ubm.means.size
    bare = Background(
        projection, ubm.weights, ubm.means, ubm.variances, np.zeros(size), np.zeros((0, size))
    )
    return _with_nuisance(bare, heard(speakers), heard(speakers))


def _with_nuisance(
    bare: Background, firsts: Sequence[Floats], seconds: Sequence[Floats]
) -> Background:
    """From two clips of each voice through different channels: how the two most often differ."""
    shifts = np.array([parallel_map(bare.shifts, clips) for clips in (firsts, seconds)])
    centre = shifts.mean(axis=(0, 1))
    differences = np.subtract(*unit_length(shifts - centre))
    # The Gram matrix is far smaller than the covariance, and gives the same directions.
    _, vectors = np.linalg.eigh(differences @ differences.T)
    return replace(
        bare,
        centre=centre,
        nuisance=unit_length(vectors[:, -_NUISANCE_DIRECTIONS:].T @ differences),
    )
