"""Two kinds of archive: short real episodes, and text files that stand for episodes."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import meeting, samples, write_wav

from earmark import Archive, Gallery
from earmark.archive import analysis
from earmark.arrays import unit_length
from earmark.diarization.result import Diarization, Segment
from earmark.errors import AudioError
from earmark.scoring.recogniser import builtin_recogniser
from earmark.speech.clips import Speech

EPISODES = {
    "one.wav": [("june-1", 0, 8), ("carlo-1", 0, 8)],
    "season 2/two.wav": [("carlo-2", 0, 7), ("allison-2", 0, 7)],
    "season 2/three.wav": [("june-2", 0, 7)],
    "season 2/zero.wav": [("ivrvoice-1", 0, 7)],
}


@pytest.fixture(scope="session")
def shared_episodes(tmp_path_factory):
    """The indexed folder, its index, and each file's (person, start, end) truth."""
    home, truth = tmp_path_factory.mktemp("episodes"), {}
    for name, turns in EPISODES.items():
        audio, truth[str(home / "episodes" / name)] = meeting(*turns)
        write_wav(home / "episodes" / name, audio.samples)
    archive = Archive(home / "archive.db", home / "voices.db", "builtin")
    archive.index(home / "episodes", segmenter="builtin")
    return home / "episodes", archive.path, truth


@pytest.fixture
def episodes(shared_episodes, tmp_path):
    """The same, with a copy of the index in the test's folder."""
    folder, index, truth = shared_episodes
    shutil.copy(index, tmp_path / "archive.db")
    return folder, Archive(tmp_path / "archive.db", tmp_path / "voices.db"), truth


class Scripts:
    """Stands in for `diarize`. A file's words are its people, who speak for 10 s each in turn.

    `7` is person 7, and `7~1.5` the same in more noise. `7@2` adds what all who are heard in
    studio 2 share, and `7!` is a telephone call. The same file always gives the same vectors.
    """

    def __init__(self, folder):
        self.folder, self.analysed = folder, []
        self._recogniser = builtin_recogniser()
        stranger = Speech(samples("ivrvoice-1"))
        self._example = self._recogniser.engine.probe(stranger, telephone=True)
        #: Vectors for words that are not numbers.
        self.known = {}

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def direction(self, *seed):
        """A random voice, spread as real ones are."""
        cohort = self._recogniser.cohort[0]
        rng = np.random.default_rng(seed)
        noise = unit_length(rng.standard_normal(cohort.shape[1]))
        return unit_length(unit_length(rng.standard_normal(len(cohort)) @ cohort) + noise / 2)

    def _probe(self, word, seed):
        word, is_call = word.removesuffix("!"), word.endswith("!")
        word, _, studio = word.partition("@")
        person, _, noise = word.partition("~")
        voice = self.direction(0, int(person)) if person.isdecimal() else self.known[person]
        voice = voice + float(noise or 0.45) * self.direction(1, *seed)
        voice = unit_length(voice + (0.75 * self.direction(2, int(studio)) if studio else 0))
        example, centres = self._example, self._recogniser.engine.centres
        wide, narrow = (np.float32(each + voice * (1 - each @ each) ** 0.5) for each in centres)
        by_telephone = (narrow, *example.telephone_vectors[1:])
        if is_call:
            return replace(example, narrowband=True, vectors=by_telephone, telephone_vectors=())
        return replace(
            example, vectors=(wide, *example.vectors[1:]), telephone_vectors=by_telephone
        )

    def diarize(self, path, engine, progress, segmenter):
        self.analysed.append(path.name)
        text = Path(path).read_text()
        if "broken" in text:
            raise AudioError(f"{path}: not audio.")
        if "growing" in text:
            path.write_text("1 2 3")
        words = text.partition("#")[0].replace("growing", "").split()
        probes = tuple(self._probe(word, (n, *text.encode())) for n, word in enumerate(words))
        segments = tuple(Segment(10 * n, 10 * n + 10, n) for n in range(len(words)))
        return Diarization(10 * len(words), engine.fingerprint, segments, probes)


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    scripts = Scripts(tmp_path / "shows")
    monkeypatch.setattr(analysis, "diarize", scripts.diarize)
    return scripts


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path / "archive.db", Gallery(tmp_path / "voices.db", "builtin"))
