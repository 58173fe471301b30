"""Running the app under Uvicorn."""

import asyncio

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from earmark.server.limits import Limits


class _Impatient(HttpToolsProtocol):
    """Drops a client that keeps the server waiting where the app cannot see it.

    That is before a request's headers are complete, and after its answer has been written.
    Uvicorn's own timer starts only after a first answer, and a single byte stops it.
    """

    idle_seconds: float
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_headers_complete(self) -> None:
        self._stop_timer()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        has_next_request = bool(self.pipeline)
        super().on_response_complete()
        if not has_next_request:
            self._start_timer()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_timer()

    def resume_writing(self) -> None:
        super().resume_writing()
        if not self.cycle.response_complete:
            self._stop_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._stop_timer()
        unsent_bytes = self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(self.idle_seconds, self._time_is_up, unsent_bytes)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _time_is_up(self, unsent_bytes: int) -> None:
        if self.transport.get_write_buffer_size() < unsent_bytes:
            self._start_timer()  # A slow download is not silence.
        else:
            self.transport.abort()


def http_server(app: ASGIApp, limits: Limits) -> uvicorn.Server:
    class Protocol(_Impatient):
        idle_seconds = limits.idle_seconds

    config = uvicorn.Config(
        app,
        http=Protocol,
        log_level="warning",
        access_log=False,  # It would record speakers' names, and the token of a WebSocket.
        proxy_headers=False,
        server_header=False,
        ws_max_size=limits.message_bytes,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
