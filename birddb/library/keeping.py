"""Checking, backing up and restoring."""

from birddb.library.base import Base


class Keeping(Base):
    """The calls of `Library` that keep it safe."""
