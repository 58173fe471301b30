"""Options that several commands share."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli.output import print_json
from earmark.errors import AudioError
from earmark.results import DEFAULT_FALSE_ACCEPT, Result

if TYPE_CHECKING:
    from earmark.audio.source import Source
    from earmark.gallery.gallery import Gallery
    from earmark.gallery.register import Register

# Click's own checks would stop every file for one bad one, so paths are checked where used.
PATH = click.Path(path_type=Path, readable=False)


class _Rate(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "rate"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip()
        with suppress(ValueError):
            if 0 < (rate := float(text.removesuffix("%")) / (100 if "%" in text else 1)) < 1:
                return rate
        raise click.BadParameter(f"{text} is not a share between 0 and 1, such as 0.01 or 1%.")


gallery = click.option(
    "--gallery", "gallery_path", type=PATH, envvar="EARMARK_GALLERY",
    help="The gallery file.  [default: EARMARK_GALLERY, else voices.db]",
)  # fmt: skip
index = click.option(
    "--index", "index_path", type=PATH, envvar="EARMARK_INDEX",
    help="The index file.  [default: EARMARK_INDEX, else archive.db]",
)  # fmt: skip
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
false_accept = click.option(
    "--false-accept", type=_Rate(), default=DEFAULT_FALSE_ACCEPT, show_default=True,
    help="How often a stranger may be given a name, at any gallery size.",
)  # fmt: skip
channel = click.option("--channel", type=click.IntRange(1), help="Use one channel: 1 is the left.")
track = click.option(
    "--track", type=click.IntRange(1),
    help="Use one audio track: 1 is the first.  [default: all but dubs and second mixes]",
)  # fmt: skip
files = click.argument("files", nargs=-1, required=True)


def open_register(path: Path | None, required: bool = True) -> "Register":
    """A gallery that the user named, and that is not there, is an error unless it will be made."""
    from earmark.gallery.database import NoGalleryError
    from earmark.gallery.register import Register

    register = Register(path or "voices.db")
    if required and not register.exists:
        raise NoGalleryError(register.path)
    return register


def open_gallery(path: Path | None, engine: str | None = None, required: bool = True) -> "Gallery":
    found = open_register(path, required).path
    gc.disable()  # Importing the libraries makes many objects, and no garbage to look for.
    try:
        from earmark.gallery.gallery import Gallery
    finally:
        gc.freeze()
        gc.enable()
    return Gallery(found, engine)


def source(file: str, channel: int | None = None, track: int | None = None) -> "Source":
    """A file argument, where - is standard input."""
    from earmark.audio.source import Excerpt

    recording = sys.stdin.buffer if file == "-" else file
    return Excerpt(recording, channel=channel, track=track) if channel or track else recording


@contextmanager
def errors_as_json(as_json: bool, *files: str) -> Iterator[None]:
    """With --json, a bad file gets its `error` line on standard output too."""
    try:
        yield
    except AudioError as error:
        if as_json:
            broken = next((file for file in files if str(error).startswith(f"{file}: ")), files[0])
            print_json(Result(broken, "error", error=str(error)))
        raise
