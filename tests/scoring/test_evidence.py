from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from support import RATE, VOICES, clip

from earmark.assets import ASSETS
from earmark.audio.channels import Room
from earmark.engines.base import Scorer, Scores
from earmark.engines.probe import Probe
from earmark.formats.packing import pack, unpack
from earmark.scoring import cohort
from earmark.scoring.calibration import BandStatistics, Calibration
from earmark.scoring.evidence import Novelty
from earmark.scoring.normalisation import Normaliser
from earmark.scoring.recogniser import builtin_recogniser
from earmark.speech.clips import Speech, read_speech

UNIT = Calibration([[0.0] * 5] * 2, [[1.0] * 5] * 2, bands=(BandStatistics(0, 1.0),) * 2)


def test_two_people_in_one_room_have_nearer_floors_than_one_person_in_two():
    rng = np.random.default_rng(0)
    rooms = [Room.random(RATE, rng) for _ in range(8)]
    voices = [read_speech(clip(f"{voice}-3")).audio for voice in VOICES]
    heard = [[Speech(room(voice, rng).samples).channel for voice in voices] for room in rooms]

    def distance(a, b):
        return a.distances_db(b.floor_db[None, None])[0]

    within = np.median([distance(room[0], other) for room in heard for other in room[1:]])
    between = np.median([distance(a[0], b[0]) for a, b in combinations(heard, 2)])
    assert within < 2.5 < 4 < between


def test_a_voice_outside_the_cohorts_space_is_novel():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(161, 64)) * (np.arange(64) < 24)
    outsider = rng.normal(size=64)
    novelty = Novelty(vectors[1:] / np.linalg.norm(vectors[1:], axis=1, keepdims=True))
    assert [novelty(v / np.linalg.norm(v)) for v in (vectors[0], outsider)] == [0, 1]


def test_novelty_agrees_with_leaving_each_speaker_out_in_turn():
    rng = np.random.default_rng(1)
    vectors = rng.normal(size=(41, 30)) * np.geomspace(1, 0.1, 30)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    ridge = 40 / 30 * np.eye(30)

    def distance(vector, others):
        return vector @ np.linalg.solve(others.T @ others + ridge, vector)

    usual = [distance(vectors[i], np.delete(vectors[:40], i, axis=0)) for i in range(40)]
    stretch = np.sqrt((np.mean(usual) + 1.7 * np.std(usual)) / distance(vectors[40], vectors[:40]))
    assert Novelty(vectors[:40])(stretch * vectors[40]) == pytest.approx(0.5)


class Crowd(Scorer):
    """Speakers whose scores against each other are `mutual`, heard `distance_db` from the clip."""

    def __init__(self, mutual, distance_db, silence):
        self.mutual, self.distance_db, self.silence = mutual, distance_db, silence

    def __call__(self, probe):
        raise NotImplementedError

    def channel_distances_db(self, probe, rows):
        return np.full(len(rows), self.distance_db)

    def gmm_silence(self, probe, row):
        return self.silence

    def mutual_scores(self, rows, narrowband):
        return self.mutual[:0] if narrowband else self.mutual


def normalised(values, mutual=(), distance_db=np.inf, novelty=0, silence=0, origin="cohort"):
    crowd, calibration = Crowd(np.array(mutual), distance_db, silence), replace(UNIT, origin=origin)
    normaliser = Normaliser(crowd, len(values), calibration, lambda _: novelty)
    return normaliser(Scores(np.array(values), np.zeros(len(values), bool)), Probe(3, False, ()))


def test_one_speakers_score_falls_as_the_channels_draw_together():
    distances = (9, 5, 3, 1.6, 0.5)
    scores = [normalised([5.0], distance_db=each, origin="held-out")[0] for each in distances]
    assert scores[0] == scores[1] > scores[2] > scores[3] == scores[4]
    assert scores[0] - scores[3] > 1.5
    assert normalised([5.0], distance_db=1.6)[0] < 5 - 2.3


def test_a_lone_speaker_needs_more_the_less_the_calibration_knows_of_strangers():
    scores = [normalised([5.0], origin=origin)[0] for origin in ("cohort", "held-out", "user")]
    assert scores[0] + 1 < scores[2] == 5
    assert scores[0] < scores[1] < scores[2]
    assert normalised([5.0, 0, 0, 0], [0] * 6)[0] > scores[0] + 0.8


def test_without_the_gmms_long_tail_only_high_scores_count_for_more():
    low, high = ([normalised([score], silence=s)[0] for s in (0, 1)] for score in (3.0, 5.0))
    assert low[1] < low[0] < 2.33 < high[0] < high[1]


def test_an_unfamiliar_voice_needs_more_even_where_the_gallery_shows_no_likeness():
    """One child among adults: their low scores say nothing of a visiting child's."""
    familiar, unfamiliar = (normalised([5.0, 0, 0, 0], [0] * 6, novelty=n)[0] for n in (0, 1))
    assert familiar - unfamiliar > 1


@pytest.mark.parametrize(("lift", "spread"), [(0, 1), (3, 1), (2, 1.5)])
def test_a_gallery_that_is_all_alike_shows_it_and_the_ranking_stays(lift, spread):
    rng, best = np.random.default_rng(0), []
    for _ in range(300):
        values = rng.normal(lift, spread, 30)
        scores = normalised(values, rng.normal(lift, spread, 435))
        assert scores.argsort().tolist() == values.argsort().tolist()
        best.append(scores.max())
    assert np.mean(best) == pytest.approx(2.04, abs=0.25)  # The best of 30 standard normals.


def test_a_stored_probe_scores_as_it_did(shared_gallery):
    enrolled = shared_gallery.enrolled()
    probe = enrolled.probe(read_speech(clip("june-3")))
    stored = unpack(pack(probe), Probe)
    np.testing.assert_array_equal(enrolled.scores(stored).values, enrolled.scores(probe).values)


def test_the_shipped_cohort_is_large_enough_and_small_enough():
    files = list((ASSETS / "cohort").iterdir())
    assert len(files) == builtin_recogniser().cohort.shape[1] >= 150
    assert sum(file.stat().st_size for file in files) <= 3_000_000
    assert read_speech(files[0]).seconds > 2.5 * cohort.PIECE_SECONDS
