"""Reading stored detections back."""

import datetime as dt
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypedDict, get_args

from birddb.audio.decoding import AudioFile
from birddb.db import events, field, recordings, runs, species
from birddb.db.database import Connection
from birddb.db.events import Choice, Details, Event
from birddb.db.roots import Roots, absolute
from birddb.detections import Detection, Review, ReviewFilter
from birddb.errors import InputError, UsageError
from birddb.names import first_of, is_text, name_key, tidy
from birddb.results import Evidence
from birddb.workflows.lookup import species_meant
from birddb.workflows.wanting import confidence_of

_REVIEWS = (*get_args(Review), "unreviewed")


class Filters(TypedDict, total=False):
    """Which stored detections to read. `Library.detections` explains them."""

    species: str | Iterable[str] | None
    site: str | Iterable[str] | None
    file: int | str | os.PathLike[str] | None
    since: dt.date | None
    until: dt.date | None
    min_confidence: float | None
    review: ReviewFilter | None
    run: int | None


def choice_of(connection: Connection, filters: Filters) -> Choice:
    """Look up what the filters name. A slip is an error, since no rows would read as absence."""
    if strange := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(f"There is no filter named {first_of(sorted(strange))}.")
    review, run, least = filters.get("review"), filters.get("run"), filters.get("min_confidence")
    if review not in (*_REVIEWS, "all", None):
        raise UsageError(f"review must be one of {', '.join(_REVIEWS)} or all, not '{review}'.")
    if run is not None:
        runs.require(connection, run)
    names, sites, file = filters.get("species"), filters.get("site"), filters.get("file")
    since, until = (
        _bound(filters.get("since"), dt.time.min),
        _bound(filters.get("until"), dt.time.max),
    )
    if since and until and bool(since.tzinfo) == bool(until.tzinfo) and since > until:
        raise UsageError(
            f"since ({filters['since']}) is after until ({filters['until']}). Swap them."
        )
    return Choice(
        species_ids=None if names is None else _species_ids(connection, _each(names)),
        sites=None if sites is None else _sites(connection, _each(sites)),
        file_ids=None if file is None else _file_ids(connection, file),
        since=since,
        until=until,
        min_confidence=None if least is None else confidence_of(least, "min_confidence"),
        hidden=[k for k in _REVIEWS if review not in (k, "all")] if review else ["rejected"],
        run_id=run,
    )


def described(connection: Connection, found: Sequence[Event]) -> list[Detection]:
    """Join events to their files, names and references, as those are now."""
    if not found:
        return []
    roots = Roots(connection)
    files = {f.id: f for f in field.by_ids(connection, {e.field_recording_id for e in found})}
    paths = {key: roots.text(file.location) for key, file in files.items()}
    species_ids = {key for e in found for key in (e.species_id, e.detected_species_id)}
    named = {one.id: one for one in species.by_ids(connection, list(species_ids))}
    details = events.details(connection, (e.detection_id for e in found if e.detection_id))
    cited = {piece["recording_id"] for one in details.values() for piece in one.evidence}
    credits: dict[int, dict[str, Any]] = {
        r.id: {
            "recording": roots.text(r.location),
            "recordist": r.recordist,
            "licence": r.licence,
        }
        for r in recordings.by_ids(connection, cited)
    }

    def detection(event: Event) -> Detection:
        file, detected = files[event.field_recording_id], named[event.detected_species_id]
        method, pieces = details.get(event.detection_id or 0, Details("", []))
        heard = named[event.species_id] if event.review == "relabelled" else None
        return Detection(
            file=paths[file.id],
            start=event.start_s,
            end=event.end_s,
            scientific_name=detected.scientific_name,
            common_name=detected.common_name,
            confidence=1.0 if event.confidence is None else event.confidence,
            evidence=tuple(
                Evidence(**piece | credits[piece["recording_id"]])
                for piece in pieces
                if piece["recording_id"] in credits
            ),
            id=event.detection_id,
            field_recording_id=file.id,
            file_duration_s=file.duration_s,
            audio_sha256=file.audio_sha256.hex(),
            method=method,
            site=file.site,
            latitude=file.latitude,
            longitude=file.longitude,
            starts_at=file.moment_at(event.start_s),
            review=event.review,
            relabelled_as=heard.scientific_name if heard else None,
            relabelled_common_name=heard.common_name if heard else None,
        )

    return list(map(detection, found))


def one_detection(connection: Connection, detection_id: int) -> Detection:
    """Read a detection of any run, or raise InputError."""
    if found := described(connection, events.by_id(connection, detection_id)):
        return found[0]
    raise InputError(f"There is no detection {detection_id}. `birddb detections` lists them.")


def _each(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _species_ids(connection: Connection, given: list[str]) -> list[int]:
    return [species_meant(connection, name).id for name in given]


def _sites(connection: Connection, given: list[str]) -> list[str]:
    known, found = field.sites(connection), []
    for name in given:
        alike = [site for site in known if name_key(site) == name_key(name)]
        if not alike:
            raise InputError(
                f"Nothing is stored for the site '{name}'. The sites: {first_of(known) or 'none'}."
            )
        found += [name] if name in alike else alike
    return found


def _file_ids(connection: Connection, file: int | str | os.PathLike[str]) -> list[int]:
    if isinstance(file, int):
        return [field.field_recording(connection, file).id]
    path = Path(file)
    if "\0" not in str(path) and is_text(str(path)):
        place = Path(os.path.realpath(path)) if os.path.isdir(path) else absolute(path)
        if ids := field.ids_under(connection, Roots(connection), place, path.as_posix()):
            return ids
    if os.path.isfile(path) and (copy := field.of_file(connection, AudioFile(path).file_sha256())):
        return [copy.id]
    raise InputError(f"{tidy(str(path))}: nothing is stored for it. Run `birddb detect` on it.")


def _bound(given: dt.date | None, clock: dt.time) -> dt.datetime | None:
    if given is None or isinstance(given, dt.datetime):
        return given
    if not isinstance(given, dt.date):
        raise UsageError("since and until must be a datetime.date or a datetime.datetime.")
    return dt.datetime.combine(given, clock)
