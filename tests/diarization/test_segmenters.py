"""One contract for every segmenter, and the rules by which one is chosen."""

import logging

import numpy as np
import pytest
from support import RATE, samples, silence

from earmark.diarization import segmenters
from earmark.diarization.segmenters import NOBODY, SEGMENTERS, load_segmenter
from earmark.diarization.settings import DEFAULT_SETTINGS
from earmark.errors import DownloadError, EngineError, InputError
from earmark.speech.detector import HOP, detect

FRAMES = RATE // HOP


def segmented(name, signal):
    return load_segmenter(name).segment(detect(signal), DEFAULT_SETTINGS)


@pytest.mark.parametrize("seconds", [0, 0.01, 0.1, 3, 10, 10.03])
def test_there_is_a_row_for_each_frame(segmenter, seconds):
    signal = samples("june-1")[: round(seconds * RATE)]
    found, frames = segmented(segmenter, signal), len(detect(signal).speaking)
    assert found.speaking.shape == found.overlap.shape == found.change.shape == (frames,)
    assert found.speakers.shape == (frames, 2)
    assert np.all((found.overlap >= 0) & (found.overlap <= 1))
    assert np.all(found.speakers >= NOBODY)
    assert load_segmenter(segmenter).name == segmenter


@pytest.mark.parametrize("gain", [1, 0.003])
def test_speech_is_found_where_it_is_at_any_level(segmenter, gain):
    """The second stretch lies across the seam between two windows."""
    parts = silence(2), samples("june-1", 1, 4), silence(3), samples("carlo-1", 1, 5), silence(6)
    speaking = segmented(segmenter, gain * np.concatenate(parts)).speaking
    times = np.arange(len(speaking)) / FRAMES
    from_middle = np.minimum(abs(times - 3.5) - 1.5, abs(times - 10) - 2)
    assert speaking[from_middle < -0.2].mean() > 0.95
    assert not speaking[from_middle > 0.3].any()


def test_silence_hiss_and_hum_are_not_speech(segmenter):
    hiss = np.random.default_rng(0).normal(0, 0.05, 5 * RATE).astype(np.float32)
    hum = np.sin(2 * np.pi * 50 / RATE * np.arange(5 * RATE), dtype=np.float32) / 4
    assert not any(segmented(segmenter, each).speaking.any() for each in (silence(5), hiss, hum))


def test_one_voice_is_not_an_overlap(segmenter):
    assert segmented(segmenter, samples("allison-1", 0, 9)).overlap.max() < 0.35


def test_pyannote_hears_two_at_once_and_who_they_are(pyannote):
    first = np.concatenate([samples("june-1", 0, 6), silence(4)])
    second = np.concatenate([silence(4), samples("carlo-1", 0, 6)])
    found = segmented("pyannote", first + second)
    assert found.overlap[round(4.4 * FRAMES) : round(5.6 * FRAMES)].mean() > 0.6
    june, carlo = found.speakers[[2 * FRAMES, 8 * FRAMES], 0]
    assert june != carlo
    assert set(found.speakers[5 * FRAMES]) == {june, carlo}
    assert load_segmenter().name == "pyannote"


def test_offline_the_default_has_a_stand_in_and_a_name_has_none(caplog):
    segmenters._announce_stand_in.cache_clear()
    with caplog.at_level(logging.WARNING, "earmark"):
        assert [load_segmenter().name for _ in range(2)] == ["builtin"] * 2
    assert len(caplog.messages) == 1
    with pytest.raises(DownloadError, match="EARMARK_MODELS"):
        load_segmenter("pyannote")
    with pytest.raises(InputError, match=" or ".join(SEGMENTERS)):
        load_segmenter("silero")


def test_another_file_in_the_networks_place_is_explained(network_file, tmp_path, monkeypatch):
    (tmp_path / "pyannote.onnx").write_bytes(network_file.read_bytes())
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path))
    with pytest.raises(EngineError, match="not pyannote's segmentation network"):
        load_segmenter()
