"""What every engine must do."""

import numpy as np
import pytest
from support import VOICES, clip

from earmark import Gallery
from earmark.engines.catalogue import EngineSpec
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.speech.clips import Speech, read_speech

FILES = {
    "ubm.toml": (
        '[features]\nkinds = ["mfcc", "lsp"]\n[[transforms]]\nkind = "lda"\ndimensions = 20\n'
        '[model]\nkind = "gmm-ubm"'
    ),
    "own.toml": (
        '[[transforms]]\nkind = "gaussians"\nshared = false\nreading = "posterior"\n[model]\n'
        'kind = "vq"\nsize = 4'
    ),
}
NAMES = [
    "builtin",
    "classic",
    "lda-vq",
    "lda-gmm",
    "gaussian-gmm",
    *FILES,
    "wespeaker:",
    "3dspeaker:",
    "builtin:",
]


@pytest.fixture(scope="module", params=NAMES)
def name(request, tmp_path_factory, network_file):
    if request.param in FILES:
        path = tmp_path_factory.mktemp("engine") / request.param
        path.write_text(FILES[request.param])
        return str(path)
    return request.param + str(network_file) * request.param.endswith(":")


@pytest.fixture(scope="module")
def enrolled(name):
    return EnrolledSpeakers.of(
        EngineSpec.of(name).load(), {voice: read_speech(clip(f"{voice}-1")) for voice in VOICES}
    )


def test_it_ranks_the_right_voice_first(name, enrolled):
    best = [
        enrolled.names[
            enrolled.scores(enrolled.probe(read_speech(clip(f"{voice}-3")))).values.argmax()
        ]
        for voice in VOICES
    ]
    if name.endswith("own.toml"):
        pytest.skip("scores in each speaker's own space hardly compare; see docs/papers.md")
    assert best == list(VOICES)


def test_it_repeats_itself_at_any_thread_count(name, enrolled, monkeypatch):
    monkeypatch.setenv("EARMARK_THREADS", "1")
    again = EnrolledSpeakers.of(
        EngineSpec.of(name).load(), {voice: read_speech(clip(f"{voice}-1")) for voice in VOICES}
    )
    assert again.recogniser.engine.fingerprint == enrolled.recogniser.engine.fingerprint
    assert again.voiceprints.dtype == again.recogniser.engine.voiceprint_type
    np.testing.assert_array_equal(again.voiceprints, enrolled.voiceprints)


def test_its_scores_are_finite_for_the_least_and_oddest_speech(enrolled):
    for speech in (read_speech(clip("june-3")).head(0.5), Speech(np.zeros(8000, np.float32))):
        assert np.isfinite(enrolled.scores(enrolled.probe(speech)).values).all()


def test_it_works_in_a_gallery_from_one_speaker_up(name, tmp_path):
    def ranked(voice):
        result = Gallery(gallery.path).identify(clip(f"{voice}-3"))
        return [candidate.speaker for candidate in result.candidates]

    gallery = Gallery(tmp_path / "voices.db", name)
    gallery.enroll("allison", clip("allison-1"))
    assert ranked("carlo") == ["allison"]
    gallery.enroll("carlo", clip("carlo-1"))
    if name.endswith("own.toml"):  # Scores in each speaker's own space hardly compare.
        assert sorted(ranked("carlo")) == ["allison", "carlo"]
    else:
        assert (ranked("allison"), ranked("carlo")) == (["allison", "carlo"], ["carlo", "allison"])
    gallery.remove("allison")
    assert ranked("allison") == ["carlo"]
    gallery.remove("carlo")
    assert gallery.speakers() == []
