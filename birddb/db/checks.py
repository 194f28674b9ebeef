"""The reads and writes of checking and repairing a library."""

from collections.abc import Iterable
from typing import NamedTuple

from birddb.db import codes, store
from birddb.db.database import Connection, writing
from birddb.db.shipped import query


class CodeRow(NamedTuple):
    """A row of `codes`."""

    recording_id: int
    codes: int
    kept: int
    bucketed: bool
    removed: bool


class CountedSpans(NamedTuple):
    """A label's spans, and how many codes they are said to hold."""

    recording_id: int
    codes: int
    starts_s: list[float]
    ends_s: list[float]


def code_rows(connection: Connection, index_id: int) -> list[CodeRow]:
    """Read what is said of each recording's codes, in the order of their ids."""
    return list(map(CodeRow._make, connection.execute(query("code_rows"), (index_id,))))


def counted_spans(connection: Connection, index_id: int) -> list[CountedSpans]:
    """Read the labels whose codes an index has counted."""
    return list(map(CountedSpans._make, connection.execute(query("counted_spans"), (index_id,))))


def forget_span_counts(connection: Connection, index_id: int, ids: Iterable[int]) -> None:
    """Have an index count these recordings' spans again."""
    connection.execute(query("forget_span_counts"), (index_id, list(ids)))


def replace_codes(
    connection: Connection, index_id: int, recording_id: int, blob: bytes, *, count: int, kept: int
) -> None:
    """Store a recording's codes anew. What pruning found of them stays if it is as long."""
    values = {"index_id": index_id, "recording_id": recording_id, "count": count, "kept": kept}
    connection.execute(query("empty_codes"), values)
    codes.add_blobs(connection, index_id, [(recording_id, blob)])


def drop_codes(connection: Connection, index_id: int, recording_id: int) -> None:
    """Delete a recording's codes."""
    connection.execute(query("drop_codes"), (index_id, recording_id))


def wrong_summaries(connection: Connection) -> int:
    """Count the stored summaries that the rows beneath them contradict."""
    return int(connection.execute(query("wrong_summaries")).fetchall()[0].count)


def summarise_afresh(connection: Connection) -> None:
    """Replace every summary."""
    with writing(connection):
        connection.execute(query("clear_summaries"))


def wrong_sightings(connection: Connection) -> list[int]:
    """List the recordings whose copy for the context prior is missing, stale or left over."""
    return [row.recording_id for row in connection.execute(query("wrong_sightings"))]


def stored_files(connection: Connection) -> dict[str, list[int]]:
    """List the files that the store has or should have, each with its recordings' ids."""
    return dict(connection.execute(query("stored_files"), (store.ROOT,)).fetchall())
