"""Reading a corpus in any of the usual layouts."""

import os
from pathlib import Path

from earmark.errors import InputError
from earmark.evaluation.corpora.corpus import Corpus, Utterance
from earmark.evaluation.corpora.listed import read_kaldi, read_manifest
from earmark.evaluation.corpora.trees import read_tree

__all__ = ["Corpus", "Utterance", "read_corpus"]


def read_corpus(location: str | os.PathLike[str]) -> Corpus:
    path = Path(location)
    if path.is_file():
        corpus = read_manifest(path)
    else:
        corpus = read_kaldi(path) if (path / "wav.scp").exists() else read_tree(path)
    if not corpus.utterances:
        raise InputError(f"{path} lists no audio.")
    return corpus
