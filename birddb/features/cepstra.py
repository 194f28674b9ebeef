"""Mel-frequency cepstral coefficients and their speed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from birddb.arrays import Floats

SPEED_FRAMES = 31


def cepstra(powers: Floats, *, count: int, range_db: float) -> Floats:
    """Return the orthonormal DCT-II of levels in dB: (frames, bands) to (frames, count).

    Levels count from the loudest, so gain does not matter, and stop `range_db` under it.
    """
    loudest = max(float(powers.max(initial=0)), 1e-30)
    levels = 10 * np.log10(np.maximum(powers / loudest, np.float32(10 ** (-range_db / 10))))
    bands = powers.shape[1]
    basis = np.cos(np.pi * np.outer(np.arange(bands) + 0.5, np.arange(count)) / bands)
    coefficients: Floats = levels @ (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)
    return coefficients


def speed(rows: Floats) -> Floats:
    """Return each column's least-squares slope around each row, with the ends held level."""
    offsets = np.arange(SPEED_FRAMES, dtype=np.float32) - SPEED_FRAMES // 2
    padded = np.pad(rows, ((SPEED_FRAMES // 2,) * 2, (0, 0)), mode="edge")
    slopes: Floats = sliding_window_view(padded, SPEED_FRAMES, axis=0) @ offsets
    return slopes / (offsets @ offsets)
