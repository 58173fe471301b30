"""`timeline`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import progress_bar

if TYPE_CHECKING:
    pass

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
    from earmark.formats.timelines import FORMATS
    from earmark.formats.transcripts import Transcript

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


COMMANDS = (timeline,)
