"""The addresses of the speech-to-text server and the MQTT broker."""

import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from earmark.errors import InputError

_MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}


def _split(url: str, complaint: str) -> SplitResult:
    """The complaint never repeats the URL, which may hold a password."""
    try:
        parts = urlsplit(url.strip())
        is_whole = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment)
        (parts.hostname or "").encode("idna")  # What the resolver would choke on.
    except ValueError:
        raise InputError(complaint) from None
    if not is_whole:
        raise InputError(complaint)
    return parts


@dataclass(frozen=True)
class Upstream:
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "Upstream":
        complaint = "Give the speech-to-text server as tcp://HOST:PORT, like tcp://127.0.0.1:10300."
        parts = _split(url, complaint)
        if parts.scheme != "tcp" or not (parts.hostname and parts.port):
            raise InputError(complaint)
        return cls(parts.hostname, parts.port)

    def __str__(self) -> str:
        return f"{self.host}, port {self.port}"


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    uses_tls: bool
    username: str | None
    password: str | None = field(repr=False)
    #: The first level of the topics, and the device's name. Two proxies on one broker need two.
    device: str

    @classmethod
    def parse(cls, url: str) -> "Broker":
        complaint = (
            "Give the broker as mqtt://[USER:PASSWORD@]HOST[:PORT][/DEVICE], or mqtts:// for TLS. "
            "In a password, write / ? # and % as %2F %3F %23 and %25. A device's name may have "
            "letters, digits, - and _."
        )
        parts = _split(url, complaint)
        device = parts.path.strip("/") or "earmark"
        if parts.scheme not in _MQTT_PORTS or not re.fullmatch(r"[\w-]{1,64}", device, re.ASCII):
            raise InputError(complaint)
        return cls(
            parts.hostname or "",
            parts.port or _MQTT_PORTS[parts.scheme],
            parts.scheme == "mqtts",
            parts.username and unquote(parts.username),
            parts.password and unquote(parts.password),
            device,
        )

    def __str__(self) -> str:
        return f"{self.host}, port {self.port}"
