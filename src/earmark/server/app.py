"""Putting the service together."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from earmark import errors
from earmark.archive.archive import Archive, UnknownFileError
from earmark.formats.names import printable
from earmark.gallery.database import ReadOnlyError
from earmark.gallery.gallery import Gallery
from earmark.gallery.review import check_keep
from earmark.gallery.waiting import UnknownUtteranceError
from earmark.server.archive_routes import archive_router
from earmark.server.guard import Guard, refusal
from earmark.server.job_routes import jobs_router
from earmark.server.jobs import SERVER_FAILED, Jobs
from earmark.server.limits import Lanes, Limits
from earmark.server.live import PROTOCOL, live_router
from earmark.server.questions import questions_router
from earmark.server.replies import REFUSALS
from earmark.server.review import review_router
from earmark.server.speakers import speakers_router
from earmark.server.timelines import timelines_router
from earmark.server.workspace_routes import workspace_router

_PAGE = Path(__file__).parent / "page"
#: The first that fits. What is left is the server's own trouble: its gallery or its engine.
_STATUSES: tuple[tuple[type[Exception], int], ...] = (
    (errors.UnknownSpeakerError, 404),
    (UnknownUtteranceError, 404),
    (UnknownFileError, 404),
    (errors.SpeakerExistsError, 409),
    (errors.EmptyGalleryError, 409),
    (errors.NotCalibratedError, 409),
    (ReadOnlyError, 403),
    (errors.AudioError, 422),
    (errors.InputError, 422),
    (errors.EarmarkError, 503),
)


@dataclass(frozen=True)
class Health:
    status: str


@dataclass(frozen=True)
class About:
    has_archive: bool
    #: How many utterances may wait for review.
    keep: int
    limits: Limits


async def health() -> Health:
    """Whether the service is up. It needs no token."""
    return Health("ok")


async def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return refusal(error)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return refusal(HTTPException(422, printable("; ".join(faults))))
    if not isinstance(error, errors.EarmarkError):  # Uvicorn goes on to log it.
        return refusal(HTTPException(500, SERVER_FAILED))
    if isinstance(error, errors.WrongVoiceError):
        words = printable(str(error)).replace("give --force", "add ?force=true")
        return JSONResponse({"error": words, "can_force": True}, 422)
    status = next(status for kind, status in _STATUSES if isinstance(error, kind))
    return refusal(HTTPException(status, printable(str(error))))


def create_app(
    gallery: Gallery,
    token: str | None = None,
    hosts: Collection[str] = (),
    limits: Limits | None = None,
    keep: int = 0,
    archive: Archive | None = None,
    folders: Sequence[Path] = (),
) -> FastAPI:
    """The service as an ASGI app, to run or to mount under any prefix.

    Args:
        gallery: Its file is made if it is not there.
        token: What clients must send to use the API.
        hosts: Names, besides the loopback ones, by which the service may be reached.
        limits: How much it takes on.
        keep: Let this many of the last clips and utterances that it identifies wait for review.
        archive: An index to search, whose files clients may then play.
        folders: Those that clients may have indexed into it.
    """
    check_keep(keep)
    limits = limits or Limits()
    gallery.create()
    lanes, jobs = Lanes(limits), Jobs(limits)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        try:
            yield
        finally:
            jobs.close()

    async def about() -> About:
        """What this server offers, and its limits."""
        return About(archive is not None, keep, limits)

    # FastAPI's own documentation pages load their scripts from elsewhere; /docs here does not.
    app = FastAPI(
        title="Earmark",
        version=version("earmark"),
        description=PROTOCOL,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        # Traces would carry the requests' paths, and so speakers' names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    # Routes are tried in order, so the commonest request comes first.
    app.include_router(questions_router(gallery, limits, lanes, keep))
    app.add_api_route("/api/health", health, responses=REFUSALS)
    app.add_api_route("/api/about", about, responses=REFUSALS)
    for router in (speakers_router, timelines_router):
        app.include_router(router(gallery, limits, lanes))
    app.include_router(review_router(gallery, lanes))
    app.include_router(jobs_router(gallery, limits, jobs))
    app.include_router(workspace_router(lanes, jobs))
    if archive:
        app.include_router(archive_router(archive, folders, limits, lanes, jobs))
    app.include_router(live_router(gallery, limits, keep))
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_api_route("/", lambda: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    app.add_api_route("/docs", lambda: FileResponse(_PAGE / "docs.html"), include_in_schema=False)
    for kind in (HTTPException, RequestValidationError, errors.EarmarkError, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token=token, hosts=hosts, limits=limits)
    return app
