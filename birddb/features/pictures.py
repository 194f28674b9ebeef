"""Spectrograms for the eye, of seconds or of hours."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from birddb.arrays import Floats, Ints
from birddb.features.spectra import hann, power_of
from birddb.features.streams import steps

RATE_HZ = 24_000
HIGHEST_HZ = RATE_HZ // 2
_WINDOW = 512
_HOPS = 16, 256
_FRAMES_IN_A_STEP = 1_024
_COLUMNS_A_PIXEL = 2
_LEAST_RANGE_DB, _MOST_RANGE_DB = 20, 50
_RUMBLE_BINS = 12  # Wind and engines, under 560 Hz, would otherwise set the scale.


class Picture(NamedTuple):
    """Ink from 0 to 1 in (height, width), with 0 Hz at the bottom, and the seconds it spans."""

    ink: Floats
    duration_s: float


def picture(blocks: Iterable[Floats], *, width: int, height: int) -> Picture:
    """Draw samples at `RATE_HZ`. A pixel shows the loudest moment in it, so no call is lost."""
    power, count = _pooled(blocks, width)
    levels = 10 * np.log10(_resized(power, width) + np.float32(1e-14))
    return Picture(_resized(_ink(levels).T, height)[::-1], count / RATE_HZ)


def _pooled(blocks: Iterable[Floats], width: int) -> tuple[Floats, int]:
    """Return (columns, bins) of power and the samples' count, pooling more as the stream grows."""
    blocks, head, count = iter(blocks), [], 0
    while count < width * _HOPS[1] and (block := next(blocks, None)) is not None:
        head.append(block)
        count += len(block)
    hop = int(np.clip(count // width, *_HOPS))
    # These centre each window on its own stretch of `hop` samples.
    margin = np.zeros((_WINDOW - hop) // 2, np.float32)
    tail = np.zeros(_WINDOW - len(margin) - 1, np.float32)
    stream = itertools.chain([margin], head, blocks, [tail])
    taper = hann(_WINDOW)
    columns = np.zeros((2 * _COLUMNS_A_PIXEL * width, _WINDOW // 2 + 1), np.float32)
    frames, pool = 0, 1
    for rows, _, _, offset in steps(
        stream, size=_FRAMES_IN_A_STEP * hop, before=0, after=_WINDOW - hop
    ):
        count = offset + len(rows) - len(margin) - len(tail)
        if len(rows) < _WINDOW:
            continue
        power = power_of(sliding_window_view(rows, _WINDOW)[::hop] * taper)
        while frames + len(power) > pool * len(columns):
            halved = np.maximum(columns[::2], columns[1::2])
            columns, pool = np.concatenate([halved, np.zeros_like(halved)]), 2 * pool
        places, starts = np.unique((frames + np.arange(len(power))) // pool, return_index=True)
        columns[places] = np.maximum(columns[places], _maxima(power, starts))
        frames += len(power)
    return columns[: max(-(-frames // pool), 1)], count


def _maxima(rows: Floats, starts: Ints) -> Floats:
    # Several times quicker than `np.maximum.reduceat` along the first axis.
    if len(starts) == len(rows):
        return rows
    return np.stack([part.max(axis=0) for part in np.split(rows, starts[1:])])


def _resized(rows: Floats, count: int) -> Floats:
    """Shrink by keeping the greatest, or stretch by interpolating."""
    if len(rows) >= count:
        return _maxima(rows, np.rint(np.arange(count) * len(rows) / count).astype(np.intp))
    places = np.clip((np.arange(count) + 0.5) * len(rows) / count - 0.5, 0, len(rows) - 1)
    below = places.astype(int)
    share = (places - below).astype(np.float32)[:, None]
    stretched: Floats = rows[below] * (1 - share) + rows[np.ceil(places).astype(int)] * share
    return stretched


def _ink(levels: Floats) -> Floats:
    """Scale decibels from each frequency's own noise, which stays faint, up to the loudest."""
    quiet, usual = np.percentile(levels, [30, 50], axis=0)
    quiet += min(1.3 * np.median(usual - quiet), 4)  # Noise is grainier where less is pooled.
    # Taken across frequencies too, or a note that fills the picture would count as noise.
    floor = np.median(sliding_window_view(np.pad(quiet, 16, mode="edge"), 33), axis=1)
    loudest = np.percentile(levels[:, _RUMBLE_BINS:].max(axis=1), 99)
    above = levels - np.maximum(floor, loudest - _MOST_RANGE_DB)
    reach = max(np.percentile(above[:, _RUMBLE_BINS:].max(axis=1), 97), _LEAST_RANGE_DB)
    ink: Floats = np.clip(above / reach, 0, 1).astype(np.float32) ** 1.3
    return ink
