import numpy as np
import pytest
from support import RATE, meeting, samples, silence

from earmark import Audio, Gallery
from earmark.audio.chunks import LiveInput
from earmark.audio.resample import resample
from earmark.errors import AudioError, InputError
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.timeline.live import tries_sharing


def events_of(gallery, signal, rate=RATE, cuts=()):
    stream = gallery.stream(rate)
    return [
        event for chunk in np.split(signal, sorted(cuts)) for event in stream.feed(chunk)
    ] + stream.close()


@pytest.fixture(scope="module")
def conversation():
    talk, _ = meeting(("june-2", 0, 5), ("carlo-2", 0, 5), ("ivrvoice-2", 0, 5))
    return np.concatenate([silence(1), talk.samples, silence(2), samples("carlo-3", 0, 3)])


def test_speakers_start_change_and_stop(shared_gallery, conversation):
    events = events_of(shared_gallery, conversation)
    assert [(e.kind, e.speaker) for e in events] == [
        ("start", "june"),
        ("change", "carlo"),
        ("change", "guest-1"),
        ("stop", "guest-1"),
        ("start", "carlo"),
        ("stop", "carlo"),
    ]
    assert [e.time for e in events] == pytest.approx([1, 6, 11, 16, 18, 21], abs=0.7)
    assert all(0 <= e.heard_seconds - e.time < 2 for e in events)


@pytest.mark.parametrize("rate", [RATE, 44100])
def test_chunking_changes_nothing(rate, shared_gallery, conversation):
    signal = resample(Audio(conversation, RATE), rate).samples
    cuts = [0, 1, 1, 2, *np.random.default_rng(0).integers(len(signal), size=300)]
    assert events_of(shared_gallery, signal, rate, cuts) == events_of(shared_gallery, signal, rate)


def test_a_closed_stream_takes_no_more(shared_gallery):
    stream = shared_gallery.stream(RATE)
    assert stream.feed(np.zeros((9000, 2), np.int16)) == stream.close() == stream.close() == []
    with pytest.raises(InputError, match="closed"):
        stream.feed(silence(1))


def test_chunks_are_checked_and_mixed_as_files_are(shared_gallery):
    mono = np.concatenate([samples("june-3", 0, 3), samples("carlo-3", 0, 3)])
    expected = events_of(shared_gallery, mono)
    opposed = np.c_[mono, -mono]
    cuts = [100, 101, 110, *range(999, len(mono), 777)]
    assert events_of(shared_gallery, opposed, cuts=cuts) == expected
    stream, events = shared_gallery.stream(RATE), []
    for chunk in np.split(opposed.T, cuts, axis=1):  # As librosa and torchaudio lay it out.
        events += stream.feed(chunk)
        for bad in (np.full(9, np.nan), np.zeros((2, 2, 2)), np.zeros((99, 99)), b"bytes"):
            with pytest.raises(AudioError):
                stream.feed(bad)
    assert events + stream.close() == expected


def test_the_polarity_of_a_mix_never_flips():
    mono = samples("june-3", 0, 2)
    louder_in_turn = 1 + 0.2 * np.sin(np.arange(len(mono)) / 1500)
    mixed = LiveInput(RATE).feed(np.c_[mono, -mono * louder_in_turn])
    assert abs(np.corrcoef(mixed, mono)[0, 1]) > 0.99


def test_a_reused_buffer_changes_nothing(shared_gallery):
    signal, buffer = samples("june-3", 0, 3), np.zeros(800, np.float32)
    stream, events = shared_gallery.stream(RATE), []
    for chunk in signal.reshape(-1, 800):
        buffer[:] = chunk
        events += stream.feed(buffer)
    assert events + stream.close() == events_of(shared_gallery, signal)


def test_a_closed_set_has_no_guests(shared_gallery, conversation):
    stream = shared_gallery.stream(RATE, closed_set=True)
    events = stream.feed(conversation) + stream.close()
    assert {event.enrolled for event in events} == {True}
    assert [events[0].speaker, events[-1].speaker] == ["june", "carlo"]


def test_guests_keep_their_labels(tmp_path):
    gallery = Gallery(tmp_path / "nobody.db")
    talk, _ = meeting(*((f"{name}-{n}", 0, 4) for n in (1, 2) for name in ("june", "carlo")))
    later = [silence(20), samples("carlo-3", 0, 1.2), silence(2), samples("june-3", 0, 3)]
    events = events_of(gallery, np.concatenate([talk.samples, *later]))
    labels = [event.speaker for event in events if event.kind != "stop"]
    assert labels == ["guest-1", "guest-2", "guest-1", "guest-2", "guest-2", "guest-1"]


def test_all_the_tries_at_a_stranger_share_one_false_accept_rate(shared_gallery, monkeypatch):
    rates, name_voices = [], EnrolledSpeakers.name_voices

    def recorded(enrolled, probes, query):
        rates.append(query.rule.false_accept)
        return name_voices(enrolled, probes, query)

    monkeypatch.setattr(EnrolledSpeakers, "name_voices", recorded)
    turns = [np.r_[samples(f"ivrvoice-{n}"), silence(1.5)] for n in (1, 2, 3, 1)]
    events = events_of(shared_gallery, np.concatenate(turns))
    assert {event.speaker for event in events} == {"guest-1"}
    assert len(rates) >= 8
    assert sum(rates) <= 0.01
    assert 0.99 < sum(1 / tries_sharing(number, 4) for number in range(1, 100_000)) < 1
