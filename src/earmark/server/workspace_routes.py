"""The routes that play, correct and download a job's timeline."""

import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Query, Response, UploadFile
from starlette.exceptions import HTTPException

from earmark.errors import InputError
from earmark.formats.transcript import read_transcript
from earmark.results import Enrolment
from earmark.server.exports import WorkingTimeline, described, download
from earmark.server.jobs import Jobs
from earmark.server.limits import Lanes
from earmark.server.playback import Piece
from earmark.server.replies import Force, JsonResponse, WavResponse, api_router
from earmark.server.timelines import text_upload
from earmark.server.workspace import Workspace

_Format = Literal["json", "text", "txt", "rttm", "srt", "vtt", "csv", "tsv", "png", "svg", "pdf"]
_Revision = Annotated[int | None, Query(description="Refuse unless the timeline is still at it.")]


def _shown(workspace: Workspace, enrolment: Enrolment | None = None) -> Any:
    return JsonResponse(described(workspace.snapshot(), enrolment))


def workspace_router(lanes: Lanes, jobs: Jobs) -> APIRouter:
    router = api_router("/jobs/{job_id}")

    async def workspace_of(job_id: str) -> Workspace:
        job = jobs.watch(job_id)
        if not (job.workspace and job.has_result):
            raise HTTPException(409, "This job has no timeline.")
        job.used_at = time.monotonic()
        return job.workspace

    Opened = Annotated[Workspace, Depends(workspace_of)]

    @router.get("/timeline", response_model=WorkingTimeline)
    def timeline(workspace: Opened) -> Any:
        """The timeline, with its corrections."""
        return _shown(workspace)

    @router.get("/audio", response_class=WavResponse)
    def audio(workspace: Opened, piece: Piece) -> Response:
        """Up to two minutes of the recording, as WAV."""
        return WavResponse(workspace.sound.cut(piece))

    @router.get("/peaks", response_class=Response)
    def peaks(workspace: Opened) -> Response:
        """The waveform: a byte for each 20 ms, 255 times the root of its highest sample."""
        return Response(workspace.sound.peaks, media_type="application/octet-stream")

    @router.post("/corrections", response_model=WorkingTimeline)
    async def correct(
        workspace: Opened,
        name: Annotated[str, Body()],
        speaker: Annotated[str | None, Body()] = None,
        turn: Annotated[int | None, Body()] = None,
        enroll: Annotated[bool, Body()] = False,
        force: Force = False,
        revision: _Revision = None,
    ) -> Any:
        """Give `name` to all of a `speaker`'s turns, or to one `turn`, counted from 0.

        A name that is in use joins the two voices. With `enroll`, the speaker is also enrolled.
        """

        def job() -> Any:
            if speaker is not None and turn is None:
                if enroll:
                    return _shown(workspace, workspace.enrol(speaker, name, force, revision))
                workspace.rename(speaker, name, revision)
            elif turn is not None and speaker is None and not enroll:
                workspace.reassign(turn, name, revision)
            else:
                raise InputError("Give a speaker or a turn. Only a speaker can be enrolled.")
            return _shown(workspace)

        return await (lanes.long if enroll else lanes.short).run(job)

    @router.post("/undo", response_model=WorkingTimeline)
    def undo(workspace: Opened, revision: _Revision = None) -> Any:
        """Take back the last step, and the clip that it enrolled, if any."""
        workspace.undo(revision)
        return _shown(workspace)

    @router.post("/redo", response_model=WorkingTimeline)
    def redo(workspace: Opened, revision: _Revision = None) -> Any:
        """Take the step that was last undone again."""
        workspace.redo(revision)
        return _shown(workspace)

    @router.post("/names", response_model=WorkingTimeline)
    def name_again(workspace: Opened, revision: _Revision = None) -> Any:
        """Drop the corrections, and name the voices from the gallery as it is now."""
        workspace.name_again(revision)
        return _shown(workspace)

    @router.put("/transcript", response_model=WorkingTimeline)
    def attach(workspace: Opened, file: UploadFile) -> Any:
        """Attach an SRT, VTT or Whisper transcript."""
        workspace.attach(read_transcript(text_upload(file)))
        return _shown(workspace)

    @router.delete("/transcript", response_model=WorkingTimeline)
    def detach(workspace: Opened) -> Any:
        """Remove the transcript."""
        workspace.attach(None)
        return _shown(workspace)

    @router.get("/download", response_class=Response)
    def export(
        workspace: Opened,
        form: Annotated[_Format, Query(alias="format")] = "json",
        transcript: Annotated[bool, Query(description="The named transcript instead.")] = False,
    ) -> Response:
        """The timeline as a file, with its corrections."""
        return download(workspace.snapshot(), form, transcript)

    return router
