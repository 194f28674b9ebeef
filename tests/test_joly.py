"""The steps of the `mfcc` method, each against a plain statement of it."""

import itertools
import math

import librosa
import numpy as np
import pytest
from conftest import assert_buckets_hold_each_code_once, best
from hypothesis import given
from hypothesis import strategies as st

from birddb import Context, UsageError
from birddb.features import cepstra, denoising, spectra
from birddb.features.descriptors import Descriptors
from birddb.index.exact import ExactNeighbours
from birddb.methods import make_method
from birddb.methods.mfcc import Mfcc
from birddb.scoring import sliding
from birddb.scoring.votes import Census, Matches
from birddb.synthesis.songs import RATE_HZ, VOICES, sing

RATE = 44_100
FITTED = Mfcc().prepare()


def bursts(seconds, starts_s, noise=0.003, length_s=0.5):
    samples = np.random.default_rng(0).normal(0, noise, seconds * RATE)
    burst = 0.3 * np.sin(2 * np.pi * 3_000 * np.arange(round(length_s * RATE)) / RATE)
    for start_s in starts_s:
        samples[round(start_s * RATE) :][: len(burst)] += burst
    return np.float32(samples)


def test_mfcc_and_their_speed_are_librosas():
    samples = bursts(2, [0.5], noise=0.01)
    power = np.vstack(list(spectra.mel_power([samples], FITTED["filters"], hop=172)))
    ours = cepstra.cepstra(power, count=13, range_db=50)
    bands = {"n_mels": 40, "fmin": 500, "fmax": 16_000, "htk": True, "norm": 1}
    mel = librosa.feature.melspectrogram(
        y=samples, sr=RATE, n_fft=512, hop_length=172, center=False, **bands
    )
    theirs = librosa.feature.mfcc(S=librosa.power_to_db(mel, ref=np.max, top_db=50), n_mfcc=13)
    np.testing.assert_allclose(ours, theirs.T, atol=0.01)
    speed = librosa.feature.delta(theirs, width=cepstra.SPEED_FRAMES, mode="nearest")
    np.testing.assert_allclose(cepstra.speed(ours), speed.T, atol=0.01)


def test_an_open_gate_changes_nothing_and_a_closed_one_leaves_the_bird():
    samples = bursts(4, [2])
    gate = denoising.NoiseGate(samples)
    np.testing.assert_allclose(gate.reduced(-10)[RATE:], samples[RATE:], atol=1e-4)
    reduced = gate.reduced(0.5)
    assert reduced[:RATE].std() < 0.01 * samples[:RATE].std()
    bird = slice(round(2.2 * RATE), round(2.45 * RATE))
    assert reduced[bird].std() == pytest.approx(samples[bird].std(), rel=0.02)


def test_noise_reduction_is_the_strongest_that_leaves_a_fifth():
    samples = bursts(20, [5], noise=0.05)
    fading = np.sin(2 * np.pi * 5_000 * np.arange(10 * RATE) / RATE) * np.geomspace(
        0.1, 0.005, 10 * RATE
    )
    samples[10 * RATE :] += fading
    results = [
        denoising.clean(samples, least_share=share, silence_db=30, silence_hops=4)
        for share in (0.2, 0.4)
    ]
    assert 0 < results[1].amount < results[0].amount < 1
    assert 0.2 <= results[0].kept.mean() < 0.24
    assert 0.4 <= results[1].kept.mean() < 0.44


def test_silences_are_cut_to_a_tenth_of_a_second():
    samples = bursts(10, [1, 6], length_s=2)
    none, tenth = (
        denoising.clean(samples, least_share=0.2, silence_db=30, silence_hops=n).kept.sum()
        for n in (0, 4)
    )
    assert (tenth - none) * denoising.HOP / RATE == pytest.approx(2 * 0.1, abs=0.02)


def test_frames_keep_their_original_times_however_long_the_recording():
    starts_s = np.arange(1, 149, 2)
    parts = list(Mfcc().describe(np.array_split(bursts(150, starts_s), 7), FITTED))
    times_s = np.concatenate([part.times_s for part in parts])
    assert parts[0].vectors.shape[1] == 26
    assert np.median(np.diff(times_s)) == pytest.approx(0.0039, abs=1e-5)
    assert np.abs(times_s % 2 - 1.25).max() < 0.3
    assert set(np.round(times_s - 0.25)) == set(starts_s)


@pytest.mark.parametrize("length", [0, 100, 3 * RATE])
def test_silence_has_no_frames(length):
    assert list(Mfcc().describe([np.zeros(length, np.float32)], FITTED)) == []


@pytest.fixture(scope="module")
def hashed():
    """Codes of correlated points, as MFCC are: a library's, and some that it has not seen."""
    rng = np.random.default_rng(0)
    points = np.float32(rng.normal(size=(41_000, 10)) @ rng.normal(size=(10, 26)))
    fitted = Mfcc().fit([Descriptors(points[:5_000], np.zeros(5_000))], {}, rng)
    codes = Mfcc().encode(points, fitted)
    return fitted, codes[:40_000], codes[40_000:]


def calibrated(hashed, m, alpha):
    fitted, codes, _ = hashed
    exact = ExactNeighbours(codes[::40], np.arange(1_000) // 10, k=50)
    exact.add(codes, np.arange(len(codes)) // 400)
    prefix = Mfcc(m=m).fit_prefix(codes, len(codes), fitted, None)
    return Mfcc().load_prefix(
        prefix.calibrated(exact.queries, *exact.pairs(), recall=alpha, codes=len(codes)).to_arrays()
    )


@pytest.mark.parametrize("m", ["8", "log2n"])
@pytest.mark.parametrize("alpha", [0.5, 0.8, 0.95])
def test_multi_probe_reaches_alpha_on_unseen_queries(hashed, m, alpha):
    _, codes, unseen = hashed
    prefix = calibrated(hashed, m, alpha)
    exact = ExactNeighbours(unseen, np.full(len(unseen), -1), k=50)
    exact.add(codes, np.zeros(len(codes), int))
    true = prefix.assign(exact.pairs()[0]).reshape(len(unseen), 50)
    probes = prefix.probes(unseen)
    assert np.mean([np.isin(*pair) for pair in zip(true, probes, strict=True)]) == pytest.approx(
        alpha, abs=0.03
    )
    assert (probes >= 0).sum(axis=1).mean() < prefix.buckets / 4


def test_the_buckets_visited_are_those_above_the_threshold(hashed):
    prefix, queries = calibrated(hashed, "6", 0.9), hashed[2][:50]
    bits = np.unpackbits(queries, axis=1)
    margins = np.maximum((2.0 * bits[:, :6] - 1) * prefix.recovery(bits) / prefix.strays, 0)
    stays = np.vectorize(lambda margin: (1 + math.erf(margin / math.sqrt(2))) / 2)(margins)
    for own, stay, probes in zip(bits[:, :6], stays, prefix.probes(queries), strict=True):
        assert probes[0] == int("".join(map(str, own)), 2)
        for bucket, sides in enumerate(itertools.product([0, 1], repeat=6)):
            excess = np.where(own == sides, stay, 1 - stay).prod() / math.exp(prefix.log_threshold)
            if abs(excess - 1) > 0.01 and bucket != probes[0]:
                assert (bucket in probes) == (excess > 1)


def test_m_gives_about_a_thousand_codes_a_bucket_unless_it_is_the_papers(hashed):
    chosen = [
        Mfcc(m=m).fit_prefix(None, 1_000_000, hashed[0], None).buckets
        for m in ("auto", "log2n", "3", "24")
    ]
    assert chosen == [2**10, 2**20, 2**3, 2**20]


@given(st.integers(0, 2**32 - 1), st.integers(1, 50), st.integers(1, 6), st.booleans())
def test_the_sliding_vote_is_the_best_window_of_weighted_votes(seed, window, chunks, weighting):
    census = Census.of(np.arange(1, 7), np.array([5, 5, 6, 7, 7, 7]), np.ones(6))
    found = np.random.default_rng(seed).choice([-1, 1, 2, 3, 4, 5, 6], (40, 5)).astype(np.int32)
    votes = np.array([[(row == key).sum() for key in range(8)] for row in found], float)
    if weighting:
        votes *= (
            np.max([votes[:, ids].sum(axis=1) for ids in ([1, 2], [3], [4, 5, 6])], axis=0)[:, None]
            / 5
        )
    wanted = np.max([votes[at : at + window].sum(axis=0) for at in range(40)], axis=0) / (
        5 * min(window, 40)
    )

    parts = (Matches(None, part, None, None) for part in np.array_split(found, chunks))
    np.testing.assert_allclose(
        sliding.recording_scores(parts, census, window=window, weighting=weighting),
        wanted,
        atol=1e-9,
    )


def test_only_the_top_recordings_count_for_their_species():
    census = Census.of(np.arange(1, 5), np.array([5, 6, 6, 6]), np.ones(4))
    scores = np.array([0, 0.3, 0.2, 0.15, 0.1, 0])
    assert sliding.top_recordings_vote(scores, census, top=2).tolist() == [0.3, 0.2]
    assert sliding.top_recordings_vote(scores, census, top=30).tolist() == pytest.approx(
        [0.3, 0.45]
    )


def test_parameters_are_read_from_text_and_checked():
    assert make_method("mfcc", {"weighting": "No", "m": 12}) == Mfcc(weighting=False, m="12")
    for wrong in ({"m": "40"}, {"weighting": "maybe"}, {"hop_ms": 50}, {"kept_share": "nan"}):
        with pytest.raises(UsageError):
            make_method("mfcc", wrong)


@pytest.mark.parametrize(
    "parameters", [{}, {"m": "log2n", "window_ms": 20, "hop_ms": 10, "coefficients": 10}]
)
@pytest.mark.usefixtures("quick_fits")
def test_the_method_through_the_database(stocked, collection, song, parameters):
    assert stocked.build_index("mfcc", parameters).buckets > 1
    assert stocked.evaluate(collection / "queries.csv", method="mfcc", use_context=False).map > 0.9

    stocked.ingest(*(song(f"{n}.wav", 7, duration_s=6) for n in range(4)), species="Newcomer")
    assert best(stocked, song("q.wav", 7), method="mfcc") == "Newcomer"
    assert_buckets_hold_each_code_once(stocked, "mfcc")

    late = np.pad(sing(VOICES[4], np.random.default_rng(5), duration_s=3), (9 * RATE_HZ, 0))
    near, far = (
        stocked.identify(
            late, sample_rate_hz=RATE_HZ, method="mfcc", context=context, top=8
        ).candidates
        for context in (Context(latitude=18, longitude=-66), Context(latitude=52, longitude=5))
    )
    assert near[0].scientific_name == "Synthetica gravis"
    assert near[0].evidence[0].query_end_s > 9
    assert next(c.score for c in far if c.audio_rank == 1) < 1e-9  # Equation 1 has no bound.
