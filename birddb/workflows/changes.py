"""What a decision did to a reference, in a form that can be stored and taken back."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from birddb.db import recordings, saving
from birddb.db.database import Connection
from birddb.db.recordings import StoredRecording
from birddb.errors import InputError
from birddb.names import name_key
from birddb.results import Span, in_order
from birddb.sources.record import Metadata
from birddb.workflows.naming import Names

Change: TypeAlias = dict[str, Any]
"""The fields that changed, as they `were` and as they `became`."""

_LABEL = ("scientific_name", "spans", "label_source", "given_as", "background_species")
_OTHERS = ("removed", "original", *Metadata.__annotations__)
_PARSERS: dict[str, Callable[[str], Any]] = {
    "recorded_on": dt.date.fromisoformat,
    "local_time": dt.time.fromisoformat,
}


def between(old: StoredRecording, new: StoredRecording) -> Change | None:
    """Describe a change, if there is one. A label's fields go together."""
    changed = [name for name in (*_LABEL, *_OTHERS) if getattr(old, name) != getattr(new, name)]
    if not changed:
        return None
    if set(changed) & set(_LABEL) or not new.removed:
        changed += _LABEL
    return {
        "were": {name: getattr(old, name) for name in changed},
        "became": {name: getattr(new, name) for name in changed},
    }


def take_back(connection: Connection, recording_id: int, change: Change) -> None:
    """Put a reference back as it was, within `writing`, unless it has changed again since."""
    names = Names(connection)
    (now,) = recordings.by_ids(connection, [recording_id])
    expected = _with(now, change["became"], names)
    if now.removed != expected.removed:
        since = "removed" if now.removed else "put back"
        advice = f"`birddb remove {'--undo ' * now.removed}{now.id}` reverses that"
    elif _labelled(now) != _labelled(expected):
        since = f"labelled again, and is now {now.scientific_name}"
        advice = "`birddb relabel` and `birddb remove` still apply to it"
    else:
        # A detail that a table has corrected since then stays corrected.
        were = {
            name: value
            for name, value in change["were"].items()
            if name in _LABEL or getattr(now, name) == getattr(expected, name)
        }
        if now.background_species != expected.background_species:
            del were["background_species"]
        saving.save(connection, [_with(now, were, names)])
        return
    raise InputError(f"That cannot be undone: recording {now.id} has since been {since}. {advice}.")


def _with(recording: StoredRecording, stored: dict[str, Any], names: Names) -> StoredRecording:
    """Apply stored fields, under the names that their species have today."""

    def today(name: str) -> str:
        one = names.called(name) or names.called(names.meant_by(name))
        return one.scientific_name if one else name

    values = {
        name: _PARSERS[name](value) if value and name in _PARSERS else value
        for name, value in stored.items()
    }
    if "scientific_name" in values:
        values["scientific_name"] = today(values["scientific_name"])
        values["spans"] = in_order(Span(today(name), *rest) for name, *rest in values["spans"])
    if "background_species" in values:
        values["background_species"] = list(map(today, values["background_species"]))
    return replace(recording, common_name=None, **values)


def _labelled(recording: StoredRecording) -> tuple[str, tuple[Span, ...]]:
    return name_key(recording.scientific_name), recording.spans
