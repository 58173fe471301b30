"""The REST API. Requests carry audio, never a path or an address."""

import io
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, File, Form, Query, Response, UploadFile
from fastapi.responses import JSONResponse

from earmark.audio.decode import read_blocks
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.audio.source import Excerpt, Source, source_name
from earmark.audio.wav import wav_bytes
from earmark.diarization.pipeline import MAX_SPEAKERS
from earmark.formats.names import printable
from earmark.formats.times import parse_range
from earmark.gallery.enrolment import MIN_ENROLMENT_SECONDS
from earmark.gallery.gallery import Gallery
from earmark.results import DEFAULT_FALSE_ACCEPT, Enrolment, Record, Result, Speaker, Timeline
from earmark.runtime.threads import thread_count
from earmark.server.limits import Lane, Limits, at_most
from earmark.speech.clips import read_speech

FalseAccept = Annotated[float, Query(gt=0, lt=1, description="How often a stranger may be named.")]
Channel = Annotated[int | None, Query(ge=1, description="Use one channel: 1 is the left.")]
_SHORT_BYTES = 1 << 20


@dataclass(frozen=True)
class Problem:
    error: str


@dataclass(frozen=True)
class Health:
    status: str


@dataclass(frozen=True)
class SpeechFound:
    speech_seconds: float
    needed_seconds: float


class _Upload(io.BufferedReader):
    """An uploaded file under the name its sender gave it, which is only ever a label."""

    def __init__(self, upload: UploadFile) -> None:
        super().__init__(upload.file)  # type: ignore[arg-type, unused-ignore]
        self._label = printable(upload.filename or "upload")[-200:]

    @property
    def name(self) -> str:
        return self._label


def _source(upload: UploadFile, channel: int | None, ranges: list[str] | None = None) -> Source:
    if ranges:
        return Excerpt(_Upload(upload), tuple(map(parse_range, ranges)), channel)
    return Excerpt(_Upload(upload), channel=channel) if channel else _Upload(upload)


def _reply(record: Record) -> Any:
    """Exactly what the command line's --json prints."""
    return JSONResponse(record.to_dict())


def api_router(gallery: Gallery, limits: Limits) -> APIRouter:
    problem = {"model": Problem, "description": "What is wrong, and what to do"}
    router = APIRouter(prefix="/api", responses={"4XX": problem, "503": problem})
    # The spare thread keeps the cores busy while another waits for the event loop or the disk.
    short, long = Lane(thread_count() + 1, limits.requests), Lane(2, limits.long_jobs)

    def lane(*uploads: UploadFile) -> Lane:
        return short if sum(upload.size or 0 for upload in uploads) <= _SHORT_BYTES else long

    def clip(upload: UploadFile, channel: int | None, ranges: list[str] | None = None) -> Audio:
        """A whole clip in memory. With `ranges` it may be cut from a far longer recording."""
        source = _source(upload, channel, ranges)
        name = source_name(source)
        reach = at_most(limits.timeline_seconds if ranges else limits.clip_seconds, name)
        blocks, held, check = [np.zeros(0, np.float32)], 0, at_most(limits.clip_seconds, name)
        for block in read_blocks(source, progress=reach):
            blocks.append(block)
            check((held := held + len(block)) / SPEECH_RATE, None)
        return Audio(np.concatenate(blocks), SPEECH_RATE, name)

    @router.get("/health")
    async def health() -> Health:
        """Whether the service is up. It needs no token."""
        return Health("ok")

    @router.get("/speakers")
    def speakers() -> list[Speaker]:
        """Everybody enrolled, with their clips."""
        return gallery.speakers()

    @router.post("/speakers/{name:path}")
    async def enroll(
        name: str,
        file: Annotated[list[UploadFile], File(max_length=20)],
        ranges: Annotated[
            list[str] | None, Form(alias="range", description="START-END; repeat for several.")
        ] = None,
        channel: Channel = None,
    ) -> Enrolment:
        """Add clips to a speaker, new or not. If any is unusable, none is added."""

        def job() -> Enrolment:
            clips: list[Audio] = []
            for each in file:
                clips.append(clip(each, channel, ranges))
                at_most(limits.clip_seconds, "This enrolment")(sum(c.seconds for c in clips), None)
            return gallery.enroll(name, *clips)

        return await long.run(job)

    @router.patch("/speakers/{name:path}", status_code=204)
    async def rename(name: str, new_name: Annotated[str, Body(embed=True)]) -> None:
        """Give a speaker another name."""
        await long.run(lambda: gallery.rename(name, new_name))

    @router.delete("/speakers/{name:path}", status_code=204)
    async def remove(name: str) -> None:
        """Erase a speaker's audio and voiceprint."""
        await long.run(lambda: gallery.remove(name))

    @router.get(
        "/clips/{number}", response_class=Response, responses={200: {"content": {"audio/wav": {}}}}
    )
    def play(number: int) -> Response:
        """An enrolled clip's speech, as WAV."""
        audio = gallery.clip_audio(gallery.owner_of(number), number)
        return Response(wav_bytes(audio), media_type="audio/wav")

    @router.delete("/clips/{number}", status_code=204)
    async def remove_clip(number: int) -> None:
        """Erase one clip."""
        await long.run(lambda: gallery.remove(gallery.owner_of(number), number))

    @router.post("/speech")
    async def speech(file: UploadFile, channel: Channel = None) -> SpeechFound:
        """How much speech a clip holds, and how much enrolling needs."""
        seconds = await lane(file).run(lambda: read_speech(clip(file, channel)).seconds)
        return SpeechFound(seconds, MIN_ENROLMENT_SECONDS)

    @router.post("/identify", response_model=Result)
    async def identify(
        file: UploadFile,
        top: Annotated[int, Query(ge=1)] = 5,
        false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
        closed_set: bool = False,
        channel: Channel = None,
    ) -> Any:
        """Name the speaker in a clip."""
        return _reply(
            await lane(file).run(
                lambda: gallery.identify(
                    clip(file, channel), top=top, false_accept=false_accept, closed_set=closed_set
                )
            )
        )

    @router.post("/verify/{name:path}", response_model=Result)
    async def verify(
        name: str,
        file: UploadFile,
        false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
        channel: Channel = None,
    ) -> Any:
        """Check that an enrolled person speaks in a clip."""
        return _reply(
            await lane(file).run(
                lambda: gallery.verify(name, clip(file, channel), false_accept=false_accept)
            )
        )

    @router.post("/compare", response_model=Result)
    async def compare(
        first: UploadFile,
        second: UploadFile,
        false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
        channel: Channel = None,
    ) -> Any:
        """Say whether two clips hold the same voice."""
        return _reply(
            await lane(first, second).run(
                lambda: gallery.compare(
                    clip(first, channel), clip(second, channel), false_accept=false_accept
                )
            )
        )

    @router.post("/timeline", response_model=Timeline)
    async def timeline(
        file: UploadFile,
        speakers: Annotated[int | None, Query(ge=1, le=MAX_SPEAKERS)] = None,
        false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
        channel: Channel = None,
    ) -> Any:
        """Who speaks when in a recording."""
        source = _source(file, channel)
        check = at_most(limits.timeline_seconds, source_name(source))
        return _reply(
            await long.run(
                lambda: gallery.timeline(
                    source, speakers=speakers, false_accept=false_accept, progress=check
                )
            )
        )

    return router
