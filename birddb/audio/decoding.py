"""Audio from a file or an array, as blocks of mono samples at a chosen rate."""

import hashlib
import itertools
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import ArrayLike

from birddb.arrays import Floats
from birddb.audio.blocks import BLOCK_FRAMES, MOST_CHANNELS, Block
from birddb.audio.recovery import read_blocks
from birddb.errors import InputError, UsageError

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 2_000, 1_536_000
_LOUDEST = 2.0**32  # Float files sometimes hold samples on the scale of 32-bit integers.


@dataclass(frozen=True)
class AudioFacts:
    """What a file's audio is. The digest covers the decoded samples, so tags do not change it."""

    audio_sha256: bytes
    duration_s: float
    sample_rate_hz: int
    channels: int


class AudioFile:
    """An audio file. A fault that leaves no audio is raised as InputError.

    Attributes:
        remark: Once the file has been read to its end, a sentence saying that it was mended or
            read only in part. None if it was sound.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.remark: str | None = None
        self._facts: AudioFacts | None = None

    def blocks(self, sample_rate_hz: int) -> Iterator[Floats]:
        """Decode the file from the start."""
        for rate_hz, alike in itertools.groupby(self._checked(), lambda block: block.rate_hz):
            yield from resampled((mono(b.samples) for b in alike), rate_hz, sample_rate_hz)

    def first_rate_hz(self) -> int:
        """Return the rate at which the file begins, decoding no more than a block."""
        return next(self._checked()).rate_hz

    def facts(self) -> AudioFacts:
        """Describe the audio, decoding it unless that has been done to the end."""
        if self._facts is None:
            for _ in self._checked():
                pass
        assert self._facts is not None
        return self._facts

    def file_sha256(self) -> bytes:
        """Digest the file's bytes, which is much quicker than decoding them."""
        try:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}.") from None

    @property
    def duration_s(self) -> float:
        """The decoded length."""
        return self.facts().duration_s

    def _checked(self) -> Iterator[Block]:
        file_status(self.path)
        digest = hashlib.sha256()
        frames: Counter[tuple[int, int]] = Counter()
        found: set[str] = set()
        for block in read_blocks(self.path, found):
            form = rate_hz, channels = block.rate_hz, block.samples.shape[1]
            check(block, self.path)
            if form not in frames:
                digest.update(f"{rate_hz} Hz, {channels} channels".encode())
            digest.update(block.samples.data)
            frames[form] += len(block.samples)
            yield block
        if not frames:
            raise InputError(f"{self.path}: has a header but no samples.")
        duration_s = sum(count / rate_hz for (rate_hz, _), count in frames.items())
        self._facts = AudioFacts(digest.digest(), duration_s, *next(iter(frames)))
        if found:
            self.remark = (
                f"{self.path}: {', and '.join(sorted(found))}. The {duration_s:.1f} s that could be"
                " decoded were read."
            )


class AudioArray:
    """Samples in memory: (frames,), or two-dimensional with channels along the shorter side."""

    def __init__(self, samples: ArrayLike, sample_rate_hz: int) -> None:
        array = np.asarray(samples)
        if array.ndim == 1:
            array = array[:, None]
        elif array.ndim == 2 and 0 < len(array) < array.shape[1]:
            array = array.T
        if array.ndim != 2 or not 0 < array.shape[1] <= MOST_CHANNELS:
            raise UsageError(f"Samples of shape {np.shape(samples)} are not audio.")
        if array.dtype.kind not in "fi" or not _is_sound(array):
            raise UsageError("Samples must be finite floats or signed integers.")
        if not LOWEST_RATE_HZ <= sample_rate_hz <= HIGHEST_RATE_HZ:
            raise UsageError(_wrong_rate(sample_rate_hz).capitalize())
        self._samples = array
        self._rate_hz = sample_rate_hz
        self.duration_s = len(array) / sample_rate_hz
        self._scale = 1.0
        if array.dtype.kind == "i":  # Wide integers often hold 16-bit samples.
            peak = max(int(array.max(initial=0)), -1 - int(array.min(initial=0)))
            self._scale = 2.0 ** -min(8 * array.itemsize - 1, max(15, peak.bit_length()))

    def blocks(self, sample_rate_hz: int) -> Iterator[Floats]:
        """Give the same blocks that a file with these samples would."""
        blocks = (
            mono(self._samples[start : start + BLOCK_FRAMES].astype(np.float32) * self._scale)
            for start in range(0, len(self._samples), BLOCK_FRAMES)
        )
        return resampled(blocks, self._rate_hz, sample_rate_hz)


def file_status(path: Path) -> os.stat_result:
    """Stat a file that should hold audio, and raise InputError if it cannot."""
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}.") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: not a regular file.")
    if not status.st_size:
        raise InputError(f"{path}: the file is empty.")
    return status


def check(block: Block, path: Path) -> None:
    """Raise InputError unless a block is usable sound."""
    if not LOWEST_RATE_HZ <= block.rate_hz <= HIGHEST_RATE_HZ:
        raise InputError(f"{path}: {_wrong_rate(block.rate_hz)}")
    if not _is_sound(block.samples):
        raise InputError(f"{path}: holds samples that are NaN or infinite.")


def _wrong_rate(rate_hz: float) -> str:
    return f"a sample rate of {rate_hz} is outside {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} hertz."


def _is_sound(samples: Floats) -> bool:
    return not samples.size or -_LOUDEST <= float(samples.min()) <= float(samples.max()) <= _LOUDEST


def mono(block: Floats) -> Floats:
    """Average the channels, turning over any that would cancel the first."""
    channels = block.shape[1]
    if channels == 1:
        return np.ascontiguousarray(block[:, 0])
    energy = np.sqrt(np.einsum("ij,ij->j", block, block))
    opposed = block[:, 0] @ block < -0.5 * energy[0] * energy
    mixed: Floats = block @ (np.where(opposed, -1, 1) / channels).astype(np.float32)
    return mixed


def resampled(blocks: Iterable[Floats], from_hz: int, to_hz: int) -> Iterator[Floats]:
    """Change the rate of a stream, without shifting it in time."""
    if from_hz == to_hz:
        yield from blocks
        return
    stream = soxr.ResampleStream(from_hz, to_hz, 1, dtype="float32")
    for block in blocks:
        yield stream.resample_chunk(np.asarray(block, np.float32))
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)
