"""Confirming, rejecting and relabelling detections and references, and taking that back."""

import difflib
import getpass
from dataclasses import replace
from typing import get_args

from birddb.db import decisions, recordings, species
from birddb.db.database import Connection, deciding, preparing, writing
from birddb.db.decisions import Entry, Reviewable
from birddb.decisions import Action, Decision
from birddb.errors import InputError, UsageError
from birddb.names import MAX_NAME_LENGTH, name_key, species_name, tidy
from birddb.workflows import changes, curation
from birddb.workflows.lookup import name_meant


def review(
    connection: Connection, detection_id: int, action: Action, name: str | None, by: str | None
) -> Decision:
    """Record a verdict on a detection. Nothing that is searched changes, so no cache is lost."""
    _check(action, name)
    with deciding(connection), preparing(connection):
        detection = decisions.reviewable(connection, detection_id)
        heard = None if action == "reject" else meant(connection, name or detection.scientific_name)
        standing = decisions.standing_reviews(connection, detection)
        refuse_if_taught(connection, standing, heard)
        if standing and says(standing[0], heard):
            return standing[0]
        notes = if_new(connection, name)
        made = decisions.add(connection, verdict_on(connection, detection, heard, by))
        return replace(made, notes=notes)


def review_reference(
    connection: Connection, recording_id: int, action: Action, name: str | None, by: str | None
) -> Decision:
    """Vouch for a reference, remove it or relabel it."""
    _check(action, name)
    transaction = preparing if action == "confirm" else writing
    with deciding(connection), transaction(connection):
        old = recordings.by_id(connection, recording_id)
        if old.removed:
            raise InputError(
                f"Recording {old.id} has been removed. `birddb remove --undo {old.id}` undoes that."
            )
        notes = if_new(connection, name)
        if action == "reject":
            curation.set_removed(connection, [old.id], True)
        elif name:
            curation.relabel(connection, [old.id], species_name(name))
        (new,) = recordings.by_ids(connection, [old.id])
        was, now = (species_id(connection, r.scientific_name) for r in (old, new))
        entry = Entry(
            "confirm" if name and was == now else action,
            was,
            person(by),
            new_species_id=None if was == now else now,
            recording_id=old.id,
            before=changes.between(old, new),
        )
        return replace(decisions.add(connection, entry), notes=notes)


def undo(connection: Connection, decision_id: int) -> Decision:
    """Take a decision back, with what it did to a reference."""
    with deciding(connection), preparing(connection):
        decision = decisions.by_id(connection, decision_id)
        if decision.undone_at:
            raise InputError(f"Decision {decision.id} has been undone already.")
        change = decisions.change_of(connection, decision.id)
        related = []
        if decision.field_recording_id:
            related += decisions.standing_reviews(connection, decision)
        if change and decision.recording_id:
            on_reference = decisions.standing_on(connection, decision.recording_id)
            related += [d for d in on_reference if decisions.change_of(connection, d.id)]
        if (latest := max((d.id for d in related), default=0)) > decision.id:
            raise InputError(
                f"Decision {decision.id} cannot be undone while the later decision {latest} stands."
                " Undo that first."
            )
        if change and decision.recording_id:
            with writing(connection):
                changes.take_back(connection, decision.recording_id, change)
        return decisions.mark_undone(connection, decision.id)


def verdict_on(
    connection: Connection, detection: Reviewable, heard: str | None, by: str | None
) -> Entry:
    """Make the record of hearing a species in a detection, or with None, of rejecting it."""
    new_id = None if heard is None else species_id(connection, heard)
    is_relabel = new_id not in (None, detection.species_id)
    return Entry(
        "reject" if heard is None else "relabel" if is_relabel else "confirm",
        detection.species_id,
        person(by),
        new_species_id=new_id if is_relabel else None,
        field_recording_id=detection.field_recording_id,
        start_s=detection.start_s,
        end_s=detection.end_s,
    )


def is_taught(connection: Connection, review: Decision) -> bool:
    """Tell whether a review made a reference that is still searched under its label."""
    return any(
        not made.removed and any(says(review, span.species) for span in made.spans)
        for made in recordings.by_ids(connection, filter(None, [review.recording_id]))
    )


def refuse_if_taught(connection: Connection, standing: list[Decision], heard: str | None) -> None:
    """Let no verdict leave a reference behind that contradicts it."""
    for earlier in standing:
        if is_taught(connection, earlier) and not says(earlier, heard):
            raise InputError(
                f"These seconds are recording {earlier.recording_id}, a reference for"
                f" {earlier.relabelled_as or earlier.scientific_name}. Undo decision {earlier.id}"
                " first."
            )


def says(decision: Decision, heard: str | None) -> bool:
    """Tell whether a decision was that this species is heard, or with None, that none is."""
    if heard is None or decision.action == "reject":
        return heard is None and decision.action == "reject"
    return name_key(heard) == name_key(decision.relabelled_as or decision.scientific_name)


def meant(connection: Connection, typed: str) -> str:
    """Return the library's name for a species, or a new name as it was typed."""
    name = name_meant(connection, species_name(typed))
    return one.scientific_name if (one := species.named(connection, name)[0]) else name


def if_new(connection: Connection, typed: str | None) -> tuple[str, ...]:
    """Remark on a name that the library lacks, which may be a slip of the hand."""
    if not typed or species.named(connection, name := meant(connection, typed))[0]:
        return ()
    spellings = (n for s in species.by_ids(connection) for n in (s.scientific_name, s.common_name))
    known = {name_key(spelling): spelling for spelling in spellings if spelling}
    near = difflib.get_close_matches(name_key(name), known, 1, 0.85)
    guess = f" Did you mean {known[near[0]]}?" if near else ""
    return (f"'{name}' is a new label.{guess} `birddb review undo` takes the decision back.",)


def species_id(connection: Connection, name: str) -> int:
    """Return the id of the species that has this scientific name, adding it if it is new."""
    known, _ = species.named(connection, name)
    return known.id if known else species.save(connection, [(name, None)])[name_key(name)]


def person(by: str | None) -> str:
    """Return who is deciding: by default, the user of this process."""
    try:
        return (tidy(by or "") or tidy(getpass.getuser()))[:MAX_NAME_LENGTH]
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def _check(action: str, name: str | None) -> None:
    if action not in get_args(Action):
        raise UsageError(f"'{action}' is no verdict. Choose confirm, reject or relabel.")
    if action == "relabel" and not name:
        raise UsageError("Give the species to relabel it as.")
    if action != "relabel" and name is not None:
        raise UsageError(f"A species goes with relabel, and not with {action}.")
