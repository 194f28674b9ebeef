"""Opening a method's index for searching, and keeping it open between calls."""

from birddb.db import indexes, recordings
from birddb.db.database import Connection
from birddb.db.indexes import StoredIndex
from birddb.errors import BirddbError, UsageError
from birddb.methods import make_method
from birddb.methods.base import Classifier, HashedMethod
from birddb.workflows.classifying import Classification
from birddb.workflows.codesearch import CodeSearch
from birddb.workflows.opened import open_index, unusable
from birddb.workflows.searching import Searchable

NOTHING_TO_SEARCH = (
    "The library is empty, or holds only silence. Add recordings with `birddb ingest`."
)


def open_searchable(connection: Connection, stored: StoredIndex) -> Searchable:
    """Open an index in the snapshot that read `stored`."""
    index = open_index(connection, stored)
    method = index.encoder.method
    if isinstance(method, HashedMethod):
        return CodeSearch(connection, index, method)
    assert isinstance(method, Classifier)
    return Classification(connection, index, method)


def find_index(connection: Connection, method: str | None) -> StoredIndex | None:
    """Return a method's index, or the default's. Only an empty library may lack it."""
    name = method or recordings.state(connection).default_method
    stored = indexes.all_indexes(connection).get(name)
    if stored is None:
        make_method(name)
        if recordings.totals(connection).recordings:
            raise BirddbError(f"There is no {name} index. Run `birddb index build {name}`.")
    return stored


def open_hashed(connection: Connection, method: str | None) -> CodeSearch:
    """Open an index for a job that needs codes' neighbours."""
    return hashed(open_searchable(connection, _required_index(connection, method)))


def hashed_name(connection: Connection, method: str | None) -> str:
    """Name the index that `open_hashed` would open, or refuse as it would, and load nothing."""
    stored = _required_index(connection, method)
    if problem := unusable(stored):
        raise BirddbError(problem)
    if not isinstance(make_method(stored.method), HashedMethod):
        raise _no_neighbours(stored.method)
    return stored.method


def hashed(search: Searchable) -> CodeSearch:
    """Refuse an index that has no codes to look up."""
    if not isinstance(search, CodeSearch):
        raise _no_neighbours(search.name)
    return search


class Warm:
    """Keeps each method's buckets between calls, for as long as the library is unchanged."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[int, Searchable]] = {}

    def searchable(self, connection: Connection, method: str | None) -> Searchable | None:
        """Return a method's index as the connection's snapshot has it, or None if it is empty."""
        if (stored := find_index(connection, method)) is None:
            return None
        revision = recordings.state(connection).revision
        kept_at, kept = self._kept.get(stored.method, (None, None))
        if kept is None or (kept_at, kept.index.stored) != (revision, stored):
            kept = open_searchable(connection, stored)
            self._kept[stored.method] = revision, kept
        return kept


def _required_index(connection: Connection, method: str | None) -> StoredIndex:
    if (stored := find_index(connection, method)) is None:
        raise BirddbError(NOTHING_TO_SEARCH)
    return stored


def _no_neighbours(name: str) -> UsageError:
    return UsageError(
        f"The {name} method only names the bird of a whole file, so it cannot detect, find similar"
        " sounds, audit or prune. Choose another --method."
    )
