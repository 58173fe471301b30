"""`serve`."""

from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.output import note
from earmark.cli.review import keep_option
from earmark.errors import InputError

_SHORTEST_TOKEN = 16


@click.command()
@options.gallery
@click.option("--engine", help="The engine of a new gallery.")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 picks a free one.",
)
@click.option(
    "--token", envvar="EARMARK_TOKEN", help="What clients must send. Better given as EARMARK_TOKEN."
)
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="A host name that clients reach the server by.",
)
@keep_option
def serve(
    gallery_path: Path | None,
    engine: str | None,
    host: str,
    port: int,
    token: str | None,
    hosts: tuple[str, ...],
    keep: int,
) -> None:
    """Serve the web page and the HTTP API."""
    from earmark.assets import ASSETS
    from earmark.cli.sockets import address_of, listening_socket
    from earmark.server.app import create_app
    from earmark.server.guard import is_loopback
    from earmark.server.limits import Limits
    from earmark.server.running import http_server

    if not is_loopback(host) and len(token or "") < _SHORTEST_TOKEN:
        raise InputError(
            f"Listening on {host} opens these voices to the network. Set EARMARK_TOKEN to a secret "
            f"of {_SHORTEST_TOKEN} characters or more, or leave out --host."
        )
    listener = listening_socket(host, port)
    gallery = options.open_gallery(gallery_path, engine, required=False)
    app = create_app(gallery, token, (*hosts, host) if token else hosts, keep=keep)
    gallery.timeline(ASSETS / "examples" / "june-3.opus")  # So that the first request is quick.
    note(f"Serving {gallery.path} at http://{address_of(listener, host)}/ (Ctrl-C stops it)")
    http_server(app, Limits()).run([listener])


COMMANDS = (serve,)
