"""Galleries that release 0.1.0 wrote. Never remake them."""

import hashlib
import json
import shutil

import pytest
from support import ROOT, clip

from earmark import Gallery

FOLDER = ROOT / "tests" / "data" / "format-1"
CONTENTS = json.loads((FOLDER / "contents.json").read_text("utf-8"))


@pytest.mark.parametrize("name", CONTENTS)
def test_every_clip_is_intact_and_the_gallery_still_answers(name, tmp_path):
    gallery = Gallery(shutil.copy(FOLDER / f"{name}.db", tmp_path))
    result = gallery.identify(clip("carlo-3"))
    assert (result.decision, result.speaker) == (CONTENTS[name]["decision"], "José/Carlo")
    assert (result.candidates[0].llr is not None) == (name == "calibrated")
    gallery.enroll("June", clip("june-1"))
    for speaker, number, source, digest in CONTENTS[name]["clips"]:
        assert gallery.speakers()[0].clips[number - 1].source == source
        samples = gallery.clip_audio(speaker, number).samples
        assert hashlib.sha256(samples.tobytes()).hexdigest() == digest
