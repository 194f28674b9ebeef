"""An index's search beside FAISS and pgvector: the same codes and k, at equal recall.

Recall is the share of the k results that are no further than the true k-th neighbour.
"""

import bisect
from functools import partial
from typing import NamedTuple

import faiss
import numpy as np
from common import all_codes, keys_of, print_target, recall_of, rows_of, timed

from birddb.audio.decoding import AudioFile
from birddb.db.database import Database
from birddb.index.hamming import CodeTable
from birddb.index.prefixes import fit_prefix
from birddb.parallel import cores, ordered_map
from birddb.workflows.warm import open_hashed

LEAST_RECALL = 0.8
TURNS = 7
MOST_LISTS = 32_768
TIMED_EVERY = 3  # Files, since pgvector takes seconds over each.
PGVECTOR = {  # How each index is built, and the setting that trades its speed for recall.
    "ivfflat": ("lists = 2048", "probes"),
    "hnsw": ("m = 16, ef_construction = 64", "ef_search"),
}


class Probing(NamedTuple):
    name: str
    visits: int
    recall: float


def in_turns(turns):
    """Give each side's median seconds. Taking turns keeps slow spells out of their ratio."""
    return np.median([[timed(side)[1] for side in turn] for turn in turns], axis=0)


def fewest(most, is_enough):
    """The least setting that is enough, found without trying the costly high ones."""
    high = 1
    while high < most and not is_enough(high):
        high = min(2 * high, most)
    return bisect.bisect_left(range(high), True, lo=high // 2 + 1 if high > 1 else 1, key=is_enough)


def trained_faiss(codes, lists):
    index = faiss.IndexBinaryIVF(
        faiss.IndexBinaryFlat(8 * codes.shape[1]), 8 * codes.shape[1], lists
    )
    index.cp.min_points_per_centroid = 1
    index.train(codes)
    index.add(codes)
    return index


def quickly_trained_faiss(codes, lists):
    """Train by k-means and take the signs, as FAISS does, but in minutes instead of hours."""
    rng = np.random.default_rng(0)
    sample = codes[rng.permutation(len(codes))[: min(256 * lists, 4_200_000)]]
    centroids = fit_prefix(sample, count=lists, rng=rng).centroids
    table = CodeTable.of(centroids)
    parts = ordered_map(lambda part: table.search(part, k=1).slots, np.array_split(codes, 200))
    homes = np.concatenate(list(parts)).ravel().astype(np.int64)
    quantizer = faiss.IndexBinaryFlat(8 * codes.shape[1])
    quantizer.add(centroids)
    index = faiss.IndexBinaryIVF(quantizer, quantizer.d, lists)
    index.add_core(len(codes), faiss.swig_ptr(codes), None, faiss.swig_ptr(homes))
    return index


def faiss_times(index, ours, probing):
    """Give FAISS's seconds, ours and its setting, with and without its heap, a file at a time.

    Its third way, `per_invlist_search`, overruns a buffer if given fewer queries than lists.
    """

    def search():
        return [index.search(codes, ours.k)[1] for codes in ours.files]

    def recall_with(probes):
        index.nprobe = probes
        return ours.recall_at(np.vstack(search()))

    index.max_codes = index.ntotal  # Without the heap, the default of 0 scans nothing.
    for index.use_heap in (True, False):
        probes = fewest(index.nlist, lambda probes: recall_with(probes) >= probing.recall)
        reached = recall_with(probes)
        assert reached >= probing.recall
        way = "heap" if index.use_heap else "counting"
        setting = f"{index.nlist} lists, {probes} probes, {way}, recall {reached:.3f}"
        with ours.database.snapshot() as connection:
            own = partial(ours.search, connection, probing.visits)
            yield *in_turns([(search, own)] * TURNS), setting


def load_pgvector(connection, stored):
    connection.execute("CREATE EXTENSION vector")
    connection.execute("CREATE TABLE peer (id int, recording int, time_ms int, code bit(128))")
    with connection.cursor().copy("COPY peer FROM STDIN") as copy:
        columns = (stored[name] for name in ("recording", "time_ms", "code"))
        for row, (recording, time_ms, code) in enumerate(zip(*columns, strict=True)):
            copy.write(f"{row}\t{recording}\t{time_ms}\tx{code.tobytes().hex()}\n")
    connection.execute("VACUUM ANALYZE peer")


def index_pgvector(connection, kind):
    connection.execute("SET maintenance_work_mem = '6GB'")
    connection.execute(
        f"CREATE INDEX peer_index ON peer USING {kind} (code bit_hamming_ops)"
        f" WITH ({PGVECTOR[kind][0]})"
    )


def time_pgvector(ours, kind, probing):
    """Return its median seconds for a file from a new connection, ours, and its setting."""
    database, files, k = ours.database, ours.files, ours.k

    def search(codes, setting):
        with database.connect() as connection:
            connection.execute(f"SET {kind}.{PGVECTOR[kind][1]} = {setting}")
            rows = connection.execute(
                "SELECT ARRAY(SELECT id FROM peer ORDER BY code <~> q LIMIT %s)"
                " FROM unnest(%s::bit(128)[]) AS q",
                (k, [f"x{code.tobytes().hex()}" for code in codes]),
                binary=True,
            )
            return [[*ids, *[-1] * (k - len(ids))] for (ids,) in rows]

    def reached(setting):
        return ours.recall_at(np.array(search(np.vstack(files)[::8], setting)), every=8)

    setting = fewest(1_000, lambda setting: reached(setting) >= probing.recall)
    turns = [
        (partial(search, codes, setting), partial(ours.cold, query, probing.visits))
        for codes, query in zip(files, ours.queries, strict=True)
    ]
    described = f"{PGVECTOR[kind][1]} {setting}, recall {reached(setting):.3f}"
    return *in_turns(turns[::TIMED_EVERY]), described


class Ours:
    """An index and some queries, probed by default and just far enough to reach LEAST_RECALL."""

    def __init__(self, database, query_files):
        self.database = database
        with database.snapshot() as connection:
            self.index = index = open_hashed(connection, None)
            self.stored, self.k = all_codes(connection, index), index.method.neighbours
            encoded = ordered_map(index.index.encoder.encode, map(AudioFile, query_files))
            self.queries = [query for query in encoded if len(query)]
            self.files = [np.ascontiguousarray(query["code"]) for query in self.queries]
            self.codes, self.flat = np.ascontiguousarray(self.stored["code"]), np.vstack(self.files)
            self.kth = CodeTable.of(self.codes).search(self.flat, k=self.k).distances[:, -1]
            keys = keys_of(self.stored)

            def recall_with(visits):
                return self.recall_at(rows_of(keys, self.search(connection, visits)))

            usual = index.prefix.visits
            least = fewest(index.prefix.buckets, lambda visits: recall_with(visits) >= LEAST_RECALL)
            self.probings = [
                Probing(name, visits, recall_with(visits))
                for name, visits in (("default probing", usual), ("least probing", least))
            ]
        bits = 8 * self.codes.shape[1]
        print(
            f"{len(self.codes):,} codes of {bits} bits in {index.prefix.buckets} buckets;", end=""
        )
        print(f" {len(self.flat):,} queries in {len(self.files)} files; k = {self.k}")

    def recall_at(self, ids, every=1):
        return recall_of(ids, self.codes, self.flat[::every].copy(), self.kth[::every])

    def search(self, connection, visits):
        """A file at a time, as `identify` does."""
        self.index.prefix.visits = visits
        return [m for q in self.queries for m in self.index.neighbours(connection, q, None)]

    def cold(self, query, visits):
        """Connect, open the index, fetch the buckets and search."""
        with self.database.snapshot() as connection:
            index = open_hashed(connection, None)
            index.prefix.visits = visits
            return list(index.neighbours(connection, query, None))


def against_faiss(ours, build, list_counts, target):
    tried = {probing: [] for probing in ours.probings}
    for lists in list_counts:
        faiss.omp_set_num_threads(cores())
        index = build(ours.codes, lists)
        faiss.omp_set_num_threads(1)
        for probing, results in tried.items():
            results += faiss_times(index, ours, probing)
    micro = 1e6 / len(ours.flat)
    for (name, visits, recall), results in tried.items():
        for theirs, seconds, setting in results:
            print(f"  FAISS {theirs * micro:.1f} us against {seconds * micro:.1f} ({setting})")
        times, seconds = min((theirs / seconds, seconds) for theirs, seconds, _ in results)
        setting = f"{visits} visits, recall {recall:.3f}"
        measured = f"{times:.1f} times FAISS; {seconds * micro:.1f} us ({setting})"
        print_target(
            f"search, {name}", measured, target, times >= target and recall >= LEAST_RECALL
        )


def against_pgvector(ours, connection, kind):
    for probing in ours.probings:
        theirs, cold, setting = time_pgvector(ours, kind, probing)
        measured = f"{theirs / cold:.1f} times; {cold:.3f} s against {theirs:.3f} s ({setting})"
        what = f"a cold client, {probing.name}, against {kind}"
        print_target(what, measured, 10, theirs >= 10 * cold)
    ((peer, both),) = connection.execute(
        "SELECT pg_total_relation_size('peer'), pg_total_relation_size('birddb.buckets')"
        " + pg_total_relation_size('birddb.codes') + pg_total_relation_size('birddb.code_pieces')"
    )
    measured = f"{both / peer:.2f} of its {peer / len(ours.codes):.0f} bytes a code"
    print_target(f"codes and buckets, against {kind}", measured, 0.5, both <= peer / 2)


def compare(home, query_files, *, with_pgvector):
    ours = Ours(Database(home=home), query_files)
    list_counts = [min(ours.index.prefix.buckets * times, MOST_LISTS) for times in (1, 2, 4)]
    against_faiss(ours, quickly_trained_faiss, sorted(set(list_counts)), target=5)
    if with_pgvector:
        with ours.database.connect() as connection:
            load_pgvector(connection, ours.stored)
            for kind in PGVECTOR:
                _, seconds = timed(index_pgvector, connection, kind)
                print(f"  pgvector's {kind} built in {seconds:.0f} s")
                against_pgvector(ours, connection, kind)
                connection.execute("DROP INDEX peer_index")
            connection.execute("DROP TABLE peer")
