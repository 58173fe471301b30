"""`enroll`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earmark.cli import options
from earmark.cli.output import complain, count, note, print_json, progress_bar
from earmark.cli.timeline import segmenter_option
from earmark.errors import InputError
from earmark.results import Enrolment, Timeline

if TYPE_CHECKING:
    from earmark.audio.source import Source
    from earmark.gallery.enrolment import NewClip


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


def _from_folder(
    folder: Path, channel: int | None, track: int | None
) -> "dict[str, list[Source | NewClip]]":
    """Each speaker's clips. A backup's are stored as they are."""
    from earmark.gallery.backup import read_speakers

    found = read_speakers(folder)
    if found.passed_over:
        files = count(found.passed_over, "file")
        note(f"Passed over {files}: not audio, or in no speaker's folder.")
    return {
        name: [
            *found.saved.get(name, ()),
            *(options.source(str(path), channel, track) for path in found.recordings.get(name, ())),
        ]
        for name in found.saved | found.recordings
    }


def _readable_twice(recording: "Source", stack: ExitStack) -> "Source":
    """A pipe is copied, since it is read once to find the turns and again to enrol them."""
    from earmark.audio.files import naming_errors, seekable_file
    from earmark.audio.source import Excerpt

    whole = Excerpt.of(recording)
    with naming_errors(whole.recording):
        return replace(whole, recording=seekable_file(whole.recording, stack))


def _turns_from_rttm(rttm: Path, file: str, force: bool) -> Timeline:
    """An RTTM may call its recording anything, but not by the name of another that is here."""
    from earmark.audio.folders import is_audio
    from earmark.formats.names import composed
    from earmark.formats.rttm import read_recordings, read_rttm

    described = read_recordings(rttm)
    if not force and file != "-" and composed(Path(file).stem) not in described:
        for folder in {Path(file).parent, rttm.parent}:
            for other in filter(is_audio, folder.glob("*")):
                if composed(other.stem) in described and not other.samefile(file):
                    raise InputError(
                        f"{rttm} has the turns of {other}, not of {file}. "
                        "If they are the same recording, add --force."
                    )
    return read_rttm(rttm, file)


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
@click.option("--label", help="Use the turns of this guest of `earmark timeline`, or of --rttm.")
@click.option("--rttm", type=options.PATH, help="Take the turns of --label from this file.")
@click.option("--speakers", type=click.IntRange(1), help="With --label: as given to `timeline`.")
@click.option("--min-speakers", type=click.IntRange(1), help="Likewise.")
@click.option("--max-speakers", type=click.IntRange(1), help="Likewise.")
@segmenter_option
@click.option("--voice", metavar="ID", help="Enrol this voice, as `earmark voices` lists it.")
@options.index
@click.option("--force", is_flag=True, help="Enrol even clips that seem to hold somebody else.")
@options.channel
@options.track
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
    voice: str | None,
    index_path: Path | None,
    force: bool,
    channel: int | None,
    track: int | None,
    as_json: bool,
    **diarizing: Any,
) -> None:
    """Teach Earmark a voice, from a few sentences."""
    from earmark.audio.source import Excerpt
    from earmark.formats.times import parse_range

    if (rttm or any(diarizing.values())) and not label:
        raise click.UsageError("Say whose turns to use, with --label.")
    if voice:
        if not name or files or folder or ranges or label or channel or track:
            raise click.UsageError("Give NAME and --voice alone, with no FILE.")
        from earmark.cli.archive import open_archive

        _report(
            [open_archive(index_path, gallery_path, engine).enroll(name, voice, force=force)],
            as_json,
        )
        return
    if bool(folder) == bool(name) or (name and not files):
        raise click.UsageError("Give either NAME and at least one FILE, or --from FOLDER.")
    if (ranges or label) and (len(files) != 1 or (ranges and label)):
        raise click.UsageError("Give one of --range and --label, with NAME and exactly one FILE.")
    gallery = options.open_gallery(gallery_path, engine, required=False)
    clips: Mapping[str, Sequence[Source | NewClip]]
    if folder or not name:
        clips = _from_folder(folder or Path(), channel, track)
    elif label:
        from earmark.timeline.excerpts import excerpt_of

        whole = options.source(files[0], channel, track)
        if rttm:
            timeline = _turns_from_rttm(rttm, files[0], force)
        else:
            whole = _readable_twice(whole, click.get_current_context().with_resource(ExitStack()))
            with progress_bar("Finding turns") as progress:
                timeline = gallery.timeline(whole, **diarizing, progress=progress)
        clips = {name: [excerpt_of(whole, timeline, label, channel, track)]}
    elif ranges:
        whole = Excerpt.of(options.source(files[0], channel, track))
        clips = {name: [replace(whole, spans=tuple(map(parse_range, ranges)))]}
    else:
        clips = {name: [options.source(file, channel, track) for file in _expanded(files)]}
    with progress_bar("Enrolling") as progress:
        outcomes = gallery.enroll_many(clips, progress, force=force)
    _report(outcomes, as_json)


COMMANDS = (enroll,)
