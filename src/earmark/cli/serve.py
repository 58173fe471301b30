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
# Not from EARMARK_INDEX: recordings are opened to clients only where that is asked for.
@click.option(
    "--index", "index_path", type=options.PATH, help="Offer this index, and play its recordings."
)
@click.option(
    "--folder",
    "folders",
    type=options.PATH,
    multiple=True,
    help="Let the page bring the index up to date with this folder.",
)
def serve(
    gallery_path: Path | None,
    engine: str | None,
    host: str,
    port: int,
    token: str | None,
    hosts: tuple[str, ...],
    keep: int,
    index_path: Path | None,
    folders: tuple[Path, ...],
) -> None:
    """Serve the web page and the HTTP API."""
    from earmark.archive.archive import Archive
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
    if index_path:
        engine = _engine_beside(index_path, folders, gallery_path, engine)
    elif folders:
        raise InputError("--folder needs an index to put its recordings in; give --index too.")
    listener = listening_socket(host, port)
    gallery = options.open_gallery(gallery_path, engine, required=False)
    archive = Archive(index_path, gallery) if index_path else None
    allowed = (*hosts, host) if token else hosts
    app = create_app(gallery, token, allowed, keep=keep, archive=archive, folders=folders)
    gallery.timeline(ASSETS / "examples" / "june-3.opus")  # So that the first request is quick.
    note(f"Serving {gallery.path} at http://{address_of(listener, host)}/ (Ctrl-C stops it)")
    http_server(app, Limits()).run([listener])


def _engine_beside(
    index_path: Path, folders: tuple[Path, ...], gallery_path: Path | None, engine: str | None
) -> str | None:
    """Check the archive's options. A new gallery takes the engine that the index was made with."""
    from earmark.cli.archive import open_archive

    for folder in folders:
        if not folder.expanduser().is_dir():
            raise InputError(f"There is no folder {folder}.")
    archive = open_archive(index_path, gallery_path, engine)
    if not archive.exists and not folders:
        raise InputError(
            f"There is no index at {archive.path}. Make one with `earmark index FOLDER`, or add "
            "--folder FOLDER to make it from the page."
        )
    return archive.gallery.engine if archive.exists and not archive.gallery.exists else engine


COMMANDS = (serve,)
