"""Live events over a WebSocket."""

import asyncio
from contextlib import suppress

import numpy as np
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from starlette.concurrency import run_in_threadpool

from earmark.errors import EarmarkError, InputError
from earmark.gallery.gallery import Gallery
from earmark.results import DEFAULT_FALSE_ACCEPT
from earmark.server.limits import Limits

PROTOCOL = (
    "WebSocket /api/live?sample_rate=16000: send binary messages of 16-bit little-endian mono "
    "samples, and any text message to finish. Each event comes back as a JSON message. With a "
    "token, add &token=TOKEN."
)


async def _converse(
    socket: WebSocket, gallery: Gallery, sample_rate: int, false_accept: float, limits: Limits
) -> None:
    stream = await run_in_threadpool(lambda: gallery.stream(sample_rate, false_accept=false_accept))
    pending, finished = b"", False
    while not finished:
        try:
            message = await asyncio.wait_for(socket.receive(), limits.idle_seconds)
        except TimeoutError:
            raise InputError(f"No audio came for {limits.idle_seconds:g} s.") from None
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if finished := message.get("bytes") is None:
            events = await run_in_threadpool(stream.close)
        else:
            pending += message["bytes"]  # A message may end in the middle of a sample.
            samples = np.frombuffer(pending, "<i2", len(pending) // 2)
            pending = pending[samples.nbytes :]
            events = await run_in_threadpool(stream.feed, samples)
        for event in events:
            await socket.send_json(event.to_dict())


def live_router(gallery: Gallery, limits: Limits) -> APIRouter:
    router = APIRouter()

    @router.websocket("/api/live")
    async def live(
        socket: WebSocket, sample_rate: int = 16000, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            try:
                await _converse(socket, gallery, sample_rate, false_accept, limits)
            except EarmarkError as error:
                await socket.send_json({"error": str(error)})
                await socket.close(1008)
            else:
                await socket.close()

    return router
