"""The route for recordings with several people in them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from earmark.diarization.pipeline import MAX_SPEAKERS
from earmark.gallery.gallery import Gallery
from earmark.results import DEFAULT_FALSE_ACCEPT, Timeline
from earmark.server.limits import Lanes, Limits, at_most
from earmark.server.replies import FalseAccept, api_router, reply
from earmark.server.uploads import Recording


def timelines_router(gallery: Gallery, limits: Limits, lanes: Lanes) -> APIRouter:
    router = api_router()

    @router.post("/timeline", response_model=Timeline)
    async def timeline(
        recording: Recording,
        speakers: Annotated[int | None, Query(ge=1, le=MAX_SPEAKERS)] = None,
        false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    ) -> Any:
        """Who speaks when in a recording."""
        check = at_most(limits.timeline_seconds, recording.name)
        return reply(
            await lanes.long.run(
                lambda: gallery.timeline(
                    recording.source(), speakers=speakers, false_accept=false_accept, progress=check
                )
            )
        )

    return router
