"""What every descriptor function gives."""

from typing import NamedTuple

from birddb.arrays import Floats


class Descriptors(NamedTuple):
    """Vectors, (count, dimensions), and the middle of each in the original audio, (count,)."""

    vectors: Floats
    times_s: Floats
