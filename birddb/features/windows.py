"""Cutting a stream of samples into the windows that a neural model takes."""

from collections.abc import Iterable, Iterator

import numpy as np

from birddb.arrays import Floats
from birddb.features.activity import SILENCE
from birddb.features.streams import steps

_AT_ONCE = 8
_LOUDEST_FRAMES = 12
_LEAST_NEW_SHARE = 1 / 3


def sounding_windows(
    blocks: Iterable[Floats], *, size: int, hop: int
) -> Iterator[tuple[Floats, Floats]]:
    """Give (windows, size) and the middle of each one's audio, in samples, leaving out silence.

    The last window is padded, and left out if little of it is new. Some models give NaN for any
    stretch of zeros, so all get the same inaudible dither.
    """
    dither = np.random.default_rng(0).uniform(-1e-7, 1e-7, size).astype(np.float32)
    for rows, _, stop, offset in steps(blocks, size=_AT_ONCE * hop, before=0, after=size - hop):
        windows, middles = [], []
        for start in range(0, stop, hop):
            window = rows[start : start + size]
            is_new = offset + start == 0 or len(window) - (size - hop) >= _LEAST_NEW_SHARE * hop
            if is_new and np.ptp(window) > SILENCE:
                windows.append(np.pad(window, (0, size - len(window))) + dither)
                middles.append(offset + start + len(window) / 2)
        if windows:
            yield np.array(windows), np.array(middles)


def loudness(windows: Floats, *, frame: int) -> Floats:
    """Return the natural log of the power in each window's loudest frames, without its rumble."""
    changes = np.diff(windows, axis=1)
    frames = changes[:, : changes.shape[1] // frame * frame].reshape(len(windows), -1, frame)
    powers = np.sort(np.einsum("wft,wft->wf", frames, frames), axis=1)
    loudest: Floats = powers[:, -_LOUDEST_FRAMES:].mean(axis=1) + np.float32(1e-20)
    return np.log(loudest)
