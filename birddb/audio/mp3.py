"""The frames of an MP3 file, arranged so that libsndfile reads them all.

libsndfile stops at the length that a Xing header states, at a change of format, and at a kilobyte
of damage. With no such header it guesses the length from the first frame's bit rate, and stops
there. Its decoder also prints complaints about whatever is not a frame, so it is given only frames.
"""

import itertools
import mmap
import re
import struct
from typing import Any

from birddb.audio import faults
from birddb.audio.mpeg import HEADER_BYTES, Stream, frames_in, streams_in
from birddb.audio.pieces import Part, Piece, Spliced, after_id3, patched

_WIDEST_RATIO_OF_BIT_RATES = 64
_MISCOUNTED_FRAMES = 4  # Encoders differ on what a Xing header counts.
_FRAMES_BETWEEN_CUTS, _MUTED_FRAMES = 96, 48


class Overstated(Spliced):
    """Parts that claim to be far longer than they are, so that the guess is never too short."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.size *= _WIDEST_RATIO_OF_BIT_RATES

    def readinto(self, buffer: Any) -> int:
        """Read, and find the true end only when asked for a frame's header.

        The decoder also looks for a tag at the claimed end, and gives up on a last frame that is
        cut short. Both get zeros.
        """
        count = super().readinto(buffer)
        if len(buffer) <= HEADER_BYTES:
            return count
        buffer[count:] = bytes(len(buffer) - count)
        return len(buffer)


def pieces(data: mmap.mmap, found: set[str]) -> list[Piece]:
    """Return the streams of a file that is named, or begins, like an MP3."""
    streams = streams_in(data, found)
    if not streams:  # Layer I or II, a free bit rate, or no audio at all.
        start = after_id3(data)
        if re.search(b"Xing|Info", data[start : start + 64]):
            return [Piece()]
        return [Piece([range(len(data))], Overstated)]
    streams[1:] = [stream for stream in streams[1:] if stream.frames > _MISCOUNTED_FRAMES]
    for stream in streams:
        missing = (stream.stated_frames or 0) - stream.frames
        if missing > _MISCOUNTED_FRAMES and faults.DAMAGED not in found:
            found.add(faults.CUT_SHORT)
    return [_piece(data, stream) for stream in streams]


class Cuts:
    """Views of an unbroken stream that begin part of the way through it.

    The decoder's own seek reads every frame before its target, and prints errors on arrival.
    """

    def __init__(self, data: mmap.mmap, stream: Stream) -> None:
        self._stream = stream
        (self._run,) = stream.runs
        frames = frames_in(data, self._run)
        self._xing = b""
        if stream.stated_frames is not None:
            at, frame = next(frames)
            self._xing = data[at : at + frame.size]
        self._starts = [at for at, _ in itertools.islice(frames, 0, None, _FRAMES_BETWEEN_CUTS)]
        self._samples = _FRAMES_BETWEEN_CUTS * (1_152 if stream.form[0] >= 32_000 else 576)

    @classmethod
    def of(cls, data: mmap.mmap) -> "Cuts | None":
        """Find the cuts of a file, unless it is broken or joined."""
        streams = streams_in(data, set())
        return cls(data, streams[0]) if [len(one.runs) for one in streams] == [1] else None

    def before(self, data: mmap.mmap, sample: int) -> tuple[Piece, int] | None:
        """Return a view that has settled by a sample, and its first sample; None near the start."""
        cut = min(sample // self._samples, len(self._starts) - 1) - 1
        if cut < 1:
            return None
        rest = range(self._starts[cut], self._run.stop)
        muted = bytearray()
        for at, frame in itertools.islice(frames_in(data, rest), _MUTED_FRAMES):
            # Their sound began before the cut. Nine bits stay, which carry later frames' forward.
            whole = bytearray(data[at : at + frame.size])
            checksum = 0 if whole[1] & 1 else 2
            side = slice(HEADER_BYTES + checksum + 1, frame.xing_at + checksum)
            whole[side] = bytes([whole[side.start] & 0x80]).ljust(side.stop - side.start, b"\0")
            muted += whole
        parts: list[Part] = [bytes(muted), rest[len(muted) :]]
        if (stated := self._stream.stated_frames) is None:
            return Piece(parts, Overstated), cut * self._samples
        # With the Xing header in front, the decoder trims both ends as it does for the whole.
        xing = bytearray(self._xing)
        _, first = next(frames_in(data, self._run))
        struct.pack_into(">I", xing, first.xing_at + 8, stated - cut * _FRAMES_BETWEEN_CUTS)
        if self._stream.size_at is not None:
            struct.pack_into(">I", xing, first.xing_at + 12, (len(xing) + len(rest)) % 2**32)
        return Piece([bytes(xing), *parts]), cut * self._samples


def _piece(data: mmap.mmap, stream: Stream) -> Piece:
    first, *others = stream.runs
    if stream.stated_frames is None:
        return Piece(stream.runs, Overstated)
    if stream.size_at is None:
        return Piece(stream.runs)
    size = sum(map(len, stream.runs)).to_bytes(8, "big")[4:]
    is_all = first.start == after_id3(data) and first.stop == len(data)
    if is_all and data[stream.size_at : stream.size_at + 4] == size:
        return Piece()
    return Piece([*patched(first, stream.size_at, size), *others])
