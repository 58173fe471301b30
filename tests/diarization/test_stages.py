"""The pipeline's arithmetic, each part against a naive twin or a known answer."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import meeting

from earmark.arrays import unit_length
from earmark.audio.decode import ChannelBlock, Origin
from earmark.diarization.channels import blocks_of
from earmark.diarization.clustering import Embedded, cluster
from earmark.diarization.frames import SpeechFrames
from earmark.diarization.pieces import cut_pieces
from earmark.diarization.pipeline import diarize
from earmark.diarization.rebuilding import with_unknown_voice
from earmark.diarization.resegmentation import viterbi
from earmark.diarization.result import Diarization, Segment
from earmark.diarization.segmenters import NOBODY
from earmark.diarization.settings import DEFAULT_SETTINGS, Settings, SpeakerCount
from earmark.diarization.spans import changes, merged, without
from earmark.errors import InputError
from earmark.speech.detector import HOP

SPANS = st.lists(
    st.tuples(st.integers(0, 40), st.integers(1, 9)).map(lambda s: (s[0], sum(s))), max_size=6
)


def moments(spans):
    return {moment for start, end in spans for moment in range(start, end)}


@given(SPANS, SPANS)
def test_span_arithmetic_agrees_with_sets(spans, holes):
    assert moments(merged(spans)) == moments(spans)
    left = without(spans, holes)
    assert moments(left) == moments(spans) - moments(holes)
    assert all(earlier[1] < later[0] for earlier, later in pairwise(left))


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_finds_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(6, 3)).astype("f4"), rng.uniform(0, 2, 6).astype("f4")

    def total(path):
        return scores[range(6), path].sum() - costs[1:] @ (np.diff(path) != 0)

    assert tuple(viterbi(scores, costs)) == max(product(range(3), repeat=6), key=total)


@given(st.lists(st.integers(1, 30 * HOP), min_size=1, max_size=8))
def test_blocks_own_each_sample_once_however_it_was_decoded(sizes):
    settings = Settings(block_seconds=0.4, margin_seconds=0.06, segmenter_window_seconds=0.1)
    ramp = np.arange(sum(sizes), dtype=np.float32)
    parts = np.split(ramp, np.cumsum(sizes)[:-1])
    blocks = list(
        blocks_of((ChannelBlock(p[None], (Origin(None, None),)) for p in parts), settings)
    )
    own = [b.samples[0, b.own.start * HOP : b.own.stop and b.own.stop * HOP] for b in blocks]
    assert np.array_equal(np.concatenate(own), ramp)
    assert all(block.samples[0, 0] == block.first_frame * HOP for block in blocks)
    assert blocks[-1].end_sample == len(ramp)


def made_up_pieces(people, seconds, half_noise_seconds, size=192):
    rng, seconds = np.random.default_rng(0), np.array(seconds, float)
    voices = unit_length(rng.normal(size=(max(people) + 1, size)))[people]
    noise = unit_length(rng.normal(size=voices.shape))
    vectors = unit_length(voices + noise * np.sqrt(half_noise_seconds / seconds)[:, None])
    # The drafts have lumped the last person in with the first.
    drafts, zeros = np.array(people) % max(people), np.zeros(len(people), int)
    return Embedded(vectors, seconds, zeros, drafts, zeros + NOBODY)


def partition(labels):
    return {frozenset(np.flatnonzero(np.array(labels) == label)) for label in set(labels)}


@pytest.mark.parametrize("half_noise_seconds", [0.4, 1.3, 3])
def test_a_visitor_is_found_whether_the_network_is_sharp_or_noisy(half_noise_seconds):
    people = [0, 1] * 8 + [2]
    pieces = made_up_pieces(people, [3, 3, 2, 2, 1, 1, 0.5, 0.5] * 2 + [1.5], half_noise_seconds)
    assert partition(cluster(pieces, SpeakerCount(), DEFAULT_SETTINGS)[0]) == partition(people)


def test_a_limit_on_voices_costs_the_one_who_says_least():
    people = [0, 1] * 8 + [2]
    voices, _ = cluster(made_up_pieces(people, [2] * 17, 1), SpeakerCount(1, 2), DEFAULT_SETTINGS)
    assert partition(voices[:-1]) == partition(people[:-1])


@pytest.mark.parametrize("numbers", [(0,), (101,), (2.5,), (None, 3, 2), (1, 2), (5, None, 4)])
def test_impossible_numbers_of_speakers_are_refused(numbers):
    with pytest.raises(InputError, match="speakers"):
        SpeakerCount.of(*numbers)


def test_a_pause_ends_a_turn_only_if_it_is_long_or_answered():
    spans = [
        (0, 2, 0),
        (2.5, 4, 0),
        (3, 3.5, 1),
        (4.2, 5, 0),
        (5.1, 5.6, 1),
        (5.7, 7, 0),
        (9, 10, 0),
    ]
    found = Diarization(10, "", tuple(Segment(*span) for span in spans), (None, None))
    assert [(turn.start, turn.end) for turn in found.turns() if turn.voice == 0] == [
        (0, 5),
        (5.7, 7),
        (9, 10),
    ]
    assert [(s.start, s.end) for s in found.clean_segments(0)[:3]] == [(0, 2), (2.5, 3), (3.5, 4)]
    assert found.clean_segments(1) == [Segment(5.1, 5.6, 1)]


def made_up_frames(times, **arrays):
    count = len(times)
    plain = {
        "channels": np.zeros(count, int),
        "overlap": np.zeros(count),
        "local_speakers": np.full((count, 2), NOBODY),
        "lulls": np.zeros(count, bool),
        "breaks": np.zeros(count, bool),
    }
    return SpeechFrames(times, cepstra=None, windows=None, embeddings=None, **plain | arrays)


@pytest.mark.parametrize(("silent_frames", "pieces"), [(0, 1), (20, 2)])
def test_silence_within_a_lull_counts_towards_the_pause_that_parts_pieces(silent_frames, pieces):
    places = np.arange(110)
    lulls = (places >= 50) & (places < 60)
    times = places + silent_frames * (places >= 55)
    frames = made_up_frames(times, lulls=lulls, breaks=changes(lulls))
    assert len(cut_pieces(frames, np.zeros(110, int), DEFAULT_SETTINGS)) == pieces


@pytest.mark.parametrize(
    ("length", "probability", "given"), [(100, 0.97, 100), (30, 0.97, 0), (100, 0.8, 0)]
)
def test_somebody_who_only_speaks_under_others_is_a_voice_if_it_is_sure(length, probability, given):
    places = np.arange(1000)
    frames = made_up_frames(places, overlap=probability * (places < length))
    second = with_unknown_voice(frames, np.full(1000, NOBODY), 1, DEFAULT_SETTINGS)
    assert (second == 1).sum() == given


def test_the_shortcuts_of_long_recordings_change_little(shared_gallery):
    sound, truth = meeting(("carlo-2", 0, 7), ("allison-2", 0, 7), ("carlo-3", 0, 4))
    small = Settings(block_seconds=4, search_seconds=5, most_linked=20, gmm_seconds=4)
    engine = shared_gallery.enrolled().recogniser.engine
    turns = diarize(sound, engine, settings=small).turns()
    assert [turn.end for turn in turns] == pytest.approx([end for *_, end in truth], abs=0.5)
    assert turns[0].voice == turns[2].voice != turns[1].voice


def test_more_speakers_than_there_is_speech_for(shared_gallery):
    found = shared_gallery.diarize(meeting(("carlo-2", 0, 5))[0], speakers=100)
    assert {segment.voice for segment in found.segments} == set(range(len(found.voices)))
