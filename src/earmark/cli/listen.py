"""`listen`."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import note, print_json, result_row
from earmark.cli.review import keep_option
from earmark.results import Event

if TYPE_CHECKING:
    import numpy as np

    from earmark.timeline.live import Stream
    from earmark.timeline.utterances import Utterance, UtteranceStream


def _line(news: "Event | Utterance") -> str:
    from earmark.formats.times import clock

    if isinstance(news, Event):
        return f"{clock(news.time)[:-2]}  {news.kind:6}  {news.speaker}"
    return "  ".join([clock(news.start)[:-2], *result_row(news)[1:]]).rstrip()


def _print(news: "Sequence[Event | Utterance]", as_json: bool) -> None:
    for each in news:
        if as_json:
            print_json(each)
        else:
            print(_line(each), flush=True)


def _has_piped_input() -> bool:
    """A service's standard input is closed or the null device, and then the microphone is meant."""
    if sys.stdin is None or sys.stdin.isatty():
        return False
    with suppress(OSError):
        return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
    return True


@click.command()
@click.argument("source", type=click.Choice(["-"]), required=False, metavar="[-]")
@options.gallery
@click.option(
    "--rate", type=int, help="The sample rate of raw 16-bit mono audio on standard input."
)
@click.option("--device", help="The microphone's name or number.")
@click.option("--turns", is_flag=True, help="Give one result, with scores, for each utterance.")
@click.option(
    "--pause",
    type=float,
    metavar="SECONDS",
    help="With --turns: a pause this long ends an utterance.  [default: 0.7]",
)
@keep_option
@options.false_accept
@click.option("--closed-set", is_flag=True, help="Everybody is enrolled: give the closest name.")
@options.as_json
def listen(
    source: str | None,
    gallery_path: Path | None,
    rate: int | None,
    device: str | None,
    turns: bool,
    pause: float | None,
    keep: int,
    false_accept: float,
    closed_set: bool,
    as_json: bool,
) -> None:
    """Name speakers live, from the microphone or from audio piped in."""
    from earmark.audio import feeds
    from earmark.gallery.listening import DEFAULT_PAUSE_SECONDS

    if (keep or pause is not None) and not turns:
        raise click.UsageError("--keep and --pause are about utterances, so they need --turns.")
    gallery = options.open_gallery(gallery_path, required=gallery_path is not None and not keep)
    gallery.warm_up()  # Ready before any sound is taken.
    chunks: Iterator[np.ndarray]
    if source and sys.stdin is None:
        raise click.UsageError("Standard input is closed; pipe the audio in.")
    if source or (device is None and _has_piped_input()):
        rate, chunks = feeds.from_pipe(sys.stdin.buffer, rate)
    else:
        rate, chunks = feeds.from_microphone(device)
        note("Listening. Press Ctrl-C to stop.")
    stream: Stream | UtteranceStream
    if turns:
        stream = gallery.turns(
            rate,
            pause_seconds=DEFAULT_PAUSE_SECONDS if pause is None else pause,
            keep=keep,
            false_accept=false_accept,
            closed_set=closed_set,
        )
    else:
        stream = gallery.stream(rate, false_accept=false_accept, closed_set=closed_set)
    with suppress(KeyboardInterrupt):
        for chunk in chunks:
            _print(stream.feed(chunk), as_json)
    _print(stream.close(), as_json)


COMMANDS = (listen,)
