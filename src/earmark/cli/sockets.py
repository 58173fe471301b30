"""The listening socket of `serve` and `wyoming`."""

import socket

from earmark.errors import InputError


def listening_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms.
    return listener


def address_of(listener: socket.socket, host: str) -> str:
    """HOST:PORT as it stands in a URL, with the port that was really given."""
    return f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
