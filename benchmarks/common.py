"""What the benchmarks share: the corpus, a throwaway library and the report."""

import argparse
import contextlib
import csv
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import birddb
from birddb.parallel import cores

# A process starts with its parent's peak memory as its own, so the parent has to be small.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("corpus", type=Path, help="a folder with reference.csv and queries.csv")
    return arguments


def read_rows(table):
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def audio_of(table):
    return [table.parent / row["file"] for row in read_rows(table)]


@contextlib.contextmanager
def throwaway_home():
    with tempfile.TemporaryDirectory(prefix="birddb-benchmark-") as home:
        try:
            yield Path(home)
        finally:
            birddb.Library(home=home).stop()


def timed(function, *arguments, **options):
    """Return a call's result and its seconds."""
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def run(*command, home=None):
    """Run Python, and return the process's seconds and its peak memory in MiB."""
    environment = {key: value for key, value in os.environ.items() if key != "BIRDDB_URL"}
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, command)],
        env=environment | {"BIRDDB_HOME": str(home or "")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    seconds, kib = map(float, done.stdout.split())
    return seconds, kib / 1024


def bare_birdnet_s(model_dir, table):
    return run(Path(__file__).parent / "birdnet_bare.py", model_dir, table)[0]


def recall_of(ids, codes, queries, kth):
    """The share of the results that are no further than the true k-th neighbour."""
    distances = np.bitwise_count(codes.view("u8")[ids] ^ queries.view("u8")[:, None]).sum(axis=2)
    ordered = np.sort(ids, axis=1)
    assert not ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any()
    return float(((distances <= kth[:, None]) & (ids >= 0)).mean())


def keys_of(stored):
    return stored["recording"].astype(np.int64) << 32 | stored["time_ms"]


def rows_of(stored_keys, found):
    """Turn neighbours' recordings and times into rows of the stored codes."""
    recordings = np.vstack([part.recordings for part in found]).astype(np.int64)
    keys = recordings << 32 | np.vstack([part.times_ms for part in found])
    rows = np.searchsorted(stored_keys, keys)
    return np.where(recordings >= 0, rows, -1)


def all_codes(connection, search):
    ids = search.census.recording_ids.tolist()
    return search.index.encoder.stored_codes(connection, ids)


def print_machine():
    print(f"{platform.machine()}, {cores()} cores, Python {platform.python_version()}\n")


def print_target(what, measured, target, met):
    print(f"{'met   ' if met else 'MISSED'}  {what}: {measured} (target: {target})", flush=True)
