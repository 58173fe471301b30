"""The short way through the commonest request: one recording, and no options."""

from collections.abc import Callable, Coroutine
from typing import Any, cast

from fastapi import Request, Response, UploadFile
from fastapi.routing import APIRoute
from starlette import datastructures
from starlette.exceptions import HTTPException

from earmark.server.bodies import RawBodyRoute
from earmark.server.uploads import Selection, Upload


async def _form_of(request: Request) -> datastructures.FormData:
    try:
        return await request.form()
    except HTTPException:
        raise
    except Exception as error:  # The parser's own errors, or a client that went away.
        raise HTTPException(400, "There was an error parsing the body") from error


class _SkipsOptions(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_in_full = super().get_route_handler()

        async def handle(request: Request) -> Response:
            if request.scope["query_string"]:
                return await handle_in_full(request)
            form = await _form_of(request)
            try:
                if not isinstance(file := form.get("file"), datastructures.UploadFile):
                    return await handle_in_full(request)  # It words the refusal.
                reply: Response = await self.endpoint(Upload(cast(UploadFile, file), Selection()))
                return reply
            finally:
                await form.close()

        return handle


class ShortcutRoute(RawBodyRoute, _SkipsOptions):
    """For an endpoint that takes a `Recording`, has defaults for the rest and gives a `Response`.

    FastAPI takes longer to find that no option was given than to read the upload. It holds the
    GIL meanwhile, which stalls the threads that are identifying clips.
    """
