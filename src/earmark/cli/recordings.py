"""`timeline`, `listen` and `scan`: audio with several people in it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import complain, count, note, print_json, progress_bar
from earmark.errors import InputError
from earmark.results import Event

if TYPE_CHECKING:
    import numpy as np

_TEXT_FORMATS = ("text", "json", "rttm", "srt", "vtt", "csv")
_PICTURES = ("png", "svg", "pdf")


@click.command()
@click.argument("file")
@options.gallery
@click.option(
    "--format",
    "form",
    type=click.Choice(_TEXT_FORMATS + _PICTURES, False),
    help="[default: by --out's suffix, else text]",
)
@click.option("--out", "-o", type=options.PATH, help="Write to this file.")
@click.option(
    "--speakers", type=click.IntRange(1), help="How many people speak in all, if you know."
)
@click.option(
    "--transcript", type=options.PATH, help="Put names on this SRT, VTT or Whisper JSON file."
)
@options.false_accept
@options.channel
@options.as_json
def timeline(
    file: str,
    gallery_path: Path | None,
    form: str | None,
    out: Path | None,
    speakers: int | None,
    transcript: Path | None,
    false_accept: float,
    channel: int | None,
    as_json: bool,
) -> None:
    """Show who speaks when. People who are not enrolled become guest-1, guest-2 and so on."""
    from earmark.timeline.formats import FORMATS
    from earmark.timeline.transcripts import Transcript

    if transcript and (form or as_json):
        raise click.UsageError("A transcript keeps its own format; leave out --format and --json.")
    suffix = out.suffix[1:].lower() if out and not transcript else ""
    form = (
        "json" if as_json else form or (suffix if suffix in _TEXT_FORMATS + _PICTURES else "text")
    )
    if form in _PICTURES:
        if not out:
            raise click.UsageError("A picture needs a file; give --out.")
        from earmark.plots.timeline import plot_timeline
    gallery = options.open_gallery(gallery_path, required=gallery_path is not None)
    options.check_output(out, file, gallery.path, transcript or file)
    words = Transcript(transcript) if transcript else None
    with progress_bar("Listening") as progress, options.errors_as_json(as_json, file):
        found = gallery.timeline(
            options.source(file, channel),
            speakers=speakers,
            false_accept=false_accept,
            progress=progress,
        )
    if out and form in _PICTURES:
        plot_timeline(found).savefig(out, format=form)
        return
    text = words.with_names(found) if words else FORMATS[form](found)
    if out:
        out.write_text(text, encoding="utf-8", errors="backslashreplace")
    else:
        sys.stdout.write(text)


def _print_event(event: Event, as_json: bool) -> None:
    from earmark.text.times import clock

    if as_json:
        print_json(event)
    else:
        print(f"{clock(event.time)[:-2]}  {event.kind:6}  {event.speaker}", flush=True)


@click.command()
@click.argument("source", type=click.Choice(["-"]), required=False, metavar="[-]")
@options.gallery
@click.option(
    "--rate", type=int, help="The sample rate of raw 16-bit mono audio on standard input."
)
@click.option("--device", help="The microphone's name or number.")
@options.false_accept
@options.as_json
def listen(
    source: str | None,
    gallery_path: Path | None,
    rate: int | None,
    device: str | None,
    false_accept: float,
    as_json: bool,
) -> None:
    """Name speakers live, from the microphone or from audio piped in."""
    from earmark.audio import feeds

    gallery = options.open_gallery(gallery_path, required=gallery_path is not None)
    gallery.roster()  # Ready before any sound is taken.
    chunks: Iterator[np.ndarray]
    if source or (device is None and not sys.stdin.isatty()):
        rate, chunks = feeds.from_pipe(sys.stdin.buffer, rate)
    else:
        rate, chunks = feeds.from_microphone(device)
        note("Listening. Press Ctrl-C to stop.")
    stream = gallery.stream(rate, false_accept=false_accept)
    with suppress(KeyboardInterrupt):
        for chunk in chunks:
            for event in stream.feed(chunk):
                _print_event(event, as_json)
    for event in stream.close():
        _print_event(event, as_json)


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
    from earmark.audio.folders import find_audio
    from earmark.scan.report import header, resumable_report, rows
    from earmark.scan.search import search

    form = (
        "json" if as_json else form or ("csv" if out and out.suffix.lower() == ".csv" else "json")
    )
    gallery = options.open_gallery(gallery_path)
    roster, found = gallery.require_speakers(), find_audio(folder)
    if not found.files:
        raise InputError(f"There is no audio in {folder}.")
    with ExitStack() as stack:
        report, files, failures = None, list(found.files), 0
        if out:
            settings = f"{roster.digest} {false_accept}"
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


COMMANDS = (timeline, listen, scan)
