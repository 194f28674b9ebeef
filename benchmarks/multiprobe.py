"""The `mfcc` search: its recall against alpha, and its neighbour graph against FAISS's hashing.

The graph is timed on one thread, on whole recordings' codes. FAISS cannot leave out a code's own
recording, so for both sides the index lacks the recordings that are asked about.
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
    run,
    throwaway_home,
    timed,
)

import birddb
from birddb.audio.decoding import AudioFile
from birddb.db.database import Database
from birddb.index.exact import ExactNeighbours
from birddb.parallel import ordered_map
from birddb.workflows.warm import open_hashed

# Tables and bits of each; one table is IndexBinaryHash.
FAISS_SETTINGS = (*((1, bits) for bits in range(8, 17)), (4, 16), (4, 20), (8, 16), (5, 24))


def recall_on_unseen(home, files):
    """The share of unseen codes' exact neighbours in the buckets visited, and of codes scanned."""
    with Database(home=home).snapshot() as connection:
        search = open_hashed(connection, "mfcc")
        stored = all_codes(connection, search)
        encoded = ordered_map(search.index.encoder.encode, map(AudioFile, files))
        queries = np.vstack([found["code"][::50] for found in encoded])
    exact = ExactNeighbours(queries, np.full(len(queries), -1), k=search.method.neighbours)
    exact.add(stored["code"], stored["recording"])
    neighbours, rows = exact.pairs()
    visited = np.zeros((len(queries), search.prefix.buckets + 1), bool)
    np.put_along_axis(visited, search.prefix.probes(queries), True, axis=1)
    sizes = np.bincount(search.prefix.assign(stored["code"]), minlength=search.prefix.buckets)
    return visited[rows, search.prefix.assign(neighbours)].mean(), (
        visited[:, :-1] @ sizes
    ).mean() / len(stored)


def best_faiss(codes, queries, k, kth, recall):
    """Give each setting the fewest bit flips that reach the recall."""
    results = []
    for tables, bits in FAISS_SETTINGS:
        if tables == 1:
            index = faiss.IndexBinaryHash(128, bits)
        else:
            index = faiss.IndexBinaryMultiHash(128, tables, bits)
        index.add(codes)
        for index.nflip in range(7):
            (_, ids), seconds = timed(index.search, queries, k)
            if results and seconds > min(results)[0]:
                break
            if (reached := recall_of(ids, codes, queries, kth)) >= recall:
                name = f"{type(index).__name__}, {tables} x {bits} bits, {index.nflip} flips"
                results.append((seconds, reached, name))
                break
    return min(results)


def compare_graph(home):
    with Database(home=home).snapshot() as connection:
        whole = open_hashed(connection, "mfcc")
        stored = all_codes(connection, whole)
        asked = stored["recording"] % 40 == 0
        search = whole.over(stored[~asked], whole.prefix)

        def graph():
            return list(search.matches(connection, stored[asked], search.census))

        graph()
        found, ours_s = timed(graph)
    codes, queries = (np.ascontiguousarray(stored["code"][rows]) for rows in (~asked, asked))
    exact = faiss.IndexBinaryFlat(128)
    exact.add(codes)
    k = search.method.neighbours
    kth = exact.search(queries, k)[0][:, -1]
    recall = recall_of(rows_of(keys_of(stored[~asked]), found), codes, queries, kth)
    faiss.omp_set_num_threads(1)
    theirs_s, reached, name = best_faiss(codes, queries, k, kth, recall)
    micro = 1e6 / len(queries)
    print(f"{len(codes):,} codes, {len(queries):,} queries, k = {k}")
    print(f"  birddb  {ours_s * micro:5.1f} us, recall {recall:.3f}")
    print(f"  FAISS   {theirs_s * micro:5.1f} us, recall {reached:.3f} ({name})")
    print_target("graph", f"{theirs_s / ours_s:.1f} times FAISS", "2", theirs_s >= 2 * ours_s)


def main():
    corpus = parser(__doc__).parse_args().corpus
    print_machine()
    with throwaway_home() as home:
        # Pruning comes first: a child's peak memory starts from its parent's, which is still small.
        run("-m", "birddb", "ingest", corpus / "reference.csv", home=home)
        run("-m", "birddb", "index", "build", "mfcc", home=home)
        seconds, peak_mib = run("-m", "birddb", "prune", "--method", "mfcc", home=home)
        library = birddb.Library(home=home)
        (index,) = (index for index in library.indexes() if index.method == "mfcc")
        print(f"pruned {index.pruned_codes:,} codes and kept {index.codes:,}, in {seconds:.0f} s")
        print_target("its peak memory", f"{peak_mib:.0f} MiB", "2048", peak_mib < 2048)

        library.prune("mfcc", undo=True)
        compare_graph(home)
        for alpha in (0.8, 0.5, 0.95):
            if alpha != index.parameters["recall"]:
                library.build_index("mfcc", {"recall": alpha})
            recall, scanned = recall_on_unseen(home, audio_of(corpus / "queries.csv"))
            measured = f"{recall:.3f}, scanning {scanned:.1%} of the codes"
            print_target(
                f"recall at alpha {alpha}", measured, "within 0.03", abs(recall - alpha) <= 0.03
            )


if __name__ == "__main__":
    main()
