"""`scan`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import complain, count, note, progress_bar
from earmark.errors import InputError

if TYPE_CHECKING:
    pass


@click.command()
@click.argument("folder", type=options.PATH)
@options.gallery
@click.option(
    "--out",
    "-o",
    type=options.PATH,
    help="Write to this file. Run again to resume, or to add new files.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(("json", "csv"), False),
    help="[default: by --out's suffix, else json]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@options.false_accept
@options.as_json
def scan(
    folder: Path,
    gallery_path: Path | None,
    out: Path | None,
    form: str | None,
    scheduler: str | None,
    false_accept: float,
    as_json: bool,
) -> None:
    """Find every place where enrolled people speak in a tree of recordings."""
    from earmark.archive.report import header, resumable_report, rows
    from earmark.archive.search import search
    from earmark.audio.folders import find_audio

    form = (
        "json" if as_json else form or ("csv" if out and out.suffix.lower() == ".csv" else "json")
    )
    gallery = options.open_gallery(gallery_path)
    enrolled, found = gallery.require_speakers(), find_audio(folder)
    if not found.files:
        raise InputError(f"There is no audio in {folder}.")
    with ExitStack() as stack:
        report, files, failures = None, list(found.files), 0
        if out:
            settings = f"{enrolled.digest} {false_accept}"
            report = stack.enter_context(resumable_report(out, folder, form, settings))
            files, failures = [file for file in files if not report.has(file)], report.failures
        else:
            sys.stdout.write(header(form))
        progress = stack.enter_context(progress_bar("Scanning"))
        for done, finding in enumerate(search(gallery, files, false_accept, scheduler), 1):
            if finding.error:
                failures += 1
                complain(finding.error)
            if report:
                report.add(finding)
            else:
                print(rows(finding, form), end="", flush=True)
            progress(done, len(files))
    note(
        f"Scanned {count(len(files), 'file')}; {len(found.files) - len(files):,} done before, "
        f"{failures:,} unreadable, {found.passed_over:,} not audio."
    )
    sys.exit(2 if failures else 0)


COMMANDS = (scan,)
