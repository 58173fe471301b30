import io
import json
import time
import unicodedata

import numpy as np
import pytest
from support import (
    ENROLLED,
    RATE,
    audio,
    clip,
    earmark_process,
    encode,
    samples,
    silence,
    write_wav,
)

import earmark
from earmark import Audio, Excerpt, Gallery, errors
from earmark.audio.decode import read_audio
from earmark.gallery.database import settled_stamp


@pytest.mark.parametrize("name", ENROLLED)
def test_enrolled_voices_match_and_verify(name, shared_gallery):
    result = shared_gallery.identify(clip(f"{name}-3"), top=2)
    assert (result.decision, result.speaker, len(result.candidates)) == ("match", name, 2)
    verdicts = {
        other: shared_gallery.verify(other, clip(f"{name}-3")).speaker for other in ENROLLED
    }
    assert verdicts == {other: name if other == name else None for other in ENROLLED}


def test_a_stranger_is_unknown_unless_the_set_is_closed(shared_gallery):
    result = shared_gallery.identify(clip("ivrvoice-3"))
    assert (result.decision, result.speaker, len(result.candidates)) == ("unknown", None, 3)
    closed = shared_gallery.identify(clip("ivrvoice-3"), closed_set=True)
    assert (closed.decision, closed.speaker) == ("closest", result.candidates[0].speaker)
    assert shared_gallery.identify(clip("june-3"), false_accept=1e-4).threshold > result.threshold


def test_compare_ignores_order():
    same = [
        earmark.compare(clip(a), clip(b)) for a, b in (("june-1", "june-3"), ("june-3", "june-1"))
    ]
    assert same[0] == same[1]
    assert same[0].decision == "match"
    assert earmark.compare(clip("june-1"), clip("carlo-3")).decision == "unknown"
    assert earmark.compare(audio(silence(2)), clip("carlo-3")).decision == "not_enough_speech"


def test_clips_add_up_across_sessions_and_repeats_count_once(tmp_path):
    parts = [audio(samples("june-1", start, start + 3.5)) for start in (0, 3.5, 7, 10.5)]
    with Gallery(tmp_path / "steps.db") as gallery:
        assert gallery.enroll("june", *parts[:3], parts[0]).clips == 3
    outcome = Gallery(tmp_path / "steps.db").enroll("june", parts[3], parts[1])
    assert (outcome.added, outcome.repeated, outcome.clips, outcome.odd_clips) == (1, 1, 4, ())
    Gallery(tmp_path / "once.db").enroll("june", *parts)
    steps, once = (
        Gallery(tmp_path / name).enrolled().voiceprints for name in ("steps.db", "once.db")
    )
    np.testing.assert_array_equal(steps, once)


def test_too_little_speech_is_refused_with_both_amounts(tmp_path):
    with pytest.raises(
        errors.NotEnoughSpeechError, match=r"found [01]\.\d s of speech, and enrolling needs 2 s"
    ):
        Gallery(tmp_path / "voices.db").enroll(
            "june", audio(silence(4), samples("june-3", 0, 1), silence(5))
        )
    assert not list(tmp_path.iterdir())


def test_one_bad_clip_adds_nothing(gallery):
    with pytest.raises(errors.AudioError, match=r"gone\.wav"):
        gallery.enroll("new", clip("ivrvoice-1"), "gone.wav")
    assert [speaker.name for speaker in gallery.speakers()] == list(ENROLLED)


def test_the_odd_clip_is_named_and_can_be_removed(gallery):
    before = gallery.enrolled().voiceprints.copy()
    outcome = gallery.enroll("june", clip("june-2"), clip("allison-2"), clip("june-3"))
    assert [odd.source for odd in outcome.odd_clips] == ["allison-2.opus"]
    for added in gallery.speakers()[-1].clips[1:]:
        gallery.remove("june", added.id)
    np.testing.assert_array_equal(gallery.enrolled().voiceprints, before)
    with pytest.raises(errors.InputError, match="remove the speaker"):
        gallery.remove("june", gallery.speakers()[-1].clips[0].id)


@pytest.mark.parametrize("seconds", [0, 0.01, 0.3])
def test_a_moment_of_audio_is_not_enough(seconds, shared_gallery, tmp_path):
    moment = samples("june-3")[8000 : 8000 + round(seconds * RATE)]
    for source in (audio(moment), write_wav(tmp_path / "a.wav", moment)):
        result = shared_gallery.identify(source)
        assert (result.decision, result.speaker, result.candidates) == (
            "not_enough_speech",
            None,
            (),
        )


def test_a_call_is_the_same_speaker_at_any_rate(shared_gallery, tmp_path):
    call = encode(tmp_path / "call.wav", samples("carlo-3", rate=8000), "pcm_mulaw", 8000)
    upsampled = encode(tmp_path / "up.wav", read_audio(call, 48000).samples, "pcm_s16le", 48000)
    assert [result.speaker for result in shared_gallery.identify_many([call, upsampled])] == [
        "carlo"
    ] * 2


def test_somebody_enrolled_by_telephone_is_known_in_person(gallery):
    gallery.enroll("caller", Audio(samples("ivrvoice-2", rate=8000), 8000))
    assert [gallery.identify(clip(f"{v}-3")).speaker for v in ("ivrvoice", "june")] == [
        "caller",
        "june",
    ]


@pytest.mark.parametrize(
    "alter",
    [
        lambda s: s * 0.03,
        lambda s: s / 2 + 0.3,
        lambda s: np.concatenate([silence(30), s, silence(30)]),
    ],
    ids=["quiet", "offset", "padded"],
)
def test_level_offset_and_silence_change_little(alter, shared_gallery):
    plain, altered = (
        shared_gallery.identify(audio(s)) for s in (samples("june-3"), alter(samples("june-3")))
    )
    assert altered.speaker == "june"
    assert altered.candidates[0].score == pytest.approx(plain.candidates[0].score, rel=0.05)


def test_scores_do_not_depend_on_company_or_process(shared_gallery, tmp_path):
    short = write_wav(tmp_path / "short.wav", samples("june-3", 0, 2))
    long = write_wav(tmp_path / "long.wav", np.tile(samples("carlo-1"), 3))
    output, _ = earmark_process(
        "identify", "--json", "--gallery", shared_gallery.path, long, short
    ).communicate()
    alone = [shared_gallery.identify(file).to_dict() for file in (long, short)]
    assert list(map(json.loads, output.splitlines())) == alone


def test_every_kind_of_source_gives_one_answer(shared_gallery):
    path = clip("june-3")
    sources = [path, str(path), io.BytesIO(path.read_bytes()), read_audio(path), Excerpt(path)]
    assert len({result.candidates for result in shared_gallery.identify_many(sources)}) == 1


def test_composed_and_decomposed_names_are_one_speaker(tmp_path):
    gallery = Gallery(tmp_path / "voices.db")
    spellings = [unicodedata.normalize(f, "José") for f in ("NFD", "NFC")]
    gallery.enroll_many({spellings[0]: [clip("carlo-1")], spellings[1]: clip("carlo-2")})
    assert [(speaker.name, len(speaker.clips)) for speaker in gallery.speakers()] == [
        (spellings[1], 2)
    ]
    assert gallery.verify(spellings[0], clip("carlo-3")).decision == "match"


def test_renaming(gallery):
    gallery.rename("june", "Robert'); DROP TABLE speakers;--")
    assert gallery.identify(clip("june-3")).speaker == "Robert'); DROP TABLE speakers;--"
    with pytest.raises(errors.SpeakerExistsError):
        gallery.rename("carlo", "allison")
    with pytest.raises(errors.UnknownSpeakerError, match="Did you mean 'carlo'"):
        gallery.remove("karlo")


def test_one_more_speaker_leaves_the_others_voiceprints_alone(gallery):
    before = gallery.enrolled().voiceprints.copy()
    Gallery(gallery.path).enroll("new", clip("ivrvoice-1"))
    np.testing.assert_array_equal(gallery.enrolled().voiceprints[:3], before)
    assert gallery.identify(clip("ivrvoice-3")).speaker == "new"


def test_an_open_gallery_notices_when_its_file_is_replaced_or_gone(gallery, tmp_path):
    assert gallery.identify(clip("june-3")).speaker == "june"
    Gallery(tmp_path / "other.db").enroll("J", clip("june-1"))
    (tmp_path / "other.db").replace(gallery.path)
    assert gallery.identify(clip("june-3")).speaker == "J"
    gallery.path.unlink()
    with pytest.raises(errors.GalleryError, match="no gallery"):
        gallery.identify(clip("june-3"))


def test_a_change_is_seen_at_once_while_the_files_stamp_is_trusted(gallery, monkeypatch):
    monkeypatch.setattr("earmark.gallery.cache._TRUSTED_SECONDS", 3600)
    deadline = time.monotonic() + 10
    while settled_stamp(gallery.path) is None and time.monotonic() < deadline:
        time.sleep(0.05)
    assert gallery.enrolled() is gallery.enrolled() is gallery.enrolled()
    Gallery(gallery.path).rename("june", "jane")
    assert "jane" in gallery.enrolled().names


def test_switching_engines_needs_no_new_enrolment(gallery):
    before = gallery.identify(clip("june-3"))
    with pytest.raises(errors.EngineError, match="earmark engine use"):
        Gallery(gallery.path, "classic")
    gallery.use_engine("lda-vq")
    assert (gallery.engine, gallery.identify(clip("june-3")).speaker) == ("lda-vq", "june")
    gallery.use_engine("builtin")
    assert gallery.identify(clip("june-3")) == before


def test_a_replayed_recording_matches(shared_gallery):
    assert shared_gallery.identify(clip("june-1")).speaker == "june"
