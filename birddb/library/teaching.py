"""Reviewing detections and references, adding clips, and undoing that."""

from birddb.library.base import Base


class Teaching(Base):
    """The calls of `Library` that record people's decisions."""
