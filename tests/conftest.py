import contextlib
import glob
import io
import itertools
import logging
import os
import pwd
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import psycopg
import pytest
import soundfile
from harness.miniature import few_foils, load_released
from hypothesis import settings

import birddb
import birddb.cli
from birddb.demo import write_collection
from birddb.synthesis.songs import RATE_HZ, VOICES, sing

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
KNOWN = VOICES[:7]
_numbers = itertools.count()


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_library(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("BIRDDB_URL", raising=False)
        patch.delenv("BIRDDB_ROOTS", raising=False)
        patch.delenv("BIRDDB_MODEL_DIR", raising=False)
        patch.setenv("BIRDDB_HOME", str(tmp_path_factory.mktemp("default-home")))
        yield
        birddb.Library().stop()


class Server:
    """An embedded server that hands out databases, each a copy of a template."""

    def __init__(self, home):
        self.library = birddb.Library(home=home)
        self._url = self.library.url()
        sql(self._url, "ALTER SYSTEM SET fsync = off")  # Tests that crash a server have their own.
        sql(self._url, "SELECT pg_reload_conf()")

    def database(self, template="template0"):
        name = f"test_{next(_numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        return name

    def url(self, name):
        return self._url.replace("/postgres?", f"/{name}?")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("server"))
    yield started
    started.library.stop()


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    """Six synthetic recordings of each of seven species, and queries of one species more."""
    folder = tmp_path_factory.mktemp("collection")
    write_collection(folder / "reference.csv", KNOWN, each=6, seed=1)
    write_collection(folder / "queries.csv", VOICES, each=2, seed=2)
    return folder


@pytest.fixture(scope="session")
def _templates(server, collection):
    empty, stocked = server.database(), server.database()
    birddb.Library(server.url(empty)).upgrade()
    birddb.Library(server.url(stocked)).ingest(collection / "reference.csv")
    return {"empty": empty, "stocked": stocked}


@pytest.fixture
def bare_url(server):
    """A database with nothing in it."""
    return server.url(server.database())


@pytest.fixture
def library(server, _templates):
    """An empty library."""
    return birddb.Library(server.url(server.database(_templates["empty"])))


@pytest.fixture
def stocked(server, _templates):
    """A library of the collection's references."""
    return birddb.Library(server.url(server.database(_templates["stocked"])))


@pytest.fixture
def released(bare_url):
    """The URL of a library as 0.1.0 stored it."""
    load_released(bare_url)
    return bare_url


@pytest.fixture(scope="module")
def system_server():
    """Debian's PostgreSQL on loopback, with passwords. Gives a function from a role to a URL."""
    programs = sorted(glob.glob("/usr/lib/postgresql/*/bin"))
    if not programs:
        pytest.skip("Debian's postgresql package is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            os.chown(folder, pwd.getpwnam(user).pw_uid, -1)

        def manage(program, *arguments):
            command = [f"{programs[0]}/{program}", "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text("hunter2")
        Path(folder, "password").chmod(0o644)
        manage(
            "initdb", "-N", "-E", "UTF8", "-U", "admin", "-A", "scram-sha-256", "--pwfile=password"
        )
        manage("pg_ctl", "start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k ''")
        yield (
            lambda role, password="hunter2": (
                f"postgresql://{role}:{password}@127.0.0.1:{port}/postgres"
            )
        )
        manage("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def song(tmp_path):
    """Write a synthetic song that no other call repeats."""

    def write(name, voice=0, duration_s=3):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        samples = sing(VOICES[voice], np.random.default_rng(next(seeds)), duration_s=duration_s)
        soundfile.write(os.fsencode(path), samples, RATE_HZ)
        return path

    seeds = itertools.count(1000)
    return write


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("the real recordings in ../shared are not here")
    return folder


def sql(library_or_url, statement, *parameters):
    url = library_or_url if isinstance(library_or_url, str) else library_or_url.url()
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def command(*arguments):
    return [sys.executable, "-m", "birddb", *map(str, arguments)]


def run(*arguments, env=None, cwd=None):
    done = subprocess.run(
        command(*arguments),
        env=os.environ | {key: str(value) for key, value in (env or {}).items()},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert "Traceback" not in done.stderr
    return done


def run_here(*arguments, env=None):
    """Do as `run` does, but in this process, which saves a second of imports."""
    arguments = ["birddb", *map(str, arguments)]
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in range(2))
    with (
        mock.patch.dict(os.environ, {key: str(value) for key, value in (env or {}).items()}),
        mock.patch.object(sys, "argv", arguments),
        mock.patch.object(logging.root, "handlers", []),  # So that warnings go to stderr.
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        status = birddb.cli._run()
    out.seek(0), err.seek(0)
    return subprocess.CompletedProcess(arguments, status, out.read(), err.read())


def best(library, audio, **options):
    return library.identify(audio, **options).candidates[0].scientific_name


def assert_buckets_hold_each_code_once(library, method="texture", kept_bytes=0):
    ((index_id, bits, version),) = sql(
        library,
        "SELECT id, (parameters->'bits')::int, format_version FROM birddb.indexes"
        " WHERE method = %s",
        method,
    )
    size, gap = bits // 8, 4 * (version == 1)
    live = {recording.id for recording in library.recordings()}

    def entries(table, key, order, stride):
        rows = sql(
            library,
            f"SELECT {key}, string_agg(entries, '' ORDER BY {order}) FROM birddb.{table}"
            f" WHERE index_id = {index_id} GROUP BY 1",
        )
        return [(k, b[at : at + stride]) for k, b in rows for at in range(0, len(b), stride)]

    (status,) = (index for index in library.indexes() if index.method == method)
    bucketed = [
        (key, e[:size], e[-4:])
        for _, e in entries("buckets", "prefix", "segment, piece", size + 8)
        if (key := int.from_bytes(e[-8:-4], "little")) in live
    ]
    stored = [
        (key, e[:size], e[size + gap :][:4])
        for key, e in entries("code_pieces", "recording_id", "piece", size + gap + 4 + kept_bytes)
        if key in live
    ]
    assert set(bucketed) <= set(stored)
    assert len(set(bucketed)) == len(bucketed) == len(stored) - status.pruned_codes > 0
    assert status.behind == 0


@pytest.fixture
def quick_fits():
    """For tests that fit many indexes and refuse no nuisance."""
    with few_foils():
        yield


def pytest_collection_modifyitems(items):
    """Start with the longest, so that no worker is left to finish one alone."""
    items.sort(key=lambda item: item.path.stem not in ("test_faults", "test_model", "test_package"))
