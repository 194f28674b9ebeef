"""JSON Lines: one object for each result."""

import dataclasses
import json
from typing import Any, TextIO


def write(result: Any, out: TextIO) -> None:
    """Write one result, with dates and times in ISO 8601."""
    fields = _plain(result)
    if "spans" in fields:
        fields["spans"] = [span._asdict() for span in fields["spans"]]
    print(json.dumps(fields, default=_plain, allow_nan=False), file=out)


def _plain(value: Any) -> Any:
    """Go one level down. `dataclasses.asdict` would copy every value, and take most of the time."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.isoformat()
