"""Parting two sounds that are heard at once at different pitches."""

import numpy as np

from birddb.arrays import Floats, Ints

_POOLED = 8  # Frames.
CELL = 63 * _POOLED
"""The frames that share one parting. It is chosen from them and a cell to either side."""
_NOISE, _LEAST_PEAK = 0.8, 1.5
_MOST_VALLEY, _MOST_CORRELATION = 0.4, 0.5


def parted(levels: Floats) -> list[Floats]:
    """Give the lower and the upper sound, each with all else silenced, or neither if there is one.

    Args:
        levels: (frames, bands) from `spectra.above_noise`.
    """
    partings = _partings(levels)
    if not partings.any():
        return []
    lower, upper = np.zeros_like(levels), np.zeros_like(levels)
    for cell in np.flatnonzero(partings):
        frames, band = slice(cell * CELL, (cell + 1) * CELL), partings[cell]
        lower[frames, :band], upper[frames, band:] = levels[frames, :band], levels[frames, band:]
    return [lower, upper]


def _partings(levels: Floats) -> Ints:
    """Find in each cell the quietest band between two sounds that keep no common time, or 0.

    Harmonics lie apart too, but rise and fall together.
    """
    count, size = -(-len(levels) // CELL), CELL // _POOLED
    found = np.zeros(count, int)
    pooled = levels[: len(levels) // _POOLED * _POOLED].reshape(-1, _POOLED, levels.shape[1])
    excess = np.maximum(np.full(_POOLED, 1 / _POOLED, np.float32) @ pooled - _NOISE, 0)
    for cell in range(count):
        near = excess[max(cell - 1, 0) * size : (cell + 2) * size]
        both = np.minimum(*_peaks_to_either_side(near.max(axis=0, initial=0))) > _LEAST_PEAK
        if both.sum() > 2:
            power = np.square(near).mean(axis=0) + 0.02
            valleys = np.where(both, power / np.minimum(*_peaks_to_either_side(power)), 1)
            if valleys.min() < _MOST_VALLEY:
                low, high = (side - side.mean(axis=0) for side in _peaks_to_either_side(near))
                spreads = np.linalg.norm(low, axis=0) * np.linalg.norm(high, axis=0)
                valleys[(low * high).sum(axis=0) > _MOST_CORRELATION * spreads] = 1
                found[cell] = valleys.argmin() if valleys.min() < _MOST_VALLEY else 0
    return found


def _peaks_to_either_side(values: Floats) -> tuple[Floats, Floats]:
    upward = np.maximum.accumulate(values, axis=-1)
    return upward, np.maximum.accumulate(values[..., ::-1], axis=-1)[..., ::-1]
