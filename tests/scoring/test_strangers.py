"""The promise itself: real strangers are named 1% of the time, apart or in one room."""

from functools import cache

import numpy as np
import pytest
from scipy import signal, stats
from support import SHARED, needs_shared

from earmark.audio.channels import through_telephone, with_noise
from earmark.audio.decode import read_audio
from earmark.audio.signal import Audio
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.protocol import Protocol, choose_subjects
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.recogniser import builtin_recogniser
from earmark.speech.clips import Speech

pytestmark = needs_shared


@cache
def subjects():
    return choose_subjects(read_corpus(SHARED / "dev" / "voices"), Protocol(10, 3, 2))


def in_one_room():
    response = read_audio(SHARED / "dev" / "rooms" / "binaural_meeting_0_0_3.flac").samples
    rng = np.random.default_rng(0)
    fan = signal.lfilter([1], [1, -0.9], rng.standard_normal(200_000))

    def heard(audio):
        echoing = signal.fftconvolve(audio.samples, response[:12000])[: len(audio.samples)]
        return with_noise(Audio(echoing, 16000), rng, 15, np.roll(fan, rng.integers(len(fan))))

    return heard


CHANNELS = {
    "apart": lambda: lambda audio: audio,
    "one room": in_one_room,
    "one line": lambda: lambda audio: through_telephone(audio, np.random.default_rng(0)),
}


@pytest.mark.parametrize(
    ("channel", "least_named"), [("apart", 0.6), ("one room", 0.3), ("one line", 0.2)]
)
def test_strangers_are_named_no_more_often_than_promised(channel, least_named):
    through = CHANNELS[channel]()
    voices = {name: Speech(through(s.enrolment.audio).samples) for name, s in subjects().items()}
    everybody = EnrolledSpeakers.of(builtin_recogniser(), voices)
    probes = [
        (name, everybody.probe(Speech(through(test.audio).samples)))
        for name, subject in subjects().items()
        for test in subject.tests
    ]
    rng, members = np.random.default_rng(0), []
    for size in (1, 5, 15):
        strangers = []
        for _ in range(30):
            rows = rng.permutation(len(voices))[:size]
            names = [everybody.names[row] for row in rows]
            gallery = EnrolledSpeakers(everybody.recogniser, names, everybody.voiceprints[rows])
            said = [(who, gallery.name_voices([p], Query(top=1))[0].speaker) for who, p in probes]
            strangers += [name is not None for who, name in said if who not in names]
            members += [name == who for who, name in said if who in names]
        # 3,000 trials or more. One stranger's two clips fail together, so they count as one:
        # the rate must be within the 99% interval of 1% for half as many, which ends near 1.6%.
        trials = len(strangers) // 2
        assert trials > 1500
        assert np.mean(strangers) <= stats.binom.ppf(0.99, trials, 0.01) / trials, size
    assert np.mean(members) > least_named  # Naming nobody would also keep the promise.
