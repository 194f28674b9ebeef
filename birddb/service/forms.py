"""What callers send. A field that is not known is refused, since ignoring it would mislead."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Annotated, TypeVar

from fastapi import Path, UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from birddb.context import Context
from birddb.db.database import HIGHEST_INTEGER
from birddb.errors import UsageError
from birddb.names import MAX_NAME_LENGTH
from birddb.service.errors import input_errors_as
from birddb.service.uploads import Upload, Uploads
from birddb.sources.typed import typed_context
from birddb.workflows.browsing import MOST_ROWS

Item = TypeVar("Item")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("A NUL character is not allowed")
    return text


Text = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_storable)]
Seconds = Annotated[float, Field(ge=0, le=1e7, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Id = Annotated[int, Path(ge=1, le=HIGHEST_INTEGER)]
DetectionId = Annotated[int, Path(ge=1, le=2**53)]


class Fields(BaseModel):
    """A form, query or JSON object."""

    model_config = ConfigDict(extra="forbid")


class Paging(Fields):
    """Which part of a list to give."""

    limit: int = Field(50, ge=1, le=500)
    offset: int = Field(0, ge=0, le=MOST_ROWS)

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        """Cut that part from the whole list."""
        return items[self.offset : self.offset + self.limit]


class Sound(Fields):
    """Audio, and where and when it was recorded, spelt as on the command line."""

    file: UploadFile | None = Field(None, description="WAV, FLAC, MP3 or Ogg.")
    upload: Text | None = Field(None, description="In place of `file`, an id from /api/uploads.")
    lat: Text | None = Field(None, description="Latitude; south is negative.", examples=["52.1"])
    lon: Text | None = Field(None, description="Longitude; west is negative.", examples=["5.2"])
    alt: Text | None = Field(None, description="Metres above sea level.")
    date: Text | None = Field(None, description="YYYY-MM-DD.")
    time: Text | None = Field(None, description="HH:MM on the local clock.")
    timezone: Text | None = Field(None, description="The zone of `time`, if not the local one.")

    def context(self) -> Context:
        """Read the place and time."""
        zone = self.timezone or None
        return typed_context(self.lat, self.lon, self.alt, self.date, self.time, zone)

    @contextlib.contextmanager
    def opened(self, uploads: Uploads) -> Iterator[Upload]:
        """Have the audio on disk."""
        with contextlib.ExitStack() as stack:
            if self.file and not self.upload:
                upload = uploads.save(self.file.file, self.file.filename)
                stack.callback(upload.delete)
            elif self.upload and not self.file:
                with input_errors_as(404):
                    upload = uploads.find(self.upload)
            else:
                raise UsageError("Send the audio as `file` in a multipart form, or give `upload`.")
            with upload.named_in_errors():
                yield upload
