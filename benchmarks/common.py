"""What the benchmarks share: the corpus, a throwaway library and the report."""

import argparse
import contextlib
import csv
import platform
import tempfile
from pathlib import Path

import birddb
from birddb.parallel import cores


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


def print_machine():
    print(f"{platform.machine()}, {cores()} cores, Python {platform.python_version()}\n")


def print_target(what, measured, target, met):
    print(f"{'met   ' if met else 'MISSED'}  {what}: {measured} (target: {target})", flush=True)
