"""The default method: modulation spectra of log-mel patches. It needs no model weights."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats
from birddb.errors import UsageError
from birddb.features import modulation, spectra
from birddb.features.descriptors import Descriptors
from birddb.index import hashing
from birddb.index.hashing import Affine
from birddb.scoring.votes import Census, Matches, balanced_vote

_WINDOW, _HOP = 384, 128  # 16 ms every 5.3 ms.
_BANDS, _LOW_HZ, _HIGH_HZ = 48, 150, 11_500
_FLOOR_REACH = 640  # 3.4 s.
_FLOOR_MARGIN, _DYNAMIC_RANGE, _GATE = 0.2, 9.5, 1.4  # Natural logs of power: 1 is 4.3 dB.
_DIMENSIONS, _WHITENING = 96, 0.3


@dataclass(frozen=True, kw_only=True)
class Texture:
    """The `texture` method. `base.Method` explains its parts."""

    name: ClassVar[str] = "texture"
    descriptor_version: ClassVar[int] = 1
    sample_rate_hz: ClassVar[int] = 24_000
    span_s: ClassVar[float] = modulation.PATCH * modulation.COARSE * _HOP / 24_000

    bits: int = 256
    neighbours: int = 100
    recall: float = 0.9

    def __post_init__(self) -> None:
        if self.bits not in range(64, 513, 64):
            raise UsageError("bits must be a multiple of 64, up to 512.")
        if not 1 <= self.neighbours <= 1_000:
            raise UsageError("neighbours must be between 1 and 1000.")
        if not 0 < self.recall <= 1:
            raise UsageError("recall must be above 0 and at most 1.")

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
        empty = np.zeros((0, modulation.dimensions(_BANDS)), np.float32)
        rows = hashing.at_least(np.vstack([empty, *(part.vectors for part in sample)]), 256, rng)
        projection = hashing.fit_projection(rows, dimensions=_DIMENSIONS, whitening=_WHITENING)
        planes = hashing.fit_planes(hashing.unit(projection(rows)), bits=self.bits, rng=rng)
        return {
            "projection": projection.weights,
            "projection_offsets": projection.offsets,
            "planes": planes.weights,
            "plane_offsets": planes.offsets,
        }

    def encode(self, descriptors: Floats, fitted: Fitted) -> Bytes:
        """Project descriptors and hash them."""
        projection = Affine(fitted["projection"], fitted["projection_offsets"])
        planes = Affine(fitted["planes"], fitted["plane_offsets"])
        return hashing.codes_of(hashing.unit(projection(descriptors)), planes)

    def score(self, matches: Iterable[Matches], census: Census) -> Floats:
        """Let each code's neighbours vote."""
        return balanced_vote(matches, census, bits=self.bits)
