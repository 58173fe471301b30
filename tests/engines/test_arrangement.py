import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_saved, clip

from earmark import Gallery
from earmark.engines.catalogue import EngineSpec
from earmark.engines.papers.arrangement import Arrangement, LdaStep, SpeakerModel, parse_arrangement
from earmark.errors import EngineError
from earmark.features import FrontEnd

TEXT = (
    '[features]\nkinds = ["mfcc", "lsp"]\nhop_ms = 20\n\n[[transforms]]\nkind = "lda"\n\n'
    '[model]\nkind = "vq"\nsize = 4\n'
)
MEANING = Arrangement(FrontEnd(("mfcc", "lsp"), hop_ms=20), (LdaStep(),), SpeakerModel("vq", 4))


@pytest.mark.parametrize("saved", [*as_saved(TEXT), TEXT.upper().encode()])
def test_a_file_means_the_same_however_it_was_saved(saved, tmp_path):
    (tmp_path / "my engine.TOML").write_bytes(saved)
    assert EngineSpec.of(tmp_path / "my engine.TOML").arrangement() == MEANING


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[model]\nsize = ", "line 2|end of document"),
        ("# Nothing yet", "it is empty"),
        ("[model]\nsise = 4", "no key 'sise'"),
        ('[model]\nsize = "4"', "whole number"),
        ("[model]\nsize = 1000000000", "1 to 1024"),
        ('[features]\nkinds = ["plp"]', "use one of mfcc"),
        ('[[transforms]]\nkind = "lda"\ndimensions = 23', "1 to 22"),
        (
            '[[transforms]]\nkind = "gaussians"\nshared = false\n[[transforms]]\nkind = "lda"',
            "must come last",
        ),
    ],
)
def test_mistakes_are_explained(text, cause):
    with pytest.raises(EngineError, match=f"mine.toml: .*({cause})"):
        parse_arrangement(text, "mine.toml")


@given(
    st.sampled_from(["features", "model", "[transforms]"]),
    st.sampled_from(
        ["kind", "kinds", "size", "hop_ms", "high_hz", "bands", "deltas", "scale", "sample_rate"]
    ),
    st.sampled_from(
        ["-1", "0", "3", "nan", "inf", "true", "[]", "{}", '"lsp"', "1979-05-27", "[[1]]"]
    ),
)
def test_any_value_is_taken_or_explained(table, key, value):
    try:
        assert parse_arrangement(f"[{table}]\n{key} = {value}", "x").features.columns
    except EngineError as error:
        assert str(error).startswith("x: ")


def test_the_presets_follow_the_papers():
    first, second = (
        EngineSpec(name).arrangement().features for name in ("lda-gmm", "gaussian-gmm")
    )
    assert (first.framing.length, first.framing.hop, len(first.columns), first.voiced_only) == (
        200,
        100,
        28,
        True,
    )
    assert (second.framing.length, second.framing.hop, len(second.columns)) == (320, 80, 12)


def test_a_gallery_outlives_its_engine_file(tmp_path):
    (tmp_path / "mine.toml").write_text(TEXT)
    Gallery(tmp_path / "voices.db", tmp_path / "mine.toml").enroll("june", clip("june-1"))
    (tmp_path / "mine.toml").unlink()
    assert Gallery(tmp_path / "voices.db").identify(clip("june-3")).decision == "closest"


def test_the_fingerprint_of_stored_galleries_is_unchanged():
    assert repr(parse_arrangement(TEXT, "x")) == (
        "Arrangement(features=FrontEnd(kinds=('mfcc', 'lsp'), sample_rate=16000, frame_ms=25.0, "
        "hop_ms=20.0, window='hamming', preemphasis=0.0, scale='mel', bands=40, low_hz=0.0, "
        "high_hz=None, mfcc_count=22, lpc_order=10, expansion_hz=15.0, deltas=0, "
        "voiced_only=False, remove_mean=False), transforms=(LdaStep(dimensions=None, "
        "shrinkage=1e-06),), model=SpeakerModel(kind='vq', size=4, relevance=16.0))"
    )
