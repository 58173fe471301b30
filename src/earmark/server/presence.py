"""Whether the client of a request is still there, so that nobody is worked for in vain."""

from contextvars import ContextVar

from starlette.exceptions import HTTPException
from starlette.requests import Request


class Client:
    """The event loop looks for the client, and the thread that works for it asks what was seen."""

    def __init__(self, request: Request | None = None) -> None:
        self._request = request
        self.has_left = False

    async def look(self) -> None:
        """Only for a request whose body has been read, or is not wanted."""
        if self._request and await self._request.is_disconnected():
            self.has_left = True

    def require_present(self) -> None:
        if self.has_left:
            raise HTTPException(499, "The client has left.")


#: Set for each request to the API, and carried into the thread that does its work.
_current: ContextVar[Client] = ContextVar("client")


def attend_to(request: Request) -> None:
    _current.set(Client(request))


def current_client() -> Client:
    return _current.get(None) or Client()
