"""Batches in which strangers share a channel, and the loss that is taken over them."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import fft, signal, special
from support import RATE, samples

from earmark.arrays import unit_length
from earmark.audio.codecs import G723_1
from earmark.audio.signal import Audio
from earmark.audio.wav import to_pcm16
from earmark.speech.clips import Speech
from earmark.training import recipe
from earmark.training.augment import Augmenter
from earmark.training.balance import balanced
from earmark.training.batches import Batches
from earmark.training.material import Material


def test_a_household_shares_its_channel_and_the_next_has_another():
    spectra = np.tile(fft.rfft(samples("june-1")[RATE : RATE + 8000]), (12, 1))
    heard = Augmenter(8000).degrade(spectra, np.random.default_rng(0), household=4)
    for household in heard.reshape(3, 4, -1):
        np.testing.assert_allclose(household, np.tile(household[0], (4, 1)), atol=0.1)
    assert np.corrcoef(heard[::4])[np.triu_indices(3, 1)].max() < 0.99


def test_a_household_comes_from_one_corpus_and_a_step_gives_one_batch():
    voice = to_pcm16(samples("june-3")[: 2 * RATE])
    speakers = {f"{corpus}-{number}": voice for corpus in "ab" for number in range(6)}
    stage = replace(recipe.FINE_TUNING[0], crop_seconds=0.5, batch=32, codec_share=1)
    batches = Batches(Material.of(speakers, [], [], [], None), stage)
    batch = batches(7)
    from_second_corpus = batch.speakers >= 6
    assert set(from_second_corpus.sum(axis=1)) == {0, stage.household}
    assert np.isfinite(batch.feats).all()
    np.testing.assert_array_equal(batches(7).feats, batch.feats)


def test_crops_keep_to_one_half_of_the_speech_and_steps_take_turns():
    times = np.arange(RATE) / RATE
    low, high = (to_pcm16(0.5 * np.sin(2 * np.pi * hz * times)) for hz in (700, 2500))
    material = Material.of(dict.fromkeys("ab", np.concatenate([low, high])), [], [], [], None)
    stage = recipe.Stage(2, (0, 0), (0, 0), 0.5, 16, clean_share=1, is_cross_half=True)
    for step in (0, 1):
        batch = Batches(material, stage)(step)
        is_high = batch.feats.mean(axis=1).argmax(axis=1) > 36  # That band is at 1.5 kHz.
        assert batch.half == step
        assert set(is_high) == {bool(step)}


def test_a_crop_is_judged_by_the_other_half_and_moves_only_its_own():
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from earmark.training.losses import CrossHalfClassifier

    rng, classifier, labels = np.random.default_rng(0), CrossHalfClassifier(5), np.array([3, 1])
    centres, units = (unit_length(rng.normal(size=(*rows, 192))) for rows in ((2, 5), (2,)))
    classifier.centres.copy_(torch.tensor(centres))
    loss = classifier(torch.tensor(7 * units).float(), torch.tensor(labels), 0.2, half=0)
    logits = 30 * (units @ centres[1].T - 0.2 * np.eye(5)[labels])
    expected = -special.log_softmax(logits, axis=1)[[0, 1], labels].mean()
    assert float(loss) == pytest.approx(expected, rel=1e-4)
    centres[0, labels] = unit_length(centres[0, labels] + 0.25 * units)
    np.testing.assert_allclose(classifier.centres, centres, atol=1e-6)


def test_a_corpus_of_men_gives_half_its_draws_to_its_one_woman():
    man, woman = (to_pcm16(samples(name)) for name in ("carlo-1", "allison-1"))
    man = signal.resample_poly(man, 5, 4)  # His own pitch is near the dividing line.
    voices, corpora = [man, man, man, woman, woman, woman, man], np.array([0, 0, 0, 0, 1, 1, 1])
    shares = balanced(np.ones(7), voices, corpora)
    np.testing.assert_allclose(shares, [2 / 3, 2 / 3, 2 / 3, 2, 1, 1, 1])


def test_a_codec_keeps_the_time_and_narrows_the_band():
    speech = samples("june-3")
    heard = G723_1(Audio(speech, RATE)).samples
    assert len(heard) == pytest.approx(len(speech), abs=0.05 * RATE)
    assert Speech(heard).narrowband
    assert not Speech(speech).narrowband


def test_housemate_similarity_is_a_soft_maximum_over_different_people():
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from earmark.training.losses import housemate_similarity

    rng = np.random.default_rng(0)
    embeddings, speakers = rng.normal(size=(3, 4, 8)), rng.integers(3, size=(3, 4))
    units = embeddings / np.linalg.norm(embeddings, axis=2, keepdims=True)
    cosines = [
        units[house, a] @ units[house, b]
        for house in range(3)
        for a, b in permutations(range(4), 2)
        if speakers[house, a] != speakers[house, b]
    ]
    found = housemate_similarity(torch.tensor(embeddings), torch.tensor(speakers))
    assert float(found) == pytest.approx(np.log(np.mean(np.exp(5 * np.array(cosines)))) / 5)
