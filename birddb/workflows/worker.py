"""A Dask worker's side of a job: keeping it open between files, and letting go of it."""

import contextlib
import functools
import hashlib
import importlib.metadata
import pickle
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple

from distributed import get_worker

from birddb.db.database import Connection
from birddb.db.sharing import Invitation
from birddb.errors import BirddbError, InputError
from birddb.parallel import one_blas_thread
from birddb.workflows.crew import Desk, Watch, Work
from birddb.workflows.searching import Searchable
from birddb.workflows.warm import Warm

TOPIC = "birddb-progress"
_REPORT_S = 0.5


class Briefing(NamedTuple):
    """All that a worker needs for a job. It is dropped after `idle_s` without a file."""

    recipe: Callable[[Desk], Work[Any]]
    invitation: Invitation | None
    idle_s: float


@functools.cache
def build() -> str:
    """Name this birddb by its source too, as two checkouts can share a version."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{importlib.metadata.version('birddb')}+{digest.hexdigest()[:8]}"


def brief(job_id: str, briefing: bytes) -> None:
    """Expect a job's files."""
    with _using(job_id, briefing):
        pass


def dismiss(job_id: str) -> None:
    """Let go of a job, as soon as none of its files is being worked on."""
    with _lock:
        if (job := _jobs.pop(job_id, None)) and not job.users:
            job.close()


def perform(job_id: str, briefing: bytes | None, errand: bytes) -> bytes | None:
    """Work on one file, and return its result or its error, pickled.

    Returns None if this worker does not know the job, or was told to stop.
    """
    path, size, details = pickle.loads(errand)
    with _using(job_id, briefing) as job:
        if job is None:
            return None
        try:
            _require_same_file(path, size)
            return pickle.dumps(job.do(path, details))
        except BirddbError as error:
            return pickle.dumps(error)
        except CancelledError:
            return None
        except Exception:
            # As text: a client waits for ever if Dask fails to pickle a traceback.
            return pickle.dumps(RuntimeError(traceback.format_exc()))


class _OpenJob:
    """A job's work, and the `Desk` that it is made at. The worker's threads share both."""

    def __init__(self, briefing: Briefing) -> None:
        self._recipe, self._invitation, self.idle_s = briefing
        self._opening = threading.Lock()
        self._held = contextlib.ExitStack()
        self._work: Work[Any] | None = None
        self.users = 0
        self.timer: threading.Timer | None = None

    @functools.cached_property
    def connection(self) -> Connection:
        assert self._invitation
        return self._held.enter_context(self._invitation.accept())

    def searchable(self, method: str | None) -> Searchable | None:
        assert self._invitation
        return _warm(self._invitation.url).searchable(self.connection, method)

    def do(self, path: Path, details: object) -> object:
        explained = self._invitation.explained if self._invitation else contextlib.nullcontext
        with explained(), one_blas_thread():
            with self._opening:
                self._work = self._work or self._recipe(self)
            return self._work(path, details, _Relay())

    def close(self) -> None:
        self._work = None
        with contextlib.suppress(BirddbError):  # The server may have gone first.
            self._held.close()


_lock = threading.RLock()
_jobs: dict[str, _OpenJob] = {}


@functools.lru_cache(maxsize=1)
def _warm(_url: str) -> Warm:
    """Keep the last library's indexes, so that they outlast a pause and serve the next job."""
    return Warm()


@contextlib.contextmanager
def _using(job_id: str, briefing: bytes | None) -> Iterator[_OpenJob | None]:
    with _lock:
        if briefing and job_id not in _jobs:
            _jobs[job_id] = _OpenJob(pickle.loads(briefing))
        if job := _jobs.get(job_id):
            job.users += 1
            if job.timer:
                job.timer.cancel()
    try:
        yield job
    finally:
        if job:
            _leave(job_id, job)


def _leave(job_id: str, job: _OpenJob) -> None:
    with _lock:
        job.users -= 1
        if job.users:
            return
        if _jobs.get(job_id) is job:  # A client that has died will never dismiss it.
            job.timer = threading.Timer(job.idle_s, dismiss, [job_id])
            job.timer.daemon = True
            job.timer.start()
        else:
            job.close()


def _require_same_file(path: Path, size: int) -> None:
    try:
        if path.stat().st_size == size:
            return
        cause = "it has another size there"
    except OSError as error:
        cause = str(error.strerror)
    raise InputError(
        f"{path}: the worker {get_worker().address} cannot see this file ({cause}). Every worker"
        " needs the same audio at the same path."
    )


class _Relay(Watch):
    """Tells the client how far a file is, and stops the work if its task has been cancelled."""

    def __init__(self) -> None:
        self._worker = get_worker()
        self._key = self._worker.get_current_task()
        self._seconds, self._told = 0.0, time.monotonic()

    def advance(self, seconds: float) -> None:
        # Dask cannot stop a thread, so it only marks the task.
        task = self._worker.state.tasks.get(self._key)
        if task is None or task.state == "cancelled":
            raise CancelledError
        self._seconds += seconds
        if time.monotonic() - self._told >= _REPORT_S:
            self._worker.log_event(TOPIC, [self._key, self._seconds])
            self._seconds, self._told = 0.0, time.monotonic()
