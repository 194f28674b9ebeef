"""Whether the service works, and what it holds and allows."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from birddb.errors import BirddbError
from birddb.overviews import Totals
from birddb.service.errors import AWAY
from birddb.service.shapes import answer, model_of
from birddb.service.state import Serving

router = APIRouter(tags=["status"])

_PATIENCE_S = 3


@dataclass(frozen=True)
class Health:
    """The service is up, and its database answers."""

    status: Literal["ok"] = "ok"


@dataclass(frozen=True, kw_only=True)
class Overview(Totals):
    """How much the library holds, and what this service allows."""

    read_only: bool
    most_upload_mb: int
    longest_s: int


@router.get("/health", response_model=model_of(Health), openapi_extra={"security": [{}]})
async def health(service: Serving) -> Response:
    """Check that the database answers. This needs no token, and so says nothing more."""
    try:
        await asyncio.wait_for(service.checking(service.library.revision), _PATIENCE_S)
    except (BirddbError, TimeoutError):
        raise HTTPException(503, AWAY) from None
    return answer(Health())


@router.get("/library", response_model=model_of(Overview))
async def overview(service: Serving) -> Response:
    """Count what the library holds, and give the limits."""
    settings = service.settings
    return answer(
        Overview(
            **vars(await service.reading(service.library.totals)),
            read_only=settings.read_only,
            most_upload_mb=settings.most_upload_mb,
            longest_s=settings.longest_s,
        )
    )
