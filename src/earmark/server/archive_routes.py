"""The routes for an index of recordings. A request names a file by its id, never by a path."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException

from earmark.archive import listing
from earmark.archive.archive import Archive
from earmark.archive.results import Appearance, ArchiveVoice, IndexedFile
from earmark.formats.names import printable
from earmark.results import DEFAULT_FALSE_ACCEPT, Enrolment, Record, Timeline
from earmark.server.job_routes import accepted, timeline_work
from earmark.server.jobs import Begin, Jobs, JobStatus
from earmark.server.limits import Lanes, Limits, at_most
from earmark.server.playback import Piece, Sound, cut
from earmark.server.replies import (
    MEDIA_TYPES,
    FalseAccept,
    Force,
    JsonResponse,
    WavResponse,
    api_router,
    attachment,
    encoded,
)
from earmark.server.scratch import ScratchFile
from earmark.server.uploads import Recording
from earmark.server.workspace import Version, Workspace
from earmark.timeline.corrections import with_voices

_Format = Annotated[
    Literal["text", "json", "csv", "rttm"] | None,
    Query(alias="format", description="Download every turn, as `earmark find` writes them."),
]


@dataclass(frozen=True)
class ArchiveSummary(Record):
    name: str
    files: int
    seconds: float
    #: Those that could not be read, and so are in no search's results.
    failed: int
    #: Whether the index must be rebuilt before it can be searched.
    is_outdated: bool
    #: Whether indexing is under way or was stopped, so that searches miss some files.
    is_unfinished: bool
    can_index: bool
    #: The id of the index job that is under way.
    job: str | None = None


def _found(appearances: Sequence[Appearance], form: str | None, stem: str) -> Any:
    """Without a format, a row for each person and file: there can be millions of turns."""
    if form is None:
        return JsonResponse([each.summary() for each in appearances])
    kind = "jsonl" if form == "json" else form
    parts = map(encoded, listing.TURNS[form](appearances))
    return StreamingResponse(parts, headers=attachment(stem, kind), media_type=MEDIA_TYPES[kind])


def archive_router(
    archive: Archive, folders: Sequence[Path], limits: Limits, lanes: Lanes, jobs: Jobs
) -> APIRouter:
    router = api_router("/archive")

    @router.get("", response_model=ArchiveSummary)
    def summary() -> Any:
        """What the index holds."""
        is_outdated = archive.is_outdated
        files = archive.files() if archive.exists and not is_outdated else []
        lengths = [each.seconds for each in files if each.seconds is not None]
        job = jobs.indexing()
        return JsonResponse(
            ArchiveSummary(
                archive.path.name,
                len(lengths),
                round(sum(lengths), 2),
                len(files) - len(lengths),
                is_outdated,
                archive.is_unfinished,
                bool(folders),
                job.id if job else None,
            ).to_dict()
        )

    @router.post("/index", status_code=202, response_model=JobStatus)
    async def index() -> Any:
        """Bring the index up to date with the server's --folder, or join the job that is."""
        if not folders:
            raise HTTPException(409, "The server was given no --folder to index.")

        def work(begin: Begin) -> dict[str, Any]:
            reports = (archive.index(each, progress=begin("indexing")) for each in folders)
            return {"folders": [report.to_dict() for report in reports]}

        return accepted(jobs.indexing() or jobs.add("index", archive.path.name, work))

    @router.get("/voices", response_model=list[ArchiveVoice])
    def voices(brief: bool = False, false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT) -> Any:
        """Everybody who is heard, enrolled or not, the longest talk time first."""
        heard = archive.voices(brief=brief, false_accept=false_accept)
        return JsonResponse([each.to_dict() for each in heard])

    @router.get("/voices/{voice}/sample", response_class=WavResponse)
    async def sample(voice: str) -> Response:
        """A few seconds of a voice, from up to three files, as WAV."""
        return WavResponse(await lanes.playback.run(lambda: archive.sample(voice)))

    @router.post("/voices/{voice}/enroll")
    async def enroll(
        voice: str, speaker: Annotated[str, Body(embed=True)], force: Force = False
    ) -> Enrolment:
        """Enrol a voice from its cleanest turns, as a speaker, new or not."""
        return await lanes.long.run(lambda: archive.enroll(speaker, voice, force=force))

    @router.get("/find")
    def find(
        who: Annotated[list[str], Query(description="A name or a voice's id; repeat for several.")],
        form: _Format = None,
        false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    ) -> Any:
        """The files in which people speak, with their talk time in each."""
        return _found(archive.find(*who, false_accept=false_accept), form, f"{who[0]}-turns")

    @router.post("/find")
    async def find_like(
        recording: Recording, form: _Format = None, false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT
    ) -> Any:
        """The same for the person in a clip, who need not be enrolled."""

        def job() -> list[Appearance]:
            return archive.find(like=recording.clip(limits), false_accept=false_accept)

        found = await lanes.by_size(recording.size_bytes).run(job)
        return _found(found, form, f"like-{PurePath(recording.name).stem}")

    @router.get("/files", response_model=list[IndexedFile])
    def files() -> Any:
        """Every file of the index, with its id."""
        return JsonResponse([each.to_dict() for each in archive.files()])

    @router.get("/files/{file_id}")
    def heard_in(file_id: int, false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT) -> Any:
        """Everybody's turns in one file."""
        heard = archive.heard_in(file_id, false_accept=false_accept)
        return JsonResponse([each.to_dict() for each in heard])

    @router.get("/files/{file_id}/audio", response_class=WavResponse)
    async def audio(file_id: int, piece: Piece) -> Response:
        """Up to two minutes of a file, as WAV."""

        def job() -> Response:
            while_wanted = at_most(math.inf, "")
            return WavResponse(cut(archive.recording(file_id), piece, while_wanted))

        return await lanes.playback.run(job)

    @router.post("/files/{file_id}/timeline", status_code=202, response_model=JobStatus)
    def open_file(file_id: int) -> Any:
        """Start a job whose timeline is the index's. Correcting it does not change the index."""
        name = printable(archive.recording(file_id).name)

        def from_index(begin: Begin) -> Version:
            turns = (turn for each in archive.heard_in(file_id) for turn in each.turns)
            in_order = tuple(sorted(turns, key=lambda turn: turn.start))
            timeline = Timeline(name, archive.file(file_id).seconds or 0, in_order)
            return Version(with_voices(timeline), "opening the file")

        with ExitStack() as on_failure:
            sound = on_failure.enter_context(closing(Sound(ScratchFile(jobs.space))))
            workspace = Workspace(archive.gallery, name, lambda: archive.recording(file_id), sound)
            job = jobs.add(
                "timeline", name, timeline_work(workspace, limits, from_index), workspace
            )
            on_failure.pop_all()
        return accepted(job)

    return router
