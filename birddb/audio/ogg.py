"""The streams of a chained Ogg file, of which libsndfile reads only the first."""

import mmap
import re
import zlib

from birddb.audio import faults
from birddb.audio.pieces import Piece, stretches

_PAGE = b"OggS\0"
_HEADER_BYTES = 27
_LAST_PAGE_FLAG = 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def pieces(data: mmap.mmap, found: set[str]) -> list[Piece]:
    """Cut the file before each first page, unless it follows another and so plays along with it."""
    firsts = [page.start() for page in re.finditer(_PAGE + b"\x02", data)]
    alongside = {_page_end(data, at) for at in firsts}
    links = stretches([at for at in firsts if at not in alongside], len(data))
    for link in links:
        last = data.rfind(_PAGE, link.start, link.stop)
        if _page_end(data, last) > link.stop or not data[last + 5] & _LAST_PAGE_FLAG:
            found.add(faults.CUT_SHORT)
    return [Piece([link]) for link in links] if len(links) > 1 else [Piece()]


def is_intact(data: mmap.mmap) -> bool:
    """Tell whether the pages are in sequence and pass their checksums, so that none is skipped."""
    at = number = 0
    while at < len(data):
        page = data[at : _page_end(data, at)]
        # Ogg's CRC is zlib's with the bits in the other order, and no inversion.
        blanked = (page[:22] + bytes(4) + page[26:]).translate(_MIRRORED)
        checksum = zlib.crc32(blanked, 0xFFFF_FFFF) ^ 0xFFFF_FFFF
        expected = number.to_bytes(4, "little") + checksum.to_bytes(4, "big").translate(_MIRRORED)
        if page[18:26] != expected:
            return False
        at, number = at + len(page), number + 1
    return True


def _page_end(data: mmap.mmap, at: int) -> int:
    table = at + _HEADER_BYTES
    segments = sum(data[table - 1 : table])
    return table + segments + sum(data[table : table + segments])
