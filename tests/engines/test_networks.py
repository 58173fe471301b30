import json
import shutil

import numpy as np
import onnx
import pytest
from support import ENROLLED, clip, samples, small_network

from earmark import Gallery
from earmark.assets import ASSETS
from earmark.audio.channels import with_noise
from earmark.engines import cosine
from earmark.engines.catalogue import EngineSpec
from earmark.engines.shipped import shipped_engine
from earmark.errors import EngineError
from earmark.runtime.cache import cache_folder
from earmark.runtime.onnx import Network
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.thresholds import default_thresholds
from earmark.speech.clips import Speech, read_speech


def test_the_shipped_thresholds_were_fitted_to_the_shipped_models():
    fitted = json.loads((ASSETS / "thresholds.json").read_text())
    assert fitted["models"] == shipped_engine("builtin").fingerprint


def test_the_gmm_counts_only_for_somebody_enrolled_in_quiet():
    quiet = read_speech(clip("june-1"))
    noisy = Speech(with_noise(quiet.audio, np.random.default_rng(0), 10).samples)
    enrolled = EnrolledSpeakers.of(shipped_engine("builtin"), {"quiet": quiet, "noisy": noisy})
    probe = enrolled.probe(noisy)
    assert enrolled.scorer.gmm_cosine(probe, 0) > 0.05
    assert enrolled.scorer.gmm_cosine(probe, 1) == 0
    assert enrolled.scores(probe).values.argmax() == 1


def test_a_frame_more_or_less_hardly_moves_the_embedding():
    vectors = [
        shipped_engine("builtin").network.embed(Speech(samples("june-3")[: 240 + 160 * n]), False)
        for n in (199, 200, 201)
    ]
    assert (np.array(vectors) @ vectors[0]).min() > 0.99


@pytest.mark.parametrize("offset", [0, 3])
def test_any_network_rejects_strangers_with_no_set_up(offset, tmp_path):
    """The offset crowds all cosines towards 1, where any fixed threshold would name everybody."""
    gallery = Gallery(
        tmp_path / "voices.db", f"builtin:{small_network(tmp_path / 'n.onnx', offset)}"
    )
    gallery.enroll_many({name: [clip(f"{name}-1")] for name in ENROLLED})
    assert gallery.identify(clip("june-3")).speaker == "june"
    assert gallery.identify(clip("ivrvoice-3")).decision == "unknown"


def stored_voiceprint(gallery):
    return Gallery(gallery.path).enrolled().voiceprints[0]


def test_a_replaced_network_rebuilds_the_voiceprints(tmp_path):
    old, new = (Gallery(tmp_path / name, f"builtin:{tmp_path}/n.onnx") for name in ("a.db", "b.db"))
    small_network(tmp_path / "n.onnx")
    old.enroll("june", clip("june-1"))
    before = stored_voiceprint(old)
    small_network(tmp_path / "n.onnx", 3)
    new.enroll("june", clip("june-1"))
    assert (stored_voiceprint(new) != before).any()
    np.testing.assert_array_equal(stored_voiceprint(old), stored_voiceprint(new))


def test_a_runtime_that_computes_a_network_otherwise_changes_its_fingerprint(
    network_file, monkeypatch
):
    def fingerprint(error):
        def batch(network, clips):
            output = exact(network, clips)
            noise = np.random.default_rng(clips.size).standard_normal(output.shape, np.float32)
            return output + error * output.std() * noise

        monkeypatch.setattr(Network, "batch", batch)
        return EngineSpec.of(f"3dspeaker:{network_file}").load().fingerprint

    exact = Network.batch
    # Rounding differs between processors, and must not count. 0.3 is a cosine of 0.95.
    assert fingerprint(0) == fingerprint(1e-6) != fingerprint(0.3)


def test_the_shipped_network_is_the_same_engine_wherever_it_is_moved(shared_gallery, tmp_path):
    moved = Gallery(
        tmp_path / "voices.db", f"builtin:{shutil.copy(ASSETS / 'network.onnx', tmp_path)}"
    )
    moved.enroll_many({name: [clip(f"{name}-1")] for name in ENROLLED})
    assert moved.identify(clip("june-3")) == shared_gallery.identify(clip("june-3"))


def test_a_trained_network_that_lost_its_thresholds_is_refused(tmp_path):
    model = onnx.load(ASSETS / "network.onnx")
    onnx.helper.set_model_props(model, {"framework": "earmark", "companions": "thresholds.json"})
    onnx.save(model, tmp_path / "mine.onnx")
    with pytest.raises(EngineError, match=r"trained with thresholds\.json"):
        EngineSpec.of(tmp_path / "mine.onnx").load()


@pytest.mark.parametrize("damage", [b"PK junk", b'{"models": 1}'])
def test_damaged_cached_thresholds_are_measured_again(damage, network_file):
    spec = EngineSpec.of(f"3dspeaker:{network_file}")
    before = default_thresholds(spec.load())
    (cached := cache_folder() / f"{before.models}.json").write_bytes(damage)
    assert default_thresholds(spec.load()) == before
    assert cached.stat().st_size > 10_000


def test_a_gallery_finds_its_network_beside_it_after_a_move(tmp_path, network_file):
    (tmp_path / "here").mkdir()
    network = shutil.copy(network_file, tmp_path / "here")
    Gallery(tmp_path / "here" / "voices.db", f"builtin:{network}").enroll("june", clip("june-1"))
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert Gallery(moved / "voices.db").identify(clip("june-3")).speaker == "june"
    (moved / network_file.name).unlink()
    with pytest.raises(EngineError, match="is missing"):
        Gallery(moved / "voices.db").identify(clip("june-3"))
    Gallery(moved / "voices.db").use_engine("builtin")
    assert Gallery(moved / "voices.db").identify(clip("june-3")).speaker == "june"


def test_a_file_that_is_no_network_leaves_no_gallery(tmp_path):
    with pytest.raises(EngineError, match="not an ONNX network"):
        Gallery(tmp_path / "voices.db", f"wespeaker:{clip('june-1')}").enroll(
            "june", clip("june-1")
        )
    assert not list(tmp_path.iterdir())


def test_the_shortlist_of_a_large_gallery_changes_no_candidate(shared_gallery, monkeypatch):
    three = shared_gallery.enrolled()
    noise = np.random.default_rng(0).integers(-90, 90, (900, three.voiceprints.shape[1]))
    # Everybody else is a little like June, so that half a score would show.
    crowd = (noise + three.voiceprints[2] // 4).astype(np.int8)
    names, voiceprints = (
        [*three.names, *map(str, range(900))],
        np.vstack([three.voiceprints, crowd]),
    )

    def best():
        enrolled = EnrolledSpeakers(three.recogniser, names, voiceprints)
        return np.sort(enrolled.scores(enrolled.probe(read_speech(clip("june-3")))).values)[-5:]

    shortlisted = best()
    monkeypatch.setattr(cosine, "_SHORTLIST", 1000)
    np.testing.assert_array_equal(shortlisted, best())


@pytest.mark.parametrize("scale", [0, 1e4], ids=["constant", "chaotic"])
def test_a_network_that_cannot_tell_voices_apart_is_refused(scale, tmp_path):
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]> deaf (float[N,T,80] x) => (float[N,80] embs)
        <float scale = {{{scale:f}}}>
        {{ peaks = ReduceMax<axes=[1], keepdims=0>(x)
        scaled = Mul(peaks, scale)
        embs = Cos(scaled) }}"""
    )
    onnx.save(model, tmp_path / "deaf.onnx")
    with pytest.raises(EngineError, match="cannot tell the example voices apart"):
        Gallery(tmp_path / "voices.db", f"3dspeaker:{tmp_path}/deaf.onnx").enroll(
            "a", clip("june-1")
        )
    assert not (tmp_path / "voices.db").exists()
