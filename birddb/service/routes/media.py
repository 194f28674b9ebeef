"""Clips and spectrograms. Audio is named by an id, and never by a path."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response, UploadFile
from pydantic import Field

from birddb.detections import Detection
from birddb.service.errors import input_errors_as
from birddb.service.forms import DetectionId, Fields, Id, Seconds, Text
from birddb.service.shapes import answer, model_of
from birddb.service.state import Service, Serving
from birddb.workflows.spectrograms import TALLEST, WIDEST

router = APIRouter(tags=["audio"])


class Stretch(Fields):
    """Seconds from the start of the file. With neither, a detection's own, or else all of them."""

    start_s: Seconds = 0
    end_s: Seconds | None = None

    def of(self, service: Service, source: Path | int | Detection) -> Response:
        """Cut the clip."""
        wav = service.library.clip(source, self.start_s, self.end_s)
        return Response(wav, media_type="audio/wav")


class Picture(Stretch):
    """A stretch, and the pixels to draw it in."""

    width: int = Field(800, ge=1, le=WIDEST)
    height: int = Field(256, ge=1, le=TALLEST)

    def of(self, service: Service, source: Path | int | Detection) -> Response:
        """Draw the spectrogram."""
        png = service.library.spectrogram(source, **self.model_dump())
        return Response(png, media_type="image/png")


@dataclass(frozen=True, kw_only=True)
class KeptUpload:
    """A file that is kept for a while, outside the library."""

    id: str
    file: str
    duration_s: float


def _sending(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


_WAV, _PNG = _sending("audio/wav"), _sending("image/png")
Clip = Annotated[Stretch, Query()]
Drawing = Annotated[Picture, Query()]


@router.get("/recordings/{id}/clip", **_WAV)
async def recording_clip(service: Serving, id: Id, query: Clip) -> Response:
    """Cut up to ten minutes of a reference as mono WAV."""
    with input_errors_as(404):
        return await service.cutting(query.of, service, id)


@router.get("/recordings/{id}/spectrogram", **_PNG)
async def recording_spectrogram(service: Serving, id: Id, query: Drawing) -> Response:
    """Draw a reference as a bare PNG, from 0 to 12 kHz."""
    return await recording_clip(service, id, query)


@router.get("/detections/{id}/clip", **_WAV)
async def detection_clip(service: Serving, id: DetectionId, query: Clip) -> Response:
    """Cut a detection, or other seconds of its file, as mono WAV."""
    with input_errors_as(404):
        return await service.cutting(lambda: query.of(service, service.library.detection(id)))


@router.get("/detections/{id}/spectrogram", **_PNG)
async def detection_spectrogram(service: Serving, id: DetectionId, query: Drawing) -> Response:
    """Draw a detection, or other seconds of its file."""
    return await detection_clip(service, id, query)


@router.get("/uploads/{id}/clip", **_WAV)
async def upload_clip(service: Serving, id: Text, query: Clip) -> Response:
    """Cut up to ten minutes of a kept upload as mono WAV."""
    with input_errors_as(404):
        upload = service.uploads.find(id)
        with upload.named_in_errors():
            return await service.cutting(query.of, service, upload.path)


@router.get("/uploads/{id}/spectrogram", **_PNG)
async def upload_spectrogram(service: Serving, id: Text, query: Drawing) -> Response:
    """Draw a kept upload."""
    return await upload_clip(service, id, query)


@router.post("/uploads", status_code=201, response_model=model_of(KeptUpload))
async def keep_upload(service: Serving, file: UploadFile) -> Response:
    """Keep a file, to ask about it, see it and hear it without sending it again."""

    def work() -> KeptUpload:
        upload = service.uploads.save(file.file, file.filename)
        try:
            with upload.named_in_errors():
                duration_s = upload.measure()
        except BaseException:
            upload.delete()
            raise
        return KeptUpload(id=service.uploads.keep(upload), file=upload.name, duration_s=duration_s)

    return answer(await service.searching(work), 201)


@router.delete("/uploads/{id}", status_code=204)
async def forget_upload(service: Serving, id: Text) -> None:
    """Delete a kept file."""
    with input_errors_as(404):
        service.uploads.find(id, forget=True)
