"""`enroll`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import complain, count, note, print_json, progress_bar
from earmark.results import Enrolment

if TYPE_CHECKING:
    from earmark.audio.source import Source


def _report(outcomes: Sequence[Enrolment], as_json: bool) -> None:
    for outcome in outcomes:
        for error in outcome.errors:
            complain(error)
        for clip in outcome.odd_clips:
            remedy = f"earmark speakers remove {shlex.quote(outcome.speaker)} --clip {clip.id}"
            note(
                f"{clip.source} does not sound like {outcome.speaker}'s other clips. "
                f"If it is somebody else, run: {remedy}"
            )
        for other in outcome.sounds_like:
            remedy = shlex.join(["earmark", "speakers", "merge", outcome.speaker, other])
            note(f"{outcome.speaker} sounds like {other}. If they are one person, run: {remedy}")
        if as_json:
            print_json(outcome)
        elif outcome.added or outcome.repeated:
            again = f", {outcome.repeated} already there" if outcome.repeated else ""
            click.echo(
                f"{outcome.speaker}: added {count(outcome.added, 'clip')}{again}; "
                f"{outcome.speech_seconds:.1f} s of speech in all."
            )
    if any(outcome.errors for outcome in outcomes):
        sys.exit(2)


def _expanded(files: Sequence[str]) -> list[str]:
    """Each folder stands for the audio in it."""
    from earmark.audio.folders import find_audio

    return [
        str(p)
        for file in files
        for p in (find_audio(file).files if Path(file).is_dir() else [file])
    ]


@click.command()
@click.argument("name", required=False)
@click.argument("files", nargs=-1)
@click.option(
    "--from", "folder", type=options.PATH, help="Enrol everybody in a folder of speakers' folders."
)
@options.gallery
@click.option("--engine", help="The engine of a new gallery; see `earmark engine list`.")
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="START-END",
    help="Use this part, such as 1:05-1:30.",
)
@click.option(
    "--label",
    help=(
        "Use the turns of this guest, as `earmark timeline` labels them, "
        "or of this label in --rttm."
    ),
)
@click.option("--rttm", type=options.PATH, help="Take the turns of --label from this file.")
@click.option(
    "--speakers",
    type=click.IntRange(1),
    help="With a guest's --label: as given to `earmark timeline`.",
)
@options.channel
@options.as_json
def enroll(
    name: str | None,
    files: tuple[str, ...],
    folder: Path | None,
    gallery_path: Path | None,
    engine: str | None,
    ranges: tuple[str, ...],
    label: str | None,
    rttm: Path | None,
    speakers: int | None,
    channel: int | None,
    as_json: bool,
) -> None:
    """Teach Earmark a voice, from a few sentences."""
    from earmark.audio.folders import find_speakers
    from earmark.audio.source import Excerpt
    from earmark.formats.times import parse_range

    if bool(folder) == bool(name) or (name and not files):
        raise click.UsageError("Give either NAME and at least one FILE, or --from FOLDER.")
    if (ranges or label) and (len(files) != 1 or (ranges and label)):
        raise click.UsageError("Give one of --range and --label, with NAME and exactly one FILE.")
    if (rttm or speakers) and not label:
        raise click.UsageError("Say whose turns to use, with --label.")
    gallery = options.open_gallery(gallery_path, engine, required=False)
    clips: Mapping[str, Sequence[Source]]
    if folder or not name:
        found, passed_over = find_speakers(folder or ".")
        clips = {who: [options.source(str(path), channel) for path in found[who]] for who in found}
        if passed_over:
            note(f"Passed over {count(passed_over, 'file')}: not audio, or in no speaker's folder.")
    elif label:
        from earmark.formats.rttm import read_rttm
        from earmark.timeline.excerpts import excerpt_of

        with progress_bar("Finding turns") as progress:
            whole = options.source(files[0], channel)
            timeline = (
                read_rttm(rttm, files[0])
                if rttm
                else gallery.timeline(whole, speakers=speakers, progress=progress)
            )
        clips = {name: [excerpt_of(files[0], timeline, label, channel)]}
    elif ranges:
        clips = {name: [Excerpt(files[0], tuple(map(parse_range, ranges)), channel)]}
    else:
        clips = {name: [options.source(file, channel) for file in _expanded(files)]}
    with progress_bar("Enrolling") as progress:
        outcomes = gallery.enroll_many(clips, progress)
    _report(outcomes, as_json)


COMMANDS = (enroll,)
