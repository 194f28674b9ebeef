"""`birddb serve`: warm latency, 16 clients during an ingest, a database restart, and Schemathesis.

python benchmarks/service.py CORPUS --model-dir FOLDER
"""

import contextlib
import io
import itertools
import json
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import common
import requests
import soundfile
from birdnet_bare import Model

import birddb
from birddb.audio.decoding import AudioFile
from birddb.db import recordings
from birddb.db.database import Database
from birddb.exports import jsonl
from birddb.parallel import one_blas_thread
from birddb.workflows.identify import Identifier
from birddb.workflows.warm import Warm

CLIENTS, INGESTS = 16, 4


class Service:
    """The real command, on a free port, reaching the database by URL so that it cannot start it."""

    def __init__(self, url):
        command = [sys.executable, "-m", "birddb", "serve", "--port", "0", "--db", url]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.url = self.process.stderr.readline().split()[2].rstrip(".")
        threading.Thread(target=sys.stderr.writelines, args=[self.process.stderr]).start()

    def identify(self, path, session=requests):
        return session.post(
            f"{self.url}/api/identify", files={"file": (path.name, path.read_bytes())}
        )

    def health(self):
        return requests.get(f"{self.url}/api/health")

    def memory_mib(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) / 256

    def close(self):
        self.process.terminate()
        self.process.wait()


def latency(service, clips, model_dir):
    model, ours, theirs = Model(model_dir), [], []
    model(clips[0])
    with requests.Session() as session:
        for path in clips:  # In turns, so that both meet the same machine.
            response, seconds = common.timed(service.identify, path, session)
            response.raise_for_status()
            ours.append(seconds)
            theirs.append(common.timed(model, path)[1])
    ratio = median(ours) / median(theirs)
    common.print_target(
        f"Warm identify, median of {len(clips)} uploads of 30 s",
        f"{1000 * median(ours):.0f} ms, {ratio:.2f} of BirdNET's {1000 * median(theirs):.0f} ms",
        "0.33",
        ratio <= 1 / 3,
    )


@contextlib.contextmanager
def witnessed(url, clips):
    """Collect what each state of the library answers, from a snapshot taken while it stood."""
    database, answers, stop = Database(url), [], threading.Event()

    def answer_all(opened, connection):
        with opened, one_blas_thread():
            identifier = Identifier(connection, Warm().searchable(connection, None), None, 5)
            out = io.StringIO()
            for path in clips:
                jsonl.write(identifier.identify(AudioFile(path)), out)
        return {essence(json.loads(line)) for line in out.getvalue().splitlines()}

    def watch(pool):
        seen = None
        with database.connect() as watcher:
            while not stop.wait(0.005):
                if recordings.state(watcher).revision != seen:
                    opened = contextlib.ExitStack()
                    connection = opened.enter_context(database.snapshot())
                    seen = recordings.state(connection).revision
                    answers.append(pool.submit(answer_all, opened, connection))

    with one_blas_thread(), ThreadPoolExecutor(2) as pool:
        watching = pool.submit(watch, pool)
        try:
            yield answers
        finally:
            stop.set()
            watching.result()


def essence(answer):
    return json.dumps([answer["verdict"], answer["candidates"]])


def load(service, url, clips, tables, seconds):
    start, done = time.monotonic(), threading.Event()
    statuses, answers, health_s, memory = [], [], [], []

    def client(first):
        with requests.Session() as session:
            for path in itertools.islice(itertools.cycle(clips), first, None):
                if done.is_set():
                    return
                response = service.identify(path, session)
                statuses.append(response.status_code)
                if response.ok:
                    answers.append(essence(response.json()))

    def monitor():
        while not done.wait(0.2):
            response, taken = common.timed(service.health)
            statuses.append(response.status_code)
            health_s.append(taken)
            memory.append(service.memory_mib())

    with witnessed(url, clips) as states, ThreadPoolExecutor(CLIENTS + 1) as pool:
        running = [pool.submit(monitor), *(pool.submit(client, n) for n in range(CLIENTS))]
        try:
            for number, table in enumerate(tables, 1):
                common.run("-m", "birddb", "ingest", table, "--db", url)
                time.sleep(max(start + seconds * number / len(tables) - time.monotonic(), 0))
        finally:
            done.set()
        for task in running:
            task.result()
        took = time.monotonic() - start

    possible = set().union(*(state.result() for state in states))
    mixed, errors = sum(a not in possible for a in answers), sum(s != 200 for s in statuses)
    quarter = len(memory) // 4
    early, late = median(memory[quarter : 2 * quarter]), median(memory[-quarter:])
    slow = quantiles(health_s, n=100, method="inclusive")[-1]
    print(f"{CLIENTS} clients got {len(answers)} answers in {took:.0f} s, during {INGESTS} ingests")
    common.print_target("Errors", errors, 0, not errors)
    common.print_target(
        f"Answers that none of the library's {len(states)} states gives", mixed, 0, not mixed
    )
    common.print_target(
        "Memory in the second and the last quarter",
        f"{early:.0f} and {late:.0f} MiB, peak {max(memory):.0f}",
        "within 15%",
        late <= 1.15 * early,
    )
    common.print_target(
        "Health check",
        f"median {1000 * median(health_s):.0f} ms, 99th percentile {1000 * slow:.0f} ms",
        "under 500 ms",
        slow < 0.5,
    )


def restart(service, library, clip):
    before = service.identify(clip).json()
    library.stop()
    away = [ask() for _ in range(5) for ask in (service.health, lambda: service.identify(clip))]
    clear = all(r.status_code == 503 and "database" in r.json()["detail"] for r in away)
    library.url()  # Starts it again.
    after, seconds = common.timed(service.identify, clip)
    common.print_target(
        "The database restarts",
        f"{dict(Counter(r.status_code for r in away))} while away, then {after.status_code} in"
        f" {1000 * seconds:.0f} ms",
        "503s, then the same answer",
        clear and after.json() == before and service.health().ok,
    )


def fuzz(service, folder, examples):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
    options = ["--checks=not_a_server_error,response_schema_conformance", f"-n{examples}"]
    done = subprocess.run(command + options, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout, done.stderr)
    counts = "".join(re.findall(r"\d+ generated.*", done.stdout))
    common.print_target("Schemathesis", counts, "no server errors", not done.returncode)


def write_tables(corpus, name, folder, parts, most):
    """Share a table's labelled files out among some tables."""
    rows = common.read_rows(corpus / name)[:most]
    tables = [folder / f"{number}-{name}" for number in range(parts)]
    for number, table in enumerate(tables):
        lines = (
            f"{(corpus / row['file']).resolve()}\t{row['scientific_name']}\t{row['recordist']}\n"
            for row in rows[number::parts]
        )
        table.write_text("file\tscientific_name\trecordist\n" + "".join(lines), encoding="utf-8")
    return tables


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--model-dir", required=True, help="BirdNET's weights")
    parser.add_argument("--seconds", type=float, default=60, help="how long the clients run")
    parser.add_argument("--rows", type=int, help="use only so many rows of each table")
    parser.add_argument("--examples", type=int, default=100, help="for each endpoint")
    given = parser.parse_args()
    common.print_machine()
    queries = common.audio_of(given.corpus / "queries.csv")[: given.rows]
    clips = [path for path in queries if soundfile.info(path).duration > 29][:60]
    with common.throwaway_home() as home:
        library = birddb.Library(home=home)
        library.ingest(*write_tables(given.corpus, "reference.csv", home, 1, given.rows))
        list(library.detect_many(clips[:5]))  # So that the fuzzer finds detections.
        more = write_tables(given.corpus, "queries.csv", home, INGESTS, given.rows)
        url = library.url()
        service, start_s = common.timed(Service, url)
        with contextlib.closing(service):
            print(f"Ready in {start_s:.1f} s, with {service.memory_mib():.0f} MiB")
            latency(service, clips, given.model_dir)
            load(service, url, clips[:3], more, given.seconds)
            restart(service, library, clips[0])
            fuzz(service, home, given.examples)


if __name__ == "__main__":
    main()
