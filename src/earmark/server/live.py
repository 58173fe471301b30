"""Live events, or a result for each utterance, over a WebSocket."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from starlette.concurrency import run_in_threadpool

from earmark.audio.chunks import Pcm16
from earmark.errors import EarmarkError, InputError
from earmark.formats.names import printable
from earmark.gallery.gallery import Gallery
from earmark.gallery.listening import DEFAULT_PAUSE_SECONDS
from earmark.results import DEFAULT_FALSE_ACCEPT, Record
from earmark.server.limits import Limits
from earmark.timeline.live import Stream
from earmark.timeline.utterances import UtteranceStream

PROTOCOL = (
    "WebSocket /api/live?sample_rate=16000: send binary messages of 16-bit little-endian mono "
    "samples, and any text message to finish. Each event comes back as a JSON message. With "
    "&turns=true, each utterance's result comes back instead: the text message `end` marks the end "
    "of one, and `close` finishes. With &receipts=true, each binary message is answered with "
    '{"received_bytes": TOTAL} once it has been heard. With a token, add &token=TOKEN. Any route '
    "that takes a form's `file` also takes the audio as the request's whole body."
)


async def _receive(socket: WebSocket, limits: Limits) -> bytes | str:
    try:
        message = await asyncio.wait_for(socket.receive(), limits.idle_seconds)
    except TimeoutError:
        raise InputError(f"No audio came for {limits.idle_seconds:g} s.") from None
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    audio: bytes | None = message.get("bytes")
    return str(message["text"]) if audio is None else audio


async def _converse(
    socket: WebSocket, stream: Stream | UtteranceStream, limits: Limits, wants_receipts: bool
) -> None:
    decoder, received_bytes, is_finished = Pcm16(), 0, False
    while not is_finished:
        message = await _receive(socket, limits)
        news: Sequence[Record]
        if isinstance(message, bytes):
            news = await run_in_threadpool(stream.feed, decoder.feed(message))
        elif isinstance(stream, UtteranceStream) and message.strip() != "close":
            # A stray byte must not turn all the utterances that follow into noise.
            news, decoder = await run_in_threadpool(stream.end), Pcm16()
        else:
            news, is_finished = await run_in_threadpool(stream.close), True
        for each in news:
            await socket.send_json(each.to_dict())
        # Silence brings no events, so without these a client cannot tell that the server hangs.
        if wants_receipts and isinstance(message, bytes):
            received_bytes += len(message)
            await socket.send_json({"received_bytes": received_bytes})


def live_router(gallery: Gallery, limits: Limits, keep: int) -> APIRouter:
    router = APIRouter()

    @router.websocket("/api/live")
    async def live(
        socket: WebSocket,
        sample_rate: int = 16000,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        closed_set: bool = False,
        turns: bool = False,
        pause: float = DEFAULT_PAUSE_SECONDS,
        top: int = 5,
        receipts: bool = False,
    ) -> None:
        def open_stream() -> Stream | UtteranceStream:
            if not turns:
                return gallery.stream(sample_rate, false_accept=false_accept, closed_set=closed_set)
            return gallery.turns(
                sample_rate,
                pause_seconds=pause,
                keep=keep,
                top=top,
                false_accept=false_accept,
                closed_set=closed_set,
            )

        await socket.accept()
        with suppress(WebSocketDisconnect):
            try:
                await _converse(socket, await run_in_threadpool(open_stream), limits, receipts)
            except EarmarkError as error:
                await socket.send_json({"error": printable(str(error))})
                await socket.close(1008)
            else:
                await socket.close()

    return router
