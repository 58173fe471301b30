"""The routes for recordings with several people in them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Depends, Query, Response, UploadFile
from starlette.exceptions import HTTPException

from earmark.diarization.settings import MAX_SPEAKERS
from earmark.formats.files import Upload as TextUpload
from earmark.formats.names import printable
from earmark.formats.rttm import read_rttm
from earmark.formats.timelines import output_format, timeline_text
from earmark.formats.transcript import read_transcript
from earmark.gallery.gallery import Gallery
from earmark.results import DEFAULT_FALSE_ACCEPT, Timeline
from earmark.server.limits import Lanes, Limits, at_most
from earmark.server.replies import MEDIA_TYPES, FalseAccept, api_router, encoded
from earmark.server.uploads import Recording, Upload

#: Four hours of Whisper's JSON with word times take about 10 MB.
_MOST_TEXT_BYTES = 32 << 20
_Format = Literal["json", "text", "txt", "rttm", "srt", "vtt", "csv", "tsv"]
_Count = Annotated[int | None, Query(ge=1, le=MAX_SPEAKERS)]


@dataclass(frozen=True)
class TimelineOptions:
    """The options of `Gallery.timeline`."""

    speakers: _Count = None
    min_speakers: _Count = None
    max_speakers: _Count = None
    segmenter: Literal["pyannote", "builtin"] | None = None
    false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT


def text_upload(file: UploadFile) -> TextUpload:
    name = printable(file.filename or "upload")[-200:]
    if (file.size or 0) > _MOST_TEXT_BYTES:
        raise HTTPException(413, f"{name} is over {_MOST_TEXT_BYTES >> 20} MB, the limit for text.")
    return TextUpload(name, file.file.read())


def timelines_router(gallery: Gallery, limits: Limits, lanes: Lanes) -> APIRouter:
    router = api_router()

    def find(recording: Upload, how: TimelineOptions, turns: Timeline | None = None) -> Timeline:
        check = at_most(limits.timeline_seconds, recording.name)
        return gallery.timeline(recording.source(), turns=turns, progress=check, **vars(how))

    other_formats: dict[str, Any] = {MEDIA_TYPES[f]: {} for f in get_args(_Format) if f != "txt"}

    @router.post("/timeline", response_model=Timeline, responses={200: {"content": other_formats}})
    async def timeline(
        recording: Recording,
        how: Annotated[TimelineOptions, Depends()],
        transcript: UploadFile | None = None,
        rttm: UploadFile | None = None,
        form: Annotated[_Format | None, Query(alias="format")] = None,
    ) -> Any:
        """Who speaks when in a recording.

        With a `transcript`, the answer is that transcript with names, in its own format unless
        `format` says otherwise. An edited `rttm` is taken in place of diarizing.
        """

        def answer() -> Any:
            words = read_transcript(text_upload(transcript)) if transcript else None
            turns = read_rttm(text_upload(rttm), recording.name) if rttm else None
            asked = "text" if form == "txt" else form or (None if words else "json")
            chosen = output_format(None, asked, words)
            text = timeline_text(find(recording, how, turns), chosen, words)
            return Response(encoded(text), media_type=MEDIA_TYPES[chosen])

        return await lanes.long.run(answer)

    @router.post("/evaluate")
    async def evaluate(
        recording: Recording,
        rttm: UploadFile,
        how: Annotated[TimelineOptions, Depends()],
        collar: Annotated[float, Query(ge=0, le=60)] = 0.0,
    ) -> dict[str, Any]:
        """The errors of a recording's timeline, against its true turns in `rttm`."""
        from earmark.evaluation.timelines import measure

        def answer() -> dict[str, Any]:
            truth = read_rttm(text_upload(rttm), recording.name)
            return measure(truth, find(recording, how), gallery.enrolled().names, collar).to_dict()

        return await lanes.long.run(answer)

    return router
