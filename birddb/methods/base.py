"""What the workflows need from a method that searches binary codes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Protocol

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats
from birddb.features.descriptors import Descriptors
from birddb.scoring.votes import Census, Matches


class Method(Protocol):
    """One recipe from samples to species scores: a frozen dataclass of its parameters."""

    name: ClassVar[str]
    descriptor_version: ClassVar[int]
    """Raise this with any change that alters the codes of the same audio and fitted arrays."""
    sample_rate_hz: ClassVar[int]
    span_s: ClassVar[float]
    """How much audio one descriptor covers."""

    @property
    def bits(self) -> int:
        """The length of a code."""

    @property
    def neighbours(self) -> int:
        """How many neighbours each code retrieves."""

    @property
    def recall(self) -> float:
        """The share of the true neighbours that probing must retrieve."""

    def prepare(self) -> Fitted:
        """Make the arrays that `describe` needs."""

    def describe(self, blocks: Iterable[Floats], fitted: Fitted) -> Iterator[Descriptors]:
        """Describe a stream of mono samples, in the same way wherever its blocks end."""

    def fit(self, sample: Sequence[Descriptors], rng: np.random.Generator) -> Fitted:
        """Fit the arrays that `encode` needs to descriptors of some recordings, without labels."""

    def encode(self, descriptors: Floats, fitted: Fitted) -> Bytes:
        """Hash descriptors to codes."""

    def score(self, matches: Iterable[Matches], census: Census) -> Floats:
        """Give each species of the census a score of 0 or more."""
