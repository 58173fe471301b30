"""One end of a Wyoming connection."""

import asyncio
from typing import cast

from wyoming.event import Event, async_read_event, async_write_event

#: An event's data or payload. Five minutes of speech fit, should a client send it as one chunk.
_MOST_BYTES = 10 << 20


class Link:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def read(self) -> Event | None:
        """The next event. None means that the peer has gone, or is not speaking Wyoming."""
        try:
            event = await async_read_event(cast(asyncio.StreamReader, _Bounded(self._reader)))
        # The library takes any JSON for an event, and fails in these ways where it is none.
        except (OSError, EOFError, KeyError, TypeError, AttributeError, RecursionError):
            return None
        return event if event and isinstance(event.data, dict) else None

    async def write(self, event: Event) -> None:
        await async_write_event(event, self._writer)

    def finish_writing(self) -> None:
        self._writer.write_eof()

    def close(self) -> None:
        self._writer.close()


class _Bounded:
    """The two calls that the library makes on a reader. Alone, it reads any length it is told."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader
        self.readline = reader.readline

    async def readexactly(self, length: int) -> bytes:
        if length > _MOST_BYTES:
            raise EOFError
        return await self._reader.readexactly(length)
