"""Random maximum-margin hashing (RMMH), and the projection that can go before it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats


class Affine(NamedTuple):
    """The map `rows @ weights + offsets`."""

    weights: Floats
    offsets: Floats

    def __call__(self, rows: Floats) -> Floats:
        """Apply the map."""
        return rows @ self.weights + self.offsets

    def named(self, name: str) -> Fitted:
        """Return the arrays, to be stored among others."""
        return {name: self.weights, f"{name}_offsets": self.offsets}

    @classmethod
    def among(cls, arrays: Fitted, name: str) -> "Affine":
        """Undo `named`."""
        return cls(arrays[name], arrays[f"{name}_offsets"])


def fit_projection(sample: Floats, *, dimensions: int, whitening: float) -> Affine:
    """Find the principal axes, each divided by its variance to the power `whitening`."""
    mean = sample.mean(axis=0)
    centred = sample - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(sample))
    variances, axes = variances[-dimensions:], axes[:, -dimensions:]
    # A sample from one short sound has axes with no variance, which must not be blown up.
    weights = axes / np.maximum(variances, 1e-4 * variances[-1] + 1e-12) ** whitening
    return Affine(weights.astype(np.float32), (-mean @ weights).astype(np.float32))


def fit_planes(sample: Floats, *, bits: int, points: int = 32, rng: np.random.Generator) -> Affine:
    """For each bit, separate two random halves of `points` random rows by the widest margin."""
    from sklearn.svm import SVC  # Slow to import, and only needed when an index is fitted.

    scale = float(sample.std()) or 1.0
    sides = np.repeat([1, -1], points // 2)
    weights, offsets = [], []
    for _ in range(bits):
        chosen = sample[rng.choice(len(sample), len(sides), replace=False)] / scale
        plane = SVC(kernel="linear", C=10).fit(chosen, sides)
        weights.append(plane.coef_[0] / scale)
        offsets.append(plane.intercept_[0])
    return Affine(np.array(weights, np.float32).T.copy(), np.array(offsets, np.float32))


def codes_of(rows: Floats, planes: Affine) -> Bytes:
    """Return the side of each plane that each row is on: (rows, bits // 8)."""
    return np.packbits(planes(rows) > 0, axis=1)


def unit(rows: Floats) -> Floats:
    """Scale rows to length 1."""
    lengths: Floats = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / (lengths + np.float32(1e-9))


def stacked(parts: Sequence[Floats], dimensions: int, rng: np.random.Generator) -> Floats:
    """Join a sample. A tiny one gets noisy copies, so that a first sound can be fitted."""
    sample, rows = np.vstack([np.zeros((0, dimensions), np.float32), *parts]), 256
    if len(sample) >= rows:
        return sample
    seeds = sample if len(sample) else np.zeros((1, sample.shape[1]), np.float32)
    copies = seeds[rng.integers(len(seeds), size=rows - len(sample))]
    noise = rng.normal(0, 0.3 * (float(seeds.std()) or 1), copies.shape).astype(np.float32)
    return np.vstack([sample, copies + noise])
