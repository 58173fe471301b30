"""`wyoming`."""

from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.output import note, print_json
from earmark.cli.review import keep_option
from earmark.results import Result


@click.command()
@click.option(
    "--upstream", required=True, metavar="tcp://HOST:PORT", help="The speech-to-text server."
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Wyoming has no password: whoever can reach this address can use it.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=10310,
    show_default=True,
    help="0 picks a free one.",
)
@click.option("--prefix", is_flag=True, help='Put the name first: "Ada: turn on the light".')
@click.option("--only-enrolled", is_flag=True, help="Drop commands whose speaker is not named.")
@click.option(
    "--mqtt",
    envvar="EARMARK_MQTT",
    metavar="URL",
    help="Publish the speaker to mqtt://[USER:PASSWORD@]HOST[:PORT]. Also EARMARK_MQTT.",
)
@keep_option
@options.gallery
@click.option("--engine", help="The engine of a new gallery.")
@options.false_accept
@options.as_json
def wyoming(
    upstream: str,
    host: str,
    port: int,
    prefix: bool,
    only_enrolled: bool,
    mqtt: str | None,
    keep: int,
    gallery_path: Path | None,
    engine: str | None,
    false_accept: float,
    as_json: bool,
) -> None:
    """Tell Home Assistant who is talking, from in front of its speech-to-text server."""
    import asyncio
    import ipaddress

    from earmark.assistant.proxy import Proxy
    from earmark.cli.sockets import address_of, listening_socket

    def report(result: Result) -> None:
        if as_json:
            print_json(result)

    gallery = options.open_gallery(gallery_path, engine, required=not keep)
    proxy = Proxy(
        gallery,
        upstream,
        prefix=prefix,
        only_enrolled=only_enrolled,
        mqtt=mqtt,
        keep=keep,
        false_accept=false_accept,
        on_result=report,
        on_trouble=note,
    )

    async def run() -> None:
        async with proxy:
            with listening_socket(host, port) as listener:
                if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
                    note(f"Wyoming has no password: anybody who can reach {host} can use this.")
                note(f"Listening at tcp://{address_of(listener, host)} (Ctrl-C stops it)")
                await proxy.serve(listener)

    # The MQTT client cannot run on Windows' default loop.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(run())


COMMANDS = (wyoming,)
