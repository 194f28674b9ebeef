"""Detecting birds in field recordings, and reading what was stored."""

from birddb.library.base import Base


class Field(Base):
    """The calls of `Library` that listen to field recordings."""
