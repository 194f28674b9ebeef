import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from birddb.index import entries, hashing
from birddb.index.cache import BucketCache
from birddb.index.exact import ExactNeighbours
from birddb.index.hamming import CodeTable
from birddb.index.nearest import FAR
from birddb.index.prefixes import LearnedPrefix, fit_prefix, prefix_bits

seeds = st.integers(0, 2**32 - 1)


def distances(queries, codes):
    return np.bitwise_count(queries[:, None] ^ codes[None]).sum(axis=2, dtype=int)


def clustered(rng, count, centres):
    flips = np.packbits(rng.random((count, 8 * centres.shape[1])) < 0.22, axis=1)
    return centres[rng.integers(len(centres), size=count)] ^ flips


@given(seeds, st.integers(0, 900), st.sampled_from([1, 8, 16, 32, 64]), st.integers(1, 150))
def test_the_kernel_equals_a_stable_sort_of_all_distances(seed, count, width, k):
    rng = np.random.default_rng(seed)
    codes, queries = (rng.integers(0, 256, (n, width), np.uint8) for n in (count, 7))
    table = CodeTable.of(codes)
    table.owners[:count] = range(count)
    exclude = rng.random(count) < 0.3

    found = table.search(queries, k=k, barred=exclude)

    for row, slots, nearest in zip(distances(queries, codes), *found, strict=True):
        capped = np.minimum(row, FAR - 1)
        order = [at for at in np.argsort(capped, kind="stable") if not exclude[at]][:k]
        assert slots.tolist() == order + [-1] * (k - len(order))
        assert nearest.tolist() == capped[order].tolist() + [FAR] * (k - len(order))


@settings(max_examples=25)
@given(seeds, st.sampled_from([16, 64]), st.sampled_from([1, 30, 700]), st.booleans())
def test_ties_go_to_the_first_bucket_then_by_number_and_never_to_a_querys_own(
    seed, width, k, apart
):
    rng = np.random.default_rng(seed)
    sizes = rng.permutation([0, 3, 256, 700, 2_300, 17_000])  # The largest outlasts its seeding.
    centres = rng.integers(0, 256, (3, width), np.uint8)
    table = CodeTable(buckets=6, code_bytes=width, capacity=sizes.sum())
    buckets = {}
    for prefix in rng.permutation(6):
        codes = centres[rng.integers(3, size=sizes[prefix])]
        codes[:, 0] ^= rng.integers(0, 256, len(codes), np.uint8)
        slots = table.add(prefix, codes)
        table.owners[slots] = codes[:, 1] % 3  # So a query's nearest are often all its own.
        buckets[prefix] = np.arange(slots.start, slots.stop), codes
    queries = np.vstack([centres, ~centres])
    probes = np.array([rng.permutation(7)[:4] - 1 for _ in queries])
    own = queries[:, 1] % 3 if apart else None

    found = table.search(queries, k=k, probes=probes, own=own)

    for row, (first, *others) in enumerate(probes):
        visited = [buckets[prefix] for prefix in (first, *sorted(others)) if prefix >= 0]
        slots, codes = map(np.concatenate, zip(*visited, strict=True))
        allowed = table.owners[slots] != (own[row] if apart else -1)
        capped = np.minimum(distances(queries[[row]], codes[allowed])[0], FAR - 1)
        order = np.argsort(capped, kind="stable")[:k]
        assert found.slots[row].tolist() == [*slots[allowed][order], *[-1] * (k - len(order))]
        assert found.distances[row, : len(order)].tolist() == capped[order].tolist()


@given(seeds, st.sampled_from([1, 40, 10_000]))
def test_the_cache_searches_exactly_the_probed_buckets_however_small_it_is(seed, most_codes):
    rng = np.random.default_rng(seed)
    stored = entries.make(rng.integers(0, 256, (300, 16), np.uint8), np.arange(300) / 1000)
    stored["recording"] = rng.integers(1, 6, 300)
    prefixes = rng.integers(0, 7, 300)  # The eighth bucket is empty.
    blobs = dict(entries.by_prefix(stored, prefixes))
    barred = np.arange(7) == 2
    fetched = []

    def fetch(wanted):
        fetched.extend(wanted)
        return [(prefix, entries.unpack(blobs[prefix], 16)) for prefix in wanted if prefix in blobs]

    cache = BucketCache(buckets=8, code_bytes=16, codes=300, most_codes=most_codes)
    for _ in range(5):
        query = rng.integers(0, 256, (1, 16), np.uint8)
        probes = rng.permutation(8)[None, :3]
        found = cache.search(query, probes, fetch, k=300, barred=barred)
        wanted = np.flatnonzero(np.isin(prefixes, probes) & (stored["recording"] != 2))
        rows = found.times_ms[found.recordings >= 0]
        assert sorted(rows) == wanted.tolist()
        assert (found.recordings[0, : len(rows)] == stored["recording"][rows]).all()
    if most_codes > 300:
        assert len(fetched) == len(set(fetched))


@pytest.mark.parametrize("recall", [0.5, 0.8, 0.95])
def test_probing_retrieves_the_chosen_share_for_unseen_queries(recall):
    rng = np.random.default_rng(0)
    centres = rng.integers(0, 256, (12, 16), np.uint8)
    codes, unseen = clustered(rng, 30_000, centres), clustered(rng, 300, centres)
    recordings = np.arange(len(codes)) // 100
    prefix = fit_prefix(codes, count=256, rng=rng)
    assigned = prefix.assign(codes)
    exact = ExactNeighbours(codes[::100], recordings[::100], k=50)
    for chunk in np.array_split(np.arange(len(codes)), 3):
        exact.add(codes[chunk], recordings[chunk])

    calibrated = functools.partial(prefix.calibrated, exact.queries, *exact.pairs(), recall=recall)
    prefix = calibrated(codes=len(codes))

    true = assigned[CodeTable.of(codes).search(unseen, k=50).slots]
    by_visit = (true[:, :, None] == prefix.probes(unseen)[:, None]).mean(axis=(0, 1))
    assert by_visit.sum() > recall - 0.03
    assert by_visit[:-1].sum() < recall + 0.03
    assert prefix.visits < 256 / 8
    assert calibrated(codes=256 * 10_000 / (1 - recall)).visits == 1


def test_exact_neighbours_come_from_other_recordings():
    codes = np.array([[0], [0], [1], [255]], np.uint8)
    exact = ExactNeighbours(codes[:1], np.array([1]), k=3)
    exact.add(codes, np.array([1, 1, 2, 3]))
    assert [part.tolist() for part in exact.pairs()] == [[[1], [255]], [0, 0]]


def test_small_libraries_have_one_bucket_and_large_ones_grow_slowly():
    assert [prefix_bits(codes) for codes in (0, 4_000, 80_000, 30_000_000)] == [0, 0, 8, 14]


def test_rmmh_bits_are_balanced_and_keep_near_points_near():
    rng = np.random.default_rng(0)
    points = rng.normal(3, 1, (2_000, 48)).astype(np.float32)
    planes = hashing.fit_planes(points, bits=64, rng=rng)
    codes = hashing.codes_of(points, planes)
    moved = hashing.codes_of(points + rng.normal(0, 0.1, points.shape), planes)
    assert abs(np.unpackbits(codes).mean() - 0.5) < 0.05
    assert np.unpackbits(codes ^ moved).mean() < 0.06
    assert np.unpackbits(codes ^ codes[::-1]).mean() > 0.35


def test_full_whitening_gives_unit_variance():
    rows = (np.random.default_rng(0).normal(size=(500, 4)) * [1, 2, 3, 9] + 5).astype(np.float32)
    projected = hashing.fit_projection(rows, dimensions=2, whitening=0.5)(rows)
    np.testing.assert_allclose(np.cov(projected.T, bias=True), np.eye(2), atol=1e-3)
    assert abs(np.corrcoef(projected[:, 1], rows[:, 3])[0, 1]) > 0.99


def test_the_furthest_of_long_codes_still_has_a_bucket_and_neighbours():
    zeros, ones = np.zeros((1, 64), np.uint8), np.full((1, 64), 255, np.uint8)
    assert LearnedPrefix(zeros).assign(ones).tolist() == [0]
    found = CodeTable.of(zeros).search(ones, k=2)
    assert (found.slots.tolist(), found.distances.tolist()) == ([[0, -1]], [[FAR - 1, FAR]])
