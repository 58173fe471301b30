"""`calibrate` and `train`: fitting to a corpus."""

from pathlib import Path

import click

from earmark.cli import corpora, options
from earmark.cli.output import count, note, progress_bar
from earmark.errors import InputError

#: In the order they are made: the network brings thresholds, which depend on the background.
_PARTS = ("detector", "background", "network", "thresholds")


@click.command()
@corpora.argument
@options.gallery
def calibrate(corpus_path: Path, gallery_path: Path | None) -> None:
    """Fit the gallery's thresholds to your own labelled recordings."""
    from earmark.evaluation.protocol import calibration_voices

    gallery, corpus = options.open_gallery(gallery_path), corpora.read(corpus_path)
    with progress_bar("Reading") as progress:
        voices = calibration_voices(corpus, progress)
    with progress_bar("Calibrating") as progress:
        gallery.calibrate(voices, progress)
    note(
        f"Calibrated {gallery.engine} on {count(len(voices), 'speaker')}. "
        "Candidates now carry log-likelihood ratios."
    )


@click.command()
@corpora.argument
@corpora.out
@click.option("--noise", type=options.PATH, help="A folder of noise recordings to mix in.")
@click.option("--rooms", type=options.PATH, help="A folder of room impulse responses.")
@click.option("--music", type=options.PATH, help="A folder of instrumental music to mix in.")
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
    music: Path | None,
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
        material = read_material(corpora.read(corpus_path), noise, rooms, music, favour, progress)
    for part in (part for part in _PARTS if part in parts):
        with progress_bar(f"Making the {part}") as progress:
            if part == "network":
                made = makers.make_network(material, out, steps, fine_tune, progress)
                note(f"Use it with: earmark engine use builtin:{made}")
            else:
                note(f"Wrote {makers.OTHER_PARTS[part](material, out, progress)}.")


COMMANDS = (
    calibrate,
    train,
)
