"""Clips of two voices, a voice under two names, and two voices under one."""

import numpy as np
import pytest
from support import RATE, SHARED, audio, clip, needs_shared, samples, silence

import earmark
from earmark import Excerpt, Gallery
from earmark.assets import ASSETS
from earmark.audio.decode import read_audio
from earmark.diarization.clips import Tally
from earmark.errors import InputError, UnknownSpeakerError, WrongVoiceError
from earmark.speech.clips import Speech, read_speech

CASES = SHARED / "cases"


def test_a_tallys_ratio_is_that_of_the_mean_cosines():
    vectors = np.random.default_rng(0).normal(1, 1, (9, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    first, second = vectors[:4], vectors[4:]
    within = [a @ b for g in (first, second) for a in g for b in g if (a != b).any()]
    expected = (first @ second.T).mean() / np.mean([*within, 0.57, 0.57])
    assert Tally(first.sum(0), 4).ratio(Tally(second.sum(0), 5)) == pytest.approx(expected)


@pytest.mark.parametrize("before", [0, 3, 7])
def test_a_command_over_a_television_is_its_speakers(before, gallery):
    member, television = (
        read_audio(ASSETS / "cohort" / f"libri-{n}.opus").samples for n in (1040, 103)
    )
    enrolment, words = np.split(member, [5 * RATE])
    gallery.enroll("reader", audio(enrolment))
    command = audio(television[: before * RATE], words, television[before * RATE :])
    result = gallery.identify(command)
    assert result.speaker == "reader"
    assert 0.1 < result.speaker_share < 0.45
    assert gallery.verify("reader", command).decision == "unknown"


def test_of_two_members_the_one_who_speaks_more_is_named(shared_gallery):
    june, carlo = np.tile(samples("june-2"), 4), samples("carlo-2")
    result = shared_gallery.identify(audio(carlo, june, carlo))
    assert (result.speaker, result.speaker_share) == ("june", pytest.approx(0.67, abs=0.08))
    assert shared_gallery.identify(audio(june)).speaker_share == 1


@pytest.mark.parametrize("order", [1, -1])
def test_half_a_stranger_passes_neither_verify_nor_compare(order, shared_gallery):
    halves = audio(*[samples("carlo-2", 0, 4), samples("june-2", 0, 4)][::order])
    result = shared_gallery.verify("june", halves)
    assert (result.decision, result.speaker, result.speaker_share) == (
        "unknown",
        None,
        pytest.approx(0.5, abs=0.11),
    )
    for other in ("june-1", "june-3"):  # Longer than the halves, and shorter.
        assert earmark.compare(halves, clip(other)).decision == "unknown"


def test_two_voices_are_refused_with_their_times_on_the_players_clock(tmp_path):
    recording = audio(silence(70), samples("june-2", 0, 8), silence(4), samples("carlo-2", 0, 8))
    gallery, times = (
        Gallery(tmp_path / "voices.db"),
        r"1:10-1:(1[78]|2[23]); another at 1:(1[78]|2[23])-1:30",
    )
    for source in (recording, Excerpt(recording, ((65, 79), (81, 90)))):
        with pytest.raises(WrongVoiceError, match=f"2 voices: one at {times}"):
            gallery.enroll("both", source)
    assert gallery.enroll_many({"both": [recording]})[0].errors
    assert not list(tmp_path.iterdir())
    assert len(gallery.enroll("both", recording, force=True).odd_clips) == 1


@needs_shared
def test_a_reader_who_changes_manner_is_one_voice(tmp_path):
    chapters = sorted((SHARED / "dev" / "voices" / "7697").iterdir())
    for number, chapter in enumerate(chapters):
        speech = Speech.join(read_speech(file) for file in sorted(chapter.iterdir()))
        assert Gallery(tmp_path / f"{number}.db").enroll("reader", speech.head(20).audio).added == 1


def test_a_clip_under_a_second_name_is_refused(gallery, tmp_path):
    with pytest.raises(WrongVoiceError, match="enrolled as june"):
        gallery.enroll("Juniper", clip("june-1"))
    both = Gallery(tmp_path / "new.db").enroll_many({name: [clip("june-3")] for name in "ab"})
    assert [(each.added, len(each.errors)) for each in both] == [(1, 0), (0, 1)]
    assert gallery.enroll("Juniper", clip("june-1"), force=True).added == 1


def test_one_voice_under_two_names_is_pointed_out_and_can_be_merged(gallery):
    assert gallery.enroll("Irina", clip("ivrvoice-1")).sounds_like == ()
    assert gallery.enroll("Charles", clip("carlo-2")).sounds_like == ("carlo",)
    gallery.merge("Charles", "carlo")
    assert [(s.name, len(s.clips)) for s in gallery.speakers() if "ar" in s.name] == [("carlo", 2)]
    once = Gallery(gallery.path.with_name("once.db"))
    once.enroll("carlo", clip("carlo-1"), clip("carlo-2"))
    merged = gallery.enrolled()
    assert (merged.voiceprints[merged.names.index("carlo")] == once.enrolled().voiceprints).all()
    with pytest.raises(UnknownSpeakerError):
        gallery.merge("Charles", "carlo")
    with pytest.raises(InputError):
        gallery.merge("carlo", "carlo")


def test_repeats_are_counted_on_a_new_gallery_too(tmp_path):
    (outcome,) = Gallery(tmp_path / "voices.db").enroll_many({"june": [clip("june-3")] * 2})
    assert (outcome.added, outcome.repeated) == (1, 1)


@needs_shared
@pytest.mark.parametrize("engine", ["builtin", "lda-vq"])
def test_a_stranger_is_refused_as_a_second_clip(engine, tmp_path):
    gallery = Gallery(tmp_path / "voices.db", engine)
    with pytest.raises(WrongVoiceError, match=r"bob\.opus: this sounds like somebody other"):
        gallery.enroll("ada", CASES / "ada.opus", CASES / "bob.opus")
    gallery.enroll("ada", CASES / "ada.opus")
    (outcome,) = gallery.enroll_many({"ada": [CASES / "bob.opus"]})
    assert (outcome.added, len(outcome.errors), outcome.clips) == (0, 1, 1)


@needs_shared
def test_the_shared_cases(run):
    for name in ("ada", "bob"):
        run("enroll", name, CASES / f"{name}.opus")
    (heard,) = run("identify", "--json", CASES / "ada-then-television.opus").objects
    assert (heard["speaker"], heard["speaker_share"]) == ("ada", pytest.approx(0.2, abs=0.05))
    run("verify", "ada", CASES / "stranger-then-ada.opus", status=1)
    assert "2 voices" in run("enroll", "both", CASES / "two-voices.opus", status=2).stderr
    run("enroll", "both", CASES / "two-voices.opus", "--force")
