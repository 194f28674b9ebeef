"""The frames of an MP3 file, arranged so that libsndfile reads them all.

libsndfile stops at the length that a Xing header states, at a change of format, and at a kilobyte
of damage. With no such header it guesses the length from the first frame's bit rate, and stops
there. Its decoder also prints complaints about whatever is not a frame, so it is given only frames.
"""

import functools
import itertools
import mmap
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from birddb.audio import faults
from birddb.audio.pieces import Part, Piece, Spliced, after_id3, patched

_WIDEST_RATIO_OF_BIT_RATES = 64
_HEADER_BYTES = 4
_FRAMES_TO_BE_SURE = 3
_MISCOUNTED_FRAMES = 4  # Encoders differ on what a Xing header counts.
_FRAMES_BETWEEN_CUTS, _MUTED_FRAMES = 96, 48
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


class Cuts:
    """Views of an unbroken stream that begin part of the way through it.

    The decoder's own seek reads every frame before its target, and prints errors on arrival.
    """

    def __init__(self, data: mmap.mmap, stream: _Stream) -> None:
        self._stream = stream
        (self._run,) = stream.runs
        frames = _frames(data, self._run)
        self._xing = b""
        if stream.stated_frames is not None:
            at, frame = next(frames)
            self._xing = data[at : at + frame.size]
        self._starts = [at for at, _ in itertools.islice(frames, 0, None, _FRAMES_BETWEEN_CUTS)]
        self._samples = _FRAMES_BETWEEN_CUTS * (1_152 if stream.form[0] >= 32_000 else 576)

    @classmethod
    def of(cls, data: mmap.mmap) -> "Cuts | None":
        """Find the cuts of a file, unless it is broken or joined."""
        streams = _streams(data, set())
        return cls(data, streams[0]) if [len(one.runs) for one in streams] == [1] else None

    def before(self, data: mmap.mmap, sample: int) -> tuple[Piece, int] | None:
        """Return a view that has settled by a sample, and its first sample; None near the start."""
        cut = min(sample // self._samples, len(self._starts) - 1) - 1
        if cut < 1:
            return None
        rest = range(self._starts[cut], self._run.stop)
        muted = bytearray()
        for at, frame in itertools.islice(_frames(data, rest), _MUTED_FRAMES):
            # Their sound began before the cut. Nine bits stay, which carry later frames' forward.
            whole = bytearray(data[at : at + frame.size])
            checksum = 0 if whole[1] & 1 else 2
            side = slice(_HEADER_BYTES + checksum + 1, frame.xing_at + checksum)
            whole[side] = bytes([whole[side.start] & 0x80]).ljust(side.stop - side.start, b"\0")
            muted += whole
        parts: list[Part] = [bytes(muted), rest[len(muted) :]]
        if (stated := self._stream.stated_frames) is None:
            return Piece(parts, Overstated), cut * self._samples
        # With the Xing header in front, the decoder trims both ends as it does for the whole.
        xing = bytearray(self._xing)
        _, first = next(_frames(data, self._run))
        struct.pack_into(">I", xing, first.xing_at + 8, stated - cut * _FRAMES_BETWEEN_CUTS)
        if self._stream.size_at is not None:
            struct.pack_into(">I", xing, first.xing_at + 12, (len(xing) + len(rest)) % 2**32)
        return Piece([bytes(xing), *parts]), cut * self._samples


def _frames(data: mmap.mmap, run: range) -> Iterator[tuple[int, _Frame]]:
    at = run.start
    while at < run.stop and (frame := _frame(data[at : at + _HEADER_BYTES])):
        yield at, frame
        at += frame.size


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
