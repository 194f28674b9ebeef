"""Clips and pictures of audio."""

from birddb.library.base import Base


class Media(Base):
    """The calls of `Library` that give audio to hear and see."""
