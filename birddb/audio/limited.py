"""A file from a stranger, which may be tiny and decode to hours."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import soundfile

from birddb.audio.blocks import Block
from birddb.audio.decoding import AudioFile
from birddb.errors import InputError

_SAMPLES_A_SECOND = 2 * 48_000
_UNSTATED = 2**62


class TooLongError(InputError):
    """A file decodes to more than was allowed."""


class LimitedFile(AudioFile):
    """A file that is refused once it passes a length, or the samples of that much 48 kHz stereo."""

    def __init__(self, path: Path, longest_s: float) -> None:
        super().__init__(path)
        self._longest_s = longest_s

    def _checked(self) -> Iterator[Block]:
        self._allow(*self._stated())
        duration_s, samples = 0.0, 0
        for block in super()._checked():
            duration_s += len(block.samples) / block.rate_hz
            samples += block.samples.size
            self._allow(duration_s, samples)
            yield block

    def _stated(self) -> tuple[float, int]:
        """Read the header of a format that can hold hours of silence in a few bytes."""
        with contextlib.suppress(OSError, TypeError, soundfile.LibsndfileError):
            with self.path.open("rb") as file:
                if file.read(4) not in (b"fLaC", b"OggS"):
                    return 0, 0
            with soundfile.SoundFile(os.fsencode(self.path)) as sound:
                if sound.frames < _UNSTATED:
                    return sound.frames / sound.samplerate, sound.frames * sound.channels
        return 0, 0

    def _allow(self, duration_s: float, samples: int) -> None:
        if duration_s > self._longest_s + 1e-6:
            raise TooLongError(
                f"{self.path}: is longer than the limit of {self._longest_s:g} s. Send a part of"
                " it, or use the command line."
            )
        if samples > self._longest_s * _SAMPLES_A_SECOND:
            raise TooLongError(
                f"{self.path}: holds more samples than the limit, which is {self._longest_s:g} s of"
                " 48 kHz stereo. Send a part of it, or use the command line."
            )
