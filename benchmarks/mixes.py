"""Clips mixed at known times into the empty stretches of a soundscape."""

import numpy as np
import soundfile
import soxr
from common import read_rows

RATE_HZ = 32_000
_LABELLED_S = 5
_FADE = RATE_HZ // 20


def read(path):
    samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate_hz, RATE_HZ)


def labelled_windows(soundscape):
    """The seconds in which the table beside a soundscape names a bird."""
    rows = read_rows(soundscape.with_name(f"{soundscape.stem}-labels.csv"))
    ends_s = [int(row["seconds"]) for row in rows if row["bird"] != "nocall"]
    return [(end_s - _LABELLED_S, end_s) for end_s in ends_s]


def empty_half(soundscape, half):
    """The first (0) or second (1) half, without its labelled windows."""
    samples = read(soundscape)
    kept = (np.arange(len(samples)) >= len(samples) // 2) == half
    for start_s, end_s in labelled_windows(soundscape):
        kept[start_s * RATE_HZ : end_s * RATE_HZ] = False
    return samples[kept]


def loudest(clip, seconds):
    """The stretch of a clip that has the most energy, apart from rumble."""
    size = round(seconds * RATE_HZ)
    if len(clip) <= size + 1:
        return clip
    energy = np.cumsum(np.square(np.diff(clip), dtype=float))
    return clip[np.argmax(energy[size:] - energy[:-size]) :][:size]


def mix(background, clips, rng, *, apart_s=10):
    """Lay clips over each other, each 0 to 20 dB above a stretch of the background.

    Levels are mean powers. Returns the samples, and each clip's start and end in seconds.
    """
    starts = [round((apart_s / 2 + rng.uniform(0, 3)) * RATE_HZ) for _ in clips]
    length = max(start + len(clip) for start, clip in zip(starts, clips, strict=True))
    length += apart_s * RATE_HZ // 2
    noise = background[rng.integers(len(background) - length) :][:length]
    mixed, spans = noise.copy(), []
    for start, clip in zip(starts, clips, strict=True):
        lay(mixed[start:], clip, noise, rng)
        spans.append((start / RATE_HZ, (start + len(clip)) / RATE_HZ))
    return mixed, spans


def lay(samples, clip, noise, rng):
    """Add a clip to the start of some samples, 0 to 20 dB above some noise."""
    edges = np.minimum(np.arange(len(clip)), np.arange(len(clip))[::-1]) / _FADE
    gain = noise.std() / (clip.std() + 1e-9) * 10 ** (rng.uniform(0, 20) / 20)
    samples[: len(clip)] += (clip - clip.mean()) * gain * np.minimum(edges, 1)
