"""What the workflows need from a method. Each is a frozen dataclass of its parameters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats, Ints
from birddb.errors import UsageError
from birddb.features.descriptors import Descriptors
from birddb.index import hashing
from birddb.index.entries import Entries
from birddb.index.prefixes import Prefix
from birddb.results import Progress
from birddb.scoring.prior import BOUNDED, Prior
from birddb.scoring.resemblance import second_order_profile
from birddb.scoring.votes import Census, Matches

_LEAST_REACH_S = 0.2


class ModelClass(NamedTuple):
    """Something that a method's model was trained to recognise."""

    scientific_name: str
    common_name: str
    is_noise: bool


class Method(ABC):
    """One recipe from samples to species scores."""

    name: ClassVar[str]
    descriptor_version: ClassVar[int]
    """Raise this with any change that alters the codes of the same audio and fitted arrays."""
    prior: ClassVar[Prior] = BOUNDED
    most_profiled: ClassVar[int] = 2_000
    """A reference with more codes is thinned out before its profile is taken."""

    @property
    @abstractmethod
    def sample_rate_hz(self) -> int:
        """The rate that audio is resampled to."""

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

    @abstractmethod
    def profile(self, codes: Entries, logits: Floats, fitted: Fitted) -> Floats:
        """Sum up a sound's codes as one vector of length 1, for `scoring.resemblance`."""

    def blend(self, votes: Floats, resemblance: Floats, logits: Floats) -> Floats:
        """Give each species its final score on sound alone, from 0 to 1.

        Args:
            votes: From `score` or `predict`.
            resemblance: From the profiles.
            logits: From the model's own classes, or -inf for a species that is not one.
        """
        return votes

    def kept_width(self, fitted: Fitted) -> int:
        """Return the length of the descriptors that are stored beside the codes, if any are."""
        return 0

    def describes_like(self, other: object) -> bool:
        """Tell whether the descriptors that another method stored are this one's too."""
        return False

    def unavailable(self) -> str | None:
        """Say what this machine lacks to compute the method, if anything."""
        return None

    def equipped(self, model_dir: Path | None, progress: Progress) -> Self:
        """Return the method with whatever a new index needs from outside, such as weights."""
        return self

    def model_classes(self) -> Sequence[ModelClass]:
        """List what the method recognises with no references."""
        return []

    def logits(self, codes: Entries) -> Floats:
        """Return the log odds of each of `model_classes` in a sound that has some codes."""
        return np.zeros(0)

    def peak_logits(self, codes: Entries, starts: Sequence[int]) -> Floats:
        """Return each class's highest logit among the codes from each start to the next."""
        return np.zeros((len(starts), 0))

    def class_scores(self, logits: Floats) -> Floats:
        """Score classes that have no reference, on the scale of `blend`."""
        return np.zeros_like(logits)

    def with_derived(self, fitted: Fitted) -> Fitted:
        """Add arrays that follow from the stored ones, to save working them out for each call."""
        return fitted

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

    brief_weight: ClassVar[float] = 0
    """How much a few seconds of a long query can count, beside all of it."""
    brief_codes: ClassVar[int] = 1
    """How many codes those seconds need to count in full."""
    least_glance: ClassVar[float] = 0.1
    """The `glance` under which a species is not looked at more closely."""
    least_support: ClassVar[float] = 0
    """The same for a whole bout, as `scoring.bouts` sums it."""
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

    @property
    @abstractmethod
    def span_s(self) -> float:
        """How much audio to show as evidence for one code."""

    @property
    @abstractmethod
    def step_s(self) -> float:
        """The time from one code to the next."""

    @property
    @abstractmethod
    def presence_weights(self) -> Sequence[float]:
        """The weights for `scoring.presence`."""

    def describe_field(
        self, blocks: Iterable[Floats], fitted: Fitted, *, workers: int, skip_quiet: bool
    ) -> Iterator[list[Descriptors]]:
        """Describe each stretch of a long recording: the whole sound, and then any layers of it.

        A costly method uses several `workers`, and may skip the quiet.
        """
        return ([whole] for whole in self.describe(blocks, fitted))

    def seconds(self, first_ms: int, last_ms: int, duration_s: float) -> tuple[float, float]:
        """Return the seconds that the codes from one time to another stand for."""
        reach_s = max(self.step_s / 2, _LEAST_REACH_S)
        end_s = min(round(last_ms / 1000 + reach_s, 2), int(100 * duration_s) / 100)
        return round(max(first_ms / 1000 - reach_s, 0), 2), end_s

    def glance(self, votes: Floats, logits: Floats) -> Floats:
        """Score the species in one window, from 0 to 1, with no profile to go by."""
        return votes

    def with_derived(self, fitted: Fitted) -> Fitted:
        """Add the way back from codes to directions."""
        return {**fitted, "decoding": hashing.decoder(hashing.Affine.among(fitted, "planes"))}

    def profile(self, codes: Entries, logits: Floats, fitted: Fitted) -> Floats:
        """Take the second moments of the directions that the codes stand for."""
        return second_order_profile(hashing.directions_of(codes["code"], fitted["decoding"]))

    @abstractmethod
    def fit(
        self, sample: Sequence[Descriptors], prepared: Fitted, rng: np.random.Generator
    ) -> Fitted:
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
