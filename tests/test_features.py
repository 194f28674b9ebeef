import tracemalloc

import librosa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from birddb.features import modulation, spectra
from birddb.features.streams import steps
from birddb.methods.texture import Texture
from birddb.synthesis.songs import RATE_HZ, VOICES, sing

FITTED = Texture().prepare()


def describe(*blocks):
    parts = list(Texture().describe((np.float32(block) for block in blocks), FITTED))
    if not parts:
        return np.zeros((0, 0)), np.zeros(0)
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))


def noise(seconds, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE_HZ))


def tone(seconds, hz):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE_HZ)) / RATE_HZ)


@given(
    st.lists(st.integers(0, 30), max_size=8),
    st.integers(1, 9),
    st.integers(0, 12),
    st.integers(0, 12),
)
def test_steps_cover_a_stream_once_with_their_surroundings(sizes, size, before, after):
    rows = np.arange(sum(sizes))
    found = list(steps(np.split(rows, np.cumsum(sizes)), size=size, before=before, after=after))
    assert [step.offset + step.start for step in found] == list(range(0, len(rows), size))
    for step in found:
        first = step.offset + step.start
        assert step.rows.tolist() == rows[max(first - before, 0) : first + size + after].tolist()
        assert step.rows[step.start : step.stop].tolist() == rows[first : first + size].tolist()


def test_the_filters_are_librosas():
    bands = {"n_mels": 48, "fmin": 150, "fmax": 11_500, "htk": True, "norm": 1}
    theirs = librosa.filters.mel(sr=24_000, n_fft=384, **bands)
    np.testing.assert_allclose(FITTED["filters"], theirs.T, atol=1e-6)


def test_mel_power_is_librosas():
    samples = np.float32(noise(4, 0.1))
    ours = np.vstack(list(spectra.mel_power([samples], FITTED["filters"], hop=128)))
    power = np.abs(librosa.stft(samples, n_fft=384, hop_length=128, center=False) / 384) ** 2
    np.testing.assert_allclose(ours, power.T @ FITTED["filters"], rtol=1e-3)


def test_the_shape_is_a_two_dimensional_fourier_magnitude():
    levels = np.random.default_rng(0).random((64, 48), np.float32)
    patch = np.maximum(levels - 0.1 * levels.max(), 0) * np.hanning(64)[:, None]
    wanted = np.abs(np.fft.fft2(patch))[np.r_[0:16, -1:-16:-1], :14].ravel()
    ours = modulation._spectra(levels, np.array([32]))[0, -len(wanted) :]
    np.testing.assert_allclose(ours, 2.2 * np.sqrt(wanted / wanted.sum()), atol=1e-4)


LONG_SONG = sing(VOICES[1], np.random.default_rng(0), duration_s=80)


@pytest.fixture(scope="module")
def whole():
    return describe(LONG_SONG)


@settings(max_examples=8)
@given(st.lists(st.integers(0, len(LONG_SONG)), max_size=30))
def test_descriptors_do_not_depend_on_where_blocks_end(whole, cuts):
    in_blocks = describe(*np.split(LONG_SONG, sorted(cuts)))
    assert len(whole[1]) > 300
    np.testing.assert_array_equal(whole[1], in_blocks[1])
    np.testing.assert_allclose(whole[0], in_blocks[0], atol=1e-5)


def test_descriptors_do_not_depend_on_gain():
    loud, quiet = describe(LONG_SONG[:200_000]), describe(LONG_SONG[:200_000] / 10)
    np.testing.assert_array_equal(loud[1], quiet[1])
    np.testing.assert_allclose(loud[0], quiet[0], atol=0.01)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        np.zeros(100),
        np.zeros(5 * RATE_HZ),
        np.full(5 * RATE_HZ, 0.3),
        np.round(noise(10, 0.3)) / 32_768,
        noise(60, 0.2),
        np.cumsum(noise(30, 1e-4)),
        0.3 * tone(20, 600) + noise(20, 0.003),
        noise(120, 1) * np.geomspace(0.002, 0.2, 120 * RATE_HZ),
    ],
    ids=["empty", "tiny", "silence", "offset", "dither", "hiss", "rumble", "hum", "rising wind"],
)
def test_steady_sound_has_nothing_to_describe(samples):
    assert len(describe(samples)[1]) == 0


@pytest.mark.parametrize("hz", [250, 3_000, 10_000])
def test_one_call_in_a_long_recording_is_described_at_its_time(hz):
    samples = noise(90, 0.01)
    samples[70 * RATE_HZ :][: RATE_HZ // 2] += 0.05 * tone(0.5, hz)
    _, times_s = describe(samples)
    assert 69.9 < times_s.min() < 70.1
    assert 70.4 < times_s.max() < 70.6


def test_notes_that_fill_most_of_the_time_are_not_taken_for_noise():
    notes = np.tile(np.r_[0.3 * tone(0.8, 3_000), np.zeros(RATE_HZ // 5)], 6)
    _, times_s = describe(notes + noise(6, 0.001))
    assert len(times_s) > 60


def test_memory_does_not_grow_with_length():
    def peak(repeats):
        blocks = (block for _ in range(repeats) for block in np.array_split(LONG_SONG, 16))
        tracemalloc.start()
        for _ in Texture().describe(blocks, FITTED):
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(10) < 1.3 * peak(2)
