"""`speakers`: listing and managing who is enrolled."""

from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.output import count, note, print_json, print_table


@click.group()
def speakers() -> None:
    """List, rename, merge, remove or export the enrolled speakers."""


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
@click.argument("source", metavar="FROM")
@click.argument("into")
@options.gallery
def merge(source: str, into: str, gallery_path: Path | None) -> None:
    """Join two names of one person: FROM's clips go to INTO."""
    options.open_gallery(gallery_path).merge(source, into)
    note(f"Merged {source} into {into}.")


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
    from earmark.gallery.backup import export_speakers

    written = export_speakers(options.open_register(gallery_path).path, folder)
    note(f"Exported {count(written, 'speaker')} to {folder}.")


COMMANDS = (speakers,)
