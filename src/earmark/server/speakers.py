"""The routes that list, enrol and erase speakers."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, File, Form, Response, UploadFile

from earmark.audio.signal import Audio
from earmark.formats.names import clean_name
from earmark.gallery.gallery import Gallery
from earmark.results import Enrolment, Speaker
from earmark.server.limits import Lanes, Limits, at_most
from earmark.server.replies import Force, WavResponse, api_router
from earmark.server.uploads import Recording, Selected, Upload


@dataclass(frozen=True)
class NameCheck:
    #: As it would be stored.
    name: str
    #: Those enrolled under this name, or under one that differs only in case.
    namesakes: list[str]


def speakers_router(gallery: Gallery, limits: Limits, lanes: Lanes) -> APIRouter:
    router = api_router()

    @router.get("/speakers")
    def speakers() -> list[Speaker]:
        """Everybody enrolled, with their clips."""
        return gallery.speakers()

    @router.get("/namesakes")
    def namesakes(name: str) -> NameCheck:
        """Whether a name is valid, and who has it already, in any case of letters."""
        name = clean_name(name)
        enrolled = (speaker.name for speaker in gallery.speakers())
        alike = [each for each in enrolled if each.casefold() == name.casefold()]
        return NameCheck(name, sorted(alike, key=lambda each: each != name))

    @router.post("/speakers/{name:path}")
    async def enroll(
        name: str,
        file: Annotated[list[UploadFile], File(max_length=20)],
        selection: Selected,
        ranges: Annotated[
            list[str] | None, Form(alias="range", description="START-END; repeat for several.")
        ] = None,
        force: Force = False,
    ) -> Enrolment:
        """Add clips to a speaker, new or not. If any is unusable, none is added."""

        def job() -> Enrolment:
            check = at_most(limits.clip_seconds, "This enrolment")
            clips: list[Audio] = []
            for each in file:
                clips.append(Upload(each, selection).clip(limits, ranges))
                check(sum(clip.seconds for clip in clips), None)
            return gallery.enroll(name, *clips, force=force)

        return await lanes.long.run(job)

    @router.patch("/speakers/{name:path}", status_code=204)
    async def rename(name: str, new_name: Annotated[str, Body(embed=True)]) -> None:
        """Give a speaker another name."""
        await lanes.long.run(lambda: gallery.rename(name, new_name))

    @router.delete("/speakers/{name:path}", status_code=204)
    async def remove(name: str) -> None:
        """Erase a speaker's audio and voiceprint."""
        await lanes.long.run(lambda: gallery.remove(name))

    @router.post("/merge", status_code=204)
    async def merge(
        source: Annotated[str, Body(alias="from")], into: Annotated[str, Body()]
    ) -> None:
        """Give all of one speaker's clips to another, and remove the first."""
        await lanes.long.run(lambda: gallery.merge(source, into))

    @router.get("/clips/{number}", response_class=WavResponse)
    def play(number: int) -> Response:
        """An enrolled clip's speech, as WAV."""
        return WavResponse(gallery.clip_audio(gallery.owner_of(number), number))

    @router.post("/decode", response_class=WavResponse)
    async def decode(recording: Recording) -> Response:
        """A clip in any format, as WAV, which every browser can play."""
        lane = lanes.by_size(recording.size_bytes)
        return await lane.run(lambda: WavResponse(recording.clip(limits)))

    @router.delete("/clips/{number}", status_code=204)
    async def remove_clip(number: int) -> None:
        """Erase one clip."""
        await lanes.long.run(lambda: gallery.remove(gallery.owner_of(number), number))

    return router
