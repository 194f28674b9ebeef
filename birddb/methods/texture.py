"""The default method: modulation spectra of log-mel patches. It needs no model weights."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from birddb.arrays import Fitted, Floats
from birddb.features import modulation, spectra
from birddb.features.descriptors import Descriptors
from birddb.methods import presence
from birddb.methods.projected import ProjectedMethod

_WINDOW, _HOP = 384, 128  # 16 ms every 5.3 ms.
_BANDS, _LOW_HZ, _HIGH_HZ = 48, 150, 11_500
_FLOOR_REACH = 640  # 3.4 s.
_FLOOR_MARGIN, _DYNAMIC_RANGE, _GATE = 0.2, 9.5, 1.4  # Natural logs of power: 1 is 4.3 dB.


@dataclass(frozen=True, kw_only=True)
class Texture(ProjectedMethod):
    """The `texture` method."""

    name: ClassVar[str] = "texture"
    descriptor_version: ClassVar[int] = 1
    sample_rate_hz: ClassVar[int] = 24_000
    span_s: ClassVar[float] = modulation.PATCH * modulation.COARSE * _HOP / 24_000
    step_s: ClassVar[float] = modulation.STRIDE * _HOP / 24_000
    dimensions: ClassVar[int] = 80
    whitening: ClassVar[float] = 0.45
    brief_codes: ClassVar[int] = 20
    least_glance: ClassVar[float] = 0.2
    least_support: ClassVar[float] = 3.5
    spare_codes: ClassVar[int] = 50
    presence_weights: ClassVar[Sequence[float]] = presence.TEXTURE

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

    def width(self, fitted: Fitted) -> int:
        """Return the length of a descriptor."""
        return modulation.dimensions(_BANDS)

    def describe(self, blocks: Iterable[Floats], fitted: Fitted) -> Iterator[Descriptors]:
        """Describe each 64 ms in which something stands above the local noise."""
        return (whole for (whole,) in self._layers(blocks, fitted, in_layers=False))

    def describe_field(
        self, blocks: Iterable[Floats], fitted: Fitted, *, workers: int, skip_quiet: bool
    ) -> Iterator[list[Descriptors]]:
        """Also describe apart any two birds that sing at once at different pitches."""
        return self._layers(blocks, fitted, in_layers=True)

    def _layers(
        self, blocks: Iterable[Floats], fitted: Fitted, *, in_layers: bool
    ) -> Iterator[list[Descriptors]]:
        levels = spectra.above_noise(
            spectra.mel_power(blocks, fitted["filters"], hop=_HOP),
            reach=_FLOOR_REACH,
            margin=_FLOOR_MARGIN,
            dynamic_range=_DYNAMIC_RANGE,
        )
        for layers in modulation.describe_levels(levels, gate=_GATE, in_layers=in_layers):
            yield [
                Descriptors(vectors, (frames * _HOP + _WINDOW / 2) / self.sample_rate_hz)
                for vectors, frames in layers
            ]
