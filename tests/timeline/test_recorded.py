import numpy as np
import pytest
from support import (
    RATE,
    SHARED,
    at_speed,
    audio,
    meeting,
    needs_shared,
    samples,
    silence,
    write_wav,
)

from earmark import Audio, Excerpt, Gallery
from earmark.diarization.result import Diarization
from earmark.engines.cosine import CosineEngine
from earmark.errors import EngineError
from earmark.results import Candidate, Result
from earmark.scoring.enrolled import EnrolledSpeakers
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


def spans(timeline):
    return [(turn.speaker, turn.start, turn.end) for turn in timeline.turns]


def near(*turns):
    return [(who, *(pytest.approx(t, abs=0.5) for t in times)) for who, *times in turns]


def placed(seconds, *parts):
    """A recording of `seconds`, with each (time, samples) added in."""
    mix = silence(seconds)
    for time, signal in parts:
        mix[round(time * RATE) :][: len(signal)] += signal
    return mix


def test_overlapping_speech_goes_to_both(shared_gallery, pyannote):
    sound = audio(placed(12, (0, samples("june-2", 0, 7)), (5, samples("carlo-2", 0, 7))))
    timeline = shared_gallery.timeline(sound)
    assert spans(timeline) == near(("june", 0, 7), ("carlo", 5, 12))
    assert excerpt_of(sound, timeline, "june").spans[-1][1] < 5.2


def test_a_brief_stranger_is_a_guest_and_a_short_answer_has_its_name(shared_gallery, segmenter):
    parts = [
        (0, samples("carlo-2", 0, 6)),
        (6.4, samples("allison-2", 1, 1.8)),
        (7.6, samples("carlo-3", 0, 4)),
        (12, at_speed(samples("ivrvoice-2", 1, 3), 0.8)),
        (15, samples("carlo-2", 6, 9)),
        (18.4, samples("allison-2", 3, 9)),
    ]
    assert spans(shared_gallery.timeline(audio(placed(25, *parts)), segmenter=segmenter)) == near(
        ("carlo", 0, 6),
        ("allison", 6.4, 7.2),
        ("carlo", 7.6, 11.6),
        ("guest-1", 12, 14.5),
        ("carlo", 15, 18),
        ("allison", 18.4, 24.4),
    )


def test_somebody_far_quieter_than_the_rest_is_found(shared_gallery, segmenter):
    sound = audio(samples("june-2", 0, 5), 0.05 * samples("carlo-2", 0, 4), samples("june-3", 0, 3))
    timeline = shared_gallery.timeline(sound, segmenter=segmenter)
    assert spans(timeline) == near(("june", 0, 5), ("carlo", 5, 9), ("june", 9, 12))


def test_music_under_a_voice_makes_no_guest(shared_gallery, segmenter):
    voice, times = samples("carlo-1"), np.arange(RATE // 2) / RATE
    pitches = 220 * 2 ** (np.random.default_rng(0).choice([0, 4, 7, 12], (12, 3)) / 12)
    chords = [
        sum(np.sin(2 * np.pi * pitch * n * times) / n for pitch in chord for n in range(1, 7))
        for chord in pitches
    ]
    music = (np.array(chords) * np.exp(-4 * times)).ravel().astype(np.float32)
    sound = audio(placed(15, (0, voice[: 15 * RATE]), (0, music * voice.std() / music.std() / 3)))
    assert list(shared_gallery.timeline(sound, segmenter=segmenter).talk_seconds) == ["carlo"]


def test_a_stored_diarization_takes_the_names_of_the_day(gallery):
    sound, _ = meeting(*TURNS)
    stored = Diarization.from_bytes(gallery.diarize(sound).to_bytes())
    before = gallery.name_voices(stored, file="<audio>")
    assert before == gallery.timeline(sound)
    for voice in before.voices:
        assert voice.nearest in ("allison", "carlo", "june")
        assert voice.enrolled == (voice.score >= voice.threshold) == (voice.speaker != "guest-1")
        assert voice.seconds == before.talk_seconds[voice.speaker]
    gallery.enroll("Irina", audio(samples("ivrvoice-3")))
    assert set(gallery.name_voices(stored).talk_seconds) == {"june", "carlo", "Irina"}
    with pytest.raises(EngineError, match="another engine"):
        gallery.name_voices(Diarization(1, "0" * 64, (), ()))


def test_somebody_enrolled_from_a_call_is_named_in_a_wideband_meeting(gallery):
    gallery.enroll("Irina", *(Audio(samples(f"ivrvoice-{n}", rate=8000), 8000) for n in (1, 3)))
    sound, _ = meeting(*TURNS)
    assert "Irina" in gallery.timeline(sound).talk_seconds
    assert "Irina" in gallery.name_voices(gallery.diarize(sound)).talk_seconds


def test_an_excerpt_keeps_the_recordings_times(shared_gallery):
    sound, _ = meeting(("june-2", 0, 6), ("ivrvoice-2", 0, 6), ("carlo-2", 0, 6))
    later = Excerpt(sound, ((6, 18),))
    timeline = shared_gallery.timeline(later)
    assert spans(timeline) == near(("guest-1", 6, 12), ("carlo", 12, 18))
    for recording in (sound, later):
        assert shared_gallery.identify(excerpt_of(recording, timeline, "carlo")).speaker == "carlo"


@pytest.mark.parametrize("speakers", [1, 2, 3])
def test_the_number_of_speakers_counts_both_channels_of_a_call(speakers, tmp_path):
    sides = placed(14, (0, samples("june-2", 0, 7))), placed(14, (7, samples("carlo-2", 0, 7)))
    call = Audio(np.stack(sides, axis=1), RATE)
    timeline = Gallery(tmp_path / "none.db").timeline(call, speakers=speakers)
    assert len(timeline.talk_seconds) == speakers


def test_three_microphones_in_one_room_count_each_voice_once(shared_gallery, segmenter):
    names = "june", "carlo", "allison"
    voices = [placed(16, (5 * n, samples(f"{name}-2", 0, 6))) for n, name in enumerate(names)]
    voices = np.array([voice * 0.05 / voice.std() for voice in voices])
    late = np.roll(voices, 80, axis=1)
    microphones = voices + 0.25 * (late.sum(axis=0) - late)
    timeline = shared_gallery.timeline(Audio(microphones.T, RATE), segmenter=segmenter)
    assert spans(timeline) == near(("june", 0, 6), ("carlo", 5, 11), ("allison", 10, 16))
    assert [turn.channel for turn in timeline.turns] == [1, 2, 3]


def test_a_faint_party_is_heard_while_the_loud_one_talks(shared_gallery):
    sides = samples("june-2", 0, 9), placed(9, (3, 0.05 * samples("carlo-2", 0, 4)))
    timeline = shared_gallery.timeline(Audio(np.stack(sides, axis=1), RATE))
    assert spans(timeline) == near(("june", 0, 9), ("carlo", 3, 7))


def test_the_result_does_not_depend_on_the_number_of_threads(shared_gallery, monkeypatch):
    sound, found = meeting(*TURNS * 2)[0], []
    for threads in "13":
        monkeypatch.setenv("EARMARK_THREADS", threads)
        found.append(shared_gallery.timeline(sound))
    assert found[0] == found[1]


CASES = {
    "brief-visitor.opus": [("ada", 0, 8), ("guest-1", 8.4, 10.4), ("bob", 10.8, 18.8)],
    "short-answers.opus": [
        ("ada", 0, 6),
        ("bob", 6.3, 7),
        ("ada", 7.3, 12.3),
        ("bob", 12.6, 13.6),
        ("ada", 13.9, 17.9),
        ("bob", 18.2, 24.2),
    ],
    "track-each.mkv": [("ada", 0, 6), ("bob", 6, 12)],
    "late-audio.mp4": [("ada", 5, 11), ("bob", 11, 17)],
    "gap.webm": [("ada", 0, 6), ("bob", 14, 20)],
    "joined.mp3": [("ada", 0, 6), ("bob", 6, 12)],
}


@needs_shared
def test_the_reported_cases(segmenter, tmp_path):
    cases, gallery = SHARED / "cases", Gallery(tmp_path / "voices.db")
    gallery.enroll_many({name: [cases / f"{name}.opus"] for name in ("ada", "bob")})
    found = {name: spans(gallery.timeline(cases / name, segmenter=segmenter)) for name in CASES}
    assert found == {name: near(*turns) for name, turns in CASES.items()}
    second_track = Excerpt(cases / "track-each.mkv", track=2)
    assert spans(gallery.timeline(second_track, segmenter=segmenter)) == near(("bob", 6, 12))


def test_a_voice_that_only_resembles_somebody_who_is_there_stays_a_guest(
    shared_gallery, monkeypatch
):
    found = shared_gallery.diarize(meeting(("june-2", 0, 6), ("ivrvoice-2", 0, 6))[0])

    def speakers(*scores):
        def all_june(enrolled, probes, query):
            return [Result("", "match", "june", 6, (Candidate("june", s),), 3) for s in scores]

        monkeypatch.setattr(EnrolledSpeakers, "name_voices", all_june)
        voices = shared_gallery.name_voices(found).voices
        assert all(voice.enrolled == (voice.score >= voice.threshold) for voice in voices)
        return {voice.speaker for voice in voices}

    assert speakers(9, 3.3) == speakers(3.3, 9) == {"june", "guest-1"}
    assert speakers(9, 7) == {"june"}


def test_progress_can_cancel_after_the_audio_has_been_read(shared_gallery, monkeypatch):
    probes, probe = [], CosineEngine.probe
    monkeypatch.setenv("EARMARK_THREADS", "1")
    monkeypatch.setattr(CosineEngine, "probe", lambda *a: probes.append(a) or probe(*a))

    def cancel_once_probing(done, total):
        if probes:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        shared_gallery.diarize(meeting(*TURNS)[0], progress=cancel_once_probing)
    assert len(probes) == 1
