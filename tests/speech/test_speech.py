import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, SHARED, VOICES, audio, clip, encode, needs_shared, samples, silence

from earmark.audio.channels import random_room, through_room, with_noise
from earmark.errors import NotEnoughSpeechError
from earmark.speech import detector
from earmark.speech.clips import read_speech, speech_pieces
from earmark.speech.detector import detect, detect_blocks

SECONDS = np.arange(5 * RATE) / RATE
NOISES = {
    "zeros": 0 * SECONDS,
    "hiss": np.random.default_rng(0).normal(0, 0.1, len(SECONDS)),
    "hum": sum(np.sin(2 * np.pi * 50 * k * SECONDS) / k / 4 for k in range(1, 12)),
    "tone": np.sin(2 * np.pi * 440 * SECONDS) / 2,
    "beeps": np.sin(2 * np.pi * 900 * SECONDS) * (SECONDS % 0.5 < 0.25) / 2,
    "sweep": np.sin(2 * np.pi * (100 + 300 * SECONDS) * SECONDS) / 2,
}


@pytest.mark.parametrize("name", NOISES)
def test_noise_never_matches_and_is_never_enrolled(name, gallery):
    assert gallery.identify(audio(NOISES[name])).decision == "not_enough_speech"
    with pytest.raises(NotEnoughSpeechError):
        gallery.enroll(name, audio(NOISES[name]))


@needs_shared
def test_dogs_rain_and_other_recorded_noise_never_match_or_enrol(gallery):
    noises = sorted((SHARED / "dev" / "noise").iterdir())
    assert {result.speaker for result in gallery.identify_many(noises)} == {None}
    assert not any(outcome.added for outcome in gallery.enroll_many({n.stem: [n] for n in noises}))


def test_speech_is_found_where_it_is_at_any_level():
    for gain in (1, 0.003):
        speaking = detect(
            gain * np.concatenate([silence(2), samples("carlo-3", 0, 3), silence(2)])
        ).speaking
        assert speaking[110:240].mean() > 0.9
        assert not speaking[:88].any()
        assert not speaking[264:].any()


def tune(seed):
    """A reed with vibrato, over a plucked bass."""
    rng, note = np.random.default_rng(seed), (SECONDS * 4).astype(int)
    pitch = 220 * 2 ** (rng.integers(-5, 8, 20)[note] / 12) * (1 + 0.01 * np.sin(35 * SECONDS))
    phase, age = 2 * np.pi * np.cumsum(pitch) / RATE, SECONDS % 0.25
    reed = sum(np.sin(k * phase) / k * rng.uniform(0.2, 1) for k in range(1, 14))
    bass = np.sin(2 * np.pi * 110 * SECONDS) * np.exp(-6 * (SECONDS % 0.5))
    return (0.2 * (reed * np.minimum(age * 40, 1) * (age < 0.21) + bass)).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
def test_music_is_not_speech_and_speech_over_it_keeps_its_speaker(seed, shared_gallery):
    assert not detect(tune(seed)).speaking.any()
    mixed = with_noise(audio(samples("june-3")), np.random.default_rng(seed), 10, tune(seed))
    assert detect(mixed.samples).speaking.mean() > 0.85
    assert shared_gallery.identify(mixed, closed_set=True).speaker == "june"


def test_speech_from_across_a_hall_is_heard():
    rng, kept = np.random.default_rng(0), []
    for voice in VOICES:
        hall = through_room(audio(samples(f"{voice}-3")), rng, random_room(RATE, rng, distant=True))
        kept.append(detect(with_noise(hall, rng, 15).samples).audible.mean())
    assert min(kept) > 0.8


def test_blocks_of_any_size_give_the_offline_result():
    signal = np.concatenate(
        [part for voice in VOICES for part in (samples(f"{voice}-1"), silence(4.3))]
    )
    for size in (len(signal), 77_777):
        blocks = list(detect_blocks(np.array_split(signal, len(signal) // size)))
        assert len(blocks) > 1
        np.testing.assert_array_equal(
            np.concatenate([b.speaking for b in blocks]), detect(signal).speaking
        )
        np.testing.assert_array_equal(np.concatenate([b.samples for b in blocks]), signal)


def test_long_speech_comes_in_bounded_pieces():
    pieces = [piece.seconds for piece in speech_pieces(audio(np.tile(samples("june-1"), 6)))]
    assert 10 <= min(pieces) <= max(pieces) <= 30
    assert sum(pieces) == pytest.approx(6 * read_speech(clip("june-1")).seconds, rel=0.03)


def test_bandwidth_is_judged_from_the_sound_not_the_header(tmp_path):
    call = encode(tmp_path / "call.wav", samples("june-3", rate=8000), "pcm_mulaw", 8000)
    assert read_speech(call).narrowband
    assert read_speech(clip("carlo-telephone")).narrowband
    assert not read_speech(clip("june-3")).narrowband


@given(st.integers(1, 300), st.integers(0, 99))
def test_flags_follow_from_the_odds_as_window_sums_say(frames, seed):
    def sums(values, reach):
        return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach]

    rng = np.random.default_rng(seed)
    odds = (sums(rng.normal(size=frames), 4) - 1).astype(np.float32)
    vouched = (odds > 0) & (sums(sums(odds, 4) > 2.75 * 9, 40) > 0)
    np.testing.assert_array_equal(detector._speaking(odds), sums(vouched, 5) > 0)


@needs_shared
def test_speech_too_faint_to_be_sure_of_is_ranked_but_held_to_a_far_stricter_rate(shared_gallery):
    noises = sorted((SHARED / "dev" / "noise").iterdir())
    faint = [noise for noise in noises if next(speech_pieces(noise)).is_faint]
    assert 0 < len(faint) < len(noises) / 8
    usual = shared_gallery.identify(clip("june-3")).threshold
    for result in shared_gallery.identify_many(faint):
        assert (result.decision, result.threshold > usual + 1.5) == ("unknown", True)
    assert shared_gallery.identify(faint[0], closed_set=True).decision == "not_enough_speech"
