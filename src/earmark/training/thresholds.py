"""Calibrating a trained network on speakers that it never heard.

The shipped cohort will not do: a network pushes apart the speakers it was trained on, so their
scores understate real impostors'.
"""

from dataclasses import replace

import numpy as np

from earmark.arrays import Floats, as_float32
from earmark.audio.channels import through_telephone
from earmark.audio.signal import full_scale
from earmark.engines.cosine import CosineEngine
from earmark.runtime.threads import parallel_map
from earmark.scoring import cohort
from earmark.scoring.thresholds import Thresholds
from earmark.speech.clips import Speech
from earmark.training.material import Material, corpora_of

#: Held-out speakers are few, so each is heard this often, from other speech where there is any.
_ROUNDS = 3


def fit_thresholds(engine: CosineEngine, material: Material) -> Thresholds:
    corpora = corpora_of(material.held_out)
    clips = [
        Speech(full_scale(samples)).clips(3 * cohort.PIECE_SECONDS)
        for samples in material.held_out.values()
    ]
    speakers = np.tile(np.arange(len(clips)), _ROUNDS)
    voices = [clips[s][n // len(clips) % len(clips[s])] for n, s in enumerate(speakers.tolist())]
    # Impostors come from the speaker's own corpus. They share a language and a kind of
    # microphone, as a real gallery's strangers do.
    impostors = (corpora[speakers, None] == corpora[speakers]) & (speakers[:, None] != speakers)
    centres = _mean_embeddings(engine, material.typical_clips(600))
    # The vectors that ship are the shipped cohort's, so that no other speaker's voiceprint does.
    background = cohort.background_of(engine, cohort.hear(engine, cohort.shipped_cohort()), centres)
    calibration = cohort.fit_cohort(
        engine.using(background), cohort.hear(engine, voices), impostors
    )
    return Thresholds.of(engine, background, replace(calibration, origin="held-out"))


def _mean_embeddings(engine: CosineEngine, clips: list[Speech]) -> Floats:
    """[wideband or narrowband, size]."""

    def both_bands(index: int) -> list[Floats]:
        call = through_telephone(clips[index].audio, np.random.default_rng(index))
        network = engine.embedders[0]
        return [network.embed(clips[index], False), network.embed(Speech(call.samples), True)]

    return as_float32(np.mean(parallel_map(both_bands, range(len(clips))), axis=0))
