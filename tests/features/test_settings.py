"""Nothing reaches a kernel unchecked."""

import numpy as np
import pytest
import scipy.fft

from earmark.errors import InputError
from earmark.features import Filterbank, Framing, FrontEnd
from earmark.features.lsp import lsp
from earmark.models import Codebook, GaussianFeatures, Lda, Mixture

FRAMES = np.random.default_rng(0).normal(size=(200, 3)).astype("f")


def test_more_cepstra_than_a_frame_has_samples():
    settings = {"sample_rate": 8000, "frame_ms": 8, "bands": 128, "mfcc_count": 100}
    cepstra, energies = (
        FrontEnd((kind,), **settings).frames(FRAMES.ravel()) for kind in ("mfcc", "fbank")
    )
    np.testing.assert_allclose(cepstra, scipy.fft.dct(energies, norm="ortho")[:, 1:101], atol=1e-3)


def test_settings_may_be_given_as_python_users_write_them():
    loose = FrontEnd(["mfcc"], sample_rate=8000.0, bands=np.int64(30), low_hz=np.float32(50))
    assert repr(loose) == repr(FrontEnd("mfcc", sample_rate=8000, bands=30, low_hz=50.0))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: FrontEnd(("plp",)), "use one of mfcc"),
        (lambda: FrontEnd(window="hanning"), "use one of hamming"),
        (lambda: FrontEnd(scale="bark"), "use one of mel"),
        (lambda: FrontEnd(bands=20.5), "whole number"),
        (lambda: FrontEnd(("fbank",), scale="davis-mermelstein", high_hz=150), "no room"),
        (lambda: FrontEnd().frames(FRAMES), "mono"),
        (lambda: Framing(frame_ms="25"), "a number"),
        (lambda: Filterbank(framing=25), "a Framing"),
        (lambda: Filterbank().cepstra(FRAMES.ravel(), 5, first=-3), "cepstra need"),
        (lambda: lsp(FRAMES[0]), "Predictors"),
        (lambda: Codebook.fit(FRAMES, 2.5), "whole number"),
        (lambda: Codebook(FRAMES[:0]).score(FRAMES), "size, dimensions"),
        (lambda: Codebook(FRAMES[None]).refine(FRAMES), "one model"),
        (lambda: Codebook(FRAMES[:2]).cell_sums(FRAMES, FRAMES[:9]), "do not fit"),
        (lambda: Mixture(np.ones(2), FRAMES[:3], FRAMES[:3]), "do not fit"),
        (lambda: Mixture.fit(FRAMES, 2).adapt(FRAMES, relevance=0), "positive"),
        (lambda: Mixture.fit(FRAMES, 2).score(FRAMES[:, :2]), "2 dimensions"),
        (lambda: GaussianFeatures.fit(FRAMES, 2, "densty"), "use one of"),
        (lambda: Lda.fit([FRAMES, FRAMES[:, :2]]), "same dimensions"),
        (lambda: Lda.fit([FRAMES])(FRAMES[:, :1]), "3 dimensions"),
    ],
)
def test_a_bad_setting_is_refused_where_it_enters(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
