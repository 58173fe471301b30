"""`engine`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import note, print_json, print_table, progress_bar

if TYPE_CHECKING:
    pass


@click.group()
def engine() -> None:
    """See the engines, or switch a gallery to another."""


@engine.command("list")
@options.gallery
@options.as_json
def list_engines(gallery_path: Path | None, as_json: bool) -> None:
    """Show the engines, which of them are at hand, and which one the gallery uses."""
    from earmark.engines.catalogue import ENGINES, FILE_ENGINES, PRETRAINED

    spec = options.open_register(gallery_path, required=False).stored_spec()
    engines, used = ENGINES | FILE_ENGINES, spec.name if spec else None
    if used:
        engines.setdefault(used, "This gallery's own")
    rows = []
    for name, description in engines.items():
        model = PRETRAINED[name][1] if name in PRETRAINED else None
        at_hand = bool(model.at_hand()) if model else name not in FILE_ENGINES
        if as_json:
            facts = {"engine": name, "description": description, "in_use": name == used}
            print_json(facts | {"at_hand": at_hand, "licence": model and model.licence})
        place = "yes" if at_hand else "to download" if model else ""
        licence = f". Licence: {model.licence}" if model else ""
        rows.append(("*" * (name == used), name, place, description + licence))
    if not as_json:
        print_table(("", "Engine", "At hand", "What it is"), rows)


@engine.command()
@click.argument("name", metavar="ENGINE")
@options.gallery
def use(name: str, gallery_path: Path | None) -> None:
    """Rebuild the voiceprints with ENGINE. Nobody has to enrol again."""
    gallery = options.open_gallery(gallery_path)
    with progress_bar("Rebuilding voiceprints") as progress:
        gallery.use_engine(name, progress)
    note(f"The gallery now uses {gallery.engine}.")


COMMANDS = (engine,)
