"""Finding the Layer III frames of an MP3 file, and the streams that they make up."""

import functools
import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from birddb.audio import faults
from birddb.audio.pieces import after_id3

HEADER_BYTES = 4
_FRAMES_TO_BE_SURE = 3
_LAYER_3_OR_TAG = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]|ID3[\2-\4]\0")
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
_MPEG_1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG_2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


class Frame(NamedTuple):
    """What a header says. `form` is the rate and whether it is mono; `xing_at` is relative."""

    size: int
    form: tuple[int, bool]
    xing_at: int


@dataclass
class Stream:
    """Frames of one form, in unbroken `runs`, and what any Xing header states of them."""

    form: tuple[int, bool]
    stated_frames: int | None = None
    size_at: int | None = None
    frames: int = 0
    runs: list[range] = field(default_factory=list)


def frames_in(data: mmap.mmap, run: range) -> Iterator[tuple[int, Frame]]:
    """Give each frame of an unbroken run, with its position."""
    at = run.start
    while at < run.stop and (frame := _frame(data[at : at + HEADER_BYTES])):
        yield at, frame
        at += frame.size


def streams_in(data: mmap.mmap, found: set[str]) -> list[Stream]:
    """List a file's streams, adding to `found` the faults that show between their frames."""
    streams: list[Stream] = []
    end = 0
    while (start := _next_frame(data, end)) is not None:
        gap = data[end : min(start, end + 8)]
        frame = _frame(data[start : start + HEADER_BYTES])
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
            frame = _frame(data[end : end + HEADER_BYTES])
        stream.runs.append(range(start, min(end, len(data))))
    if streams and streams[-1].stated_frames is None and end > len(data):
        found.add(faults.CUT_SHORT)
    return streams


def _begun(data: mmap.mmap, at: int, frame: Frame) -> Stream:
    """Start a stream at a frame, with what the frame states if it is a Xing header."""
    xing = at + frame.xing_at
    header = data[xing : xing + 16]
    stated = int.from_bytes(header[8:12], "big")
    if header[:4] in (b"Xing", b"Info") and stated and header[7] & 1:
        # The header's own frame is not among those that it counts.
        return Stream(frame.form, stated, xing + 12 if header[7] & 2 else None, frames=-1)
    return Stream(frame.form)


def _next_frame(data: mmap.mmap, at: int) -> int | None:
    """Find a header that others follow, since any bytes can look like a single one."""
    while hit := _LAYER_3_OR_TAG.search(data, at):
        at = end = hit.start()
        if hit[0].startswith(b"ID3"):
            at = after_id3(data, at)
            continue
        for _ in range(_FRAMES_TO_BE_SURE):
            if not (frame := _frame(data[end : end + HEADER_BYTES])):
                break
            end += frame.size
            if end == len(data):
                return at
        else:
            return at
        at += 1
    return None


@functools.lru_cache(maxsize=4_096)
def _frame(header: bytes) -> Frame | None:
    """Read the header of a Layer III frame."""
    if len(header) < HEADER_BYTES or header[0] != 0xFF or header[1] & 0xE6 != 0xE2:
        return None
    version, is_mono = header[1] >> 3 & 3, header[3] >> 6 == 3
    is_mpeg_1 = version == 3
    kbps = (_MPEG_1_KBPS if is_mpeg_1 else _MPEG_2_KBPS)[header[2] >> 4]
    rate_hz = (44_100, 48_000, 32_000, 0)[header[2] >> 2 & 3] >> (2, 0, 1, 0)[version]
    if version == 1 or not kbps or not rate_hz:
        return None
    size = (144_000 if is_mpeg_1 else 72_000) * kbps // rate_hz + (header[2] >> 1 & 1)
    side_bytes = ((17, 9), (32, 17))[is_mpeg_1][is_mono]
    return Frame(size, (rate_hz, is_mono), HEADER_BYTES + side_bytes)
