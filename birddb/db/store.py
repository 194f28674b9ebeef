"""The managed store: audio that has no other home, kept in the database and named by content.

Decoders need files, so each client keeps copies in a cache, as CACHE/SHA256/NAME. The cache may be
deleted at any time.
"""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from birddb.db.database import Connection, copy_rows
from birddb.db.embedded import make_private
from birddb.db.shipped import query
from birddb.errors import BirddbError, InputError

ROOT = "birddb:store"
"""The name and path of the store's audio root. No other root's name has a colon."""

PART_BYTES = 1 << 20

# Every copy has this time, so that on any machine an untouched one is known without reading it.
_MODIFIED_NS = 10**18
_PATH = re.compile(r"([0-9a-f]{64})/[^./\0][^/\0]*")


def cache() -> Path:
    """Return the folder of this client's copies."""
    if home := os.environ.get("BIRDDB_HOME"):
        folder = Path(home).expanduser() / "cache"
    else:
        from platformdirs import user_cache_path

        folder = user_cache_path("birddb")
    return Path(os.path.realpath(folder / "audio"))


def fetch(connection: Connection, path: str) -> Path:
    """Return the copy of a stored file. There is none if the store's own is lost or damaged."""
    if not (named := _PATH.fullmatch(path)):  # Other clients write these, and we write to them.
        return cache() / "invalid"
    copy = cache() / path
    if not _is_untouched(copy):
        with _spooled(parts(connection, named[1])) as (fresh, digest):
            if digest == named[1]:
                _place(fresh, copy)
    return copy


@contextlib.contextmanager
def offered(connection: Connection, content: Iterable[bytes], name: str) -> Iterator[Path]:
    """Make a file in the cache, which stays only if the block has it saved."""
    with _spooled(content) as (fresh, digest):
        copy = cache() / digest / name
        _place(fresh, copy)
    try:
        yield copy
    finally:
        if connection.closed or not _holds(connection, digest):
            copy.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                copy.parent.rmdir()


def names(connection: Connection) -> set[str]:
    """Return the digests of the stored files."""
    return {row.name for row in connection.execute(query("stored_names"))}


def is_copy(path: Path) -> bool:
    """Tell whether a file is in the cache."""
    is_named = _PATH.fullmatch(f"{path.parent.name}/{path.name}")
    return bool(is_named) and path.parent.parent == cache() and path.is_file()


def copies_of(name: str) -> list[Path]:
    """List this client's copies of a stored file."""
    return list(cache().glob(f"{name}/*")) if _PATH.fullmatch(f"{name}/any") else []


def save(connection: Connection, copy: Path) -> None:
    """Keep a file of the cache in the database, within `writing`. This mends a damaged one."""
    name, digest = copy.parent.name, hashlib.sha256()

    def rows() -> Iterator[tuple[str, int, bytes]]:
        for number, part in enumerate(read_parts(copy)):
            digest.update(part)
            yield name, number, part

    connection.execute(query("clear_stored_audio"), (name,))
    copy_rows(connection, "copy_stored_audio", ["text", "int4", "bytea"], rows())
    if digest.hexdigest() != name:
        raise InputError(f"{copy}: was changed inside birddb's cache. Move it to another folder.")


def parts(connection: Connection, name: str) -> Iterator[bytes]:
    """Read a stored file. Each part is a query of its own, so that threads may take turns."""
    number = -1
    while row := connection.execute(query("next_part"), (name, number), binary=True).fetchone():
        number = row.part
        yield row.content


def read_parts(path: Path) -> Iterator[bytes]:
    """Read any file in parts."""
    try:
        with path.open("rb") as file:
            while part := file.read(PART_BYTES):
                yield part
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _holds(connection: Connection, name: str) -> bool:
    return bool(connection.execute(query("store_holds"), (name,)).fetchone())


def _is_untouched(copy: Path) -> bool:
    try:
        return copy.stat().st_mtime_ns == _MODIFIED_NS
    except OSError:
        return False


@contextlib.contextmanager
def _spooled(content: Iterable[bytes]) -> Iterator[tuple[Path, str]]:
    """Write a temporary file in the cache, and give it with its digest."""
    folder, digest = cache(), hashlib.sha256()
    try:
        make_private(folder)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as aside:
            fresh = Path(aside, "audio")
            with fresh.open("wb") as file:
                for part in content:
                    digest.update(part)
                    file.write(part)
                file.flush()
                os.fsync(file.fileno())
            yield fresh, digest.hexdigest()
    except OSError as error:
        raise BirddbError(
            f"Cannot keep copies of the library's audio in {folder}: {error.strerror}. Make room"
            " there, or set BIRDDB_HOME to a folder that you can write to."
        ) from None


def _place(fresh: Path, copy: Path) -> None:
    os.utime(fresh, ns=(_MODIFIED_NS, _MODIFIED_NS))
    copy.parent.mkdir(exist_ok=True)
    fresh.replace(copy)
