"""The application: the API under /api, and the page."""

import contextlib
import mimetypes
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from birddb.errors import UsageError
from birddb.library import Library
from birddb.service.errors import Problem, explain_errors
from birddb.service.guard import Guard
from birddb.service.routes import answers, browsing, media, status, teaching
from birddb.service.settings import Settings
from birddb.service.shapes import model_of
from birddb.service.state import Service

PAGE = Path(__file__).parent / "page"

_FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": model_of(Problem), "description": "The request cannot be met as it is."},
    503: {"model": model_of(Problem), "description": "The database is away. Try again."},
}


def create_app(library: Library, settings: Settings) -> ASGIApp:
    """Make the ASGI application that serves a library."""

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        with (
            library.staying_connected(),
            contextlib.closing(Service(library, settings)) as service,
        ):
            await service.searching(service.warm_up)
            yield {"service": service}

    app = FastAPI(
        title="birddb",
        summary="Identify birds in audio by searching a library of labelled recordings.",
        version=version("birddb"),
        lifespan=lifespan,
        docs_url=None,  # Both viewers load their scripts from other hosts.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    explain_errors(app)
    # The guard checks the token, before any body is read. This only tells OpenAPI of it.
    documented = [Depends(HTTPBearer(auto_error=False))] if settings.token else []
    api = APIRouter(
        prefix="/api", responses=_FAILURES, dependencies=[Depends(_no_stray_options), *documented]
    )
    for routes in (status, answers, browsing, media, teaching):
        api.include_router(routes.router)
    api.include_router(teaching.changes)
    app.include_router(api)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # Whatever the system's own table says.
    app.mount("/page", StaticFiles(directory=PAGE))
    return Guard(app, settings)


async def _no_stray_options(request: Request) -> None:
    if request.method == "POST" and request.query_params:
        raise UsageError("A POST takes its options in its body, and none in its URL.")
