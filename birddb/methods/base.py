"""What the workflows need from a method. Each is a frozen dataclass of its parameters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats, Ints
from birddb.errors import UsageError
from birddb.features.descriptors import Descriptors
from birddb.index.prefixes import Prefix
from birddb.scoring.prior import BOUNDED, Prior
from birddb.scoring.votes import Census, Matches


class Method(ABC):
    """One recipe from samples to species scores."""

    name: ClassVar[str]
    descriptor_version: ClassVar[int]
    """Raise this with any change that alters the codes of the same audio and fitted arrays."""
    sample_rate_hz: ClassVar[int]
    prior: ClassVar[Prior] = BOUNDED

    @property
    @abstractmethod
    def code_bytes(self) -> int:
        """How much is stored for each descriptor."""

    @abstractmethod
    def prepare(self) -> Fitted:
        """Make the arrays that `describe` needs."""

    @abstractmethod
    def describe(self, blocks: Iterable[Floats], fitted: Fitted) -> Iterator[Descriptors]:
        """Describe a stream of mono samples, in the same way wherever its blocks end."""

    @abstractmethod
    def encode(self, descriptors: Floats, fitted: Fitted) -> Bytes:
        """Turn descriptors into the codes that are stored."""

    def require(self, **ranges: tuple[float, float]) -> None:
        """Raise UsageError if a named parameter is outside its least and greatest value."""
        for name, (least, most) in ranges.items():
            if not least <= getattr(self, name) <= most:
                raise UsageError(f"{name} must be between {least} and {most}.")


class HashedMethod(Method):
    """A method that looks up each descriptor's nearest binary codes.

    Attributes:
        bits: The length of a code.
        neighbours: How many neighbours each code retrieves.
        recall: The share of the true neighbours that probing must retrieve.
    """

    span_s: ClassVar[float]
    """How much audio to show as evidence for one code."""
    bits: int
    neighbours: int
    recall: float

    def __post_init__(self) -> None:
        if self.bits not in range(64, 513, 64):
            raise UsageError("bits must be a multiple of 64, up to 512.")
        self.require(neighbours=(1, 1_000), recall=(0.01, 1))

    @property
    def code_bytes(self) -> int:
        """How much is stored for each descriptor."""
        return self.bits // 8

    @abstractmethod
    def fit(self, sample: Sequence[Descriptors], rng: np.random.Generator) -> Fitted:
        """Fit the arrays that `encode` needs to descriptors of some recordings, without labels."""

    @abstractmethod
    def fit_prefix(
        self, sample: Bytes, codes: int, fitted: Fitted, rng: np.random.Generator
    ) -> Prefix:
        """Choose how to put this many codes in buckets, given a sample of them."""

    @abstractmethod
    def load_prefix(self, arrays: Fitted) -> Prefix:
        """Undo the prefix's `to_arrays`."""

    @abstractmethod
    def score(self, matches: Iterable[Matches], census: Census) -> Floats:
        """Give each species of the census a score from 0 to 1."""


class Classifier(Method):
    """A method with one descriptor for each recording, and a model trained on their labels."""

    @abstractmethod
    def train(self, codes: Bytes, labels: Ints) -> Fitted:
        """Train on one code for each recording."""

    @abstractmethod
    def predict(self, code: Bytes, model: Fitted, labels: int) -> Floats:
        """Give each of this many labels a score from 0 to 1."""
