"""Joly et al.'s preprocessing: a spectral gate like SoX's `noisered`, then silences cut short."""

from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from birddb.arrays import Bools, Floats
from birddb.features.spectra import hann, power_of

WINDOW = 2048
HOP = WINDOW // 2

_FULL_STRENGTH = 8.0  # How far the gate is above the noise at amount 1, in natural logs of power.
_QUIETEST_SHARE = 0.25
_DIGITAL_SILENCE = 1e-10  # Under one step of 16-bit audio.
_TAPER = hann(WINDOW)


class Cleaned(NamedTuple):
    """Denoised samples, whether the HOP around each multiple of HOP is kept, and the amount."""

    samples: Floats
    kept: Bools
    amount: float


class NoiseGate:
    """Audio and its noise profile, ready to be gated by any amount from 0 to 1.

    The paper names no sample of noise, so by default the quietest windows serve.
    """

    def __init__(self, samples: Floats, noise: Floats | None = None) -> None:
        self._length = len(samples)
        self._windows = _windows(samples)
        self._power = power_of(self._windows * _TAPER)
        self.energy: Floats = self._power.sum(axis=1)
        self._excess = np.log(self._power + np.float32(1e-30))
        if noise is None:
            sounding = np.flatnonzero(self.energy > _DIGITAL_SILENCE)
            count = 1 + int(_QUIETEST_SHARE * len(sounding))
            quiet = self._excess[sounding[np.argsort(self.energy[sounding])[:count]]]
        else:
            quiet = np.log(power_of(_windows(noise) * _TAPER) + np.float32(1e-30))
        # SoX profiles with no taper and gates with one, which puts its gate this much higher.
        self._excess -= quiet.sum(axis=0) / max(len(quiet), 1) + np.float32(np.log(8 / 3))

    def energy_left(self, amount: float) -> Floats:
        """Return each window's energy after the gate."""
        gains = _gains(self._excess, np.float32(_FULL_STRENGTH * amount))
        left: Floats = np.einsum("ij,ij,ij->i", gains, gains, self._power)
        return left

    def reduced(self, amount: float) -> Floats:
        """Return the samples after the gate."""
        spectra = np.fft.rfft(self._windows, norm="ortho")
        spectra *= _gains(self._excess, np.float32(_FULL_STRENGTH * amount))
        windows: Floats = np.fft.irfft(spectra, norm="ortho") * _TAPER
        return (windows[:-1, HOP:] + windows[1:, :HOP]).ravel()[: self._length]


def clean(samples: Floats, *, least_share: float, silence_db: float, silence_hops: int) -> Cleaned:
    """Reduce noise as strongly as leaves some share of the audio once its silences are cut.

    Args:
        samples: A whole recording, or a long stretch of one.
        least_share: How much must be kept. Less is, only if the rest is digital silence.
        silence_db: How far under the loudest window silence begins.
        silence_hops: How much of each silence is kept.
    """
    gate = NoiseGate(samples)

    def kept(left: Floats, strictness: float = 1) -> Bools:
        threshold = float(gate.energy.max()) * 10 ** (-(silence_db + 80 * (1 - strictness)) / 10)
        return _with_short_silences(left > max(threshold, _DIGITAL_SILENCE), silence_hops)

    amount = _largest(lambda amount: kept(gate.energy_left(amount)).mean() >= least_share)
    left = gate.energy_left(amount)
    # Even the weakest gate leaves too little if one sound is far louder than all the rest.
    strictness = _largest(lambda strictness: kept(left, strictness).mean() >= least_share)
    return Cleaned(gate.reduced(amount), kept(left, strictness), amount)


def _windows(samples: Floats) -> Floats:
    padded = np.pad(samples, (HOP, HOP + -len(samples) % HOP))
    return sliding_window_view(padded, WINDOW)[::HOP]


def _largest(allowed: Callable[[float], object]) -> float:
    """Find the largest value from 0 to 1 that is allowed, to within 1/64, or else 0."""
    if allowed(1):
        return 1
    value = 0.0
    for halving in range(1, 7):
        if allowed(value + 0.5**halving):
            value += 0.5**halving
    return value


def _with_short_silences(loud: Bools, hops: int) -> Bools:
    """Keep what is loud, and up to `hops` of each silence, split between its two ends."""
    spread = np.convolve(loud, np.ones(hops + 1))
    return spread[hops // 2 :][: len(loud)] > 0


@numba.njit(cache=True, nogil=True)
def _gains(excess: Floats, threshold: np.float32) -> Floats:
    """Open or close each bin halfway in each window, and keep lone bins that open closed."""
    gains = np.empty_like(excess)
    half = np.float32(0.5)
    last = np.zeros(excess.shape[1], np.float32)
    now = np.empty_like(last)
    for window in range(len(excess)):
        for at in range(len(now)):
            now[at] = half * (last[at] + np.float32(excess[window, at] >= threshold))
            if now[at] < 1e-6:  # Or it would decay into denormal numbers, which are slow.
                now[at] = 0
        last[:] = now
        for at in range(len(now) - 4):
            around = max(now[at], now[at + 1], now[at + 3], now[at + 4])
            if (
                (around < np.float32(0.1))
                & (now[at + 2] >= half)
                & (now[at + 2] <= np.float32(0.55))
            ):
                last[at + 2] = 0
        gains[window] = last
    return gains
