"""The steps from descriptors to scores that `texture` and the neural methods share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats
from birddb.features.descriptors import Descriptors
from birddb.index import hashing
from birddb.index.hashing import Affine
from birddb.index.prefixes import LearnedPrefix, Prefix, fit_prefix, prefix_bits
from birddb.methods.base import HashedMethod
from birddb.scoring.votes import Census, Matches, balanced_vote


class ProjectedMethod(HashedMethod):
    """Whitened PCA, hyperplanes, a learned prefix and a balanced vote."""

    dimensions: ClassVar[int]
    whitening: ClassVar[float]
    spare_codes: ClassVar[int]
    """About half a recording's codes: a species that has next to none gets no great boost."""
    brief_weight: ClassVar[float] = 0.85

    @abstractmethod
    def width(self, fitted: Fitted) -> int:
        """Return how many columns of a descriptor are hashed."""

    def fit(
        self, sample: Sequence[Descriptors], prepared: Fitted, rng: np.random.Generator
    ) -> Fitted:
        """Fit a partly whitened projection, and planes on the sphere that it maps to."""
        width = self.width(prepared)
        rows = hashing.stacked([part.vectors[:, :width] for part in sample], width, rng)
        projection = hashing.fit_projection(
            rows, dimensions=self.dimensions, whitening=self.whitening
        )
        planes = hashing.fit_frame(hashing.unit(projection(rows)), bits=self.bits, rng=rng)
        return {**projection.named("projection"), **planes.named("planes")}

    def encode(self, descriptors: Floats, fitted: Fitted) -> Bytes:
        """Project descriptors and hash them."""
        projection, planes = (Affine.among(fitted, name) for name in ("projection", "planes"))
        projected = projection(descriptors[:, : self.width(fitted)])
        return hashing.codes_of(hashing.unit(projected), planes)

    def fit_prefix(
        self, sample: Bytes, codes: int, fitted: Fitted, rng: np.random.Generator
    ) -> Prefix:
        """Cluster the codes."""
        return fit_prefix(sample, count=2 ** prefix_bits(codes), rng=rng)

    def load_prefix(self, arrays: Fitted) -> Prefix:
        """Undo the prefix's `to_arrays`."""
        return LearnedPrefix.from_arrays(arrays)

    def score(self, matches: Iterable[Matches], census: Census) -> Floats:
        """Let each code's neighbours vote."""
        return balanced_vote(matches, census, bits=self.bits, spare_codes=self.spare_codes)

    def blend(self, votes: Floats, resemblance: Floats, logits: Floats) -> Floats:
        """Take a geometric mean, in which resemblance counts twice."""
        scores: Floats = np.cbrt(
            (0.99 * votes + 0.01) * np.square(np.minimum(resemblance + 0.02, 1))
        )
        return scores
