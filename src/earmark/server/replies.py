"""What the routes share: the options of a question, and the shape of an answer."""

import json
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from earmark.audio.signal import Audio
from earmark.audio.wav import wav_bytes
from earmark.formats.names import folder_names, printable
from earmark.results import Record
from earmark.server.bodies import RawBodyRoute

FalseAccept = Annotated[float, Query(gt=0, lt=1, description="How often a stranger may be named.")]
Force = Annotated[bool, Query(description="Enrol what seems to be another voice, or two.")]

MEDIA_TYPES = {
    "json": "application/json",
    "text": "text/plain",
    "rttm": "text/plain",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "jsonl": "application/jsonl",
    "png": "image/png",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
}


@dataclass(frozen=True)
class Problem:
    error: str
    #: Present where `?force=true` would overrule the refusal.
    can_force: bool = False


_PROBLEM = {"model": Problem, "description": "What is wrong, and what to do"}
REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": _PROBLEM, "503": _PROBLEM}


class WavResponse(Response):
    media_type = "audio/wav"

    def render(self, content: Audio) -> bytes:
        return wav_bytes(content)


class JsonResponse(JSONResponse):
    """For results that hold paths or transcripts, which need not be valid Unicode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def api_router(prefix: str = "") -> APIRouter:
    """An empty router under /api, whose description includes the refusals."""
    return APIRouter(prefix=f"/api{prefix}", responses=REFUSALS, route_class=RawBodyRoute)


def reply(record: Record) -> Any:
    """Exactly what the command line's --json prints."""
    return JSONResponse(record.to_dict())


def encoded(text: str) -> bytes:
    """A file's name, in a result, need not be valid Unicode."""
    return text.encode(errors="backslashreplace")


def attachment(stem: str, form: str) -> dict[str, str]:
    """The header that names a download. Whatever the stem holds, it stays a file's name."""
    (name,) = folder_names([printable(stem) or "earmark"])
    suffix = "txt" if form == "text" else form
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.{suffix}"}
