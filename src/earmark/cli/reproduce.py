"""`reproduce`: the two papers' studies."""

from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import corpora, options
from earmark.cli.output import note, print_table, progress_bar

if TYPE_CHECKING:
    from earmark.evaluation.studies.common import Claim


@click.group()
def reproduce() -> None:
    """Rerun one of the two papers."""


def _conclude(claims: "list[Claim]", out: Path) -> None:
    print_table(("The paper says", "Here", "Evidence"), map(astuple, claims))
    note(f"Wrote {out / 'report.html'}.")


@reproduce.command()
@corpora.argument
@corpora.out
@click.option(
    "--telephone",
    "--ntimit",
    "telephone",
    type=options.PATH,
    help="NTIMIT, when CORPUS is TIMIT.  [default: a simulated line]",
)
@click.option("--speakers", type=click.IntRange(2), default=32, show_default=True)
@corpora.seed
def concatenation(
    corpus_path: Path, out: Path, telephone: Path | None, speakers: int, seed: int
) -> None:
    """Zilca and Bistritz: concatenated features, LDA, VQ and GMM."""
    from earmark.evaluation.html import check_report
    from earmark.evaluation.studies.concatenation import run_study
    from earmark.evaluation.studies.concatenation_report import claims, write_study

    check_report(out, [corpus_path, telephone])
    corpus, calls = corpora.read(corpus_path), corpora.read(telephone) if telephone else None
    with progress_bar("Running 240 cells") as progress:
        cells, method = run_study(corpus, calls, speakers, seed, progress)
    write_study(out, cells, method)
    _conclude(claims(cells), out)


@reproduce.command("robust-features")
@corpora.argument
@corpora.out
@click.option("--speakers", type=click.IntRange(2), default=200, show_default=True)
@corpora.seed
def robust_features(corpus_path: Path, out: Path, speakers: int, seed: int) -> None:
    """Rao, Prasad and Rao: Gaussian features and GMMs."""
    from earmark.evaluation.html import check_report
    from earmark.evaluation.studies.robust_features import run_study
    from earmark.evaluation.studies.robust_features_report import claims, write_study

    check_report(out, [corpus_path])
    corpus = corpora.read(corpus_path)
    with progress_bar("Running both tables") as progress:
        cells, method = run_study(corpus, speakers, seed, progress)
    write_study(out, cells, method)
    _conclude(claims(cells), out)


COMMANDS = (reproduce,)
