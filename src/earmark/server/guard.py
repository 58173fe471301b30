"""What every request passes through first. Voices are biometric data."""

import asyncio
import hmac
import ipaddress
import re
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.server.limits import Limits, busy, too_large

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; media-src blob:; img-src 'self' data:; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
#: What needs no token. Listing these, and not what does, keeps a path that is misread closed.
_PUBLIC = re.compile(r"/|/docs|/openapi\.json|/page/.*|/api/health")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _is_public(scope: Scope) -> bool:
    """Where the app is mounted under a prefix, `path` begins with that `root_path`."""
    path, prefix = scope["path"], scope.get("root_path", "")
    is_prefixed = path.startswith(f"{prefix}/")
    return bool(_PUBLIC.fullmatch(path.removeprefix(prefix) if is_prefixed else path))


def _has_token(scope: Scope, headers: Headers, token: str) -> bool:
    offered = headers.get("authorization", "").partition(" ")[2]
    # Clients differ: curl and the page send a header's letters as UTF-8, and others as Latin-1.
    spellings = [offered.encode("latin-1"), offered.encode()]
    if scope["type"] == "websocket":  # Browsers cannot set headers on these.
        spellings.append(QueryParams(scope["query_string"]).get("token", "").encode())
    return any(hmac.compare_digest(each, token.encode()) for each in spellings)


def refusal(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class Guard:
    """Checks Host, Origin, the token, size and concurrency before any body is read."""

    def __init__(
        self, app: ASGIApp, token: str | None, hosts: Collection[str], limits: Limits
    ) -> None:
        self._app, self._token, self._limits = app, token, limits
        self._hosts = {host.lower() for host in hosts}
        self._room = {"http": limits.requests, "websocket": limits.streams}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kind = scope["type"]
        if kind not in self._room:
            return await self._app(scope, receive, send)

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        headers = Headers(scope=scope)
        if error := self._objection(scope, headers):
            return await refusal(error)(scope, receive, send_marked)
        self._room[kind] -= 1
        try:
            metered = self._metered(receive) if kind == "http" else receive
            await self._app(scope, metered, send_marked)
        finally:
            self._room[kind] += 1

    def _knows(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot own a bare address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name in self._hosts or bool(self._token and _address(name))

    def _objection(self, scope: Scope, headers: Headers) -> HTTPException | None:
        host = headers.get("host", "").lower()
        if not self._knows(host):
            return HTTPException(403, "This Host is not allowed; name it with --allow-host.")
        if headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            return HTTPException(403, "Requests from other sites are refused.")
        if self._token and not _is_public(scope) and not _has_token(scope, headers, self._token):
            return HTTPException(
                401, "Send the token: Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"}
            )
        if int(headers.get("content-length", 0)) > self._limits.upload_bytes:
            return too_large(self._limits.upload_bytes)
        return None if self._room[scope["type"]] else busy()

    def _metered(self, receive: Receive) -> Receive:
        received, most = 0, self._limits.upload_bytes

        async def metered() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(self._limits.idle_seconds):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The upload stalled.") from None
            if (received := received + len(message.get("body", b""))) > most:
                raise too_large(most)
            return message

        return metered
