import numpy as np
import pytest
from support import RATE, samples, silence

from earmark import Audio, Excerpt, Gallery, Result
from earmark.audio.resample import resample
from earmark.errors import GalleryError, InputError


def utterances_of(gallery, signal, rate=RATE, cuts=(), **options):
    stream = gallery.turns(rate, **options)
    return [
        each for c in np.split(signal, sorted(cuts)) for each in stream.feed(c)
    ] + stream.close()


def as_identify_gives_it(utterance):
    fields = {name: getattr(utterance, name) for name in Result.__dataclass_fields__}
    return Result(**fields | {"file": "<audio>"})


@pytest.fixture(scope="module")
def commands():
    june, guest, carlo = (samples(f"{name}-2", 0, 2) for name in ("june", "ivrvoice", "carlo"))
    signal = np.concatenate([silence(5), june, silence(1), guest, silence(2), carlo])
    return signal + np.random.default_rng(0).normal(0, 1e-3, len(signal)).astype(np.float32)


def test_pauses_end_utterances_and_each_gets_the_result_of_identify(shared_gallery, commands):
    utterances = utterances_of(shared_gallery, commands)
    assert [each.speaker for each in utterances] == ["june", None, "carlo"]
    times = [time for each in utterances for time in (each.start, each.end)]
    assert times == pytest.approx([5, 7, 8, 10, 12, 14], abs=0.35)
    for each in utterances:
        expected = shared_gallery.identify(Excerpt(Audio(commands, RATE), (each.span,)))
        assert as_identify_gives_it(each) == expected


def test_a_longer_pause_joins_them(shared_gallery, commands):
    assert len(utterances_of(shared_gallery, commands, pause_seconds=1.5)) == 2
    assert len(utterances_of(shared_gallery, commands, pause_seconds=0)) == 1


def test_chunking_changes_no_utterance(shared_gallery, commands):
    signal = resample(Audio(commands, RATE), 44100).samples
    cuts = [0, 1, 1, *np.random.default_rng(0).integers(len(signal), size=200)]
    whole = utterances_of(shared_gallery, signal, 44100)
    assert utterances_of(shared_gallery, signal, 44100, cuts) == whole


@pytest.mark.parametrize("rate", [RATE, 8000, 48000])
def test_a_mark_ends_an_utterance_at_once(rate, shared_gallery):
    stream = shared_gallery.turns(rate, top=2, false_accept=0.02)
    for name in ("june-3", "carlo-3"):
        command = samples(name, 0, 2.345, rate)
        assert stream.feed(command) == []
        (utterance,) = stream.end()
        expected = shared_gallery.identify(Audio(command, rate), top=2, false_accept=0.02)
        assert as_identify_gives_it(utterance) == expected
    assert stream.close() == []
    with pytest.raises(InputError, match="closed"):
        stream.end()


def test_every_mark_has_one_answer(shared_gallery):
    stream = shared_gallery.turns(RATE)
    assert [each.decision for each in stream.end()] == ["not_enough_speech"]
    assert len(stream.feed(np.concatenate([samples("june-3", 0, 2), silence(1.5)]))) == 1
    assert stream.end() == []
    assert [each.decision for each in stream.feed(silence(1)) + stream.end()] == [
        "not_enough_speech"
    ]


def test_endless_speech_is_cut_and_endless_silence_is_not_held(shared_gallery, monkeypatch):
    monkeypatch.setattr("earmark.gallery.listening.MAX_UTTERANCE_SECONDS", 4)
    signal = np.concatenate([samples("june-2", 0, 6), silence(20), samples("june-3", 0, 0.7)])
    spans = [each.span for each in utterances_of(shared_gallery, signal)]
    assert len(spans) == 3
    assert all(end - start <= 4 for start, end in spans)


def test_an_open_stream_sees_new_speakers_and_needs_none(tmp_path):
    gallery = Gallery(tmp_path / "new.db")
    stream = gallery.turns(RATE, pause_seconds=0)
    stream.feed(samples("june-3"))
    assert (stream.end()[0].decision, gallery.exists) == ("unknown", False)
    with pytest.raises(GalleryError):
        gallery.turns(RATE, closed_set=True)
    gallery.enroll("june", Audio(samples("june-1"), RATE))
    stream.feed(samples("june-3"))
    assert stream.end()[0].speaker == "june"


@pytest.mark.parametrize(
    "options",
    [{"pause_seconds": 0.01}, {"pause_seconds": np.nan}, {"keep": -1}, {"keep": 10**9}, {"top": 0}],
)
def test_bad_options_are_refused_before_any_audio(options, shared_gallery):
    with pytest.raises(InputError):
        shared_gallery.turns(RATE, **options)
