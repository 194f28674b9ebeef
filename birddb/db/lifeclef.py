"""What LifeCLEF's records call the library's species."""

from birddb.db.database import Connection
from birddb.db.shipped import query


def class_ids(connection: Connection) -> dict[str, str]:
    """Map scientific names to class ids."""
    return dict(connection.execute(query("class_ids")).fetchall())
