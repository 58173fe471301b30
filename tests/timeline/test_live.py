from dataclasses import replace

import numpy as np
import pytest
from support import RATE, meeting, samples, silence

from earmark import Audio, Gallery
from earmark.audio.chunks import LiveInput
from earmark.audio.resample import resample
from earmark.errors import AudioError, InputError
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.timeline.tries import rule_for_round
from earmark.timeline.voices import Centroid, HeardVoice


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


def test_a_strangers_turns_are_pooled_and_get_no_fresh_share_of_the_rate(
    shared_gallery, monkeypatch
):
    tries, name_voices = [], EnrolledSpeakers.name_voices

    def recorded(enrolled, probes, query):
        tries.append((probes[0].seconds, query.rule.false_accept))
        return name_voices(enrolled, probes, query)

    monkeypatch.setattr(EnrolledSpeakers, "name_voices", recorded)
    turns = [np.r_[samples(f"ivrvoice-{n}"), silence(1.5)] for n in (1, 2, 3, 1)]
    events = events_of(shared_gallery, np.concatenate(turns))
    assert {event.speaker for event in events} == {"guest-1"}
    first_rate = rule_for_round(DecisionRule(), 1).false_accept
    pooled_seconds = [seconds for seconds, rate in tries if rate == first_rate]
    assert len(pooled_seconds) >= 8
    assert pooled_seconds == sorted(pooled_seconds)
    assert pooled_seconds[-1] > 20
    assert sum(rate for _, rate in tries if rate != first_rate) < first_rate / 9


def test_all_the_tries_of_all_rounds_keep_to_the_rate():
    """A stranger's score is a lasting likeness, plus luck that averages out as speech is pooled.

    With these sizes a try at 1.2 s correlates 0.65 with one at 40 s, as it does for readers.
    """
    rng, rule, strangers = np.random.default_rng(0), DecisionRule(), 100_000
    seconds = np.array([1.2, 1.7, 2.4, 3.4, 4.8, *np.arange(6.7, 60, 2.4)])
    added, luck_seconds = np.diff(seconds, prepend=0), 1.7
    likeness, is_named = rng.normal(size=(strangers, 1)), np.zeros(strangers, bool)
    for number in (1, 2, 3):
        luck = np.cumsum(rng.normal(size=(strangers, len(seconds))) * np.sqrt(added), axis=1)
        scores = (likeness + luck_seconds**0.5 * luck / seconds) / np.sqrt(
            1 + luck_seconds / seconds
        )
        is_named |= scores.max(axis=1) > rule_for_round(rule, number).threshold(1)
    assert 0.005 < is_named.mean() < 0.0107  # Two standard errors over the rate.


def test_a_guest_who_gets_a_name_or_joins_another_gives_up_their_label():
    def guest(label, windows):
        return HeardVoice(Centroid(np.ones(2), windows), guest=label)

    voice = guest("guest-2", 3)
    voice.absorb(guest("guest-1", 9))
    assert (voice.label, voice.former_labels) == ("guest-1", ["guest-2"])
    voice.take_name("ada")
    assert (voice.label, voice.former_labels) == ("ada", ["guest-2", "guest-1"])


def test_an_event_says_which_label_a_name_replaces(shared_gallery, monkeypatch):
    name_voices = EnrolledSpeakers.name_voices

    def slow_to_know(enrolled, probes, query):
        (result,) = name_voices(enrolled, probes, query)
        return [result if probes[0].seconds > 3 else replace(result, speaker=None)]

    monkeypatch.setattr(EnrolledSpeakers, "name_voices", slow_to_know)
    events = events_of(shared_gallery, samples("june-2", 0, 6))
    assert [(e.kind, e.speaker, e.replaces) for e in events] == [
        ("start", "guest-1", None),
        ("change", "june", ("guest-1",)),
        ("stop", "june", None),
    ]
