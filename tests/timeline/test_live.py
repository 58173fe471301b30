import numpy as np
import pytest
from support import RATE, meeting, samples, silence

from earmark import Audio
from earmark.audio.resample import resample
from earmark.errors import InputError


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
