"""The kernel that measures queries against blocks of codes.

A bucket's codes are kept a bit to a row, XORed with its *pivot*, and so is each query that visits
it. With `shared` the ones that they then have in common,

    sum = 1 + the code's zeros + 2 * shared
    total = 1 + the query's ones + all bits
    distance = total - sum

So a search adds up only the rows in which the query differs from the pivot, about a third of them.
A lane with no code has a sum of 0.

Numba renews a cached kernel only when the text of its own file changes. So this file and `hamming`
each note a digest of the modules that are compiled into them, which a test keeps true.

Digest of `nearest` and `simd`: 4e4c02a967e9
"""

from typing import NamedTuple

import numba
import numpy as np

from birddb.arrays import Bools, Bytes, Ints
from birddb.index.nearest import (
    FAR,
    Nearest,
    collect,
    forget,
    inline,
    inner,
    mark_within,
    none_met,
    write_out,
)
from birddb.index.simd import (
    AT_ONCE,
    DIGITS,
    WORDS,
    add_rows,
    copy_eight,
    count_bits,
    lowest_bit,
    prefetch,
)

BLANK = DIGITS
"""A block's row of zeros. The digits of 1 + each code's zeros come before, and its bits after."""
QUERIES_AT_ONCE = 256
_SEEDED = 64  # The most blocks from which a query's first limit is found.
_TILE = 16  # Blocks that stay in the cache while all their queries pass.
_LEAD, _PACE = 8, 24  # How many tiles ahead memory is read, and by how many lines for each sum.
_LINE = 8  # Words in a line of the cache.
_ONES = WORDS * np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, stable=True).astype("i4")


class _Job(NamedTuple):
    """The arguments of `scan`, with room for a query's `chosen` rows and for some blocks' sums."""

    rows: Ints
    spans: Ints
    pivots: Bytes
    queries: Bytes
    firsts: Ints
    visits: Ints
    chosen: Ints
    sums: Ints


@numba.njit(cache=True, nogil=True)
def scan(
    table: tuple[Ints, Ints, Bytes, Ints],
    queries: Bytes,
    route: tuple[Ints, Ints],
    excluded: tuple[Bools, Ints],
    found: tuple[Ints, Bytes],
) -> None:
    """Find the neighbours of up to QUERIES_AT_ONCE queries.

    Args:
        table: The blocks, (any, rows, WORDS); each bucket's range of them; its pivot; slots' tags.
        queries: Codes.
        route: Each query's likeliest bucket, or -1. Then each bucket times QUERIES_AT_ONCE plus a
            query that visits it, in the order that settles ties.
        excluded: `barred` and `own`, as in `Nearest`.
        found: The slots and distances to fill in, (queries, k).
    """
    (rows, spans, pivots, tags), (firsts, visits), (slots, distances) = table, route, found
    chosen = np.empty(8 * queries.shape[1] + AT_ONCE, np.int32)
    sums = np.empty((_SEEDED, DIGITS + 1, WORDS), np.int64)
    job = _Job(rows, spans, pivots, queries, firsts, visits, chosen, sums)
    nearest = none_met(len(queries), slots.shape[1], tags, excluded[0], excluded[1])
    _seed(job, nearest)
    _sweep(job, _tiles(job), nearest)
    write_out(nearest, slots, distances)


@inline
def _choose(job: _Job, query: int, prefix: int) -> tuple[int, int]:
    """List the rows in which a query differs from a pivot. Return their number and the total."""
    ones, width = 0, job.queries.shape[1]
    for byte in range(width):
        differs = job.queries[np.uint64(query), byte] ^ job.pivots[np.uint64(prefix), byte]
        copy_eight(_ONES, 8 * differs, WORDS * (BLANK + 1 + 8 * byte), job.chosen, ones)
        ones += count_bits(np.int64(differs))
    for spare in range(AT_ONCE):
        job.chosen[np.uint64(ones + spare)] = WORDS * BLANK
    return ones, 1 + ones + 8 * width


@inner
def _seed(job: _Job, nearest: Nearest) -> None:
    """Collect only the nearest in each query's first blocks. Finding their limit costs less."""
    rows, sums, limit = job.rows, job.sums, FAR // 8
    for query, prefix in enumerate(job.firsts):
        if prefix < 0:
            continue
        start = job.spans[prefix, 0]
        size = min(job.spans[prefix, 1] - start, _SEEDED)
        ones, total = _choose(job, query, prefix)
        for at in range(size):
            add_rows(rows, (start + at) * rows.shape[1], job.chosen, ones, sums, at)
        wanted = nearest.k
        while True:
            limit = _mark_enough(sums, size, total, wanted, limit)
            for at in range(size):
                collect(nearest, query, start + at, sums, at, total, limit)
            if limit == FAR or nearest.limits[query] < FAR:
                break
            forget(nearest, query)  # Too many were excluded.
            wanted *= 4


@inline
def _mark_enough(sums: Ints, size: int, total: int, wanted: int, guess: int) -> int:
    """Mark the codes within the least limit that holds so many, and return that limit."""
    low, high, step = 0, FAR, 1
    while True:
        if not low < guess < high:
            guess = (low + high + 1) // 2
        marked = 0
        for at in range(size):
            marked += mark_within(sums, at, total, guess)
        if guess == high or (marked >= wanted and guess == low + 1):
            return guess
        if marked >= wanted:
            high, guess = guess, guess - step
        else:
            low, guess = guess, guess + step
        step *= 2


@inline
def _tiles(job: _Job) -> Ints:
    """Cut what `_seed` leaves into ranges of blocks, each with its range of the visits."""
    spans, visits = job.spans, job.visits
    tiles = np.empty((len(visits) + 1, 4), np.int64)
    count = first = 0
    while first < len(visits):
        prefix, end = visits[first] // QUERIES_AT_ONCE, first + 1
        is_seeded = job.firsts[visits[first] % QUERIES_AT_ONCE] == prefix
        while (
            end < len(visits)
            and visits[end] // QUERIES_AT_ONCE == prefix
            and (job.firsts[visits[end] % QUERIES_AT_ONCE] == prefix) == is_seeded
        ):
            end += 1
        for start in range(spans[prefix, 0] + _SEEDED * is_seeded, spans[prefix, 1], _TILE):
            if count == len(tiles):
                tiles = np.concatenate((tiles, tiles))
            tiles[count, 0], tiles[count, 1] = start, min(start + _TILE, spans[prefix, 1])
            tiles[count, 2], tiles[count, 3] = first, end
            count += 1
        first = end
    return tiles[:count]


@inner
def _sweep(job: _Job, tiles: Ints, nearest: Nearest) -> None:
    """Read each tile once for all its queries, while memory sends the next."""
    rows, visits, sums = job.rows, job.visits, job.sums
    block_words = rows.shape[1] * WORDS
    coming = word = last_word = 0
    for tile in range(len(tiles)):
        start, size = tiles[tile, 0], tiles[tile, 1] - tiles[tile, 0]
        if coming <= tile:
            coming, word, last_word = tile + 1, 0, 0
        for visit in range(tiles[tile, 2], tiles[tile, 3]):
            prefix, query = visits[visit] // QUERIES_AT_ONCE, visits[visit] % QUERIES_AT_ONCE
            if word >= last_word and coming < min(tile + _LEAD, len(tiles)):
                word, last_word = tiles[coming, 0] * block_words, tiles[coming, 1] * block_words
                coming += 1
            ones, total = _choose(job, query, prefix)
            limit, marked = nearest.limits[np.uint64(query)], 0
            for at in range(size):  # No branch on the marks, so that these overlap.
                if word < last_word:
                    for line in range(_PACE):
                        prefetch(rows, word + line * _LINE)
                    word += _PACE * _LINE
                add_rows(rows, (start + at) * rows.shape[1], job.chosen, ones, sums, at)
                marked |= int(mark_within(sums, at, total, limit) > 0) << at
            while marked:
                at = lowest_bit(marked)
                marked &= marked - 1
                collect(nearest, query, start + at, sums, at, total, limit)
