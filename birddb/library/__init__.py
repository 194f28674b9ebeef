"""The public API. Each call is a few lines over a workflow."""

from birddb.library.answers import Answers
from birddb.library.collection import Collection
from birddb.library.field import Field
from birddb.library.indexing import Indexing
from birddb.library.keeping import Keeping
from birddb.library.likeness import Likeness
from birddb.library.media import Media
from birddb.library.server import Server
from birddb.library.species import Naming
from birddb.library.teaching import Teaching


class Library(
    Collection, Answers, Field, Teaching, Media, Likeness, Indexing, Naming, Server, Keeping
):
    """A library of labelled recordings in PostgreSQL.

    It connects for each call, so there is nothing to close, and threads may share it. Buckets that
    a call fetches stay in memory for the next, until the library changes.

    Args:
        url: A PostgreSQL server, as `postgresql://user@host/database`.
        home: The folder of an embedded server. With neither, BIRDDB_URL is used, else BIRDDB_HOME,
            else the user's data folder.
        progress: Called as long jobs advance, with a stage, its steps done and its total.
    """
