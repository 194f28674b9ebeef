"""What a record says of a recording besides its label and its file."""

from collections.abc import Mapping
from typing import Any

from birddb.db.recordings import StoredRecording
from birddb.names import name_key
from birddb.sources.record import Record


class Details:
    """Takes over records' details during one ingest, in which a species keeps one common name."""

    def __init__(self) -> None:
        self._common_names: dict[str, str] = {}

    def of(self, record: Record, stored: StoredRecording | None = None) -> Mapping[str, Any]:
        """Return the fields to set in a recording, which has its label already, or in a new one.

        The record has been through `naming.named`.
        """
        key = name_key(stored.scientific_name if stored else record.species)
        if record.common_name and key == name_key(record.species):
            self._common_names.setdefault(key, record.common_name)
        background = record.background
        if background is None:
            background = tuple(stored.background_species if stored else ())
        labelled = {key, *(name_key(span.species) for span in (stored or record).spans)}
        original = stored.original | record.original if stored else record.original
        settled = [name for name in record.from_audio if getattr(stored, name, None) is not None]
        return {
            "catalogue_id": record.catalogue_id or (stored and stored.catalogue_id),
            "common_name": self._common_names.get(key, stored and stored.common_name),
            "background_species": list(
                {name_key(n): n for n in background if name_key(n) not in labelled}.values()
            ),
            "original": {heading: text for heading, text in original.items() if text},
            **{name: value for name, value in record.metadata.items() if name not in settled},
        }


def label_of(record: Record) -> Mapping[str, Any]:
    """Return the fields that hold a record's label."""
    return {
        "scientific_name": record.species,
        "label_source": record.source,
        "given_as": record.given_as,
        "spans": record.spans,
    }


def is_same(one: StoredRecording, other: StoredRecording) -> bool:
    """Tell whether saving one recording over the other would change anything that users see."""

    def comparable(recording: StoredRecording) -> dict[str, Any]:
        return vars(recording) | {
            "file_modified_ns": 0,
            "given_as": None,
            "background_species": list(map(name_key, recording.background_species)),
            "spans": {(name_key(span.species), *span[1:]) for span in recording.spans},
        }

    return comparable(one) == comparable(other)
