"""Every command, `Library` call, endpoint and analysts' query, on a small and a large library.

The small one is the corpus. The large one adds synthetic recordings of ten codes each, with no
audio files. Both have synthetic detections and reviews. Each row is one run, in the order given.
"""

import compileall
import contextlib
import csv
import datetime as dt
import itertools
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import requests
import surveys
import synthetic
import typer.main
from common import parser, print_machine, read_rows, run, throwaway_home, timed
from interface_rows import (
    CALLS,
    CALLS_ELSEWHERE,
    COMMANDS,
    COMMANDS_ELSEWHERE,
    ENDPOINTS,
    LAST_COMMANDS,
)
from service import Service

import birddb
from birddb.cli import app
from birddb.db import recordings
from birddb.db.database import Database
from birddb.workflows.opened import open_named

EXAMPLES = Path(__file__).parent.parent / "sql" / "examples"
CODES_EACH = 10
FIRST = 200  # `audit()` and `evaluate()` ask about every recording, and are stopped at this many.


class EnoughError(Exception):
    """A job has done as much as is to be timed."""


class Names(dict):
    """What the rows mention. `fresh` and `unseen` are a new detection and a new file each time."""

    def __init__(self, library, corpus, folder):
        rows = read_rows(corpus / "queries.csv")
        files = [(corpus / row["file"]).resolve() for row in rows]
        table, taxonomy = folder / "queries.csv", folder / "taxonomy.csv"
        labelled = [(file, row["scientific_name"]) for file, row in zip(files, rows, strict=True)]
        write_table(table, ("file", "scientific_name"), labelled[::40])
        taxa = [(f"Aves {n}", "species", f"aves{n}") for n in range(11_000)]
        write_table(taxonomy, ("SCI_NAME", "CATEGORY", "SPECIES_CODE"), taxa)
        heard = [e for one in library.detect_many(files[:30]) for e in one.detections]
        self._fresh, self._unseen = iter(heard[1:]), iter(files[30:])
        self._library = library
        super().__init__(
            {name: getattr(library, name) for name in public_calls()},
            blackbird="Turdus merula",
            context=birddb.Context(latitude=18.15, longitude=-66.99),
            day=dt.date(2024, 3, 1),
            query=files[0],
            answer=library.identify(files[0]),
            event=heard[0],
            table=table,
            taxonomy=taxonomy,
            folder=folder,
        )

    def __missing__(self, name):
        if name == "latest":
            return self._library.decisions(limit=1)[0].id
        if name == "fresh":
            return next(self._fresh).id
        if name == "unseen":
            return next(self._unseen)
        raise KeyError(name)


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def rows_of(table):
    return table.strip().splitlines()


def public_calls():
    return [name for name in dir(birddb.Library) if not name.startswith("_")]


def commands_of(group, above=""):
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        yield from commands_of(command, f"{above}{name} ") if is_group else [above + name]


def require_rows(wanted, rows):
    """Stop unless each of some patterns, given by name, begins a row."""
    untimed = [
        name
        for name, pattern in wanted.items()
        if not any(re.match(rf"{pattern}([ (?]|$)", row) for row in rows)
    ]
    if untimed:
        raise SystemExit(f"Not timed: {', '.join(untimed)}.")


def time_commands(table, names, home):
    for row in rows_of(table):
        arguments = [word.format_map(names) for word in shlex.split(row)]
        yield f"birddb {row}", run("-m", "birddb", *arguments, home=home)[0]


def time_calls(names):
    def call(row):
        with contextlib.suppress(EnoughError):
            result = eval(row, {}, names)
            return list(result) if isinstance(result, Iterator) else result

    for row in rows_of(CALLS):
        yield row, timed(call, row)[1]


def time_queries(library):
    views = library.sql(
        "SELECT relname FROM pg_class WHERE relnamespace = 'birddb'::regnamespace"
        " AND relkind = 'v' AND obj_description(oid) NOT LIKE 'Internal%' ORDER BY 1"
    )
    queries = {view: f"SELECT count(v) FROM {view} v" for (view,) in views}
    queries |= {path.name: path.read_text() for path in sorted(EXAMPLES.glob("*.sql"))}
    for name, text in queries.items():
        yield name, timed(lambda text: list(library.sql(text)), text)[1]


def time_endpoints(library, names):
    with contextlib.closing(Service(library.url())) as service, requests.Session() as session:
        paths = session.get(f"{service.url}/openapi.json").json()["paths"]
        routes = [f"{verb.upper()} {path[4:]}" for path in paths for verb in paths[path]]
        patterns = {route: route.replace("{id}", "[^/]+") for route in routes}
        require_rows(patterns, rows_of(ENDPOINTS))
        for row in rows_of(ENDPOINTS):
            verb, path, body = [*row.split(), None][:3]
            options = {"json": {"action": body}} if body == "confirm" else {}
            if body in ("query", "unseen"):
                options["files"] = {"file": ("audio.ogg", names[body].read_bytes())}
                options["data"] = {"species": names["blackbird"]} if body == "unseen" else {}
            url = f"{service.url}/api{path.format_map(names)}"
            response, seconds = timed(session.request, verb, url, **options)
            assert response.ok, (row, response.text)
            if path == "/uploads":
                names["upload"] = response.json()["id"]
            yield f"{verb} {path}", seconds


def grow(home, count):
    """Add copies of pieces of the references, under about 1,000 species."""
    with Database(home=home).snapshot() as connection:
        encoder = open_named(connection, "texture").encoder
        held = [
            (r, encoder.stored_codes(connection, [r.id])) for r in recordings.listed(connection)
        ]
    species = sorted({r.scientific_name for r, _ in held})
    sources = [
        (r, at * len(species) + species.index(r.scientific_name), piece)
        for at, (r, codes) in itertools.product(range(7), held)
        if len(piece := codes[at * CODES_EACH :][:CODES_EACH]) == CODES_EACH
    ]
    synthetic.store(home, sources, sum(len(codes) for _, codes in held) + CODES_EACH * count)


def measure(home, corpus, folder):
    """Give each row with its seconds."""

    def progress(stage, done, _total):
        if stage in ("Auditing", "Cross-validating") and done >= FIRST:
            raise EnoughError

    def mark_index(settings):
        with Database(home=home).connect() as connection:
            connection.execute(f"UPDATE birddb.indexes SET {settings}")

    library = birddb.Library(home=home, progress=progress)
    mark_index("bucketed_codes = 0, calibrated_at_edit = NULL")
    yield "upgrade(), rebuilding the buckets and calibrating", timed(library.upgrade)[1]
    mark_index("calibrated_at_edit = 1e9")  # Or some edit of the small library would calibrate.
    names = Names(library, corpus, folder)
    yield from time_queries(library)
    yield from time_calls(names)
    yield from time_endpoints(library, names)
    yield from time_commands(COMMANDS, names, home)
    yield "drop_run(1)", timed(library.drop_run, 1)[1]
    yield from time_commands(LAST_COMMANDS, names, home)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--recordings", type=int, default=100_000)
    arguments.add_argument("--detections", type=int, default=500_000)
    options = arguments.parse_args()
    commands = {name: name for name in commands_of(typer.main.get_command(app))}
    require_rows(commands, [*rows_of(COMMANDS), *rows_of(LAST_COMMANDS), *COMMANDS_ELSEWHERE])
    calls = {name: name for name in public_calls()}
    require_rows(calls, [*rows_of(CALLS), "drop_run", *CALLS_ELSEWHERE])
    print_machine()
    compileall.compile_dir(Path(birddb.__file__).parent, quiet=1)

    with throwaway_home() as small, throwaway_home() as large:
        library = birddb.Library(home=small)
        library.ingest(options.corpus / "reference.csv")
        library.backup(small / "corpus.zip")
        birddb.Library(home=large).restore(small / "corpus.zip")
        grow(large, options.recordings)
        runs = []
        for home, detections in (small, options.detections // 1000), (large, options.detections):
            surveys.store(home, detections)
            totals = birddb.Library(home=home).totals()
            print(f"{totals.recordings:,} recordings, {totals.species:,} species, ", end="")
            print(f"{detections:,} detections")
            (home / "work").mkdir()
            runs.append(measure(home, options.corpus, home / "work"))
        print("\nSmall, ms  Large, ms   Ratio")
        for (row, small_s), (_, large_s) in zip(list(runs[0]), runs[1], strict=True):
            times = f"{1000 * small_s:9,.0f}  {1000 * large_s:9,.0f}  {large_s / small_s:6.1f}"
            print(f"{times}  {row}", flush=True)


if __name__ == "__main__":
    main()
