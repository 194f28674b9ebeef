"""Working through a stream of rows in fixed steps, so that its blocks' ends do not matter."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from birddb.arrays import Floats


class Step(NamedTuple):
    """Some rows with their surroundings. `rows[start:stop]` is the step; `rows[0]` is `offset`."""

    rows: Floats
    start: int
    stop: int
    offset: int


def steps(blocks: Iterable[Floats], *, size: int, before: int, after: int) -> Iterator[Step]:
    """Give each `size` rows in turn, with as many before and after them as the stream has."""
    held: list[Floats] = []
    count = offset = start = 0

    def take(*, final: bool) -> Iterator[Step]:
        nonlocal held, count, offset, start
        rows = np.concatenate(held)
        while start + (1 if final else size + after) <= len(rows):
            yield Step(rows[: start + size + after], start, min(start + size, len(rows)), offset)
            done = max(start + size - before, 0)
            rows, offset, start = rows[done:], offset + done, start + size - done
        held, count = [rows], len(rows)

    for block in blocks:
        held.append(block)
        count += len(block)
        if count >= start + size + after:
            yield from take(final=False)
    if held:
        yield from take(final=True)
