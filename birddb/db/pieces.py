"""Cutting blobs into rows that fill PostgreSQL's pages, and joining them again.

The server's own way with long values, TOAST, leaves up to a fifth of its pages empty, costs a
second look-up, and hides where in the file a value lies.
"""

import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any

_PAGE_BYTES = 8_128  # Of 8,192, what the free space map still promises of an emptied page.
_ROW_BYTES = 56  # A row's pointer, header and key, in the wider of the two tables.
_ALIGNMENT = 8


def cut(blobs: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, int, bytes]]:
    """Give keys and numbered pieces. Stored in this order, they fill one page after another."""
    room = _PAGE_BYTES
    for key, blob in blobs:
        start = number = 0
        while start < len(blob):
            if room < 2 * _ROW_BYTES:
                room = _PAGE_BYTES
            piece = blob[start : start + room - _ROW_BYTES]
            yield key, number, piece
            room -= _ROW_BYTES + len(piece) + -len(piece) % _ALIGNMENT
            start, number = start + len(piece), number + 1


def joined(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, bytes]]:
    """Give each key's blob, from rows in any order: a key, what orders its pieces, and a piece.

    Sorting such wide rows would send the server to its disk.
    """
    for key, own in itertools.groupby(sorted(rows), operator.itemgetter(0)):
        yield key, b"".join([row[-1] for row in own])
