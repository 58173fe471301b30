"""`listen`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import note, print_json
from earmark.results import Event

if TYPE_CHECKING:
    import numpy as np


def _print_event(event: Event, as_json: bool) -> None:
    from earmark.formats.times import clock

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
    gallery.enrolled()  # Ready before any sound is taken.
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


COMMANDS = (listen,)
