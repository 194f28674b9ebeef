"""The streams of a FLAC file, and views of them that libsndfile reads past their stated length."""

import mmap
import re

from birddb.audio.pieces import Piece, patched, stretches

# The marker, and the header of the STREAMINFO block that always follows it.
_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_LENGTH_AT = 21  # The sample count is the 36 bits that begin in the middle of this byte.
_NUMBER = rb"[\0-\x7f]|[\xc2-\xfe][\x80-\xbf]{1,6}"
_FRAME_BYTES = 1 << 16
_SMALL_BYTES = 1 << 20


def pieces(data: mmap.mmap) -> list[tuple[Piece, Piece]]:
    """Return each stream as it stands, and as if its header gave no length."""
    streams = stretches([start.start() for start in _START.finditer(data)], len(data))
    return [(Piece([one] if len(streams) > 1 else ()), _unstated(data, one)) for one in streams]


def only_piece(data: mmap.mmap) -> Piece | None:
    """Return a file's stream as if its header gave no length, or None if it has several."""
    if _START.match(data) and _counts_up(data):
        return _unstated(data, range(len(data)))
    views = pieces(data)
    return views[0][1] if len(views) == 1 else None


def _unstated(data: mmap.mmap, stream: range) -> Piece:
    at = stream.start + _LENGTH_AT
    return Piece(patched(stream, at, bytes([sum(data[at : at + 1]) & 0xF0, 0, 0, 0, 0])))


def _counts_up(data: mmap.mmap) -> bool:
    """Tell from some frames' numbers that no second stream begins, without reading gigabytes."""
    first, is_last = 4, False
    while not is_last and first < len(data):
        is_last = data[first] >= 0x80
        first += 4 + int.from_bytes(data[first + 1 : first + 4], "big")
    size = len(data) - first
    if size < _SMALL_BYTES:
        return False
    # A frame's number is coded as in UTF-8, so numbers sort as their bytes do.
    frame = re.compile(re.escape(data[first : first + 3]) + rb"(?s:.)(" + _NUMBER + rb")")
    # They crowd towards the ends, where a short stream could be.
    reaches = [int(size * 0.8**step) for step in range(1, 100)]
    places = [first + n for n in reaches] + [len(data) - n for n in reaches if n > _FRAME_BYTES]
    hits = [frame.search(data, at, at + _FRAME_BYTES) for at in sorted(places)]
    numbers = [hit[1] for hit in hits if hit]
    return all(hits) and numbers == sorted(numbers)
