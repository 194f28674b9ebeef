"""Where a long recording has nothing to hear."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from birddb.arrays import Bools, Floats
from birddb.features.spectra import power_of
from birddb.features.streams import steps

SILENCE = 1e-5  # A third of one step of 16-bit samples.
_LONGEST_SILENCE_S = 30
_FRAME_S, _HIGH_HZ = 0.0107, 15_000
# Frames and bins to pool, and the power over the noise at which they count.
_PATCHES = (2, 16, 7.0), (6, 4, 7.0), (16, 2, 4.5), (64, 2, 1.8)
_NEARBY_BINS = 24
_STEADY = 3  # The most that noise is taken to stand above nearby bins, or above nearby windows.


class Liveness:
    """Notes, as samples go by, the stretches in which the recorder gave nothing at all."""

    def __init__(self, sample_rate_hz: int) -> None:
        self._rate_hz = sample_rate_hz
        self._dead: list[list[int]] = []

    def watch(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Pass the samples on, a few whole seconds at a time."""
        for rows, _, _, offset in steps(blocks, size=8 * self._rate_hz, before=0, after=0):
            for start in range(0, len(rows), self._rate_hz):
                # A few samples settle it, unless they are all alike.
                if all(np.ptp(rows[start:][:n]) <= SILENCE for n in (64, self._rate_hz)):
                    second = (offset + start) // self._rate_hz
                    if not self._dead or self._dead[-1][1] != second:
                        self._dead.append([second, second])
                    self._dead[-1][1] += 1
            yield rows

    def intervals(self, duration_s: float) -> list[tuple[float, float]]:
        """Return the seconds between the long silences."""
        dead = [edge for a, b in self._dead if b - a > _LONGEST_SILENCE_S for edge in (a, b)]
        edges = [0.0, *map(float, dead), duration_s]
        return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]


def eventful(windows: Floats, *, sample_rate_hz: int) -> Bools:
    """Tell which of some consecutive windows have a click, note or whistle above their noise."""
    size = 2 ** round(np.log2(_FRAME_S * sample_rate_hz))
    frames = windows[:, : windows.shape[1] // size * size].reshape(len(windows), -1, size)
    power = power_of(frames * np.hanning(size).astype(np.float32))
    power = power[..., 1 : round(_HIGH_HZ * size / sample_rate_hz)]
    power = power / _noise(np.median(power[:, ::8], axis=(0, 1)) / np.float32(np.log(2)))
    found = np.zeros(len(windows), bool)
    for length, width, bar in _PATCHES:
        pooled = _pooling(power.shape[1], length).T @ power @ _pooling(power.shape[2], width)
        gust = np.sort(pooled, axis=1)[:, pooled.shape[1] // 2].clip(1, _STEADY)
        found |= (pooled.max(axis=1) > bar * gust).any(axis=1)
    return found


def _noise(usual: Floats) -> Floats:
    """Keep a song that never pauses out of the noise, and put a codec's ragged edge into it."""

    def nearby(values: Floats, bins: int) -> Floats:
        return sliding_window_view(np.pad(values, bins, mode="edge"), 2 * bins + 1)

    noise = np.minimum(usual, _STEADY * np.median(nearby(usual, _NEARBY_BINS), axis=1))
    emptied = 0.5 * np.median(usual[: len(usual) // 2 + 1]) + 1e-16
    floor: Floats = np.maximum(nearby(noise, 1).max(axis=1), emptied)
    return floor


@functools.cache
def _pooling(count: int, size: int) -> Floats:
    """Return the (count, groups) matrix that averages groups of at least `size`."""
    groups = max(count // size, 1)
    members = np.eye(groups, dtype=np.float32)[np.arange(count) * groups // count]
    averaging: Floats = members / members.sum(axis=0)
    return averaging
