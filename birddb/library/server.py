"""Reaching, querying and maintaining the database itself."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from birddb.db.address import url_as
from birddb.db.analysis import run_query
from birddb.db.readers import create_reader
from birddb.db.reuse import ReusingDatabase
from birddb.errors import UsageError
from birddb.library.base import Base, PathLike
from birddb.query_result import QueryResult
from birddb.workflows.upkeep import keep_up


class Server(Base):
    """The calls of `Library` that concern its database."""

    def url(self) -> str:
        """Return the database's URL, without any password, once it is up and set up."""
        with self._database.connect():
            return self._database.url

    def sql(self, query: str, parameters: Sequence[Any] | None = None) -> QueryResult:
        """Run one query, which can only read, and return its rows as they come.

        Args:
            query: SQL, in which the views need no `birddb.` prefix and `%` is no placeholder.
            parameters: The values of `$1`, `$2` and so on.
        """
        return run_query(self._database, query, parameters)

    @contextlib.contextmanager
    def staying_connected(self) -> Iterator[None]:
        """Within this block, calls that only read share a few connections, which is quicker."""
        usual = self._database
        self._database = reusing = ReusingDatabase(usual)
        try:
            yield
        finally:
            self._database = usual
            reusing.close()

    def create_reader(self, name: str, *, password: str | None = None) -> str:
        """Create a role that can query and identify but not write, and return its URL.

        For a reader that exists, this renews its rights and sets its password if one is given.
        Any other existing role is refused. The URL holds no password.
        """
        with self._database.connect() as connection:
            create_reader(connection, name, password)
            return url_as(self._database.url, name, connection.info.dbname)

    def stop(self) -> bool:
        """Stop the embedded server, and return whether it was running."""
        if self._database.server is None:
            raise UsageError(f"{self._database.url} is not the embedded server, so it was left.")
        return self._database.server.stop()

    def upgrade(self, *, programs: PathLike | None = None) -> tuple[str | None, str]:
        """Migrate the schema and the indexes, and return the schema's versions before and after.

        An embedded server's data from another major version of PostgreSQL is copied across first.
        `programs` is the folder of that version's programs, if it is not a usual one.
        """
        from birddb.db.majors import move_across

        moved = move_across(self._database, Path(programs) if programs else None, self._progress)
        before, after = self._database.upgrade()
        with self._database.connect() as connection:
            keep_up(connection, self._progress, may_refit=False)
        return moved or before, after
