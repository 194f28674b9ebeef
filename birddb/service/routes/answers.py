"""Identifying an upload, and detecting in one."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import Field

from birddb.detections import Detection
from birddb.results import Identification
from birddb.service.forms import Share, Sound, Text
from birddb.service.shapes import answer, listing, model_of, page_model_of
from birddb.service.state import Serving
from birddb.workflows.detecting import LEAST_CONFIDENCE

router = APIRouter(tags=["answers"])


class Question(Sound):
    """Audio, and how to search for it."""

    method: Text | None = Field(None, description="The index, if not the default.")
    no_context: bool = Field(False, description="Go by sound alone.")
    all_species: bool = Field(False, description="Also offer species that only BirdNET knows.")


class IdentifyForm(Question):
    """What `birddb identify` takes."""

    top: int = Field(5, ge=1, le=100, description="How many candidates to give.")


class DetectForm(Question):
    """What `birddb detect` takes."""

    min_confidence: Share = Field(LEAST_CONFIDENCE, description="The least that an event needs.")


@router.post("/identify", response_model=model_of(Identification))
async def identify(
    service: Serving, form: Annotated[IdentifyForm, Form(media_type="multipart/form-data")]
) -> Response:
    """Rank the species that an upload could be, with the evidence for each."""

    def work() -> Response:
        with form.opened(service.uploads) as upload:
            found = service.library.identify(
                upload.path,
                context=form.context(),
                top=form.top,
                method=form.method,
                use_context=not form.no_context,
                all_species=form.all_species,
                longest_s=service.settings.longest_s,
            )
        return answer(replace(found, file=upload.name, note=found.note and upload.told(found.note)))

    return await service.searching(work)


@router.post("/detect", response_model=page_model_of(Detection))
async def detect(
    service: Serving, form: Annotated[DetectForm, Form(media_type="multipart/form-data")]
) -> Response:
    """Find who sings when in an upload. Nothing is stored."""

    def work() -> Response:
        with form.opened(service.uploads) as upload:
            context = form.context()
            upload.measure()
            found = service.library.detect(
                upload.path,
                context=context,
                method=form.method,
                use_context=not form.no_context,
                min_confidence=form.min_confidence,
                all_species=form.all_species,
            )
        # With no position, a site is named after the file's folder, which here means nothing.
        events = [
            replace(one, file=upload.name, site=None if one.latitude is None else one.site)
            for one in found
        ]
        return listing(events, len(events))

    return await service.searching(work)
