"""Modulation spectra: the rhythms and slopes in patches of a spectrogram.

They are Fourier magnitudes, so they ignore where in a patch a note falls.
"""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from birddb.arrays import Floats, Ints
from birddb.features import layers
from birddb.features.streams import Step, steps

PATCH = 64  # Frames.
COARSE = 8  # The second patch averages this many frames into one, and so covers a phrase.
STRIDE = 12  # Frames between descriptors.

_COARSE_WEIGHT = 0.7
_SMOOTHING = 16
_LOUDEST_BANDS = 4
_PEAK_REACH = 125  # Strides.
_SHARE_OF_PEAK = 0.35
_CUT = 0.1
_RATES, _RHYTHM_RATES, _SCALES, _BANDS_POOLED = 16, 12, 14, 4
_SHAPE_WEIGHT = 2.2


def describe_levels(
    levels: Iterable[Floats], *, gate: float, in_layers: bool = False
) -> Iterator[list[tuple[Floats, Ints]]]:
    """Give a descriptor for every STRIDE-th frame in which something sounds, with that frame.

    Each step gives those of the whole sound and then, with `in_layers`, those of any lower and
    upper sound by itself.

    Args:
        levels: Blocks of (frames, bands) from `spectra.above_noise`.
        gate: How far above the noise a frame's loudest bands must be.
        in_layers: Whether to try `layers.parted`.
    """
    reach = (_PEAK_REACH + 1) * STRIDE
    for step in steps(levels, size=4 * reach, before=reach, after=reach):
        whole = _described(step, gate)
        if len(whole[1]):
            parts = layers.parted(step.rows) if in_layers else []
            yield [whole, *(_described(step._replace(rows=rows), gate) for rows in parts)]


def _described(step: Step, gate: float) -> tuple[Floats, Ints]:
    rows, start, stop, offset = step
    active = _active_frames(rows, gate)
    active = active[(start <= active) & (active < stop)]
    if not len(active):
        return np.zeros((0, dimensions(rows.shape[1])), np.float32), active
    coarse = np.pad(rows, ((0, -len(rows) % COARSE), (0, 0)))
    coarse = coarse.reshape(-1, COARSE, rows.shape[1]).mean(axis=1)
    fine_part = _spectra(rows, active)
    coarse_part = _spectra(coarse, active // COARSE) * np.float32(_COARSE_WEIGHT)
    return np.hstack([fine_part, coarse_part]), active + offset


def dimensions(bands: int) -> int:
    """Return the length of a descriptor."""
    return 2 * (_RHYTHM_RATES * bands // _BANDS_POOLED + (2 * _RATES - 1) * _SCALES)


def _active_frames(levels: Floats, gate: float) -> Ints:
    """Pick frames that pass the gate, unless something far louder nearby is the likelier bird."""
    loudest = np.zeros(len(levels), np.float32)
    sounding = levels @ np.ones(levels.shape[1], np.float32) > 0  # Little of a layer is.
    ordered = levels[sounding]
    ordered.sort(axis=1)
    loudest[sounding] = sum(ordered.T[-_LOUDEST_BANDS:]) / _LOUDEST_BANDS
    padded = np.pad(loudest, (_SMOOTHING // 2, _SMOOTHING // 2 - 1))
    loudness = sliding_window_view(padded, _SMOOTHING)[::STRIDE].mean(axis=1)
    peaks = sliding_window_view(np.pad(loudness, _PEAK_REACH), 2 * _PEAK_REACH + 1).max(axis=1)
    return np.flatnonzero(loudness >= np.maximum(gate, _SHARE_OF_PEAK * peaks)) * STRIDE


def _spectra(levels: Floats, centres: Ints) -> Floats:
    """Describe the patch around each centre. Only a few frequencies are kept, so no FFT is used."""
    count, bands = len(centres), levels.shape[1]
    padded = np.pad(levels, ((PATCH // 2, PATCH // 2), (0, 0)))
    patches = sliding_window_view(padded, PATCH, axis=0).transpose(0, 2, 1)[centres]
    patches -= np.float32(_CUT) * patches.max(axis=(1, 2), keepdims=True)
    np.maximum(patches, 0, out=patches)

    # Along time: how fast each band flickers.
    in_time = _fourier(PATCH, _RATES, tapered=True) @ patches
    real, imaginary = in_time[:, :_RHYTHM_RATES], in_time[:, _RATES : _RATES + _RHYTHM_RATES]
    rhythm = np.sqrt(np.square(real) + np.square(imaginary)).reshape(-1, _BANDS_POOLED)
    rhythm = rhythm @ np.ones(_BANDS_POOLED, np.float32)

    # Along frequency too: rising and falling ripples, whatever their pitch.
    in_both = in_time.reshape(-1, bands) @ _fourier(bands, _SCALES, tapered=False).T
    parts = in_both.reshape(count, 2, _RATES, 2, _SCALES).transpose(1, 3, 0, 2, 4)
    (real_real, real_imaginary), (imaginary_real, imaginary_imaginary) = parts.copy()
    falling = np.square(real_real - imaginary_imaginary) + np.square(
        real_imaginary + imaginary_real
    )
    rising = np.square(real_real + imaginary_imaginary) + np.square(real_imaginary - imaginary_real)
    shape = np.sqrt(np.concatenate([falling, rising[:, 1:]], axis=1))

    rhythm, shape = _root_share(rhythm.reshape(count, -1)), _root_share(shape.reshape(count, -1))
    return np.hstack([rhythm, np.float32(_SHAPE_WEIGHT) * shape])


def _root_share(magnitudes: Floats) -> Floats:
    """Make rows of unit length in which the largest magnitudes do not dominate."""
    shares: Floats = magnitudes / (magnitudes.sum(axis=1, keepdims=True) + np.float32(1e-9))
    return np.sqrt(shares)


@functools.cache
def _fourier(length: int, frequencies: int, *, tapered: bool) -> Floats:
    """Return the first rows of a DFT matrix: their real parts, then their imaginary parts."""
    angles = 2 * np.pi * np.outer(np.arange(frequencies), np.arange(length)) / length
    taper = np.hanning(length) if tapered else 1
    return np.array(np.vstack([np.cos(angles), -np.sin(angles)]) * taper, np.float32)
