"""`identify`, `verify`, `compare` and `embed`."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import complain, print_json, print_results, progress_bar
from earmark.results import Progress, Result

if TYPE_CHECKING:
    from earmark.audio.source import Source


def _answer(
    ask: Callable[[Iterable["Source"], Progress], Iterator[Result]],
    files: tuple[str, ...],
    channel: int | None,
    track: int | None,
    as_json: bool,
) -> set[str]:
    def with_progress() -> Iterator[Result]:
        with progress_bar("Listening") as progress:
            yield from ask([options.source(file, channel, track) for file in files], progress)

    decisions = print_results(with_progress(), as_json)
    if "error" in decisions:
        sys.exit(2)
    return decisions


@click.command()
@options.files
@options.gallery
@click.option(
    "--top", type=click.IntRange(1), default=3, show_default=True, help="Candidates to list."
)
@options.false_accept
@click.option("--closed-set", is_flag=True, help="Always name the closest speaker.")
@options.channel
@options.track
@options.as_json
def identify(
    files: tuple[str, ...],
    gallery_path: Path | None,
    top: int,
    false_accept: float,
    closed_set: bool,
    channel: int | None,
    track: int | None,
    as_json: bool,
) -> None:
    """Name the enrolled person who speaks most in each file."""
    gallery = options.open_gallery(gallery_path)
    _answer(
        lambda audio, progress: gallery.identify_many(
            audio, top=top, false_accept=false_accept, closed_set=closed_set, progress=progress
        ),
        files,
        channel,
        track,
        as_json,
    )


@click.command()
@click.argument("name")
@options.files
@options.gallery
@options.false_accept
@options.channel
@options.track
@options.as_json
def verify(
    name: str,
    files: tuple[str, ...],
    gallery_path: Path | None,
    false_accept: float,
    channel: int | None,
    track: int | None,
    as_json: bool,
) -> None:
    """Check that each file is NAME, all or nearly all. Exit status 1 means no."""
    gallery = options.open_gallery(gallery_path)
    decisions = _answer(
        lambda audio, progress: gallery.verify_many(
            name, audio, false_accept=false_accept, progress=progress
        ),
        files,
        channel,
        track,
        as_json,
    )
    sys.exit(decisions != {"match"})


@click.command()
@click.argument("first")
@click.argument("second")
@options.gallery
@click.option(
    "--engine", help="The engine.  [default: the gallery's if there is one, else as for a new one]"
)
@options.false_accept
@options.channel
@options.track
@options.as_json
def compare(
    first: str,
    second: str,
    gallery_path: Path | None,
    engine: str | None,
    false_accept: float,
    channel: int | None,
    track: int | None,
    as_json: bool,
) -> None:
    """Say whether two files hold the same voice. Exit status 1 means no."""
    from earmark.gallery import queries

    pair = options.source(first, channel, track), options.source(second, channel, track)
    with options.errors_as_json(as_json, first, second):
        if engine:
            result = queries.compare(*pair, engine=engine, false_accept=false_accept)
        else:
            gallery = options.open_gallery(gallery_path, required=gallery_path is not None)
            result = gallery.compare(*pair, false_accept=false_accept)
    if as_json:
        print_json(result)
    elif result.candidates:
        verdict = "The same voice" if result.decision == "match" else "Not the same voice"
        if result.decision != "match" and result.speaker_share is not None:
            verdict = (
                f"Not the same voice throughout, only in {result.speaker_share:.0%} of the speech"
            )
        click.echo(
            f"{verdict}: score {result.candidates[0].score:.1f}, threshold {result.threshold:.1f}."
        )
    else:
        click.echo(f"Not enough speech in {click.format_filename(result.file)} to tell.")
    sys.exit(result.decision != "match")


@click.command()
@options.files
@options.gallery
@click.option(
    "--engine", help="The engine.  [default: the gallery's if there is one, else as for a new one]"
)
@options.channel
@options.track
@options.as_json
def embed(
    files: tuple[str, ...],
    gallery_path: Path | None,
    engine: str | None,
    channel: int | None,
    track: int | None,
    as_json: bool,
) -> None:
    """Print each file's speaker embedding, and the model that made it. It is always JSON."""
    from earmark.engines.catalogue import EngineSpec
    from earmark.gallery.embeddings import Extractor

    if engine:
        spec = EngineSpec.of(engine)
        embed_many = Extractor.of(spec.name, spec.load()).embed_many
    else:
        embed_many = options.open_gallery(gallery_path, required=bool(gallery_path)).embed_many
    has_failed = False
    with progress_bar("Listening") as progress:
        for found in embed_many([options.source(file, channel, track) for file in files], progress):
            print_json(found)
            if found.error:
                has_failed = True
                complain(found.error)
    sys.exit(2 * has_failed)


COMMANDS = (identify, verify, compare, embed)
