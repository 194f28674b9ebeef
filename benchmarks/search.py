"""Search on one thread against FAISS IndexBinaryIVF: same codes, same k, equal recall.

Both sides have their index in memory, and are timed from query codes to neighbours' ids. Recall is
the share of the k results that are no further than the true k-th neighbour, so ties count for both.
"""

import faiss
import numpy as np
from common import (
    all_codes,
    audio_of,
    keys_of,
    parser,
    print_machine,
    print_target,
    recall_of,
    rows_of,
    throwaway_home,
    timed,
)

import birddb
from birddb.audio.decoding import AudioFile
from birddb.db import indexes
from birddb.db.database import Database
from birddb.index.cache import BucketCache
from birddb.parallel import ordered_map
from birddb.workflows.warm import Warm

LIST_COUNTS = (128, 256, 512, 1024, 2048)


def best_time(function, repeats=5):
    return min(timed(function)[1] for _ in range(repeats))


def measure_birddb(home, query_files):
    """Return the codes, the queries, the time to search them all, and the rows found."""
    with Database(home=home).snapshot() as connection:
        searchable = Warm().searchable(connection, None)
        index, k = searchable.index, searchable.method.neighbours
        stored = all_codes(connection, searchable)
        encoded = ordered_map(index.encoder.encode, map(AudioFile, query_files))
        files = [np.ascontiguousarray(found["code"]) for found in encoded if len(found)]
        cache = BucketCache(
            buckets=index.prefix.buckets, code_bytes=files[0].shape[1], codes=len(stored)
        )

        def fetch(prefixes):
            rows = indexes.buckets(connection, index.stored, prefixes)
            return ((prefix, index.encoder.unpack(blob)) for prefix, blob in rows)

        def search():  # A file at a time, as `identify` does.
            return [cache.search(codes, index.prefix.probes(codes), fetch, k=k) for codes in files]

        found = search()
        seconds = best_time(search)
    return (
        np.ascontiguousarray(stored["code"]),
        np.vstack(files),
        seconds,
        rows_of(keys_of(stored), found),
    )


def best_faiss(codes, queries, k, kth, recall):
    """Try each number of lists with the fewest probes that reach the recall."""
    bits = 8 * codes.shape[1]
    results = []
    for lists in LIST_COUNTS:
        index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(bits), bits, lists)
        index.cp.min_points_per_centroid = 1
        index.train(codes)
        index.add(codes)
        low, high = 1, lists // 2
        while low < high:
            index.nprobe = (low + high) // 2
            if recall_of(index.search(queries, k)[1], codes, queries, kth) >= recall:
                high = index.nprobe
            else:
                low = index.nprobe + 1
        index.nprobe = low
        for index.use_heap in (True, False):
            reached = recall_of(index.search(queries, k)[1], codes, queries, kth)
            if reached >= recall:
                seconds = best_time(lambda index=index: index.search(queries, k), repeats=3)
                setting = f"nlist {lists}, nprobe {low}, use_heap {index.use_heap}"
                results.append((seconds, reached, setting))
    return min(results)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--bits", type=int, nargs="+", default=[256, 128])
    arguments.add_argument("--recall", type=float, nargs="+", default=[0.8, 0.9])
    options = arguments.parse_args()
    query_files = audio_of(options.corpus / "queries.csv")[::3]
    faiss.omp_set_num_threads(1)
    print_machine()
    with throwaway_home() as home:
        library = birddb.Library(home=home)
        library.ingest(options.corpus / "reference.csv")
        for bits in options.bits:
            for asked in options.recall:
                library.build_index(parameters={"bits": bits, "recall": asked})
                codes, queries, ours, ids = measure_birddb(home, query_files)
                exact = faiss.IndexBinaryFlat(bits)
                exact.add(codes)
                k = ids.shape[1]
                kth = exact.search(queries, k)[0][:, -1]
                recall = recall_of(ids, codes, queries, kth)
                theirs, reached, setting = best_faiss(codes, queries, k, kth, recall)
                micro = 1e6 / len(queries)
                print(f"{len(codes):,} codes of {bits} bits, {len(queries):,} queries, k = {k}")
                print(f"  birddb  {ours * micro:5.1f} us, recall {recall:.3f} (asked for {asked})")
                print(f"  FAISS   {theirs * micro:5.1f} us, recall {reached:.3f} ({setting})")
                ratio = theirs / ours
                met = ratio >= 3 and recall >= 0.8
                print_target("speed", f"{ratio:.1f} times FAISS", "3, at recall 0.8 or more", met)


if __name__ == "__main__":
    main()
