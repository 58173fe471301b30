"""Each family's front end, read from a network's metadata, against sherpa-onnx's."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import sherpa_onnx
from support import RATE, clip, samples

from earmark import Gallery
from earmark.engines.catalogue import EngineSpec
from earmark.errors import EngineError
from earmark.features.kaldi import POVEY_BANK

SHARED_KEYS = {"language": "English", "sample_rate": "16000"}
FAMILIES = {
    "3d-speaker": {"normalize_samples": "1", "feature_normalize_type": "global-mean"},
    "wespeaker": {"normalize_samples": "0"},
    "nemo": {
        "feat_dim": "64",
        "feature_normalize_type": "per_feature",
        "window_size_ms": "20",
        "window_stride_ms": "10",
        "window_type": "hann",
    },
}


def flattening_network(path, framework, **changes):
    """Its "embedding" is its first 16 frames, so the front end can be seen through it."""
    signature, first, size = "(float[N,T,80] x) => (float[N,1280] embs)", "y = Identity(x)", 1280
    if framework == "nemo":
        signature = "(float[N,64,T] x, int64[N] length) => (int64[N] logits, float[N,1024] embs)"
        first, size = "logits = Identity(length)\ny = Transpose<perm=[0,2,1]>(x)", 1024
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]> flatten {signature}
        <int64[1] start = {{0}}, int64[1] end = {{16}}, int64[1] axis = {{1}}>
        {{ {first}
        head = Slice(y, start, end, axis)
        embs = Flatten(head) }}"""
    )
    metadata = {"framework": framework, "output_dim": str(size), **FAMILIES.get(framework, {})}
    onnx.helper.set_model_props(model, SHARED_KEYS | metadata | changes)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("framework", FAMILIES)
def test_a_bare_network_gets_the_frames_that_sherpa_onnx_gives_it(framework, tmp_path):
    path = flattening_network(tmp_path / "bare.onnx", framework)
    signal = samples("june-3", 0.5, 2.5)
    signal *= 0.5 / np.abs(signal).max()
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(path))
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)
    stream = extractor.create_stream()
    stream.accept_waveform(RATE, signal)
    stream.input_finished()
    theirs = np.reshape(extractor.compute(stream), (16, -1))
    ours = EngineSpec.of(path).load().network.front_end
    # We follow each family's training. sherpa-onnx differs from that in ways of its own: its top
    # filter ends at 7,600 Hz, and but for NeMo it pads the edges and has one window for all.
    ours = replace(ours, bank=replace(ours.bank, high_hz=7600))
    if framework == "nemo":
        frames = ours(signal).T
    else:
        ours = replace(ours, bank=replace(ours.bank, framing=POVEY_BANK.framing))
        frames = ours(np.pad(signal, 120, "symmetric"))
    if framework == "wespeaker":  # It also leaves the mean in.
        frames, theirs = frames[:16] - frames[0], theirs - theirs[0]
    np.testing.assert_allclose(frames[:16], theirs, atol=0.1)
    assert np.abs(frames[:16] - theirs).mean() < 0.01


@pytest.mark.parametrize(
    ("framework", "changes", "cause"),
    [
        ("", {}, "does not say which front end"),
        ("nemo", {"window_type": "blackman"}, "no 'blackman' window"),
        ("nemo", {"feat_dim": "100000"}, "bands is 100000"),
        ("3d-speaker", {"sample_rate": "fast"}, "not an ONNX network"),
    ],
)
def test_a_network_that_cannot_serve_is_refused(framework, changes, cause, tmp_path):
    path = flattening_network(tmp_path / "bare.onnx", framework, **changes)
    with pytest.raises(EngineError, match=cause):
        Gallery(tmp_path / "voices.db", path).enroll("june", clip("june-1"))
    assert list(tmp_path.iterdir()) == [path]
