"""`evaluate`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from earmark.cli import corpora, options
from earmark.cli.evaluate_timelines import report_timelines
from earmark.cli.output import count, note, print_json, print_table, progress_bar
from earmark.cli.timeline import segmenter_option

if TYPE_CHECKING:
    from earmark.evaluation.runs import Run

#: The parameters that make sense only for clips, and only with --rttm.
_FOR_CLIPS = "conditions enrol_seconds test_seconds speakers trials top scores seed"
_FOR_TIMELINES = "segmenter collar"


def _refuse_unused(parameters: str, reason: str) -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        is_given = context.get_parameter_source(parameter.name or "") != ParameterSource.DEFAULT
        if is_given and parameter.name in parameters.split():
            raise click.UsageError(f"{parameter.opts[0]} {reason}.")


def _write_scores(folder: Path, runs: "list[Run]") -> None:
    from earmark.formats.outputs import write_bytes

    def write(name: str, lines: tuple[str, ...]) -> None:
        # Kaldi must find the files again, so names that are not UTF-8 keep their bytes.
        write_bytes(folder / name, "".join(lines).encode(errors="surrogateescape"))

    for run in runs:
        scores, trials = zip(*run.kaldi_lines(), strict=True)
        engine = re.sub(r"[^\w.-]+", "_", run.engine)[-100:]
        write(f"scores-{engine}-{run.condition}", scores)
    write("trials", trials)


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
@click.option(
    "--rttm",
    type=options.PATH,
    help="Measure timelines instead: CORPUS is recordings, and this file or folder their turns.",
)
@click.option(
    "--collar", type=click.FloatRange(0), default=0.0, show_default=True,
    help="With --rttm: seconds left unscored around each true boundary, half on either side.",
)  # fmt: skip
@segmenter_option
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
    rttm: Path | None,
    collar: float,
    segmenter: str | None,
    false_accept: float,
    out: Path | None,
    scores: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Measure engines on your own recordings."""
    if rttm:
        _refuse_unused(_FOR_CLIPS, "is for clips; leave it out with --rttm")
        if not (gallery_path or engines) and (usual := os.environ.get("EARMARK_GALLERY")):
            gallery_path = Path(usual)
        how = {"collar": collar, "segmenter": segmenter, "false_accept": false_accept}
        report_timelines(corpus_path, rttm, engines, gallery_path, out, as_json, **how)
        return
    _refuse_unused(_FOR_TIMELINES, "is for timelines; give --rttm too")

    from earmark.engines.base import Engine
    from earmark.engines.catalogue import EngineSpec
    from earmark.evaluation import evaluate as measuring
    from earmark.evaluation.corpora.trial_lists import read_trials
    from earmark.evaluation.protocol import Protocol, choose_subjects, describe_protocol
    from earmark.evaluation.runs import readable
    from earmark.formats.outputs import check_folder, check_output
    from earmark.scoring.recogniser import Recogniser

    if scores and not out:
        raise click.UsageError("--scores needs a folder; give --out.")
    if out:
        from earmark.evaluation.report import write_evaluation

        check_folder(out)
        out.mkdir(parents=True, exist_ok=True)
        for name in ("results.csv", "report.html", *["trials"] * scores):
            check_output(out / name, (trials, corpus_path, gallery_path))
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
