"""All the audio that can be had from a file, and what is wrong with it."""

import contextlib
import functools
import mmap
import os
import re
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from birddb.audio import faults, flac, m4a, mp3, ogg, wav
from birddb.audio.blocks import BLOCK_FRAMES, MOST_CHANNELS, Block
from birddb.audio.pieces import Piece, after_id3, mapped
from birddb.errors import InputError

_UNSTATED = 2**63 - 1
_FLAC_FRAME_SAMPLES = 4_096
_LONGEST_DAMAGE_S = 600
_OTHER_MARKERS = (b"FORM", b"RF64", b"riff", b"RIFX", b"caff", b".snd")
# libsndfile shortens an overstated length in silence, except for such a line in its log.
_OVERSTATED = re.compile(r"(?m)^ *(?:data|SSND|riff|Riff size) : (\d+) \(should be (\d+)\)")

_Decoder = Callable[[Path, set[str]], Iterator[Block]]


class _ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile seeks after each read where it can, which upsets the MP3 decoder's state.
        return False


def read_blocks(path: Path, found: set[str]) -> Iterator[Block]:
    """Decode a file, adding its `faults` to `found`. Raise InputError if it has no audio."""
    failure, has_audio = None, False
    try:
        with mapped(path) as data:
            decoders = _decoders(data, path.suffix.lower(), found)
        if len(decoders) > 1:
            found.add(faults.JOINED)
        for decode in decoders:
            try:
                for block in decode(path, found):
                    has_audio = True
                    yield block
            except soundfile.LibsndfileError as error:
                failure = error
                found.add(faults.DAMAGED)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if failure and not has_audio:
        cause = failure.error_string.removeprefix("Error : ").rstrip(".")
        if failure.code == 7:  # "Does not exist": its word for a bad MP3.
            cause = "No audio found"
        raise InputError(
            f"{path}: cannot be decoded ({cause}). It may be damaged, or not WAV, FLAC, MP3 or Ogg."
        )


def _decoders(data: mmap.mmap, suffix: str, found: set[str]) -> list[_Decoder]:
    """Return a decoder for each of the file's streams."""
    kind = kind_of(data, suffix)
    if kind in ("mp4", "aac"):
        return [lambda path, found: m4a.read_blocks(path, kind, found)]
    if kind == "flac" and (views := flac.pieces(data)):
        return [functools.partial(_flac_blocks, *view) for view in views]
    return [functools.partial(_plain_blocks, piece) for piece in pieces_of(data, kind, found)]


def kind_of(data: mmap.mmap, suffix: str) -> str:
    """Name a file's format, if it is one that needs care. Its first bytes outrank its name."""
    start = after_id3(data)
    head = data[start : start + 8]
    if head[4:] == b"ftyp":
        return "mp4"
    if re.match(rb"\xff[\xf0\xf1\xf8\xf9]", head):
        return "aac"
    if head.startswith(b"RIFF"):
        return "other" if start else "wav"
    if kind := {b"fLaC": "flac", b"OggS": "ogg"}.get(head[:4]):
        return kind
    is_mp3 = head[:1] == b"\xff" or ((start or suffix == ".mp3") and head[:4] not in _OTHER_MARKERS)
    return "mp3" if is_mp3 else "other"


def pieces_of(data: mmap.mmap, kind: str, found: set[str]) -> list[Piece]:
    """Return the streams of a file that libsndfile reads without help once they are open."""
    split = {"wav": wav.pieces, "ogg": ogg.pieces, "mp3": mp3.pieces}.get(kind)
    return split(data, found) if split else [Piece()]


@contextlib.contextmanager
def opened(piece: Piece, path: Path) -> Iterator[soundfile.SoundFile]:
    """Open one stream of a file for decoding."""
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(piece.reader(path, piece.parts)) if piece.parts else None
        try:
            sound = _ForwardFile(source or os.fsencode(path))
        except TypeError:  # soundfile's answer to a name that ends in .raw.
            raise soundfile.LibsndfileError(1) from None
        yield stack.enter_context(sound)


def until_fault(sound: soundfile.SoundFile) -> Generator[Block, None, Exception | None]:
    """Give the blocks from here on, with what the last had before a fault, and return the fault."""
    size = BLOCK_FRAMES if sound.channels <= MOST_CHANNELS else BLOCK_FRAMES // 16
    # What most recorders write. NumPy converts it three times as fast, to the same floats.
    is_16_bit = sound.subtype == "PCM_16" and sound.format != "FLAC"
    position, fault = _position(sound), None
    while not fault:
        samples = np.empty((size, sound.channels), np.int16 if is_16_bit else np.float32)
        try:
            count = len(sound.read(out=samples))
        except soundfile.LibsndfileError as error:
            count, fault = _position(sound) - position, error
        if count <= 0:
            break
        position += count
        read: NDArray[Any] = samples[:count]
        yield Block(read * np.float32(2**-15) if is_16_bit else read, sound.samplerate)
    return fault


def _position(sound: soundfile.SoundFile) -> int:
    try:
        return int(sound.tell())
    except soundfile.LibsndfileError:  # A codec that cannot seek cannot tell either.
        return 0


def _plain_blocks(piece: Piece, path: Path, found: set[str]) -> Iterator[Block]:
    with opened(piece, path) as sound:
        sizes = _OVERSTATED.search(sound.extra_info)
        if sizes and int(sizes[1]) > int(sizes[2]):
            found.add(faults.CUT_SHORT)
        if error := (yield from until_fault(sound)):
            raise error
        if (
            sound.format == "OGG"
            and sound.tell() + sound.samplerate / 50 < sound.frames < _UNSTATED
        ):
            found.add(faults.DAMAGED)


def _flac_blocks(piece: Piece, unstated: Piece, path: Path, found: set[str]) -> Iterator[Block]:
    """Read on wherever the decoder stops. FLAC numbers its samples, so times can be kept."""
    with opened(piece, path) as sound:
        error = yield from until_fault(sound)
        position, stated, rate_hz = sound.tell(), sound.frames, sound.samplerate
    reach = _LONGEST_DAMAGE_S * rate_hz if error and position != stated else 0
    gap = 0
    while gap <= reach:
        with contextlib.suppress(soundfile.LibsndfileError), opened(unstated, path) as sound:
            sound.seek(position + gap)
            if len(first := sound.read(1, dtype="float32", always_2d=True)):
                found.add(faults.SILENCED if gap else faults.UNDERSTATED)
                for done in range(0, gap, BLOCK_FRAMES):
                    shape = min(gap - done, BLOCK_FRAMES), sound.channels
                    yield Block(np.zeros(shape, np.float32), rate_hz)
                yield Block(first, rate_hz)
                error = yield from until_fault(sound)
                position, gap = sound.tell(), 0
                reach = _LONGEST_DAMAGE_S * rate_hz if error else 0
        gap += max(_FLAC_FRAME_SAMPLES, gap // 4)
    if error and not position:
        raise error
    if position < stated and (error or stated != _UNSTATED):
        found.add(faults.CUT_SHORT)
