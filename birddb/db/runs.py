"""Reads and writes of runs and their analyses. Writes go within `field.storing`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from psycopg.types.json import Jsonb

from birddb.db.database import Connection, copy_rows
from birddb.db.shipped import query
from birddb.detections import Detection, Run
from birddb.errors import InputError

_DETECTION_ROW = ("int4", "int4", "float8", "float8", "float8", "jsonb")
# The rest of a piece of evidence is looked up when it is read, as a reference may move.
EVIDENCE_FIELDS = (
    *("recording_id", "query_start_s", "query_end_s"),
    *("reference_start_s", "reference_end_s", "similarity"),
)


class RunKey(NamedTuple):
    """What makes two passes parts of the same run."""

    method: str
    revision: int
    settings: dict[str, Any]


class Analysis(NamedTuple):
    """One run's pass over one field recording. `remark` says how the file was damaged."""

    id: int
    remark: str | None
    is_latest: bool


def find(connection: Connection, key: RunKey) -> int | None:
    """Return a run's id, if it has been started."""
    row = connection.execute(query("find_run"), (*key[:2], Jsonb(key.settings))).fetchone()
    return int(row.id) if row else None


def add(connection: Connection, key: RunKey) -> int:
    """Start a run, and return its id."""
    (row,) = connection.execute(query("add_run"), (*key[:2], Jsonb(key.settings))).fetchall()
    return int(row.id)


def add_species(connection: Connection, run_id: int, species_ids: Iterable[int]) -> None:
    """Note that a run listens for these species."""
    connection.execute(query("add_run_species"), (run_id, list(species_ids)))


def listed(connection: Connection) -> list[Run]:
    """Read every run, the oldest first."""
    return [Run(**row._asdict()) for row in connection.execute(query("runs"))]


def require(connection: Connection, run_id: int) -> None:
    """Raise InputError if there is no such run."""
    if not connection.execute(query("run_exists"), (run_id,)).fetchone():
        raise InputError(f"There is no run {run_id}. `birddb runs` lists them.")


def drop(connection: Connection, run_id: int) -> None:
    """Delete a run. Each of its files falls back on an earlier one, and reviews stay."""
    require(connection, run_id)
    files = connection.execute(query("files_of_run"), (run_id,)).fetchall()
    connection.execute(query("drop_run"), (run_id,))
    bereft = [file.field_recording_id for file in files if file.is_latest]
    connection.execute(query("fall_back_on_earlier_analyses"), (bereft,))
    connection.execute(query("drop_unused_field_recordings"), ([file[0] for file in files],))


def find_analysis(
    connection: Connection, run_id: int, field_recording_id: int, context: str
) -> Analysis | None:
    """Return a run's pass over a file with the same place and time counting, if there is one."""
    rows = connection.execute(query("find_analysis"), (run_id, field_recording_id, context))
    return next(map(Analysis._make, rows), None)


def add_analysis(
    connection: Connection,
    run_id: int,
    field_recording_id: int,
    context: str,
    remark: str | None,
    intervals: Sequence[tuple[float, float]],
) -> Analysis:
    """Store a pass and the seconds that it analysed. It does not count until `make_latest`."""
    edges = [float(start) for start, _ in intervals], [float(end) for _, end in intervals]
    values = run_id, field_recording_id, context, remark, *edges
    return Analysis._make(connection.execute(query("add_analysis"), values).fetchall()[0])


def add_detections(
    connection: Connection,
    analysis_id: int,
    detections: Iterable[Detection],
    species_ids: Mapping[str, int],
) -> None:
    """Store an analysis' events, given the id for each scientific name."""
    rows = (
        (
            *(analysis_id, species_ids[one.scientific_name], one.start, one.end, one.confidence),
            [[getattr(piece, name) for name in EVIDENCE_FIELDS] for piece in one.evidence],
        )
        for one in detections
    )
    copy_rows(connection, "copy_detections", _DETECTION_ROW, rows)


def make_latest(connection: Connection, field_recording_id: int, analysis_id: int | None) -> None:
    """Choose the one analysis of a file that the views count, or none."""
    connection.execute(query("unset_latest"), (field_recording_id,))
    connection.execute(query("set_latest"), (analysis_id,))


def intervals(connection: Connection, analysis_id: int) -> tuple[tuple[float, float], ...]:
    """Read the seconds that an analysis covered."""
    rows = connection.execute(query("analysed_intervals"), (analysis_id,))
    return tuple((row.start_s, row.end_s) for row in rows)
