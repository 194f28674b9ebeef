"""Spectrograms of a stream, and what stands above their noise."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from birddb.arrays import Floats
from birddb.features.streams import steps

SILENT_POWER = 1e-13
"""The noise of 16-bit samples in one band, in the units of `mel_power`."""

_FRAMES_IN_A_STEP = 512
_FLOOR_FRAMES = 128
_FLOOR_SKIP = 8
_HELD_NOTE = 4.5  # Steady noise never has its median this far above its quietest eighth.


def hann(size: int) -> Floats:
    """Return the periodic Hann window, of which half-overlapping copies add up to 1."""
    return np.hanning(size + 1)[:-1].astype(np.float32)


def power_of(tapered: Floats) -> Floats:
    """Return the power in each frequency bin of frames that lie along the last axis."""
    spectra = np.fft.rfft(tapered, norm="forward")
    power: Floats = np.square(spectra.real) + np.square(spectra.imag)
    return power


def mel_filters(
    *, sample_rate_hz: int, window: int, bands: int, low_hz: float, high_hz: float
) -> Floats:
    """Return triangular filters that each average their bins: (window // 2 + 1, bands)."""
    import librosa  # Only needed when an index is fitted.

    # Not `librosa.filters.mel`, whose import compiles for ten seconds in a new installation.
    edges = librosa.mel_frequencies(bands + 2, fmin=low_hz, fmax=high_hz, htk=True)
    bins = librosa.fft_frequencies(sr=sample_rate_hz, n_fft=window)
    triangles = [np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    filters = np.stack(triangles, axis=1, dtype=np.float32)
    return np.array(filters / np.maximum(filters.sum(axis=0, dtype=float), 1e-30), np.float32)


def mel_power(blocks: Iterable[Floats], filters: Floats, *, hop: int) -> Iterator[Floats]:
    """Give (frames, bands) of power. Frame i is a Hann window from sample i * hop."""
    window = 2 * (len(filters) - 1)
    taper = hann(window)
    for_both_parts = np.repeat(filters, 2, axis=0)  # The real and the imaginary.
    for rows, _, _, _ in steps(blocks, size=_FRAMES_IN_A_STEP * hop, before=0, after=window - hop):
        if len(rows) >= window:
            # Without `norm`, NumPy works in double precision and takes twice as long.
            spectra = np.fft.rfft(sliding_window_view(rows, window)[::hop] * taper, norm="forward")
            parts = spectra.view(np.float32)
            yield np.square(parts, out=parts) @ for_both_parts


def above_noise(
    powers: Iterable[Floats], *, reach: int, margin: float, dynamic_range: float
) -> Iterator[Floats]:
    """Give the natural log of each band's power over its local noise floor, or 0 if under it.

    The floor is the band's median nearby. It never lies far below the loudest sound nearby, so
    that a close, clean recording looks like a distant one, whose faint parts are lost.

    Args:
        powers: Blocks of (frames, bands).
        reach: How many frames to either side count as nearby; a multiple of 128.
        margin: How far above the floor a level starts.
        dynamic_range: The most that a level can stand above the floor.
    """
    logs = (np.log(power + np.float32(SILENT_POWER)) for power in powers)
    for rows, start, stop, _ in steps(logs, size=8 * _FLOOR_FRAMES, before=reach, after=reach):
        levels = rows[start:stop].copy()
        sparse = np.ascontiguousarray(rows[::_FLOOR_SKIP].T)
        for first in range(start, stop, _FLOOR_FRAMES):
            since, until = max(first - reach, 0), first + _FLOOR_FRAMES + reach
            nearby = np.sort(sparse[:, since // _FLOOR_SKIP : until // _FLOOR_SKIP], axis=1)
            last = nearby.shape[1] - 1
            # A note held for over half of the time would be its own median.
            floor = np.minimum(nearby[:, last // 2], nearby[:, last // 8] + _HELD_NOTE)
            floor = np.maximum(floor, nearby[:, last].max() - dynamic_range)
            levels[first - start :][:_FLOOR_FRAMES] -= floor + margin
        yield np.maximum(levels, 0, out=levels)
