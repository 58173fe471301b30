"""The routes for utterances that wait for review."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from earmark.gallery.gallery import Gallery
from earmark.gallery.waiting import KeptUtterance
from earmark.results import Enrolment
from earmark.server.limits import Lanes
from earmark.server.replies import Force, WavResponse, api_router


def review_router(gallery: Gallery, lanes: Lanes) -> APIRouter:
    router = api_router()

    @router.get("/utterances")
    def waiting() -> list[KeptUtterance]:
        """The utterances that --keep has kept, the oldest first, with the guess for each."""
        return gallery.waiting()

    @router.get("/utterances/{number}", response_class=WavResponse)
    def play(number: int) -> Response:
        """A waiting utterance, as WAV."""
        return WavResponse(gallery.utterance_audio(number))

    @router.post("/utterances/confirm")
    async def confirm(
        speaker: Annotated[str, Body()],
        utterances: Annotated[list[int], Body(min_length=1, max_length=100)],
        force: Force = False,
    ) -> Enrolment:
        """Enrol waiting utterances as a speaker, new or not, and take them off the list."""
        return await lanes.long.run(lambda: gallery.confirm(speaker, *utterances, force=force))

    @router.delete("/utterances/{number}", status_code=204)
    async def discard(number: int) -> None:
        """Erase a waiting utterance."""
        await lanes.long.run(lambda: gallery.discard(number))

    return router
