import numpy as np
import pytest
from support import RATE, audio, meeting, samples, silence, write_wav

from earmark import Audio, Excerpt, Gallery
from earmark.timeline.excerpts import excerpt_of

TURNS = [
    ("june-2", 0, 5),
    ("ivrvoice-2", 0, 4),
    ("carlo-2", 0, 3),
    ("june-3", 0, 3),
    ("ivrvoice-1", 0, 5),
    ("carlo-3", 0, 4),
]


def share_right(timeline, truth, labels):
    """Of the reference turns, less 0.25 s at either end."""
    moments = [
        (labels.get(voice, voice), t)
        for voice, start, end in truth
        for t in np.arange(start + 0.25, end - 0.25, 0.05)
    ]
    return np.mean(
        [
            any(u.speaker == who and u.start <= t < u.end for u in timeline.turns)
            for who, t in moments
        ]
    )


@pytest.mark.parametrize("engine", ["builtin", "classic", "lda-vq"])
def test_changes_with_no_pause_are_found_and_named(engine, gallery):
    gallery.use_engine(engine)
    sound, truth = meeting(*TURNS)
    timeline = gallery.timeline(sound)
    assert share_right(timeline, truth, {"ivrvoice": "guest-1"}) > 0.95
    assert {(t.speaker, t.enrolled) for t in timeline.turns} == {
        ("june", True),
        ("carlo", True),
        ("guest-1", False),
    }
    assert timeline.seconds == 24


def test_no_gallery_is_needed_and_none_is_made(tmp_path):
    sound, truth = meeting(*TURNS)
    timeline = Gallery(tmp_path / "none.db").timeline(sound)
    assert (
        share_right(timeline, truth, {"june": "guest-1", "ivrvoice": "guest-2", "carlo": "guest-3"})
        > 0.95
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("speakers", [1, 2, 3])
def test_the_number_of_speakers_can_be_given(speakers, tmp_path):
    timeline = Gallery(tmp_path / "none.db").timeline(meeting(*TURNS)[0], speakers=speakers)
    assert len(timeline.talk_seconds) == speakers


def test_one_voice_stays_one_over_many_blocks(shared_gallery):
    sound = audio(*[samples(f"allison-{n}") for n in (1, 2, 3)] * 3)
    assert list(shared_gallery.timeline(sound).talk_seconds) == ["allison"]


def test_a_guest_enrolled_from_one_meeting_is_named_in_the_next(gallery):
    first, _ = meeting(*TURNS)
    gallery.enroll("Irina", excerpt_of(first, gallery.timeline(first), "guest-1"))
    second, truth = meeting(("carlo-2", 3, 9), ("ivrvoice-3", 0, 5), ("june-2", 5, 9))
    assert share_right(gallery.timeline(second), truth, {"ivrvoice": "Irina"}) > 0.95


@pytest.mark.parametrize("echo", [0, 0.05])
def test_a_call_uses_its_channels_even_where_both_talk(echo, shared_gallery):
    left = np.concatenate([samples("june-2", 0, 7), silence(5)])
    right = np.concatenate([silence(5), samples("carlo-2", 0, 7)])
    call = Audio(np.stack([left + echo * right, right + echo * left], axis=1), RATE)
    timeline = shared_gallery.timeline(call)
    assert {(turn.speaker, turn.channel) for turn in timeline.turns} == {("june", 1), ("carlo", 2)}
    assert timeline.talk_seconds == pytest.approx({"june": 7, "carlo": 7}, abs=0.6)
    assert shared_gallery.identify(Excerpt(call, ((7, 12),), channel=2)).speaker == "carlo"


def test_ordinary_stereo_is_not_taken_for_a_call(shared_gallery):
    mono = meeting(*TURNS)[0]
    stereo = Audio(mono.samples[:, None] * [1, 0.6], RATE)
    assert shared_gallery.timeline(stereo).talk_seconds == pytest.approx(
        shared_gallery.timeline(mono).talk_seconds, abs=0.2
    )


@pytest.mark.parametrize("signal", [silence(0), silence(3), samples("june-3", 0.2, 0.4)])
def test_next_to_no_speech_gives_no_turns(signal, shared_gallery):
    assert shared_gallery.timeline(audio(signal)).turns == ()


def test_a_long_recording_reports_progress(shared_gallery, tmp_path):
    reports = []
    long = write_wav(tmp_path / "long.wav", np.tile(samples("june-1"), 5))
    shared_gallery.timeline(long, progress=lambda *report: reports.append(report))
    assert len(reports) > 2
    assert reports[-1] == pytest.approx((75, 75), abs=0.1)
