"""What the commands that take a corpus share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import count, note

if TYPE_CHECKING:
    from earmark.evaluation.corpora import Corpus

argument = click.argument("corpus_path", metavar="CORPUS", type=options.PATH)
seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
out = click.option("--out", type=options.PATH, required=True, help="The folder for the results.")


def read(path: Path) -> "Corpus":
    from earmark.evaluation.corpora import read_corpus

    corpus = read_corpus(path)
    others = f"; {count(corpus.passed_over, 'other file')} passed over" * bool(corpus.passed_over)
    note(
        f"Read {count(len(corpus.utterances), 'utterance')} of "
        f"{count(len(corpus.speakers), 'speaker')} ({corpus.kind}){others}."
    )
    return corpus
