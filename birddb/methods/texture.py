"""The default method: modulation spectra of log-mel patches. It needs no model weights."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats
from birddb.features import modulation, spectra
from birddb.features.descriptors import Descriptors
from birddb.index import hashing
from birddb.index.hashing import Affine
from birddb.index.prefixes import LearnedPrefix, Prefix, fit_centroids, prefix_bits
from birddb.methods.base import HashedMethod
from birddb.scoring.votes import Census, Matches, balanced_vote

_WINDOW, _HOP = 384, 128  # 16 ms every 5.3 ms.
_BANDS, _LOW_HZ, _HIGH_HZ = 48, 150, 11_500
_FLOOR_REACH = 640  # 3.4 s.
_FLOOR_MARGIN, _DYNAMIC_RANGE, _GATE = 0.2, 9.5, 1.4  # Natural logs of power: 1 is 4.3 dB.
_DIMENSIONS, _WHITENING = 96, 0.3


@dataclass(frozen=True, kw_only=True)
class Texture(HashedMethod):
    """The `texture` method."""

    name: ClassVar[str] = "texture"
    descriptor_version: ClassVar[int] = 1
    sample_rate_hz: ClassVar[int] = 24_000
    span_s: ClassVar[float] = modulation.PATCH * modulation.COARSE * _HOP / 24_000

    bits: int = 256
    neighbours: int = 100
    recall: float = 0.9

    def prepare(self) -> Fitted:
        """Make the filter bank."""
        filters = spectra.mel_filters(
            sample_rate_hz=self.sample_rate_hz,
            window=_WINDOW,
            bands=_BANDS,
            low_hz=_LOW_HZ,
            high_hz=_HIGH_HZ,
        )
        return {"filters": filters}

    def describe(self, blocks: Iterable[Floats], fitted: Fitted) -> Iterator[Descriptors]:
        """Describe each 64 ms in which something stands above the local noise."""
        levels = spectra.above_noise(
            spectra.mel_power(blocks, fitted["filters"], hop=_HOP),
            reach=_FLOOR_REACH,
            margin=_FLOOR_MARGIN,
            dynamic_range=_DYNAMIC_RANGE,
        )
        for vectors, frames in modulation.describe_levels(levels, gate=_GATE):
            yield Descriptors(vectors, (frames * _HOP + _WINDOW / 2) / self.sample_rate_hz)

    def fit(self, sample: Sequence[Descriptors], rng: np.random.Generator) -> Fitted:
        """Fit a partly whitened projection, and RMMH planes on the sphere that it maps to."""
        rows = hashing.stacked(
            [part.vectors for part in sample], modulation.dimensions(_BANDS), rng
        )
        projection = hashing.fit_projection(rows, dimensions=_DIMENSIONS, whitening=_WHITENING)
        planes = hashing.fit_planes(hashing.unit(projection(rows)), bits=self.bits, rng=rng)
        return {**projection.named("projection"), **planes.named("planes")}

    def encode(self, descriptors: Floats, fitted: Fitted) -> Bytes:
        """Project descriptors and hash them."""
        projection, planes = (Affine.among(fitted, name) for name in ("projection", "planes"))
        return hashing.codes_of(hashing.unit(projection(descriptors)), planes)

    def fit_prefix(
        self, sample: Bytes, codes: int, fitted: Fitted, rng: np.random.Generator
    ) -> Prefix:
        """Cluster the codes."""
        return LearnedPrefix(fit_centroids(sample, count=2 ** prefix_bits(codes), rng=rng))

    def load_prefix(self, arrays: Fitted) -> Prefix:
        """Undo the prefix's `to_arrays`."""
        return LearnedPrefix.from_arrays(arrays)

    def score(self, matches: Iterable[Matches], census: Census) -> Floats:
        """Let each code's neighbours vote."""
        return balanced_vote(matches, census, bits=self.bits)
