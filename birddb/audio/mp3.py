"""Reading to its end an MP3 that does not state its length.

libsndfile guesses such a file's length from its size and its first frame's bit rate, and stops
there. If the bit rate varies, most of the audio can be lost without a word.
"""

import io
import os
from pathlib import Path
from typing import Any

_WIDEST_RATIO_OF_BIT_RATES = 64
_HEADER_BYTES = 4


def states_length(path: Path) -> bool:
    """Tell whether the first frame, after any ID3v2 tags, is a Xing or Info header."""
    with path.open("rb") as file:
        while (head := file.read(10)).startswith(b"ID3"):
            size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(head[6:])))
            file.seek(size, os.SEEK_CUR)
        first_frame = head + file.read(54)
    return b"Xing" in first_frame or b"Info" in first_frame


class Overstated(io.FileIO):
    """A file that claims to be far longer than it is, so that the guess is never too short."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._size = os.fstat(self.fileno()).st_size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Seek, taking the end to be the claimed one."""
        if whence == os.SEEK_END:
            return super().seek(self._size * _WIDEST_RATIO_OF_BIT_RATES + offset)
        return super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        """Read, and find the true end only when asked for a frame's header.

        The decoder also looks for a tag at the claimed end, and gives up on a last frame that is
        cut short. Both get zeros.
        """
        count = super().readinto(buffer) or 0
        if len(buffer) <= _HEADER_BYTES:
            return count
        buffer[count:] = bytes(len(buffer) - count)
        return len(buffer)
