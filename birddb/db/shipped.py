"""The `sql/` and `migrations/` folders: inside the package in a wheel, beside it in a checkout."""

import functools
import re
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_BASE = _PACKAGE if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent

MIGRATIONS = _BASE / "migrations"
SQL = _BASE / "sql"


def query(name: str) -> bytes:
    """Return the statement under `-- name: NAME` in `sql/queries/`."""
    return _queries()[name]


def schema_versions() -> list[str]:
    """List the migrations' ids, oldest first. Asking Alembic would slow every command."""
    return sorted(path.name.split("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


@functools.cache
def _queries() -> dict[str, bytes]:
    text = b"\n".join(path.read_bytes() for path in SQL.glob("queries/*.sql"))
    parts = re.split(rb"^-- name: (\w+)\s", text, flags=re.MULTILINE)
    return {name.decode(): body for name, body in zip(parts[1::2], parts[2::2], strict=True)}
