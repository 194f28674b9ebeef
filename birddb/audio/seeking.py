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
_LOSSY = ("MPEG", "VORBIS", "OPUS")
_EXACT = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")


class Seekable(NamedTuple):
    """A file of one stream, with the length that its header states."""

    path: Path
    piece: Piece
    rate_hz: int
    frames: int
    run_up: int

    def blocks(self, first: int) -> Generator[Block, None, bool]:
        """Decode from a frame on. Return whether the end was reached, and not a fault."""
        position = max(min(first, self.frames) - self.run_up, 0)
        try:
            with opened(self.piece, self.path) as sound:
                if position and not self._seek(sound, position):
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

    def _seek(self, sound: soundfile.SoundFile, position: int) -> bool:
        source = sound.name
        if not isinstance(source, mp3.Mutable):
            return bool(sound.seek(position) == position)
        source.muted, earlier = True, max(position - self.run_up, 0)
        if sound.seek(earlier) != earlier:
            return False
        sound.read(position - earlier, dtype="float32")
        source.muted = False
        return True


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
            if kind == "mp3":
                piece = mp3.mutable(stated, len(data))
        if others or piece is None:
            return None
        with opened(stated, path) as sound:
            if not sound.subtype.startswith(_EXACT + _LOSSY):
                return None
            run_up = _RUN_UP_S * sound.samplerate if sound.subtype.startswith(_LOSSY) else 0
            return Seekable(path, piece, sound.samplerate, sound.frames, run_up)
    except (soundfile.LibsndfileError, OSError):
        return None  # Reading from the start says what is wrong.
