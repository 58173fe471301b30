"""`serve`."""

from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.output import note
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
def serve(
    gallery_path: Path | None,
    engine: str | None,
    host: str,
    port: int,
    token: str | None,
    hosts: tuple[str, ...],
) -> None:
    """Serve the web page and the HTTP API."""
    import socket

    import uvicorn

    from earmark.assets import ASSETS
    from earmark.server.app import create_app
    from earmark.server.guard import is_loopback
    from earmark.server.limits import Limits

    if not is_loopback(host) and len(token or "") < _SHORTEST_TOKEN:
        raise InputError(
            f"Listening on {host} opens these voices to the network. Set EARMARK_TOKEN to a secret "
            f"of {_SHORTEST_TOKEN} characters or more, or leave out --host."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms.
    gallery = options.open_gallery(gallery_path, engine, required=False)
    app = create_app(gallery, token, (*hosts, host) if token else hosts)
    gallery.timeline(ASSETS / "examples" / "june-3.opus")  # So that the first request is quick.
    address = f"[{host}]" if ":" in host else host
    note(
        f"Serving {gallery.path} at http://{address}:{listener.getsockname()[1]}/ (Ctrl-C stops it)"
    )
    # No access log: it would record speakers' names, and the token of a WebSocket.
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws_max_size=Limits().message_bytes,
        timeout_graceful_shutdown=5,
    )
    uvicorn.Server(config).run([listener])


COMMANDS = (serve,)
