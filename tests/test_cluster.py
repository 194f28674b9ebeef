import contextlib
import csv
import importlib.util
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import command, sql
from distributed import Client, Scheduler
from typer.testing import CliRunner

import birddb
from birddb import BirddbError, InputError, UsageError
from birddb.cli import app
from birddb.db import sharing
from birddb.methods.texture import Texture
from birddb.synthesis.songs import VOICES
from birddb.workflows import cluster, crew, worker
from birddb.workflows.detecting import Detector

# Run by each worker. What befalls it in the middle of a file is in the file's name.
MISHAPS = """
import os, signal, time
from birddb.audio.decoding import AudioFile

def with_mishaps(self, rate_hz, blocks=AudioFile.blocks):
    mark = self.path.with_suffix(".mark")
    for block in blocks(self, rate_hz):
        yield block
        if "poison" in self.path.name or ("trap" in self.path.name and not mark.exists()):
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        while "endless" in self.path.name:
            mark.touch()
            time.sleep(0.02)
            yield block[:2400]

AudioFile.blocks = with_mishaps
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Dask:
    """A scheduler and two workers on loopback, each a process. A dead worker is replaced."""

    def __init__(self, folder):
        self.log, self._folder, self._processes = folder / "log", folder, []
        (folder / "mishaps.py").write_text(MISHAPS)
        named = folder / "scheduler.json"
        self._start("scheduler", "--port=0", "--no-dashboard", f"--scheduler-file={named}")
        until(lambda: named.exists() and named.read_text().rstrip().endswith("}"))
        self.address = json.loads(named.read_text())["address"]
        options = "--nworkers=2", "--nthreads=1", "--no-dashboard", "--preload=mishaps.py"
        self._start("worker", self.address, *options, f"--local-directory={folder}")
        self.client = Client(self.address, set_as_default=False)
        self.client.wait_for_workers(2, timeout=120)

    def _start(self, program, *arguments):
        settings = {
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
            "BIRDDB_ROOTS": "moved=/nowhere",
        }
        local = "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"
        with self.log.open("a") as log:
            self._processes.append(
                subprocess.Popen(
                    [sys.executable, "-m", "dask", program, *arguments, *local],
                    cwd=self._folder,
                    env=os.environ | settings,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            )

    def is_idle(self):
        return not any(self.client.run(lambda dask_worker: len(dask_worker.state.tasks)).values())

    def close(self):
        self.client.close()
        for process in self._processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with contextlib.closing(Dask(tmp_path_factory.mktemp("dask"))) as started:
        yield started


@pytest.fixture
def files(song, tmp_path, monkeypatch):
    """A relative folder of songs. One is broken, one is cut, and one kills a worker once."""
    monkeypatch.chdir(tmp_path)
    for at, name in enumerate(["a", "b", "cut", "d-trap", "e", "f", "g"]):
        song(f"files/{name}.wav", voice=at)
    os.truncate("files/cut.wav", 100_001)
    Path("files/broken.wav").write_bytes(b"RIFF" + bytes(99))
    return Path("files")


@pytest.fixture
def twin(server, _templates):
    return birddb.Library(server.url(server.database(_templates["stocked"])))


def told(results):
    return [str(result) if isinstance(result, InputError) else result for result in results]


def others_connected(library):
    return sql(
        library,
        "SELECT pid FROM pg_stat_activity"
        " WHERE datname = current_database() AND application_name = 'birddb'",
    )


def test_ingest_outlasts_a_killed_worker(dask, stocked, twin, files):
    report = stocked.ingest(files, species="Nova avis", scheduler=dask.address)
    assert (files / "d-trap.mark").exists()
    assert report == twin.ingest(files, species="Nova avis")
    assert report.added == 7
    assert [text.split(":")[0] for text in report.failures] == ["files/broken.wav"]
    assert any(note.startswith("files/cut.wav: ") for note in report.notes)
    assert stocked.recordings() == twin.recordings()
    codes = "SELECT string_agg(entries, '' ORDER BY recording_id, piece) FROM birddb.code_pieces"
    assert sql(stocked, codes) == sql(twin, codes)


def test_identify_outlasts_a_killed_worker_and_shows_no_password(dask, stocked, files):
    sql(stocked, "UPDATE birddb.audio_roots SET name = 'moved'")  # The workers map it elsewhere.
    library = birddb.Library(stocked.url() + "&password=sesame")
    answers = told(library.identify_many([files, "absent.wav"], scheduler=dask.address))
    assert (files / "d-trap.mark").exists()
    assert answers == told(stocked.identify_many([files, "absent.wav"]))
    assert answers[0].file == "files/a.wav"
    assert answers[0].candidates[0].scientific_name == VOICES[0].scientific_name
    assert os.path.isfile(answers[0].candidates[0].evidence[0].recording)
    assert answers[2].startswith("files/broken.wav: ")
    until(lambda: not others_connected(stocked))
    history = dask.client.run_on_scheduler(
        lambda dask_scheduler: str(dask_scheduler.transition_log)
    )
    assert "birddb-identify-" in history
    assert "sesame" not in history + dask.log.read_text() + str(dask.client.get_events())


def test_detect_outlasts_a_killed_worker(dask, stocked, twin, files):
    def without_ids(results):  # They follow the order in which files finish.
        return [
            result
            if isinstance(result, str)
            else replace(
                result,
                field_recording_id=None,
                detections=[
                    replace(one, id=None, field_recording_id=None) for one in result.detections
                ],
            )
            for result in told(results)
        ]

    sql(stocked, "UPDATE birddb.audio_roots SET name = 'moved'")
    found = without_ids(stocked.detect_many(files, scheduler=dask.address))
    assert (files / "d-trap.mark").exists()
    assert found == without_ids(twin.detect_many(files))
    assert found[0].detections[0].scientific_name == VOICES[0].scientific_name
    assert stocked.count_detections() == twin.count_detections() >= 5
    unstored = told(stocked.detect_many(files, store=False, scheduler=dask.address))
    assert unstored == told(stocked.detect_many(files, store=False))

    shutil.copy(files / "a.wav", "endless.wav")  # Known by its bytes, or it would never end.
    assert next(stocked.detect_many("endless.wav", scheduler=dask.address)).already_done


def test_a_file_that_kills_every_worker_costs_no_other(dask, stocked, song):
    paths = [song(f"{name}.wav") for name in ("a", "poison", "b", "c")]
    answers = told(stocked.identify_many(paths, scheduler=dask.address))
    assert answers.pop(1).startswith(f"{paths.pop(1)}: every worker that tried this file died")
    assert answers == list(stocked.identify_many(paths))


def test_workers_see_the_clients_state_and_only_a_few_files_at_once(
    dask, stocked, song, monkeypatch
):
    monkeypatch.setattr(crew, "_AHEAD_PER_THREAD", 1)
    monkeypatch.setattr(cluster, "_IDLE_S", 0.1)
    paths = [song(f"{at}.wav") for at in range(5)]
    before = list(stocked.identify_many(paths))
    last = paths[-1].rename(paths[-1].with_name("not yet"))
    answers = stocked.identify_many(paths, scheduler=dask.address)
    first = next(answers)
    until(lambda: dask.is_idle() and len(others_connected(stocked)) == 1)
    sql(stocked, "UPDATE birddb.species SET common_name = 'Other'")
    sql(stocked, "UPDATE birddb.library SET revision = revision + 1")
    last.rename(paths[-1])
    assert [first, *answers] == before != list(stocked.identify_many(paths))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_let_go_when_the_client_ends(dask, stocked, song, ending):
    path = song("endless.wav")
    arguments = "detect", path, "--scheduler", dask.address, "--db", stocked.url()
    script = "from birddb import cli; from birddb.workflows import cluster as c; c._IDLE_S = 0.1"
    script += "; import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    client = subprocess.Popen(
        [sys.executable, "-c", f"{script}; cli.main()", *command(*arguments)[3:]],
        stderr=subprocess.PIPE,
        text=True,
    )
    until(path.with_suffix(".mark").exists)
    client.send_signal(ending)
    said = client.communicate()[1]
    assert said.startswith("Interrupted.") or ending == signal.SIGKILL
    assert "Traceback" not in said
    until(lambda: dask.is_idle() and not others_connected(stocked))


def test_progress_moves_within_a_file_and_a_lost_scheduler_is_an_error(
    dask, stocked, song, monkeypatch
):
    steps, clusters = [], []
    start = cluster.Cluster.start
    monkeypatch.setattr(
        cluster.Cluster, "start", lambda self, job: clusters.append(self) or start(self, job)
    )

    def progress(_stage, done, total):
        steps.append((done, total))
        if len(steps) == 2:
            client = clusters[0].client
            client.loop.add_callback(client.scheduler_comm.comm.abort)

    library = birddb.Library(stocked.url(), progress=progress)
    with pytest.raises(BirddbError, match="Lost the connection to the scheduler"):
        list(library.detect_many(song("endless.wav", duration_s=30), scheduler=dask.address))
    assert 0 < steps[1][0] < steps[1][1]


def test_a_worker_that_lacks_something_is_named(dask, stocked, song, tmp_path, monkeypatch):
    def identify(path):
        return told(stocked.identify_many(path, scheduler=dask.address))

    path = song("a.wav")
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "file_status", lambda _path: path.stat())
        (failure,) = identify(tmp_path / "only-here.wav")
        assert "only-here.wav: the worker tcp://127.0.0.1" in failure
        assert "another size" in identify(song("b.wav", duration_s=1))[0]
    with monkeypatch.context() as patch:
        patch.setattr(worker, "build", lambda: "9.0")
        with pytest.raises(BirddbError, match=r"worker tcp.* has birddb .* client's birddb, 9\.0"):
            identify(path)
    for change, message in [
        ({"conninfo": f"host={tmp_path}", "is_embedded": True}, "same user on the same machine"),
        ({"conninfo": f"host={tmp_path}"}, "Cannot connect"),
        ({"snapshot": "00000099-00000099-1"}, "one and the same server"),
    ]:
        monkeypatch.setattr(
            cluster, "invite", lambda *a, c=change: replace(sharing.invite(*a), **c)
        )
        with pytest.raises(BirddbError, match=f"On the worker tcp.*{message}"):
            identify(path)

    def lack_weights(lack):
        Texture.unavailable = lambda _self: lack

    dask.client.run(lack_weights, "The weights are not here.")
    try:
        with pytest.raises(BirddbError, match=r"On the worker tcp.*weights are not here"):
            stocked.ingest(path, species="Nova avis", scheduler=dask.address)
    finally:
        dask.client.run(lack_weights, None)


def test_a_scheduler_that_cannot_serve_is_a_clear_error(dask, stocked, song, monkeypatch):
    def identify(address):
        return list(stocked.identify_many(path, scheduler=address))

    path = song("a.wav")
    monkeypatch.setattr(cluster, "_ANSWER_S", 1)
    for address in ("", "head-node", "postgresql://me:sesame@host:5432/birds"):
        with pytest.raises(UsageError, match=r"^Write the scheduler's address as tcp://HOST:PORT"):
            identify(address)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for prepare in (lambda: None, silent.listen):
            prepare()
            with pytest.raises(BirddbError, match="Cannot reach a Dask scheduler"):
                identify(f"127.0.0.1:{silent.getsockname()[1]}")

    with pytest.raises(BirddbError, match="that is a worker"):
        identify(next(iter(dask.client.nthreads())))

    async def alone():
        return await Scheduler(host="127.0.0.1", dashboard=False, dashboard_address="127.0.0.1:0")

    empty = dask.client.sync(alone)
    try:
        with pytest.raises(BirddbError, match=r"has no workers\."):
            identify(empty.address)
        monkeypatch.setattr(cluster, "_ANSWER_S", 5)
        monkeypatch.setattr(cluster, "_DESERTED_S", 0)
        monkeypatch.setattr(Client, "wait_for_workers", lambda *_, **__: None)
        with pytest.raises(BirddbError, match="no workers left"):
            identify(empty.address)
    finally:
        dask.client.sync(empty.close)
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: None)
    with pytest.raises(BirddbError, match="`dask` extra"):
        identify(dask.address)


def test_finished_files_are_stored_while_an_earlier_one_is_not(stocked, song, monkeypatch):
    paths = [song(f"{name}.wav") for name in ("long", "a", "b")]
    paths.append(Path(shutil.copy(paths[0], paths[0].with_name("copy.wav"))))
    hear, stored = Detector.hear, []

    def held_up(self, audio, context, **options):
        if audio.path == paths[0]:
            listed = "SELECT path FROM birddb.field_recordings ORDER BY path"
            stored.extend(until(lambda: len(found := sql(stocked, listed)) > 1 and found))
        return hear(self, audio, context, **options)

    monkeypatch.setattr(Detector, "hear", held_up)
    monkeypatch.setattr(crew, "cores", lambda: 2)
    monkeypatch.setattr(crew, "_ROUND_S", 0.05)
    results = list(stocked.detect_many(paths))
    assert stored == [("a.wav",), ("b.wav",)]
    assert [result.file for result in results] == list(map(str, paths))
    assert [result.already_done for result in results] == [False, False, False, True]


def test_evaluate_prints_events_after_the_old_figures(stocked, song, tmp_path):
    song("field/dawn.wav", duration_s=4)
    labels = tmp_path / "field/dawn.txt"
    labels.write_text(f"0\t4\t{VOICES[0].scientific_name}\n")

    def printed(*options):
        arguments = ["evaluate", str(labels), "--db", stocked.url(), *options]
        return CliRunner().invoke(app, arguments).stdout

    assert "found 1 of 1" in printed()
    (row,) = csv.DictReader(io.StringIO(printed("--format", "csv", "--min-confidence", "0.5")))
    assert list(row)[:6] == [
        *["scientific_name", "queries", "precision", "recall", "f1", "min_confidence"]
    ]
    assert (row["min_confidence"], row["found"], row["event_recall"]) == ("0.5", "1", "1.0")
    with pytest.raises(UsageError, match="between 0 and 1"):
        stocked.evaluate(labels, min_confidence=60)
