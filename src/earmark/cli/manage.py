"""`enroll`, `speakers` and `engine`: the commands that change a gallery."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import complain, count, note, print_json, print_table, progress_bar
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
    from earmark.text.times import parse_range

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
        from earmark.timeline.excerpts import excerpt_of
        from earmark.timeline.rttm import read_rttm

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


@click.group()
def speakers() -> None:
    """List, rename, remove or export the enrolled speakers."""


@speakers.command("list")
@options.gallery
@click.option("--clips", "by_clip", is_flag=True, help="Show a row for each clip.")
@options.as_json
def list_speakers(gallery_path: Path | None, by_clip: bool, as_json: bool) -> None:
    """Show who is enrolled."""
    people = options.open_register(gallery_path).speakers()
    if as_json:
        for person in people:
            print_json(person)
    elif by_clip:
        rows = [
            (p.name, c.id, c.source, f"{c.speech_seconds:.1f} s") for p in people for c in p.clips
        ]
        print_table(("Speaker", "Clip", "From", "Speech"), rows)
    else:
        print_table(
            ("Speaker", "Clips", "Speech"),
            [(p.name, len(p.clips), f"{p.speech_seconds:.1f} s") for p in people],
        )


@speakers.command()
@click.argument("old")
@click.argument("new")
@options.gallery
def rename(old: str, new: str, gallery_path: Path | None) -> None:
    """Give a speaker another name."""
    options.open_register(gallery_path).rename(old, new)
    note(f"Renamed {old} to {new}.")


@speakers.command()
@click.argument("name")
@click.option("--clip", type=int, help="Remove only this clip; see `speakers list --clips`.")
@options.gallery
def remove(name: str, clip: int | None, gallery_path: Path | None) -> None:
    """Erase a speaker's audio and voiceprint."""
    options.open_gallery(gallery_path).remove(name, clip)
    note(f"Removed {name}." if clip is None else f"Removed clip {clip} of {name}.")


@speakers.command()
@click.argument("folder", type=options.PATH)
@options.gallery
def export(folder: Path, gallery_path: Path | None) -> None:
    """Write the enrolled speech as WAV files, in a folder for each speaker."""
    from earmark.audio.wav import wav_bytes
    from earmark.errors import InputError
    from earmark.text.names import folder_names

    gallery = options.open_register(gallery_path)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; export to a new folder.")
    people = gallery.speakers()
    for person, name in zip(people, folder_names([p.name for p in people]), strict=True):
        (folder / name).mkdir(mode=0o700, parents=True)
        for clip in person.clips:
            (folder / name / f"{clip.id}.wav").write_bytes(
                wav_bytes(gallery.clip_audio(person.name, clip.id))
            )
    note(f"Exported {count(len(people), 'speaker')} to {folder}.")


@click.group()
def engine() -> None:
    """See the engines, or switch a gallery to another."""


@engine.command("list")
@options.gallery
@options.as_json
def list_engines(gallery_path: Path | None, as_json: bool) -> None:
    """Show the engines, and which one the gallery uses."""
    from earmark.engines.catalogue import ENGINES, FILE_ENGINES

    spec = options.open_register(gallery_path, required=False).stored_spec()
    engines, used = ENGINES | FILE_ENGINES, spec.name if spec else None
    if used:
        engines.setdefault(used, "This gallery's own")
    if as_json:
        for name, description in engines.items():
            print_json({"engine": name, "description": description, "in_use": name == used})
    else:
        print_table(
            ("", "Engine", "What it is"), [("*" * (n == used), n, engines[n]) for n in engines]
        )


@engine.command()
@click.argument("name", metavar="ENGINE")
@options.gallery
def use(name: str, gallery_path: Path | None) -> None:
    """Rebuild the voiceprints with ENGINE. Nobody has to enrol again."""
    gallery = options.open_gallery(gallery_path)
    with progress_bar("Rebuilding voiceprints") as progress:
        gallery.use_engine(name, progress)
    note(f"The gallery now uses {gallery.engine}.")


COMMANDS = (enroll, speakers, engine)
