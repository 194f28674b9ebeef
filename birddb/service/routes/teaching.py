"""Adding references, reviewing, and taking decisions back."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response
from pydantic import Field

from birddb.decisions import Action, Decision
from birddb.overviews import Suspect
from birddb.service.errors import input_errors_as
from birddb.service.forms import DetectionId, Fields, Id, Paging, Seconds, Sound, Text
from birddb.service.shapes import answer, listing, model_of, page_model_of
from birddb.service.state import Serving, writable

router = APIRouter(tags=["teaching"])
changes = APIRouter(tags=["teaching"], dependencies=[Depends(writable)])

_DECISION = model_of(Decision)


class Signed(Fields):
    """A request that is recorded."""

    by: Text | None = Field(None, description="Who decides. By default, the service's account.")


class ReferenceForm(Sound, Signed):
    """Audio, and what it is."""

    species: Text = Field(description="Any name of a known species, or a new one.")
    common_name: Text | None = None
    recordist: Text | None = None
    licence: Text | None = None
    start_s: Seconds | None = Field(None, description="With `end_s`, where the label holds.")
    end_s: Seconds | None = None
    non_bird: bool = Field(False, description="The label is a nuisance sound.")


class Verdict(Signed):
    """What a person makes of a detection or a reference."""

    action: Action
    species: Text | None = Field(None, description="What to relabel it as.")


class Lesson(Signed):
    """How to label a detection's clip."""

    species: Text | None = Field(None, description="By default, what it stands as.")
    recordist: Text | None = None


class SuspectsQuery(Paging):
    """Which suspects to list."""

    wait: bool = Field(True, description="False gives the last result while a new audit runs.")


@changes.post("/recordings", status_code=201, response_model=_DECISION)
async def add_reference(
    service: Serving, form: Annotated[ReferenceForm, Form(media_type="multipart/form-data")]
) -> Response:
    """Keep an upload in the database as a reference, which counts in the next query."""

    def work() -> Decision:
        details = form.model_dump(exclude=set(Sound.model_fields))
        with form.opened(service.uploads) as upload:
            context = form.context()
            upload.measure()
            made = service.library.add_reference(upload.path, context=context, **details)
        return replace(made, notes=tuple(map(upload.told, made.notes)))

    return answer(await service.writing(work), 201)


@changes.post("/recordings/{id}/review", response_model=_DECISION)
async def review_reference(service: Serving, id: Id, verdict: Verdict) -> Response:
    """Confirm a reference's label, relabel it, or reject it, which removes it."""
    with input_errors_as(404):
        await service.reading(service.library.recording, id)
    with input_errors_as(409):
        review = service.library.review_reference
        return answer(await service.writing(review, id, **verdict.model_dump()))


@changes.post("/detections/{id}/review", response_model=_DECISION)
async def review_detection(service: Serving, id: DetectionId, verdict: Verdict) -> Response:
    """Confirm, reject or relabel a stored detection."""
    with input_errors_as(404):
        await service.reading(service.library.detection, id)
    with input_errors_as(409):
        return answer(await service.writing(service.library.review, id, **verdict.model_dump()))


@changes.post("/detections/{id}/teach", response_model=_DECISION)
async def teach(service: Serving, id: DetectionId, lesson: Lesson | None = None) -> Response:
    """Confirm a detection, and keep its clip in the database as a reference."""
    details = lesson.model_dump() if lesson else {}
    with input_errors_as(404):
        await service.reading(service.library.detection, id)
    with input_errors_as(409):
        return answer(await service.writing(service.library.teach, id, **details))


@changes.post("/decisions/{id}/undo", response_model=_DECISION)
async def undo(service: Serving, id: Id) -> Response:
    """Put back what a decision changed."""
    with input_errors_as(404):
        await service.reading(service.library.decision, id)
    with input_errors_as(409):
        return answer(await service.writing(service.library.undo, id))


@router.get("/decisions", response_model=page_model_of(Decision))
async def decisions(service: Serving, query: Annotated[Paging, Query()]) -> Response:
    """List decisions, newest first, with those that were undone."""
    found = await service.reading(service.library.decisions, **query.model_dump())
    return listing(found, await service.reading(service.library.count_decisions))


@router.get("/suspects", response_model=page_model_of(Suspect, auditing=bool))
async def suspects(service: Serving, query: Annotated[SuspectsQuery, Query()]) -> Response:
    """List the references that are probably mislabelled or repeated, the likeliest first."""
    lane = service.auditing if query.wait else service.reading
    found, auditing = await lane(service.library.suspects, wait=query.wait)
    return listing(query.of(found), len(found), auditing=auditing)
