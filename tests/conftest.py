import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache

import pytest
from click.testing import CliRunner
from hypothesis import settings
from support import ENROLLED, clip, small_network, write_voices

from earmark import Gallery
from earmark.assets import ASSETS
from earmark.cli import earmark as command_line
from earmark.scoring import cohort
from earmark.speech.clips import read_speech

# Set before the hub's client is imported: only `from_hub` may see the hub, or this user's models.
_NO_MODELS = tempfile.TemporaryDirectory()
_OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": _NO_MODELS.name}
for _name, _value in _OFFLINE.items():
    os.environ.setdefault(f"GIVEN_{_name}", os.environ.get(_name, ""))  # Workers inherit both.
    os.environ[_name] = _value

# Tests run in parallel, and PyTorch's idle threads would spin on the other workers' cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@cache
def _small_cohort():
    """A quarter of the speakers, since many tests calibrate a network."""
    return [read_speech(file) for file in sorted((ASSETS / "cohort").iterdir())[::4]]


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("EARMARK_GALLERY", raising=False)
        patch.delenv("EARMARK_MODELS", raising=False)
        patch.delenv("EARMARK_INDEX", raising=False)
        patch.delenv("EARMARK_TOKEN", raising=False)
        patch.setattr(cohort, "shipped_cohort", _small_cohort)
        yield


@pytest.fixture(scope="session")
def from_hub():
    """A function from a `HubModel` to its real file. It skips the test where the hub refuses."""

    given = {name: os.environ[f"GIVEN_{name}"] for name in _OFFLINE}
    online = {name: value for name, value in (os.environ | given).items() if value}

    def download(model):
        code = f"from earmark.runtime.downloads import HubModel; print({model!r}.require())"
        done = subprocess.run(
            [sys.executable, "-c", code], env=online, capture_output=True, text=True
        )
        if "DownloadError" in done.stderr:
            pytest.skip(f"needs {model.name} from the Hugging Face hub")
        done.check_returncode()
        return done.stdout.strip()

    return download


@pytest.fixture(scope="session")
def _segmentation_folder(from_hub, tmp_path_factory):
    from earmark.diarization.pyannote import SEGMENTATION_MODEL

    folder = tmp_path_factory.mktemp("models")
    shutil.copy(from_hub(SEGMENTATION_MODEL), folder / "pyannote.onnx")
    return folder


@pytest.fixture
def pyannote(_segmentation_folder, monkeypatch):
    """Puts the real segmentation network at hand, which makes it the default."""
    monkeypatch.setenv("EARMARK_MODELS", str(_segmentation_folder))


@pytest.fixture(params=["pyannote", "builtin"])
def segmenter(request):
    """Each segmenter's name in turn."""
    if request.param == "pyannote":
        request.getfixturevalue("pyannote")
    return request.param


@pytest.fixture(scope="session")
def shared_gallery(tmp_path_factory):
    """Three voices, for tests that change nothing."""
    gallery = Gallery(tmp_path_factory.mktemp("gallery") / "voices.db")
    gallery.enroll_many({name: [clip(f"{name}-1")] for name in ENROLLED})
    return gallery


@pytest.fixture
def gallery(shared_gallery, tmp_path):
    return Gallery(shutil.copy(shared_gallery.path, tmp_path / "voices.db"))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Twelve made-up speakers: the example voices at three speeds."""
    return write_voices(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def network_file(tmp_path_factory):
    return small_network(tmp_path_factory.mktemp("network") / "small.onnx")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(command_line, list(map(str, arguments)), input=stdin)
        assert result.exit_code == status, result.output
        assert "Traceback" not in result.stderr
        lines = result.stdout.splitlines()
        result.objects = [json.loads(line) for line in lines if line.startswith('{"')]
        return result

    return run
