"""Decoding from the middle of a file, where that gives what decoding from its start would."""

import functools
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import soundfile

from birddb.audio import flac, mp3, ogg
from birddb.audio.blocks import Block
from birddb.audio.decoding import check, file_status
from birddb.audio.pieces import Piece, mapped
from birddb.audio.recovery import kind_of, opened, pieces_of, until_fault

_RUN_UP_S = 2  # A lossy frame depends on those before it.
_LOSSY = ("VORBIS", "OPUS")
_EXACT = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")


class Seekable(NamedTuple):
    """A file of one stream, with the length that its header states."""

    path: Path
    piece: Piece
    rate_hz: int
    frames: int
    run_up: int = 0
    cuts: mp3.Cuts | None = None

    def blocks(self, first: int) -> Generator[Block, None, bool]:
        """Decode from a frame on. Return whether the end was reached, and not a fault."""
        try:
            piece, position = self._before(first)
            with opened(piece, self.path) as sound:
                if position and not self.cuts and sound.seek(position) != position:
                    return False
                decoded = until_fault(sound)
                try:
                    while True:
                        block = next(decoded)
                        check(block, self.path)
                        yield block._replace(samples=block.samples[max(first - position, 0) :])
                        position += len(block.samples)
                except StopIteration as end:
                    return not end.value or position >= self.frames
        except (soundfile.LibsndfileError, OSError):
            return first >= self.frames

    def _before(self, first: int) -> tuple[Piece, int]:
        """Return what to decode, and the frame from which to decode it."""
        if not self.cuts:
            return self.piece, max(min(first, self.frames) - self.run_up, 0)
        with mapped(self.path) as data:
            return self.cuts.before(data, first) or (self.piece, 0)


def seekable(path: Path) -> Seekable | None:
    """Prepare to seek in a file, unless it has to be read from its start."""
    status = file_status(path)
    return _examined(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(maxsize=64)  # An MP3 or Ogg file is read through to find its frames.
def _examined(path: Path, _version: object) -> Seekable | None:
    try:
        with mapped(path) as data:
            kind = kind_of(data, path.suffix.lower())
            if kind in ("mp4", "aac") or (kind == "ogg" and not ogg.is_intact(data)):
                return None
            stated, *others = pieces_of(data, kind, set())
            piece = flac.only_piece(data) if kind == "flac" else stated
            cuts = mp3.Cuts.of(data) if kind == "mp3" else None
        if others or piece is None:
            return None
        with opened(stated, path) as sound:
            if cuts:
                return Seekable(path, piece, sound.samplerate, sound.frames, cuts=cuts)
            if not sound.subtype.startswith(_EXACT + _LOSSY):
                return None
            run_up = _RUN_UP_S * sound.samplerate if sound.subtype.startswith(_LOSSY) else 0
            return Seekable(path, piece, sound.samplerate, sound.frames, run_up)
    except (soundfile.LibsndfileError, OSError):
        return None  # Reading from the start says what is wrong.
