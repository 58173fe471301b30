"""`evaluate`, `reproduce`, `calibrate` and `train`: the commands that take a corpus."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import count, note, print_json, print_table, progress_bar
from earmark.errors import InputError

if TYPE_CHECKING:
    from earmark.evaluation.corpora import Corpus
    from earmark.evaluation.runs import Run
    from earmark.evaluation.studies.common import Claim

#: In the order they are made: the network brings thresholds, which depend on the background.
_PARTS = ("detector", "background", "network", "thresholds")
_corpus = click.argument("corpus_path", metavar="CORPUS", type=options.PATH)
_seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
_out = click.option("--out", type=options.PATH, required=True, help="The folder for the results.")


def _read(path: Path) -> "Corpus":
    from earmark.evaluation.corpora import read_corpus

    corpus = read_corpus(path)
    others = f"; {count(corpus.passed_over, 'other file')} passed over" * bool(corpus.passed_over)
    note(
        f"Read {count(len(corpus.utterances), 'utterance')} of "
        f"{count(len(corpus.speakers), 'speaker')} ({corpus.kind}){others}."
    )
    return corpus


def _write_scores(folder: Path, runs: "list[Run]") -> None:
    for run in runs:
        scores, trials = zip(*run.kaldi_lines(), strict=True)
        engine = re.sub(r"[^\w.-]+", "_", run.engine)[-100:]
        (folder / f"scores-{engine}-{run.condition}").write_text(
            "".join(scores), "utf-8", "surrogateescape"
        )
    (folder / "trials").write_text("".join(trials), "utf-8", "surrogateescape")


@click.command()
@_corpus
@click.option(
    "--engine",
    "engines",
    multiple=True,
    help="Repeat to set engines side by side.  [default: builtin]",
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
@_seed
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
    from earmark.decision.recogniser import Recogniser
    from earmark.engines.base import Engine
    from earmark.engines.catalogue import DEFAULT_ENGINE, EngineSpec
    from earmark.evaluation import evaluate as measuring
    from earmark.evaluation.corpora.trial_lists import read_trials
    from earmark.evaluation.protocol import Protocol, choose_subjects, describe_protocol
    from earmark.evaluation.runs import readable

    if scores and not out:
        raise click.UsageError("--scores needs a folder; give --out.")
    if out:
        from earmark.evaluation.report import write_evaluation

        out.mkdir(parents=True, exist_ok=True)
    names = engines or (() if gallery_path else (DEFAULT_ENGINE,))
    loaded: dict[str, Engine | Recogniser] = {name: EngineSpec.of(name).load() for name in names}
    if gallery_path:
        ready = options.open_gallery(gallery_path).roster().recogniser
        loaded[gallery_path.name] = ready.bare_engine if ready.pooled else ready
    corpus, conditions = _read(corpus_path), tuple(dict.fromkeys(conditions))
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


@click.group()
def reproduce() -> None:
    """Rerun one of the two papers."""


def _conclude(claims: "list[Claim]", out: Path) -> None:
    print_table(("The paper says", "Here", "Evidence"), [claim.row for claim in claims])
    note(f"Wrote {out / 'report.html'}.")


@reproduce.command()
@_corpus
@_out
@click.option(
    "--telephone",
    "--ntimit",
    "telephone",
    type=options.PATH,
    help="NTIMIT, when CORPUS is TIMIT.  [default: a simulated line]",
)
@click.option("--speakers", type=click.IntRange(2), default=32, show_default=True)
@_seed
def concatenation(
    corpus_path: Path, out: Path, telephone: Path | None, speakers: int, seed: int
) -> None:
    """Zilca and Bistritz: concatenated features, LDA, VQ and GMM."""
    from earmark.evaluation.studies.concatenation import run_study
    from earmark.evaluation.studies.concatenation_report import claims, write_study

    corpus, calls = _read(corpus_path), _read(telephone) if telephone else None
    with progress_bar("Running 240 cells") as progress:
        cells, method = run_study(corpus, calls, speakers, seed, progress)
    write_study(out, cells, method)
    _conclude(claims(cells), out)


@reproduce.command("robust-features")
@_corpus
@_out
@click.option("--speakers", type=click.IntRange(2), default=200, show_default=True)
@_seed
def robust_features(corpus_path: Path, out: Path, speakers: int, seed: int) -> None:
    """Rao, Prasad and Rao: Gaussian features and GMMs."""
    from earmark.evaluation.studies.robust_features import run_study
    from earmark.evaluation.studies.robust_features_report import claims, write_study

    corpus = _read(corpus_path)
    with progress_bar("Running both tables") as progress:
        cells, method = run_study(corpus, speakers, seed, progress)
    write_study(out, cells, method)
    _conclude(claims(cells), out)


@click.command()
@_corpus
@options.gallery
def calibrate(corpus_path: Path, gallery_path: Path | None) -> None:
    """Fit the gallery's thresholds to your own labelled recordings."""
    from earmark.evaluation.protocol import calibration_voices

    gallery, corpus = options.open_gallery(gallery_path), _read(corpus_path)
    with progress_bar("Reading") as progress:
        voices = calibration_voices(corpus, progress)
    with progress_bar("Calibrating") as progress:
        gallery.calibrate(voices, progress)
    note(
        f"Calibrated {gallery.engine} on {count(len(voices), 'speaker')}. "
        "Candidates now carry log-likelihood ratios."
    )


@click.command()
@_corpus
@_out
@click.option("--noise", type=options.PATH, help="A folder of noise recordings to mix in.")
@click.option("--rooms", type=options.PATH, help="A folder of room impulse responses.")
@click.option(
    "--steps", type=click.IntRange(1), help="Stretch or shrink the network's schedule to this many."
)
@click.option("--fine-tune", is_flag=True, help="Start from the shipped network.")
@click.option(
    "--favour", metavar="GLOB", help="Draw the speakers with matching names twice as often."
)
@click.option(
    "--part",
    "parts",
    multiple=True,
    default=["network"],
    type=click.Choice(_PARTS),
    help="Which shipped model to make; repeat for several.  [default: network]",
)
def train(
    corpus_path: Path,
    out: Path,
    noise: Path | None,
    rooms: Path | None,
    steps: int | None,
    fine_tune: bool,
    favour: str | None,
    parts: tuple[str, ...],
) -> None:
    """Train a speaker network. Run it again with the same --out to resume."""
    from earmark.training import parts as makers
    from earmark.training.material import read_material

    if "detector" in parts and not noise:
        raise InputError("The detector learns what is not speech from --noise; give that folder.")
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Reading") as progress:
        material = read_material(_read(corpus_path), noise, rooms, favour, progress)
    for part in (part for part in _PARTS if part in parts):
        with progress_bar(f"Making the {part}") as progress:
            if part == "network":
                made = makers.make_network(material, out, steps, fine_tune, progress)
                note(f"Use it with: earmark engine use builtin:{made}")
            else:
                note(f"Wrote {makers.OTHER_PARTS[part](material, out, progress)}.")


COMMANDS = (evaluate, reproduce, calibrate, train)
