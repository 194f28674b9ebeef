"""Joly's offline pruning: a code goes if none of its neighbours has its label.

For each code, one byte of *support* says which of eight folds hold such a neighbour. Zero is the
paper's discrimination score of zero, and clearing a fold's bit gives the pruning without that fold.
"""

import numpy as np

from birddb.arrays import Bools, Bytes, Ints

FOLDS = 8
_LEAST_SUPPORTED = 0.1


def support(neighbours: Ints, fold_bits: Bytes) -> Bytes:
    """Return each code's support.

    Args:
        neighbours: Their recordings, (codes, k), with -1 for one that lacks the codes' label.
        fold_bits: By recording id, its fold's bit. The last is 0.
    """
    bits: Bytes = np.bitwise_or.reduce(fold_bits.take(neighbours), axis=1)
    return bits


def kept(supports: Bytes, *, without_fold: int | None = None) -> Bools:
    """Choose which of one recording's codes stay.

    A recording that is barely supported stays whole. It may be the only example of its species, or
    of that species' call, so pruning it would make the sound unfindable.
    """
    supported = (supports if without_fold is None else supports & ~np.uint8(1 << without_fold)) > 0
    if supported.sum() < _LEAST_SUPPORTED * len(supports):
        return np.ones(len(supports), bool)
    return supported
