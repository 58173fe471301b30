"""`index`, `voices`, `find` and `scan`."""

import os
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from earmark.cli import options
from earmark.cli.output import complain, count, note, print_json, progress_bar
from earmark.cli.timeline import segmenter_option
from earmark.errors import ArchiveError
from earmark.formats.outputs import check_folder, check_output, output_file

if TYPE_CHECKING:
    from earmark.archive.archive import Archive
    from earmark.archive.results import IndexReport

_Command = Callable[..., Any]
_DEFAULT_INDEX = "archive.db"
_scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
)
_out = click.option("--out", "-o", type=options.PATH, help="Write to this file.")


def _format_option(*forms: str) -> Callable[[_Command], _Command]:
    return click.option(
        "--format", "form", type=click.Choice(forms, False),
        help=f"[default: by --out's suffix, else {forms[0]}]",
    )  # fmt: skip


def open_archive(
    index_path: Path | None, gallery_path: Path | None, engine: str | None = None
) -> "Archive":
    """The gallery need not exist: an archive can be explored before anybody is enrolled."""
    gallery = options.open_gallery(gallery_path, required=False)
    from earmark.archive.archive import Archive

    return Archive(index_path or _DEFAULT_INDEX, gallery.path, engine)


def _chosen_form(form: str | None, as_json: bool, out: Path | None, forms: Collection[str]) -> str:
    """The first of `forms` is the default."""
    suffix = out.suffix[1:].lower().replace("jsonl", "json") if out else ""
    return "json" if as_json else form or (suffix if suffix in forms else next(iter(forms)))


def _write(out: Path | None, parts: Iterable[str], inputs: Iterable[str | Path | None]) -> None:
    if out is None:
        sys.stdout.writelines(parts)
        return
    with output_file(out, inputs) as file:
        file.writelines(part.encode(errors="backslashreplace") for part in parts)


def _indexed(
    archive: "Archive", folder: Path, segmenter: str | None, scheduler: str | None, prune: bool
) -> "IndexReport":
    with progress_bar("Indexing") as progress:
        report = archive.index(
            folder, segmenter=segmenter, scheduler=scheduler, prune=prune, progress=progress
        )
    for each in report.failed:
        complain(str(each.error))
    if report.offline:
        note(
            f"Kept {count(report.offline, 'missing file')}, whose disk may not be mounted. "
            "If they are gone for good, run `earmark index` with --prune."
        )
    return report


def _summary(report: "IndexReport") -> str:
    others = {
        "moved": report.moved,
        "done before": report.unchanged,
        "dropped": report.dropped,
        "unreadable": len(report.failed),
        "not audio": report.passed_over,
    }
    rest = ", ".join(f"{number:,} {what}" for what, number in others.items() if number)
    return count(report.added + report.changed, "file") + (f"; {rest}." if rest else ".")


def _note_gaps(archive: "Archive") -> None:
    if failed := archive.failed_files():
        note(
            f"{count(len(failed), 'file')} could not be searched, such as {failed[0].file}. "
            "`earmark index` tries again, and says why."
        )


@click.command()
@click.argument("folder", type=options.PATH)
@options.index
@options.gallery
@click.option("--engine", help="The engine, while there is no gallery; see `earmark engine list`.")
@segmenter_option
@_scheduler
@click.option("--prune", is_flag=True, help="Drop missing files even if a disk seems unmounted.")
@options.as_json
def index(
    folder: Path,
    index_path: Path | None,
    gallery_path: Path | None,
    engine: str | None,
    segmenter: str | None,
    scheduler: str | None,
    prune: bool,
    as_json: bool,
) -> None:
    """Index a tree of recordings, for `voices` and `find`. Run again to keep it up to date."""
    archive = open_archive(index_path, gallery_path, engine)
    report = _indexed(archive, folder, segmenter, scheduler, prune)
    if as_json:
        print_json(report)
    else:
        click.echo(f"Indexed {_summary(report)}")
    sys.exit(2 if report.failed else 0)


@click.command()
@options.index
@options.gallery
@click.option("--min-files", type=click.IntRange(1), default=1, help="Only those in so many files.")
@click.option(
    "--min-seconds", type=click.FloatRange(0), default=0, help="Only those who talk so long."
)
@click.option("--brief", is_flag=True, help="Also list voices that say only a few words.")
@click.option("--samples", type=options.PATH, help="Write a few seconds of each to this folder.")
@_format_option("text", "json", "csv")
@_out
@options.false_accept
@options.as_json
def voices(
    index_path: Path | None,
    gallery_path: Path | None,
    min_files: int,
    min_seconds: float,
    brief: bool,
    samples: Path | None,
    form: str | None,
    out: Path | None,
    false_accept: float,
    as_json: bool,
) -> None:
    """List everybody who is heard in the index, enrolled or not."""
    from earmark.archive.listing import VOICES

    archive = open_archive(index_path, gallery_path)
    check_output(out, inputs := [archive.path, archive.gallery.path])
    if samples:
        check_folder(samples)
    heard = archive.voices(brief=True, false_accept=false_accept)
    enough = [each for each in heard if each.files >= min_files and each.seconds >= min_seconds]
    listed = [each for each in enough if brief or not each.brief]
    _write(out, VOICES[_chosen_form(form, as_json, out, VOICES)](listed), inputs)
    if left_out := len(enough) - len(listed):
        note(f"Left out {count(left_out, 'voice')} with only a few words; --brief lists them.")
    _note_gaps(archive)
    if not listed:
        note("Nobody is heard that much." if heard else "Nobody is heard in the index.")
    elif samples:
        with progress_bar("Cutting samples") as progress:
            written = archive.save_samples(listed, samples, progress)
        note(f"Wrote {count(len(written), 'sample')} to {samples}.")


@click.command()
@click.argument("who", nargs=-1, metavar="[NAME|VOICE]...")
@click.option("--like", metavar="FILE", help="Find the person who speaks in this clip.")
@options.index
@options.gallery
@click.option("--clips", type=options.PATH, help="Write each turn to this folder, as audio.")
@click.option("--talk-time", is_flag=True, help="Give a row for each person and file, not turn.")
@_format_option("text", "json", "csv", "rttm")
@_out
@options.false_accept
@options.as_json
def find(
    who: tuple[str, ...],
    like: str | None,
    index_path: Path | None,
    gallery_path: Path | None,
    clips: Path | None,
    talk_time: bool,
    form: str | None,
    out: Path | None,
    false_accept: float,
    as_json: bool,
) -> None:
    """Show where people speak in the index: those given, or else all who are enrolled."""
    from earmark.archive.listing import TALK_TIMES, TURNS

    formats, form = TALK_TIMES if talk_time else TURNS, _chosen_form(form, as_json, out, TURNS)
    if form not in formats:
        raise click.UsageError("RTTM holds turns; leave out --talk-time.")
    archive = open_archive(index_path, gallery_path)
    check_output(out, inputs := [archive.path, archive.gallery.path, like])
    if clips:
        check_folder(clips)
    example = None if like is None else options.source(like)
    found = archive.find(*who, like=example, false_accept=false_accept)
    _write(out, formats[form](found), inputs)
    _note_gaps(archive)
    if not found:
        note("No turns were found.")
    elif clips:
        with progress_bar("Cutting clips") as progress:
            written = archive.save_clips(found, clips, progress)
        note(f"Wrote {count(len(written), 'clip')} to {clips}.")


def _archive_to_scan(
    index_path: Path | None, gallery_path: Path | None, stack: ExitStack
) -> "Archive":
    """An index that the user did not name is not worth failing for, and not ours to rebuild."""
    if index_path:
        return open_archive(index_path, gallery_path)
    with suppress(ArchiveError):
        archive = open_archive(None, gallery_path)
        is_writable = os.access(".", os.W_OK) and (
            os.access(archive.path, os.W_OK) or not archive.path.exists()
        )
        if is_writable and not archive.is_outdated:
            return archive
    note(
        f"{_DEFAULT_INDEX} cannot be written here, or holds something else, so this scan's index "
        "is not kept. Give --index to keep one."
    )
    scratch = stack.enter_context(TemporaryDirectory())
    return open_archive(Path(scratch, _DEFAULT_INDEX), gallery_path)


@click.command()
@click.argument("folder", type=options.PATH)
@options.index
@options.gallery
@_out
@_format_option("json", "csv")
@segmenter_option
@_scheduler
@options.false_accept
@options.as_json
def scan(
    folder: Path,
    index_path: Path | None,
    gallery_path: Path | None,
    out: Path | None,
    form: str | None,
    segmenter: str | None,
    scheduler: str | None,
    false_accept: float,
    as_json: bool,
) -> None:
    """Find every place where enrolled people speak in a tree of recordings: `index`, `find`."""
    from earmark.archive import listing

    formats = {"json": listing.as_json, "csv": listing.as_csv}
    options.open_register(gallery_path)
    with ExitStack() as stack:
        archive = _archive_to_scan(index_path, gallery_path, stack)
        archive.gallery.require_speakers()
        check_output(out, inputs := [archive.path, archive.gallery.path])
        report = _indexed(archive, folder, segmenter, scheduler, prune=False)
        found = archive.find(false_accept=false_accept)
    root = Path(os.path.realpath(folder.expanduser()))

    def as_given(file: str) -> str:
        return str(folder / Path(file).relative_to(root))

    inside = [each for each in found if Path(each.file).is_relative_to(root)]
    rows = [replace(each, file=as_given(each.file)) for each in inside]
    failed = [replace(each, file=as_given(each.file)) for each in report.failed]
    _write(out, formats[_chosen_form(form, as_json, out, formats)](rows, failed), inputs)
    note(f"Scanned {_summary(report)}")
    sys.exit(2 if failed else 0)


COMMANDS = (index, voices, find, scan)
