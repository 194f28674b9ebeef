"""Reads and writes of species and their other names. Writes go within `writing`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from psycopg.rows import args_row

from birddb.db.database import Connection
from birddb.db.shipped import query
from birddb.names import is_text, is_unlabelled, name_key

NameSource: TypeAlias = Literal["taxonomy", "former", "table", "manual"]


class Species(NamedTuple):
    """A row of `species`.

    Attributes:
        renamed: Whether a person chose its name, which no taxonomy then changes.
        is_reference: Whether it labels a recording, other than as background.
    """

    id: int
    scientific_name: str
    common_name: str | None
    code: str | None
    family: str | None
    non_bird: bool
    renamed: bool
    is_reference: bool


class OtherName(NamedTuple):
    """A row of `species_names`."""

    name_key: str
    name: str
    species_id: int
    source: NameSource


def by_ids(connection: Connection, ids: Sequence[int] | None = None) -> list[Species]:
    """Read some species, or all of them, in the order of their ids."""
    with connection.cursor(row_factory=args_row(Species)) as cursor:
        return cursor.execute(query("species"), {"ids": ids}, prepare=False).fetchall()


def named(connection: Connection, name: str) -> tuple[Species | None, Species | None]:
    """Read the species whose own name this is, and the one that has it as another name."""
    if not is_text(name):
        return None, None
    (ids,) = connection.execute(query("ids_named"), {"key": name_key(name)}).fetchall()
    found = {one.id: one for one in by_ids(connection, list(filter(None, ids)))}
    return found.get(ids.own), found.get(ids.other)


def other_names(connection: Connection, ids: Sequence[int] | None = None) -> list[OtherName]:
    """Read the other names of some species, or of all."""
    return list(map(OtherName._make, connection.execute(query("other_names"), {"ids": ids})))


def counts(connection: Connection, ids: Sequence[int] | None = None) -> dict[int, tuple[int, int]]:
    """By species id, count the recordings that it labels, with audio and without."""
    rows = connection.execute(query("species_counts"), {"ids": ids}, prepare=False)
    return {row[0]: row[1:] for row in rows}


def save(connection: Connection, names: Iterable[tuple[str, str | None]]) -> dict[str, int]:
    """Add or update species from scientific and common names, and return their ids by key."""
    found: dict[str, tuple[str, str | None]] = {}
    for name, common_name in names:
        spelt, common = found.get(name_key(name), (name, None))
        found[name_key(name)] = name if name == name.capitalize() else spelt, common_name or common
    rows = [(name, key, common) for key, (name, common) in found.items()]
    return dict(connection.execute(query("save_species"), _columns(rows, 3)).fetchall())


def rename(
    connection: Connection, one: Species, name: str, common_name: str | None, *, by_hand: bool
) -> None:
    """Change a species' name, which no other may have, and keep the old one as another name."""
    values = {"name": name, "key": name_key(name), "common_name": common_name, "by_hand": by_hand}
    connection.execute(query("rename_species"), values | {"id": one.id})
    add_names(connection, {one.scientific_name: one.id}, "manual" if by_hand else "former")
    forget_names(connection, [name])
    if is_unlabelled(name) != is_unlabelled(one.scientific_name):
        note_changes(connection, _recordings_of(connection, one))


def describe(connection: Connection, rows: Sequence[Sequence[Any]]) -> None:
    """Store each id's common name, code, family and order, and whether its common name stays."""
    connection.execute(query("describe_species"), _columns(rows, 6))


def mark_non_bird(connection: Connection, species_id: int, non_bird: bool) -> None:
    """Say whether a label is a nuisance sound."""
    connection.execute(query("mark_non_bird"), (non_bird, species_id))


def add_names(connection: Connection, ids: Mapping[str, int], source: NameSource) -> None:
    """Let names lead to species."""
    rows = {name_key(name): (name_key(name), name, key) for name, key in ids.items()}
    connection.execute(query("add_other_names"), (source, *_columns(list(rows.values()), 3)))


def forget_names(connection: Connection, names: Iterable[str]) -> None:
    """Let these other names lead nowhere."""
    connection.execute(query("forget_other_names"), (list(map(name_key, names)),))


def merge(connection: Connection, source: Species, target_id: int, kind: NameSource) -> None:
    """Give a species' labels, names, detections and reviews to another, and delete it."""
    pair = {"source": source.id, "target": target_id}
    changed = _recordings_of(connection, source)
    joined = [row.id for row in connection.execute(query("join_labels"), pair)]
    connection.execute(query("drop_labels"), (joined,))
    connection.execute(query("move_labels"), pair)
    connection.execute(query("move_names"), pair)
    connection.execute(query("move_field_records"), pair)
    connection.execute(query("drop_species"), (source.id,))
    lesser = filter(None, (source.common_name, source.code))
    add_names(connection, dict.fromkeys(lesser, target_id), "former")
    add_names(connection, {source.scientific_name: target_id}, kind)
    note_changes(connection, changed)


def note_changes(connection: Connection, recording_ids: Sequence[int]) -> None:
    """Bring the context prior up to date with these recordings, and count them as edited."""
    connection.execute(query("clear_sightings"), (recording_ids,))
    connection.execute(query("add_sightings"), (recording_ids,))
    connection.execute(query("count_edits"), (len(recording_ids),))


def _recordings_of(connection: Connection, one: Species) -> list[int]:
    return [row[0] for row in connection.execute(query("ids_of_species"), (one.id,))]


def _columns(rows: Sequence[Sequence[Any]], width: int) -> list[list[Any]]:
    return [[row[at] for row in rows] for at in range(width)]
