"""The frames of an MP3 file, arranged so that libsndfile reads them all.

libsndfile stops at the length that a Xing header states, at a change of format, and at a kilobyte
of damage. With no such header it guesses the length from the first frame's bit rate, and stops
there. Its decoder also prints complaints about whatever is not a frame, so it is given only frames.
"""

import functools
import mmap
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from birddb.audio import faults
from birddb.audio.pieces import Piece, Spliced, after_id3, patched

_WIDEST_RATIO_OF_BIT_RATES = 64
_HEADER_BYTES = 4
_FRAMES_TO_BE_SURE = 3
_MISCOUNTED_FRAMES = 4  # Encoders differ on what a Xing header counts.
_LAYER_3_OR_TAG = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]|ID3[\2-\4]\0")
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
_MPEG_1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG_2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


class _Frame(NamedTuple):
    size: int
    form: tuple[int, bool]
    xing_at: int


@dataclass
class _Stream:
    form: tuple[int, bool]
    stated_frames: int | None = None
    size_at: int | None = None
    frames: int = 0
    runs: list[range] = field(default_factory=list)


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
        if len(buffer) <= _HEADER_BYTES:
            return count
        buffer[count:] = bytes(len(buffer) - count)
        return len(buffer)


class Mutable(Spliced):
    """Parts whose frames can be made silent, leaving the bits that they hold for later frames.

    After a seek the decoder meets frames whose bits began before it, and prints errors about them.
    """

    muted = False
    _header = b""

    def readinto(self, buffer: Any) -> int:
        """Read. The decoder asks for a frame's header, and then for its body."""
        count = super().readinto(buffer)
        if self.muted and (frame := _frame(self._header)):
            start = 0 if self._header[1] & 1 else 2  # After any checksum.
            stop = start + frame.xing_at - _HEADER_BYTES
            if stop <= count:
                # The first nine bits stay: they make the decoder carry earlier bits forward.
                ninth = bytes([bytes(buffer[start + 1 : start + 2])[0] & 0x80])
                buffer[start + 1 : stop] = ninth.ljust(stop - start - 1, b"\0")
        self._header = bytes(buffer[:count]) if count == _HEADER_BYTES else b""
        return count


class _OverstatedMutable(Mutable, Overstated):
    pass


def mutable(piece: Piece, size: int) -> Piece:
    """Return the same stream, read through `Mutable`."""
    reader = _OverstatedMutable if piece.reader is Overstated else Mutable
    return Piece(piece.parts or [range(size)], reader)


def pieces(data: mmap.mmap, found: set[str]) -> list[Piece]:
    """Return the streams of a file that is named, or begins, like an MP3."""
    streams = _streams(data, found)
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


def _piece(data: mmap.mmap, stream: _Stream) -> Piece:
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


def _streams(data: mmap.mmap, found: set[str]) -> list[_Stream]:
    streams: list[_Stream] = []
    end = 0
    while (start := _next_frame(data, end)) is not None:
        gap = data[end : min(start, end + 8)]
        frame = _frame(data[start : start + _HEADER_BYTES])
        assert frame
        stream, fresh = streams[-1] if streams else None, _begun(data, start, frame)
        if stream and gap and not gap.startswith(_TAGS) and fresh.stated_frames is None:
            found.add(faults.DAMAGED)
        if (
            stream is None
            or stream.form != frame.form
            or stream.frames == stream.stated_frames
            or None not in (stream.stated_frames, fresh.stated_frames)
        ):
            streams.append(stream := fresh)
        end = start
        while frame and frame.form == stream.form and stream.frames != stream.stated_frames:
            end += frame.size
            stream.frames += 1
            frame = _frame(data[end : end + _HEADER_BYTES])
        stream.runs.append(range(start, min(end, len(data))))
    if streams and streams[-1].stated_frames is None and end > len(data):
        found.add(faults.CUT_SHORT)
    return streams


def _begun(data: mmap.mmap, at: int, frame: _Frame) -> _Stream:
    """Start a stream at a frame, with what the frame states if it is a Xing header."""
    xing = at + frame.xing_at
    header = data[xing : xing + 16]
    stated = int.from_bytes(header[8:12], "big")
    if header[:4] in (b"Xing", b"Info") and stated and header[7] & 1:
        # The header's own frame is not among those that it counts.
        return _Stream(frame.form, stated, xing + 12 if header[7] & 2 else None, frames=-1)
    return _Stream(frame.form)


def _next_frame(data: mmap.mmap, at: int) -> int | None:
    """Find a header that others follow, since any bytes can look like a single one."""
    while hit := _LAYER_3_OR_TAG.search(data, at):
        at = end = hit.start()
        if hit[0].startswith(b"ID3"):
            at = after_id3(data, at)
            continue
        for _ in range(_FRAMES_TO_BE_SURE):
            if not (frame := _frame(data[end : end + _HEADER_BYTES])):
                break
            end += frame.size
            if end == len(data):
                return at
        else:
            return at
        at += 1
    return None


@functools.lru_cache(maxsize=4_096)
def _frame(header: bytes) -> _Frame | None:
    """Read the header of a Layer III frame."""
    if len(header) < _HEADER_BYTES or header[0] != 0xFF or header[1] & 0xE6 != 0xE2:
        return None
    version, is_mono = header[1] >> 3 & 3, header[3] >> 6 == 3
    is_mpeg_1 = version == 3
    kbps = (_MPEG_1_KBPS if is_mpeg_1 else _MPEG_2_KBPS)[header[2] >> 4]
    rate_hz = (44_100, 48_000, 32_000, 0)[header[2] >> 2 & 3] >> (2, 0, 1, 0)[version]
    if version == 1 or not kbps or not rate_hz:
        return None
    size = (144_000 if is_mpeg_1 else 72_000) * kbps // rate_hz + (header[2] >> 1 & 1)
    side_bytes = ((17, 9), (32, 17))[is_mpeg_1][is_mono]
    return _Frame(size, (rate_hz, is_mono), _HEADER_BYTES + side_bytes)
