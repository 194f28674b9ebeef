"""What methods over a neural model share: its embeddings, hashed and searched like any code."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np

from birddb.arrays import Fitted, Floats
from birddb.errors import BirddbError
from birddb.features.activity import eventful
from birddb.features.descriptors import Descriptors
from birddb.features.windows import loudness, sounding_windows
from birddb.index.entries import Entries
from birddb.methods import presence
from birddb.methods.projected import ProjectedMethod
from birddb.models import weights
from birddb.parallel import ordered_map
from birddb.results import Progress
from birddb.scoring import resemblance

_FAINTEST, _PROMINENCE_IN_PROFILES = 0.05, 0.25
_HALF_PRECISION = float(np.finfo(np.float16).max)


class Model(Protocol):
    """A loaded neural model."""

    def embed(self, windows: Floats) -> Floats:
        """Turn (windows, samples) into (windows, dimensions)."""


@dataclass(frozen=True, kw_only=True)
class EmbeddingMethod(ProjectedMethod):
    """A method whose descriptors are a model's embeddings, which are stored beside the codes.

    A descriptor ends with its window's loudness, which is not hashed.

    Attributes:
        overlap: The share of each window that the next one repeats.
        model_dir: Where the weights were when the index was built.
        sha256: Their digest.
    """

    descriptor_version: ClassVar[int] = 1
    extra: ClassVar[tuple[str, str]]
    """The module that runs the model, and the extra that installs it."""
    dimensions: ClassVar[int] = 256
    whitening: ClassVar[float] = 0.35
    spare_codes: ClassVar[int] = 3
    most_profiled: ClassVar[int] = 100

    bits: int = 512
    neighbours: int = 50
    recall: float = 0.95
    overlap: float = 0.0
    model_dir: str = ""
    sha256: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(overlap=(0, 0.9))

    @property
    @abstractmethod
    def file_names(self) -> Sequence[str]:
        """What the file of weights may be called."""

    @property
    @abstractmethod
    def model(self) -> Model:
        """The model, from `weights_path`."""

    @property
    def step_s(self) -> float:
        """The time from one code to the next."""
        return self.span_s * (1 - self.overlap)

    @property
    def presence_weights(self) -> Sequence[float]:
        """The weights for `scoring.presence`."""
        return presence.EMBEDDINGS

    @property
    def weights_path(self) -> Path:
        """Where the weights are on this machine. Raises BirddbError if they cannot be used."""
        weights.require_extra(*self.extra)
        return weights.locate(self.file_names, self.model_dir, self.sha256)

    def unavailable(self) -> str | None:
        """Say what this machine lacks, if anything."""
        try:
            _ = self.weights_path
        except BirddbError as error:
            return str(error)
        return None

    def equipped(self, model_dir: Path | None, progress: Progress) -> Self:
        """Find the weights for a new index, and note their folder and digest."""
        weights.require_extra(*self.extra)
        named = model_dir or weights.named_folder()
        path = weights.search(
            self.file_names, [model_dir] if model_dir else [named, self.model_dir]
        )
        if path is None and named:
            raise BirddbError(f"{named}: has no {' or '.join(self.file_names)}.")
        path = path or self.fetch(progress)
        return replace(self, model_dir=str(path.parent), sha256=weights.digest(path))

    def fetch(self, progress: Progress) -> Path:
        """Obtain the weights when no folder has them."""
        raise BirddbError(f"Name the folder of {self.file_names[0]} with --model-dir.")

    def describes_like(self, other: object) -> bool:
        """Tell whether another method's descriptors are this one's too."""
        names = "sha256", "overlap", "sample_rate_hz", "span_s"
        return isinstance(other, type(self)) and all(
            getattr(self, name) == getattr(other, name) for name in names
        )

    def prepare(self) -> Fitted:
        """Try the model on a window of noise, to learn its width and to fail early."""
        noise = np.random.default_rng(0).normal(0, 0.1, (1, self._window)).astype(np.float32)
        return {"width": np.array(self.model.embed(noise).shape[1])}

    def width(self, fitted: Fitted) -> int:
        """Return the length of an embedding."""
        return int(fitted["width"])

    def kept_width(self, fitted: Fitted) -> int:
        """Whole descriptors are kept, so that a refit need not run the model again."""
        return self.width(fitted) + 1

    def describe(self, blocks: Iterable[Floats], fitted: Fitted) -> Iterator[Descriptors]:
        """Embed each window that is not silent."""
        parts = self.describe_field(blocks, fitted, workers=1, skip_quiet=False)
        return (whole for (whole,) in parts)

    def describe_field(
        self, blocks: Iterable[Floats], fitted: Fitted, *, workers: int, skip_quiet: bool
    ) -> Iterator[list[Descriptors]]:
        """Embed windows on several cores, and drop any for which the model gives NaN."""
        model, hop = self.model, round(self.step_s * self.sample_rate_hz)

        def embed(batch: tuple[Floats, Floats]) -> Descriptors | None:
            windows, middles = batch
            if skip_quiet:
                heard = eventful(windows, sample_rate_hz=self.sample_rate_hz)
                if not heard.any():
                    return None
                windows, middles = windows[heard], middles[heard]
            levels = loudness(windows, frame=self.sample_rate_hz // 40)
            rows = np.column_stack([model.embed(windows), levels])
            if not (finite := np.isfinite(rows).all(axis=1)).any():
                return None
            # Rounded as they will be stored, so that a refit gives the same codes either way.
            kept = rows[finite].clip(-_HALF_PRECISION, _HALF_PRECISION).astype(np.float16)
            return Descriptors(kept.astype(np.float32), middles[finite] / self.sample_rate_hz)

        batches = sounding_windows(blocks, size=self._window, hop=hop)
        return ([whole] for whole in ordered_map(embed, batches, workers) if whole)

    def with_derived(self, fitted: Fitted) -> Fitted:
        """Codes are never decoded, because the descriptors are at hand."""
        return fitted

    def profile(self, codes: Entries, logits: Floats, fitted: Fitted) -> Floats:
        """Take each dimension's peak in either direction, so that quiet windows dilute nothing."""
        rows = embeddings(codes) * prominence(codes)[:, None] ** _PROMINENCE_IN_PROFILES
        peaks = rows.max(axis=0).clip(min=0), rows.min(axis=0).clip(max=0)
        return resemblance.normalised(np.concatenate(peaks))

    @property
    def _window(self) -> int:
        return round(self.span_s * self.sample_rate_hz)


def embeddings(codes: Entries) -> Floats:
    """Return the stored embeddings, (windows, width)."""
    return codes["descriptor"][:, :-1].astype(np.float32)


def prominence(codes: Entries) -> Floats:
    """Weigh windows up to 1 for the loudest, because the main bird is louder than the others."""
    levels = codes["descriptor"][:, -1].astype(np.float32)
    weights: Floats = np.exp(0.6 * (levels - levels.max()))
    return np.maximum(weights, _FAINTEST)
