"""Some seconds of a file, on the clock of `AudioFile.blocks`: as samples, WAV or FLAC."""

import io
import math
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from birddb.arrays import Floats, Ints
from birddb.audio.blocks import BLOCK_FRAMES
from birddb.audio.decoding import AudioFile, mono, resampled
from birddb.audio.seeking import seekable
from birddb.errors import InputError, UsageError

LONGEST_CLIP_S = 600
_LATEST_S = 1e9
_BROWSER_RATES_HZ = 8_000, 96_000  # What the Web Audio standard obliges every browser to take.
_HIGHEST_FLAC_RATE_HZ = 655_350


class Excerpts:
    """Reads stretches of one file in mono. Clips taken in order of start cost one pass at most.

    Attributes:
        rate_hz: The rate of all that it gives, which is the one that the file begins with.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seekable = seekable(path)
        self.rate_hz = self._seekable.rate_hz if self._seekable else AudioFile(path).first_rate_hz()
        self._source: Iterator[Floats] | None = None
        self._held: deque[Floats] = deque()
        self._held_from = self._held_until = 0

    def blocks(self, start_s: float = 0, end_s: float | None = None) -> Iterator[Floats]:
        """Stream a stretch of any length. It stops early where the file does."""
        first, stop = self._frames(start_s, end_s)
        position = first
        for block in self._from(first):
            yield block[: stop - position]
            if (position := position + len(block)) >= stop:
                return
        if position == first:
            raise self._too_late(start_s)

    def samples(self, start_s: float = 0, end_s: float | None = None) -> Floats:
        """Return a stretch of up to `LONGEST_CLIP_S`. It stops early where the file does."""
        first, stop = self._frames(start_s, end_s)
        most = LONGEST_CLIP_S * self.rate_hz + 1
        if end_s is not None and stop - first > most:
            raise self._too_long()
        stop = min(stop, first + most + 1)
        is_far = self._seekable and first > self._held_until + BLOCK_FRAMES
        if self._source is None or first < self._held_from or is_far:
            self._source, self._held = self._from(first), deque()
            self._held_from = self._held_until = first
        while True:
            while self._held and self._held_from + len(self._held[0]) <= first:
                self._held_from += len(self._held.popleft())
            if self._held_until >= stop or (block := self._next()) is None:
                break
            self._held.append(block)
            self._held_until += len(block)
        if not self._held:
            raise self._too_late(start_s)
        if min(stop, self._held_until) - first > most:
            raise self._too_long()
        return np.concatenate(self._held)[first - self._held_from : stop - self._held_from]

    def wav(self, start_s: float = 0, end_s: float | None = None) -> bytes:
        """Return a stretch as 16-bit WAV, at a rate that browsers play."""
        rate_hz = int(np.clip(self.rate_hz, *_BROWSER_RATES_HZ))
        return _encoded(_integers(self._at(rate_hz, start_s, end_s), 16), rate_hz, "WAV", 16)

    def flac(self, start_s: float = 0, end_s: float | None = None) -> bytes:
        """Return a stretch as FLAC, of 24 bits unless 16 lose nothing."""
        rate_hz = min(self.rate_hz, _HIGHEST_FLAC_RATE_HZ)
        if rate_hz > 0xFFFF:  # A frame's header then counts in tens.
            rate_hz -= rate_hz % 10
        samples = _integers(self._at(rate_hz, start_s, end_s), 24)
        return _encoded(samples, rate_hz, "FLAC", 24 if (samples & 0xFFFF).any() else 16)

    def _at(self, rate_hz: int, start_s: float, end_s: float | None) -> Floats:
        blocks = resampled([self.samples(start_s, end_s)], self.rate_hz, rate_hz)
        return np.concatenate(list(blocks))

    def _next(self) -> Floats | None:
        # A source that has raised would seem to have ended, so it is not kept.
        source, self._source = self._source, None
        assert source
        block = next(source, None)
        self._source = source
        return block

    def _from(self, first: int) -> Iterator[Floats]:
        if self._seekable:
            blocks = self._seekable.blocks(first)
            try:
                while True:
                    samples = next(blocks).samples
                    first += len(samples)
                    if len(samples):
                        yield mono(samples)
            except StopIteration as end:
                if end.value:
                    return
            self._seekable = None
        for block in AudioFile(self.path).blocks(self.rate_hz):
            if first < len(block):
                yield block[first:]
            first = max(first - len(block), 0)

    def _frames(self, start_s: float, end_s: float | None) -> tuple[int, int]:
        if not 0 <= start_s < (_LATEST_S if end_s is None else end_s) <= _LATEST_S:
            until = "the end" if end_s is None else f"{end_s} s"
            raise UsageError(
                f"{start_s} s to {until} is no stretch of audio. Give 0 <= start < end."
            )
        first = round(start_s * self.rate_hz)
        return first, max(round((end_s or _LATEST_S) * self.rate_hz), first + 1)

    def _too_late(self, start_s: float) -> InputError:
        return InputError(f"{self.path}: has no audio from {start_s:g} s on.")

    def _too_long(self) -> UsageError:
        return UsageError(f"{self.path}: a clip is at most {LONGEST_CLIP_S} s. Ask for less of it.")


def flac(path: Path, start_s: float = 0, end_s: float | None = None) -> bytes:
    """Cut a stretch of a file as mono FLAC. The same audio always gives the same bytes."""
    return Excerpts(path).flac(start_s, end_s)


def _integers(samples: Floats, bits: int) -> Ints:
    """Round samples into the top bits of 32, turning down any that are far beyond full scale."""
    peak, full = float(np.abs(samples).max(initial=0)), 1 << (bits - 1)
    scaled = samples * np.float32(full / 2 ** math.ceil(math.log2(peak)) if peak > 2 else full)
    return np.array(np.clip(np.rint(scaled), -full, full - 1) * (1 << (32 - bits)), np.int32)


def _encoded(samples: Ints, rate_hz: int, kind: str, bits: int) -> bytes:
    out = io.BytesIO()
    soundfile.write(out, samples, rate_hz, f"PCM_{bits}", format=kind)
    return out.getvalue()
