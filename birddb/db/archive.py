"""The form of a backup: a zip of `manifest.json` and `tables/NAME.copy`, in COPY's binary form.

It holds data alone. The schema comes from our own migrations, so a backup can run no SQL, and can
be loaded into any version of PostgreSQL.
"""

import contextlib
import datetime as dt
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from birddb.audio.decoding import file_status
from birddb.db.shipped import schema_versions
from birddb.db.tables import Table
from birddb.errors import InputError
from birddb.reports import Backup

_KIND, _FORMAT = "birddb backup", 1
_MANIFEST = "manifest.json"
_MOST_MANIFEST_BYTES = _PART_BYTES = 1 << 20
# What zipfile raises for damage. It takes some for encryption, or for a method that it lacks.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, KeyError, ValueError)


class Manifest(NamedTuple):
    """What a backup holds: by table, its columns' types and its rows; by sequence, its value."""

    schema: str
    made_at: dt.datetime
    columns: dict[str, dict[str, str]]
    rows: dict[str, int]
    sequences: dict[str, int]

    def describe(self, file: Path, notes: tuple[str, ...] = ()) -> Backup:
        """Sum up the backup that this is the manifest of."""
        return Backup(
            file=str(file),
            size_bytes=file.stat().st_size,
            made_at=self.made_at,
            schema=self.schema,
            rows=self.rows,
            notes=notes,
        )


def new_table(archive: zipfile.ZipFile, table: Table) -> IO[bytes]:
    """Open a table's member for writing."""
    member = zipfile.ZipInfo(_member(table), dt.datetime.now().timetuple()[:6])
    # Codes and audio hardly shrink, and trying would take most of a backup's time.
    is_dense = "bytea" in table.columns.values() and "jsonb" not in table.columns.values()
    member.compress_type = zipfile.ZIP_STORED if is_dense else zipfile.ZIP_DEFLATED
    return archive.open(member, "w", force_zip64=True)


def write_manifest(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    """Finish a backup."""
    fields = {"kind": _KIND, "format": _FORMAT, **manifest._asdict()}
    archive.writestr(_MANIFEST, json.dumps(fields, indent=1, default=dt.datetime.isoformat))


@contextlib.contextmanager
def opened(file: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Open a backup that this birddb can restore, or raise InputError."""
    file_status(file)
    try:
        with file.open("rb") as start:
            is_zip = start.read(2) == b"PK"
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    if not is_zip:
        raise _foreign(file)
    with _reading(file):
        archive = zipfile.ZipFile(file)
    with archive:
        if _MANIFEST not in archive.namelist():
            raise _foreign(file)
        with _reading(file), archive.open(_MANIFEST) as member:
            text = member.read(_MOST_MANIFEST_BYTES)
        yield archive, _manifest(text, file)


def table_parts(archive: zipfile.ZipFile, table: Table, file: Path) -> Iterator[bytes]:
    """Read a table's member. Its checksum is verified with the last part."""
    with _reading(file), archive.open(_member(table)) as member:
        while part := member.read(_PART_BYTES):
            yield part


def damaged(file: Path, cause: object) -> InputError:
    """Say that a backup cannot be used."""
    return InputError(
        f"{file}: the backup is cut short or damaged ({cause}). Nothing was changed. Copy it again,"
        " or use another."
    )


def _manifest(text: bytes, file: Path) -> Manifest:
    try:
        fields: dict[str, Any] = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise _foreign(file) from None
    if fields.get("kind") != _KIND:
        raise _foreign(file)
    if fields.get("format") != _FORMAT or fields.get("schema") not in schema_versions():
        raise InputError(f"{file}: was made by a newer birddb. Upgrade birddb to restore it.")
    try:
        return Manifest(
            fields["schema"],
            dt.datetime.fromisoformat(fields["made_at"]),
            {name: dict(columns) for name, columns in fields["columns"].items()},
            {name: int(fields["rows"][name]) for name in fields["columns"]},
            {name: int(value) for name, value in fields["sequences"].items()},
        )
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError):
        raise damaged(file, "its manifest cannot be read") from None


@contextlib.contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise damaged(file, error) from None


def _foreign(file: Path) -> InputError:
    return InputError(f"{file}: not a birddb backup. Name a file that `birddb db backup` wrote.")


def _member(table: Table) -> str:
    return f"tables/{table.name}.copy"
