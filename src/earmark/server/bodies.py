"""Request bodies: a route that takes a form's `file` takes the bare audio too."""

from collections.abc import Callable, Coroutine
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, cast

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData, UploadFile

from earmark.server.limits import too_large
from earmark.server.presence import attend_to

#: Only audio is spooled to disk. Any other body is held in memory.
_JSON_BYTES = 1 << 16
_IN_MEMORY_BYTES = 1 << 20


def spooled_file() -> BinaryIO:
    """In memory while it is small, and after that a file with no name."""
    return cast(BinaryIO, SpooledTemporaryFile(_IN_MEMORY_BYTES))


class _RawBodyRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):  # Starlette's own name, from which `json` reads.
            body = b""
            async for chunk in self.stream():
                if len(body := body + chunk) > _JSON_BYTES:
                    raise too_large(_JSON_BYTES)
            self._body = body
        return self._body

    def form(self, **limits: Any) -> Any:
        # Whatever else it claims to be is audio: `curl --data-binary` calls it a URL-encoded form.
        is_form = self.headers.get("content-type", "").lower().startswith("multipart/form-data")
        return super().form(**limits) if is_form else self._body_as_form()

    async def _body_as_form(self) -> FormData:
        file = UploadFile(spooled_file(), size=0, headers=self.headers)
        try:
            async for chunk in self.stream():
                await file.write(chunk)
        except BaseException:
            await file.close()
            raise
        await file.seek(0)
        ranges = [("range", each) for each in self.query_params.getlist("range")]
        return FormData([("file", file), *ranges])


class RawBodyRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_raw(request: Request) -> Response:
            attend_to(request)
            return await handle(_RawBodyRequest(request.scope, request.receive))

        return handle_raw
