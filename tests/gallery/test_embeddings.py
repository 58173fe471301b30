import numpy as np
import pytest
from support import audio, clip, samples, silence

from earmark import Gallery
from earmark.engines.shipped import shipped_engine
from earmark.errors import InputError, NotEnoughSpeechError
from earmark.speech.clips import read_speech


def test_an_embedding_is_the_networks_own_output_and_names_its_model(run, shared_gallery):
    found, missing = run("embed", clip("june-3"), "gone.wav", status=2).objects
    engine = shipped_engine("builtin")
    expected = engine.network.embed(read_speech(clip("june-3")), False)
    np.testing.assert_allclose(found["embedding"], expected, atol=1e-6)
    assert (found["model"], found["fingerprint"]) == ("builtin", engine.fingerprint)
    assert found == shared_gallery.embed(clip("june-3")).to_dict()
    assert "embedding" not in missing
    assert "gone.wav" in missing["error"]


def test_a_long_recording_is_nearest_to_its_own_voice(shared_gallery):
    long = shared_gallery.embed(audio(np.tile(samples("june-1"), 4)))
    june, carlo = (shared_gallery.embed(clip(name)).embedding for name in ("june-3", "carlo-3"))
    assert long.speech_seconds > 50
    assert np.linalg.norm(long.embedding) == pytest.approx(1, abs=1e-5)
    assert np.dot(long.embedding, june) > np.dot(long.embedding, carlo) + 0.3


def test_there_is_none_of_silence_or_from_the_papers_engines(shared_gallery, tmp_path):
    with pytest.raises(NotEnoughSpeechError):
        shared_gallery.embed(audio(silence(3)))
    with pytest.raises(InputError, match="no embedding"):
        Gallery(tmp_path / "none.db", "lda-vq").embed(clip("june-3"))
