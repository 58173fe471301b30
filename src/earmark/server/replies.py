"""What the routes share: the options of a question, and the shape of an answer."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from earmark.audio.signal import Audio
from earmark.audio.wav import wav_bytes
from earmark.results import Record
from earmark.server.bodies import RawBodyRoute

FalseAccept = Annotated[float, Query(gt=0, lt=1, description="How often a stranger may be named.")]
Force = Annotated[bool, Query(description="Enrol what seems to be another voice, or two.")]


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


def api_router() -> APIRouter:
    """An empty router under /api, whose description includes the refusals."""
    return APIRouter(prefix="/api", responses=REFUSALS, route_class=RawBodyRoute)


def reply(record: Record) -> Any:
    """Exactly what the command line's --json prints."""
    return JSONResponse(record.to_dict())
