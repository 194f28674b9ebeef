"""Species, recordings and stored detections, a page at a time."""

import datetime as dt
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from birddb.db.database import HIGHEST_INTEGER
from birddb.detections import Detection, ReviewFilter
from birddb.overviews import Coverage, SpeciesDetails, SpeciesEntry
from birddb.results import Recording
from birddb.service.errors import input_errors_as
from birddb.service.forms import DetectionId, Fields, Id, Paging, Share, Text
from birddb.service.shapes import answer, listing, model_of, page_model_of
from birddb.service.state import Serving

router = APIRouter(tags=["browsing"])


class SpeciesQuery(Paging):
    """Which species to list."""

    search: Text = Field("", description="Words of any of their names, or of their family.")
    everything: bool = Field(False, description="Also those that label no recording.")


class NameQuery(Fields):
    """One species. A name may hold a slash, so it is not part of the path."""

    name: Text = Field(description="Any of its names.")


class RecordingsQuery(Paging):
    """Which recordings to list."""

    species: Text | None = Field(None, description="Any of its names.")


class DetectionsQuery(RecordingsQuery):
    """Which detections to list."""

    site: Text | None = None
    file: int | None = Field(None, ge=1, le=HIGHEST_INTEGER, description="A `field_recording_id`.")
    since: dt.date | None = Field(None, description="The first day, on the local clock.")
    until: dt.date | None = Field(None, description="The last day.")
    min_confidence: Share | None = None
    review: ReviewFilter | None = Field(None, description="By default, all but the rejected.")
    order: Literal["time", "confidence"] = "time"


@dataclass(frozen=True)
class Site:
    """A site that has field recordings."""

    name: str


@router.get("/species", response_model=page_model_of(SpeciesEntry))
async def species(service: Serving, query: Annotated[SpeciesQuery, Query()]) -> Response:
    """List species, or search for some."""
    find = service.library.find_species
    found = await service.reading(find, query.search, everything=query.everything)
    return listing(query.of(found), len(found))


@router.get("/species/details", response_model=model_of(SpeciesDetails))
async def species_details(service: Serving, query: Annotated[NameQuery, Query()]) -> Response:
    """Give a species' places, elevations, hours and months, and what its references lack."""
    with input_errors_as(404):
        return answer(await service.reading(service.library.species_details, query.name))


@router.get("/gaps", response_model=page_model_of(Coverage))
async def gaps(service: Serving, query: Annotated[Paging, Query()]) -> Response:
    """List the species that need more references, the neediest first."""
    found = await service.reading(service.library.coverage_gaps)
    return listing(query.of(found), len(found))


@router.get("/recordings", response_model=page_model_of(Recording))
async def recordings(service: Serving, query: Annotated[RecordingsQuery, Query()]) -> Response:
    """List the references that have audio, by id."""
    with input_errors_as(404):
        page = await service.reading(service.library.recordings_page, **query.model_dump())
    return listing(page.items, page.total)


@router.get("/recordings/{id}", response_model=model_of(Recording))
async def recording(service: Serving, id: Id) -> Response:
    """Give one reference."""
    with input_errors_as(404):
        return answer(await service.reading(service.library.recording, id))


@router.get("/detections", response_model=page_model_of(Detection))
async def detections(service: Serving, query: Annotated[DetectionsQuery, Query()]) -> Response:
    """List the detections that `birddb detect` has stored."""

    def work() -> Response:
        filters = query.model_dump(exclude={"order", "limit", "offset"})
        total = service.library.count_detections(**filters)
        return listing(service.library.detections(**query.model_dump()), total)

    with input_errors_as(404):
        return await service.reading(work)


@router.get("/detections/{id}", response_model=model_of(Detection))
async def detection(service: Serving, id: DetectionId) -> Response:
    """Give one stored detection."""
    with input_errors_as(404):
        return answer(await service.reading(service.library.detection, id))


@router.get("/sites", response_model=page_model_of(Site))
async def sites(service: Serving, query: Annotated[Paging, Query()]) -> Response:
    """List the sites that have field recordings."""
    found = await service.reading(service.library.sites)
    return listing(map(Site, query.of(found)), len(found))
