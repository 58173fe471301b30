"""`evaluate`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import corpora, options
from earmark.cli.output import count, note, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from earmark.evaluation.runs import Run


def _write_scores(folder: Path, runs: "list[Run]") -> None:
    for run in runs:
        scores, trials = zip(*run.kaldi_lines(), strict=True)
        engine = re.sub(r"[^\w.-]+", "_", run.engine)[-100:]
        (folder / f"scores-{engine}-{run.condition}").write_text(
            "".join(scores), "utf-8", "surrogateescape"
        )
    (folder / "trials").write_text("".join(trials), "utf-8", "surrogateescape")


@click.command()
@corpora.argument
@click.option(
    "--engine",
    "engines",
    multiple=True,
    help="Repeat to set engines side by side.  [default: as for a new gallery]",
)
@click.option(
    "--gallery",
    "gallery_path",
    type=options.PATH,
    help="Also try this gallery's engine, with its calibration.",
)
@click.option(
    "--condition",
    "conditions",
    multiple=True,
    default=["clean"],
    type=click.Choice(("clean", "telephone", "room", "noise"), False),
    help="Simulate this on the tests; repeat for several.  [default: clean]",
)
@click.option(
    "--enrol-seconds", "--enroll-seconds", "enrol_seconds", default=20.0, show_default=True
)
@click.option("--test-seconds", default=3.0, show_default=True)
@click.option(
    "--speakers",
    type=click.IntRange(2),
    default=500,
    show_default=True,
    help="Use at most this many.",
)
@click.option(
    "--trials", type=options.PATH, help="Score this VoxCeleb or Kaldi trial list instead."
)
@click.option("--top", type=click.IntRange(2), default=5, show_default=True, help="The N of top-N.")
@options.false_accept
@click.option("--out", type=options.PATH, help="Write results.csv and report.html in this folder.")
@click.option("--scores", is_flag=True, help="Also write the scores there, in Kaldi's form.")
@corpora.seed
@options.as_json
def evaluate(
    corpus_path: Path,
    engines: tuple[str, ...],
    gallery_path: Path | None,
    conditions: tuple[str, ...],
    enrol_seconds: float,
    test_seconds: float,
    speakers: int,
    trials: Path | None,
    top: int,
    false_accept: float,
    out: Path | None,
    scores: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Measure engines on your own recordings."""
    from earmark.engines.base import Engine
    from earmark.engines.catalogue import EngineSpec
    from earmark.evaluation import evaluate as measuring
    from earmark.evaluation.corpora.trial_lists import read_trials
    from earmark.evaluation.protocol import Protocol, choose_subjects, describe_protocol
    from earmark.evaluation.runs import readable
    from earmark.scoring.recogniser import Recogniser

    if scores and not out:
        raise click.UsageError("--scores needs a folder; give --out.")
    if out:
        from earmark.evaluation.report import write_evaluation

        out.mkdir(parents=True, exist_ok=True)
    names = engines or (() if gallery_path else (EngineSpec.default().name,))
    loaded: dict[str, Engine | Recogniser] = {name: EngineSpec.of(name).load() for name in names}
    if gallery_path:
        ready = options.open_gallery(gallery_path).enrolled().recogniser
        loaded[gallery_path.name] = ready.bare_engine if ready.pooled else ready
    corpus, conditions = corpora.read(corpus_path), tuple(dict.fromkeys(conditions))
    if trials:
        listed = read_trials(trials, corpus)
        method = f"{count(len(listed.trials), 'trial')} from {trials.name}."
        with progress_bar("Scoring") as progress:
            runs = measuring.evaluate_trials(listed, loaded, conditions, seed, progress)
    else:
        protocol = Protocol(enrol_seconds, test_seconds, max_speakers=speakers, seed=seed)
        with progress_bar("Reading") as progress:
            subjects = choose_subjects(corpus, protocol, progress)
        method = describe_protocol(corpus, protocol, subjects)
        with progress_bar("Scoring") as progress:
            runs = measuring.evaluate(subjects, loaded, conditions, seed, progress)
    rows = [run.summary(top, false_accept) for run in runs]
    note(method)
    if as_json:
        for row in rows:
            print_json(row)
    else:
        print_table(*readable(rows))
    if out:
        write_evaluation(out, corpus_path.absolute().name, method, runs, rows, false_accept)
        if scores:
            _write_scores(out, runs)
        note(f"Wrote {out / 'report.html'}.")


COMMANDS = (evaluate,)
