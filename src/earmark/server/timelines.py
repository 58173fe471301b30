"""The routes for recordings with several people in them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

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
from earmark.server.replies import FalseAccept, api_router
from earmark.server.uploads import Recording, Upload

#: Four hours of Whisper's JSON with word times take about 10 MB.
_MOST_TEXT_BYTES = 32 << 20
_MEDIA_TYPES = {
    "json": "application/json",
    "text": "text/plain",
    "rttm": "text/plain",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
}
_Format = Literal["json", "text", "txt", "rttm", "srt", "vtt", "csv", "tsv"]
_Count = Annotated[int | None, Query(ge=1, le=MAX_SPEAKERS)]


@dataclass(frozen=True)
class _How:
    """The options of `Gallery.timeline`."""

    speakers: _Count = None
    min_speakers: _Count = None
    max_speakers: _Count = None
    segmenter: Literal["pyannote", "builtin"] | None = None
    false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT


def _text(file: UploadFile) -> TextUpload:
    name = printable(file.filename or "upload")[-200:]
    if (file.size or 0) > _MOST_TEXT_BYTES:
        raise HTTPException(413, f"{name} is over {_MOST_TEXT_BYTES >> 20} MB, the limit for text.")
    return TextUpload(name, file.file.read())


def timelines_router(gallery: Gallery, limits: Limits, lanes: Lanes) -> APIRouter:
    router = api_router()

    def find(recording: Upload, how: _How, turns: Timeline | None = None) -> Timeline:
        check = at_most(limits.timeline_seconds, recording.name)
        return gallery.timeline(recording.source(), turns=turns, progress=check, **vars(how))

    other_formats: dict[str, Any] = {kind: {} for kind in _MEDIA_TYPES.values()}

    @router.post("/timeline", response_model=Timeline, responses={200: {"content": other_formats}})
    async def timeline(
        recording: Recording,
        how: Annotated[_How, Depends()],
        transcript: UploadFile | None = None,
        rttm: UploadFile | None = None,
        form: Annotated[_Format | None, Query(alias="format")] = None,
    ) -> Any:
        """Who speaks when in a recording.

        With a `transcript`, the answer is that transcript with names, in its own format unless
        `format` says otherwise. An edited `rttm` is taken in place of diarizing.
        """

        def answer() -> Any:
            words = read_transcript(_text(transcript)) if transcript else None
            turns = read_rttm(_text(rttm), recording.name) if rttm else None
            asked = "text" if form == "txt" else form or (None if words else "json")
            chosen = output_format(None, asked, words)
            text = timeline_text(find(recording, how, turns), chosen, words)
            return Response(text.encode(errors="backslashreplace"), media_type=_MEDIA_TYPES[chosen])

        return await lanes.long.run(answer)

    @router.post("/evaluate")
    async def evaluate(
        recording: Recording,
        rttm: UploadFile,
        how: Annotated[_How, Depends()],
        collar: Annotated[float, Query(ge=0, le=60)] = 0.0,
    ) -> dict[str, Any]:
        """The errors of a recording's timeline, against its true turns in `rttm`."""
        from earmark.evaluation.timelines import measure

        def answer() -> dict[str, Any]:
            truth = read_rttm(_text(rttm), recording.name)
            return measure(truth, find(recording, how), gallery.enrolled().names, collar).to_dict()

        return await lanes.long.run(answer)

    return router
