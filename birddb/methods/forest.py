"""Meza et al. (2015): statistics of mel bands, and a random forest. Sections are the paper's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats, Ints
from birddb.features import spectra
from birddb.features.descriptors import Descriptors
from birddb.index.entries import Entries
from birddb.methods.base import Classifier
from birddb.parallel import ordered_map
from birddb.scoring import trees
from birddb.scoring.resemblance import normalised

_HIGH_PASS_HZ, _PRE_EMPHASIS = 1_000, 0.95
_WINDOW, _HOP, _BANDS, _HIGHEST_HZ = 1024, 512, 80, 16_000
_STATISTICS = 4
_HIGH_PASS_ORDER = 4  # Open in the paper, like the lowest band's edge.


@dataclass(frozen=True, kw_only=True)
class Forest(Classifier):
    """The `forest` method. The paper submitted 100 `trees` and 120."""

    name: ClassVar[str] = "forest"
    descriptor_version: ClassVar[int] = 1
    sample_rate_hz: ClassVar[int] = 44_100

    trees: int = 120

    def __post_init__(self) -> None:
        self.require(trees=(1, 2_000))

    @property
    def code_bytes(self) -> int:
        """The descriptor is stored as it is, in single precision."""
        return 4 * _STATISTICS * _BANDS

    def prepare(self) -> Fitted:
        """Sections 2.1 and 2.2: a high-pass filter, pre-emphasis and mel bands, as one matrix."""
        rate_hz = self.sample_rate_hz
        bands = spectra.mel_filters(
            sample_rate_hz=rate_hz,
            window=_WINDOW,
            bands=_BANDS,
            low_hz=_HIGH_PASS_HZ,
            high_hz=_HIGHEST_HZ,
        )
        cycles = np.fft.rfftfreq(_WINDOW)
        above = (np.tan(np.pi * cycles) / np.tan(np.pi * _HIGH_PASS_HZ / rate_hz)) ** (
            2 * _HIGH_PASS_ORDER
        )
        butterworth = above / (1 + above)
        gains = butterworth * np.square(np.abs(1 - _PRE_EMPHASIS * np.exp(-2j * np.pi * cycles)))
        return {"filters": (gains[:, None] * bands).astype(np.float32)}

    def describe(self, blocks: Iterable[Floats], fitted: Fitted) -> Iterator[Descriptors]:
        """Sections 2.2 and 2.3: normalise by the loudest frame, and summarise each band."""
        nothing = np.zeros((0, _BANDS), np.float32)
        powers = np.vstack([nothing, *spectra.mel_power(blocks, fitted["filters"], hop=_HOP)])
        highest = powers.sum(axis=1).max(initial=0)
        if highest < 10 * _BANDS * spectra.SILENT_POWER:
            return
        statistics = np.zeros((_STATISTICS, _BANDS))
        for at, power in enumerate(powers.T):
            band = power.astype(np.float64) / highest
            band[band < 1e-100] = 0
            mean, deviation = band.mean(), band.std()
            standard = (band - mean) / (deviation or 1)
            statistics[:, at] = (
                mean,
                deviation,
                np.median(band),
                (standard * standard * standard).mean(),
            )
        yield Descriptors(statistics.reshape(1, -1), np.zeros(1))

    def encode(self, descriptors: Floats, fitted: Fitted) -> Bytes:
        """Return the descriptors' own bytes."""
        return descriptors.astype("<f4").view(np.uint8)

    def profile(self, codes: Entries, logits: Floats, fitted: Fitted) -> Floats:
        """Take the shape of the bands' means, deviations and medians, each on its own scale."""
        levels = _descriptors(codes["code"]).reshape(_STATISTICS, _BANDS)[:-1]
        return normalised(np.concatenate([normalised(row**0.25) for row in levels]))

    def train(self, codes: Bytes, labels: Ints) -> Fitted:
        """Section 2.4: a random forest on each recording's primary species."""
        rows = _descriptors(codes)
        grown = ordered_map(lambda seed: trees.grow_tree(rows, labels, seed), range(self.trees))
        return trees.join_trees(list(grown))

    def predict(self, code: Bytes, model: Fitted, labels: int) -> Floats:
        """Return the share of the trees that choose each species."""
        return trees.tree_votes(model, _descriptors(code), labels)


def _descriptors(codes: Bytes) -> Floats:
    return np.ascontiguousarray(codes).view("<f4")
