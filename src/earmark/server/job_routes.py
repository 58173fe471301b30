"""The routes that start timeline jobs, and that watch, cancel and erase any job."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Annotated, Any, BinaryIO, cast

from fastapi import APIRouter, Depends, Query
from starlette.exceptions import HTTPException

from earmark.audio.source import Excerpt, Source
from earmark.diarization.settings import SpeakerCount
from earmark.gallery.gallery import Gallery
from earmark.results import Progress
from earmark.server.jobs import Begin, Job, Jobs, JobStatus, Work
from earmark.server.limits import Limits, at_most
from earmark.server.playback import Sound
from earmark.server.replies import JsonResponse, api_router
from earmark.server.scratch import ScratchFile
from earmark.server.timelines import TimelineOptions
from earmark.server.uploads import Recording, Upload
from earmark.server.workspace import Version, Workspace

_COPIED_BYTES = 1 << 20
_POLL_SECONDS = 0.05
_Options = Annotated[TimelineOptions, Depends()]


def accepted(job: Job) -> Any:
    return JsonResponse(job.status().to_dict(), 202)


def timeline_work(workspace: Workspace, limits: Limits, find: Callable[[Begin], Version]) -> Work:
    """Decoding comes first, so that a damaged or overlong file fails before the slow part."""

    def work(begin: Begin) -> None:
        if not workspace.sound.peaks:
            check_length = at_most(limits.timeline_seconds, workspace.name)
            workspace.sound.decode(workspace.source(), _both(begin("reading"), check_length))
        workspace.adopt(find(begin))

    return work


def _both(first: Progress, second: Progress) -> Progress:
    def report(done: float, total: float | None) -> None:
        first(done, total)
        second(done, total)

    return report


def jobs_router(gallery: Gallery, limits: Limits, jobs: Jobs) -> APIRouter:
    router = api_router()

    def analysis(workspace: Workspace, options: TimelineOptions) -> Work:
        SpeakerCount.of(options.speakers, options.min_speakers, options.max_speakers)

        def find(begin: Begin) -> Version:
            diarization = gallery.diarize(
                workspace.source(),
                speakers=options.speakers,
                min_speakers=options.min_speakers,
                max_speakers=options.max_speakers,
                segmenter=options.segmenter,
                progress=begin("listening"),
            )
            rate = options.false_accept
            timeline = gallery.name_voices(diarization, file=workspace.name, false_accept=rate)
            return Version(timeline, "analysing again", diarization, rate)

        return timeline_work(workspace, limits, find)

    def start(recording: Upload, options: TimelineOptions) -> Job:
        jobs.make_room(recording.size_bytes)
        given, name = Excerpt.of(recording.source()), recording.name
        channel, track = given.channel, given.track
        with ExitStack() as on_failure:
            copy = on_failure.enter_context(closing(ScratchFile(jobs.space)))
            while data := cast(BinaryIO, given.recording).read(_COPIED_BYTES):
                copy.append(data)

            def source() -> Source:
                return Excerpt(copy.reader(name), channel=channel, track=track)

            sound = on_failure.enter_context(closing(Sound(ScratchFile(jobs.space))))
            workspace = Workspace(gallery, name, source, sound, copy)
            job = jobs.add("timeline", name, analysis(workspace, options), workspace)
            on_failure.pop_all()
        return job

    @router.post("/jobs/timeline", status_code=202, response_model=JobStatus)
    def start_timeline(recording: Recording, options: _Options) -> Any:
        """Start on a recording's timeline. Ask for the job's status, or it is soon stopped."""
        return accepted(start(recording, options))

    @router.get("/jobs/{job_id}", response_model=JobStatus)
    async def status(
        job_id: str,
        wait: Annotated[float, Query(ge=0, le=10, description="Seconds to wait for its end.")] = 0,
    ) -> Any:
        """How a job is getting on."""
        deadline = time.monotonic() + wait
        while (job := jobs.watch(job_id)).is_active and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return JsonResponse(job.status().to_dict())

    @router.post("/jobs/{job_id}/cancel", status_code=202, response_model=JobStatus)
    async def cancel(job_id: str) -> Any:
        """Stop a job. Its upload, and any earlier result, stay."""
        jobs.cancel(job := jobs.watch(job_id))
        return accepted(job)

    @router.post("/jobs/{job_id}/restart", status_code=202, response_model=JobStatus)
    async def restart(job_id: str, options: _Options) -> Any:
        """Analyse a job's recording again, with these options and no new upload."""
        if not (workspace := (job := jobs.watch(job_id)).workspace):
            raise HTTPException(409, "This job has no recording.")
        jobs.restart(job, analysis(workspace, options))
        return accepted(job)

    @router.delete("/jobs/{job_id}", status_code=204)
    def remove(job_id: str) -> None:
        """Stop a job, and erase its upload and its result."""
        jobs.remove(jobs.watch(job_id))

    return router
