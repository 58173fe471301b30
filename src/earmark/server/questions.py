"""The routes that ask about a clip, and change nothing."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, UploadFile

from earmark.gallery.enrolment import MIN_ENROLMENT_SECONDS
from earmark.gallery.gallery import Gallery
from earmark.results import DEFAULT_FALSE_ACCEPT, Embedding, Result
from earmark.server.limits import Lanes, Limits
from earmark.server.replies import FalseAccept, api_router, reply
from earmark.server.shortcut import ShortcutRoute
from earmark.server.uploads import Recording, Selected, Upload
from earmark.speech.clips import read_speech


@dataclass(frozen=True)
class SpeechFound:
    speech_seconds: float
    needed_seconds: float


def questions_router(gallery: Gallery, limits: Limits, lanes: Lanes, keep: int) -> APIRouter:
    router = api_router()

    async def identify(
        recording: Recording,
        top: Annotated[int, Query(ge=1)] = 5,
        false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
        closed_set: bool = False,
    ) -> Any:
        """Name the speaker in a clip."""

        def job() -> Result:
            clip = recording.clip(limits)
            result = gallery.identify(
                clip, top=top, false_accept=false_accept, closed_set=closed_set
            )
            gallery.keep(clip, result, keep)
            return result

        return reply(await lanes.by_size(recording.size_bytes).run(job))

    router.add_api_route(
        "/identify",
        identify,
        methods=["POST"],
        response_model=Result,
        route_class_override=ShortcutRoute,
    )

    @router.post("/speech")
    async def speech(recording: Recording) -> SpeechFound:
        """How much speech a clip holds, and how much enrolling needs."""
        lane = lanes.by_size(recording.size_bytes)
        seconds = await lane.run(lambda: read_speech(recording.clip(limits)).seconds)
        return SpeechFound(seconds, MIN_ENROLMENT_SECONDS)

    @router.post("/verify/{name:path}", response_model=Result)
    async def verify(
        name: str, recording: Recording, false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT
    ) -> Any:
        """Check that an enrolled person speaks in a clip."""

        def job() -> Result:
            return gallery.verify(name, recording.clip(limits), false_accept=false_accept)

        return reply(await lanes.by_size(recording.size_bytes).run(job))

    @router.post("/compare", response_model=Result)
    async def compare(
        first: UploadFile,
        second: UploadFile,
        selection: Selected,
        false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    ) -> Any:
        """Say whether two clips hold the same voice."""
        one, other = Upload(first, selection), Upload(second, selection)

        def job() -> Result:
            return gallery.compare(one.clip(limits), other.clip(limits), false_accept=false_accept)

        return reply(await lanes.by_size(one.size_bytes + other.size_bytes).run(job))

    @router.post("/embed", response_model=Embedding)
    async def embed(recording: Recording) -> Any:
        """A clip's voice as a vector."""
        lane = lanes.by_size(recording.size_bytes)
        return reply(await lane.run(lambda: gallery.embed(recording.clip(limits))))

    return router
