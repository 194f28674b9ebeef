"""Synthetic libraries of 3 and 30 million 128-bit codes, beside the corpus's own.

See synthetic.py for how they are made. Queries are the corpus's, from which nothing was derived.
"""

import compileall
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import peers
import soundfile
import synthetic
from common import audio_of, parser, print_machine, print_target, run, throwaway_home, timed

import birddb

PLACE = "--lat", "18.15", "--lon", "-66.99"


def everyday(home, files):
    """Give each job's name with its seconds and MiB. Each file is added, and then removed."""

    def command(*words):
        return run("-m", "birddb", *words, home=home)

    library = birddb.Library(home=home)
    list(library.identify_many(files))
    yield from (("identify", command("identify", path, *PLACE)) for path in files)
    yield from (("warm identify", (timed(library.identify, path)[1], 0)) for path in files)
    yield from (("add", command("ingest", path, "--species", "Synthetica 1")) for path in files)
    yield from (("remove", command("remove", path)) for path in files)


def print_disk(home, when):
    library = birddb.Library(home=home)
    ((size,),) = library.sql(
        "SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class"
        " WHERE relnamespace = 'birddb'::regnamespace AND relkind = 'r'"
    )
    (index,) = library.indexes()
    each = size / (index.codes + index.pruned_codes)
    print_target(f"disk {when}", f"{each:.1f} bytes a code, {size / 1e9:.2f} GB", 64, each <= 64)


def rebuild(home, query):
    """Rebuild the buckets and calibrate in another process, asking every few seconds meanwhile."""
    waits = []
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(run, "-m", "birddb", "db", "upgrade", home=home)
        while wait([job], timeout=10).not_done:
            answer, seconds = timed(birddb.Library(home=home).identify, query)
            assert answer.candidates
            waits.append(seconds)
    seconds, mib = job.result()
    measured = (
        f"{seconds:.0f} s in {mib:.0f} MiB; {len(waits)} queries, the slowest {max(waits):.1f} s"
    )
    print_target("rebuild and calibrate", measured, "2048 MiB", mib < 2048)


def grow(home, backup, sources, codes, query):
    library = birddb.Library(home=home)
    library.restore(backup)
    _, seconds = timed(synthetic.store, home, sources, codes)
    totals = library.totals()
    print(f"\n{codes:,} codes, {totals.recordings:,} recordings, {totals.species:,} species")
    print(f"stored in {seconds:.0f} s, without decoding or describing")
    rebuild(home, query)
    print_disk(home, "after the ingest")


def compare_everyday(home, small_home, files):
    """Take turns with the corpus's library, and compare the medians."""
    results = defaultdict(list)
    turns = zip(everyday(home, files), everyday(small_home, files), strict=True)
    for (job, (seconds, mib)), (_, (small_s, _)) in turns:
        results[job].append((seconds, small_s, mib))
    for job, rows in results.items():
        (seconds, small_s, _), mib = np.median(rows, axis=0), max(mib for *_, mib in rows)
        times = seconds / small_s
        measured = f"{times:.2f} times the corpus's; {seconds:.2f} s against {small_s:.2f} s"
        met = times <= 2 and mib < 1024
        print_target(job, measured + f", in {mib:.0f} MiB" * bool(mib), "2 times, 1 GiB", met)


def prune(home, rounds):
    for _ in range(rounds):
        for command in ("prune",), ("prune", "--undo"):
            seconds, mib = run("-m", "birddb", *command, home=home)
            print_disk(home, f"after {' '.join(command)} ({seconds:.0f} s in {mib:.0f} MiB)")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--millions", type=int, nargs="+", default=[3, 30])
    arguments.add_argument("--prune-up-to", type=int, default=3, metavar="MILLIONS")
    options = arguments.parse_args()
    queries = audio_of(options.corpus / "queries.csv")
    files = [path for path in queries if soundfile.info(path).duration >= 30][::30]
    print_machine()
    compileall.compile_dir(Path(birddb.__file__).parent, quiet=1)
    with throwaway_home() as first:
        library, backup = birddb.Library(home=first), first / "corpus.zip"
        library.build_index("texture", {"bits": 128})
        library.ingest(options.corpus / "reference.csv")
        library.backup(backup)
        sources = synthetic.variants(first)
        for millions in options.millions:
            with throwaway_home() as home:
                grow(home, backup, sources, millions * 10**6, files[0])
                compare_everyday(home, first, files)
                peers.compare(home, queries[::16], with_pgvector=millions <= 3)
                prune(home, rounds=2 * (millions <= options.prune_up_to))


if __name__ == "__main__":
    main()
