"""BirdNET 2.4's embeddings through the index, fused with its own classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from birddb.arrays import Fitted, Floats
from birddb.index.entries import Entries
from birddb.methods import presence
from birddb.methods.base import ModelClass
from birddb.methods.embedding import EmbeddingMethod, embeddings, prominence
from birddb.models import birdnet, download, weights
from birddb.results import Progress
from birddb.scoring.resemblance import normalised

_POOLING = 2.0  # The temperature of the soft maximum over windows.
_DILUTING_WINDOWS = 10  # More windows than this do not lower a class's peak any further.
_WINDOWS_AT_ONCE = 256
_CLASS_SHARE = 0.4  # Of a profile.
# The library's evidence as a logit, which is raised for a species that has no other.
_LOGIT_OF_NOTHING, _LOGIT_OF_IDENTITY, _ALONE = -10.0, 20.0, 4.2
_FUSING = 3.0  # The temperature of the soft maximum of the two logits.
_EVEN_ODDS = 5.0
_RESEMBLANCE_OF_VOTES = 0.3


@dataclass(frozen=True, kw_only=True)
class Birdnet(EmbeddingMethod):
    """The `birdnet` method.

    Attributes:
        classes: Whether the model's own classes count. Without them, only references do.
    """

    name: ClassVar[str] = "birdnet"
    extra: ClassVar[tuple[str, str]] = "ai_edge_litert", "birdnet"
    sample_rate_hz: ClassVar[int] = birdnet.RATE_HZ
    span_s: ClassVar[float] = birdnet.WINDOW_S
    file_names: ClassVar[Sequence[str]] = birdnet.WEIGHTS

    classes: bool = True

    @property
    def model(self) -> birdnet.BirdnetModel:
        """The model."""
        return birdnet.load(self.weights_path, self.sha256)

    @property
    def presence_weights(self) -> Sequence[float]:
        """The weights for `scoring.presence`."""
        return presence.BIRDNET if self.classes else presence.EMBEDDINGS

    def fetch(self, progress: Progress) -> Path:
        """Download the weights, unless that has been done."""
        cached = weights.search(self.file_names, [weights.cache_folder()])
        return cached or download.download_birdnet(progress)

    def model_classes(self) -> Sequence[ModelClass]:
        """List the model's classes, if they count."""
        names = self.model.classes if self.classes else []
        return [ModelClass(name, common, name in birdnet.NOISES) for name, common in names]

    def logits(self, codes: Entries) -> Floats:
        """Pool each class over the windows: nearer to the peak than to the mean."""
        if not self.classes:
            return np.zeros(0)
        model, weights = self.model, prominence(codes)
        total, peak = np.zeros(1), np.zeros(1)
        for start in range(0, len(codes), _WINDOWS_AT_ONCE):
            rows = slice(start, start + _WINDOWS_AT_ONCE)
            odds = np.exp(model.logits(embeddings(codes[rows])) / _POOLING) * weights[rows, None]
            total, peak = total + odds.sum(axis=0), np.maximum(peak, odds.max(axis=0))
        pooled = np.maximum(total / weights.sum(), peak / _DILUTING_WINDOWS)
        logits: Floats = _POOLING * np.log(pooled + 1e-30)
        return logits

    def peak_logits(self, codes: Entries, starts: Sequence[int]) -> Floats:
        """Return each class's highest logit among the codes from each start to the next."""
        if not self.classes:
            return super().peak_logits(codes, starts)
        return np.maximum.reduceat(self.model.logits(embeddings(codes)), starts)

    def glance(self, votes: Floats, logits: Floats) -> Floats:
        """Let a species be proposed by its class, or by votes that could outweigh its class."""
        return self.blend(votes, _RESEMBLANCE_OF_VOTES * votes, logits) if self.classes else votes

    def profile(self, codes: Entries, logits: Floats, fitted: Fitted) -> Floats:
        """Add which classes the sound is taken for, rightly or wrongly, to its embeddings."""
        peaks = super().profile(codes, logits, fitted)[: self.width(fitted)]  # None is negative.
        odds = normalised(np.exp(logits / _FUSING))
        return normalised(
            np.concatenate([(1 - _CLASS_SHARE) ** 0.5 * peaks, _CLASS_SHARE**0.5 * odds])
        )

    def blend(self, votes: Floats, resemblance: Floats, logits: Floats) -> Floats:
        """Let the surer of the model and the library speak, and count it more if they agree."""
        if not self.classes:
            return super().blend(votes, resemblance, logits)
        taught = _LOGIT_OF_NOTHING + (_LOGIT_OF_IDENTITY - _LOGIT_OF_NOTHING) * resemblance
        taught += _ALONE * np.isinf(logits)
        odds = np.exp(logits / _FUSING) + np.exp(taught / _FUSING)
        return _score(odds * ((votes + 0.05) / 0.55) ** (1 / 6))

    def class_scores(self, logits: Floats) -> Floats:
        """Score classes that have no reference, on the scale of `blend`."""
        return _score(np.exp(logits / _FUSING))


def _score(odds: Floats) -> Floats:
    return odds / (odds + _EVEN_ODDS)
