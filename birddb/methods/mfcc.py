"""Joly, Champ and Buisson (2014), in the paper's order. `docs/papers.md` lists the departures.

Offline pruning (section 4) serves every hashed method, and is in `scoring/discrimination.py`.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from birddb.arrays import Bools, Bytes, Fitted, Floats
from birddb.errors import UsageError
from birddb.features import cepstra, denoising, spectra
from birddb.features.descriptors import Descriptors
from birddb.features.streams import steps
from birddb.index import hashing
from birddb.index.hashing import Affine
from birddb.index.multiprobe import MOST_BITS, BitPrefix, fit_recovery
from birddb.index.prefixes import Prefix
from birddb.methods import presence
from birddb.methods.base import HashedMethod
from birddb.scoring import sliding
from birddb.scoring.prior import Prior
from birddb.scoring.votes import Census, Matches

# The paper leaves these open.
_BANDS, _LOW_HZ, _HIGH_HZ = 40, 500, 16_000
_RANGE_DB, _AUDIBLE_DB = 45, 12
_STRETCH_S = 120  # Longer recordings are cleaned this much at a time, which bounds the memory.
_CODES_IN_A_BUCKET = 1_000


@dataclass(frozen=True, kw_only=True)
class Mfcc(HashedMethod):
    """The `mfcc` method. Every default is the paper's, except `m`.

    Attributes:
        kept_share: The least share of a recording that noise reduction may leave.
        silence_s: What silences are cut to.
        silence_db: How far under the loudest sound silence begins, which the paper does not say.
        points: M, the descriptors that each RMMH plane separates.
        m: The bits that key a bucket: a number, `auto`, or `log2n` as in the paper.
        recall: Alpha.
        neighbours: k.
        vote_frames: s, the length of the sliding window.
        top_recordings: K, for the classifier.
        weighting: Whether query frames are weighted by their neighbours' agreement.
    """

    name: ClassVar[str] = "mfcc"
    descriptor_version: ClassVar[int] = 1
    sample_rate_hz: ClassVar[int] = 44_100
    span_s: ClassVar[float] = 1.0
    prior: ClassVar[Prior] = Prior(width_per_spread=(3, 4, 4))  # Section 5, with no bound.
    presence_weights: ClassVar[Sequence[float]] = presence.MFCC

    kept_share: float = 0.2
    silence_s: float = 0.1
    silence_db: float = 10.0
    coefficients: int = 13
    window_ms: float = 11.6
    hop_ms: float = 3.9
    bits: int = 128
    points: int = 32
    m: str = "auto"
    recall: float = 0.8
    neighbours: int = 200
    vote_frames: int = 1_000
    top_recordings: int = 30
    weighting: bool = True

    def __post_init__(self) -> None:
        self.require(recall=(0.01, 0.99))
        super().__post_init__()
        self.require(
            kept_share=(0.01, 1), silence_s=(0, 10), silence_db=(1, 120), coefficients=(2, _BANDS)
        )
        self.require(window_ms=(8, 200), hop_ms=(1, self.window_ms), points=(2, 256))
        self.require(vote_frames=(1, 100_000), top_recordings=(1, 100_000))
        object.__setattr__(self, "m", self.m.lower())
        if self.m not in ("auto", "log2n", *map(str, range(MOST_BITS + 1))):
            raise UsageError(f"m must be auto, log2n, or a number up to {MOST_BITS}.")

    @property
    def step_s(self) -> float:
        """The time from one code to the next."""
        return self.hop_ms / 1_000

    def prepare(self) -> Fitted:
        """Make the filter bank."""
        filters = spectra.mel_filters(
            sample_rate_hz=self.sample_rate_hz,
            window=2 * round(self.window_ms * self.sample_rate_hz / 2_000),
            bands=_BANDS,
            low_hz=_LOW_HZ,
            high_hz=_HIGH_HZ,
        )
        return {"filters": filters}

    def describe(self, blocks: Iterable[Floats], fitted: Fitted) -> Iterator[Descriptors]:
        """Section 2: reduce noise, cut silences short, and take MFCC and their speed."""
        rate_hz, filters = self.sample_rate_hz, fitted["filters"]
        hop = round(self.hop_ms * rate_hz / 1_000)
        silence_hops = round(self.silence_s * rate_hz / denoising.HOP)
        for samples, _, _, offset in steps(blocks, size=_STRETCH_S * rate_hz, before=0, after=0):
            cleaned = denoising.clean(
                samples,
                least_share=self.kept_share,
                silence_db=self.silence_db,
                silence_hops=silence_hops,
            )
            powers = list(spectra.mel_power([cleaned.samples], filters, hop=hop))
            if not powers or not cleaned.kept.any():
                continue
            power = np.vstack(powers)
            middles = np.arange(len(power)) * hop + len(filters) - 1
            kept = cleaned.kept[np.round(middles / denoising.HOP).astype(int)]
            kept &= self._audible(power.max(axis=1) * kept)
            mfcc = cepstra.cepstra(power, count=self.coefficients, range_db=_RANGE_DB)
            if kept.any():
                vectors = np.hstack([mfcc, cepstra.speed(mfcc)])
                yield Descriptors(vectors[kept], (offset + middles[kept]) / rate_hz)

    def fit(
        self, sample: Sequence[Descriptors], prepared: Fitted, rng: np.random.Generator
    ) -> Fitted:
        """Section 3: RMMH, on descriptors scaled to unit variance."""
        rows = hashing.stacked([part.vectors for part in sample], 2 * self.coefficients, rng)
        scales = 1 / (rows.std(axis=0) + 1e-3)
        scaled = hashing.fit_planes(rows * scales, bits=self.bits, points=self.points, rng=rng)
        planes = Affine(scaled.weights * scales[:, None], scaled.offsets)
        recovery = fit_recovery(hashing.codes_of(rows, planes), planes(rows))
        return {**planes.named("planes"), **recovery.named("recovery")}

    def encode(self, descriptors: Floats, fitted: Fitted) -> Bytes:
        """Hash descriptors."""
        return hashing.codes_of(descriptors, Affine.among(fitted, "planes"))

    def fit_prefix(
        self, sample: Bytes, codes: int, fitted: Fitted, rng: np.random.Generator
    ) -> Prefix:
        """Section 3: buckets keyed by the first m bits, for a-posteriori multi-probe search."""
        sizes = {"auto": codes / _CODES_IN_A_BUCKET, "log2n": codes}
        buckets = sizes[self.m] if self.m in sizes else min(2 ** int(self.m), codes)
        m = min(round(math.log2(max(buckets, 1))), MOST_BITS)
        return BitPrefix.first(m, Affine.among(fitted, "recovery"))

    def load_prefix(self, arrays: Fitted) -> Prefix:
        """Undo the prefix's `to_arrays`."""
        return BitPrefix.from_arrays(arrays)

    def score_recordings(self, matches: Iterable[Matches], census: Census) -> Floats:
        """Sections 3 and 4: the sliding vote with max pooling, and online weighting."""
        return sliding.recording_scores(
            matches, census, window=self.vote_frames, weighting=self.weighting
        )

    def score(self, matches: Iterable[Matches], census: Census) -> Floats:
        """Section 3: the top-K classifier."""
        scores = self.score_recordings(matches, census)
        return sliding.top_recordings_vote(scores, census, top=self.top_recordings)

    def _audible(self, levels: Floats) -> Bools:
        """Leave out the faint frames, as far as `kept_share` allows.

        What the gate leaves of them is much the same in every recording, and so draws stray votes.
        """
        loud, least = (levels.max() * 10 ** (-db / 10) for db in (_AUDIBLE_DB, _RANGE_DB))
        audible: Bools = levels > max(min(loud, np.quantile(levels, 1 - self.kept_share)), least)
        return audible
