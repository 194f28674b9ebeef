"""The crew of a Dask cluster, as its client sees it. `worker` is the other side."""

import asyncio
import contextlib
import logging
import pickle
import re
import time
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import distributed

from birddb.audio.decoding import file_status
from birddb.db.database import Database
from birddb.db.sharing import invite
from birddb.errors import BirddbError, InputError, UsageError
from birddb.workflows import worker
from birddb.workflows.crew import Job, Result, Shift, Value, Watch, as_given

_dask: Any = distributed  # It is only partly annotated.

_ANSWER_S = 5.0
_DESERTED_S = 60.0  # Long enough for a cluster to restart its workers.
_IDLE_S = 5.0
_TASKS_PER_THREAD = 2
_RESUME = "What was already stored is safe; run the command again once that is put right."


class Cluster:
    """The workers of one scheduler, until `close`."""

    def __init__(self, address: str, database: Database) -> None:
        # Not repeated in the message, as it may be a database's URL with a password.
        if not re.fullmatch(r"(\w+://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}/?", str(address)):
            raise UsageError("Write the scheduler's address as tcp://HOST:PORT.")
        self.address, self._database = address.rstrip("/"), database
        try:
            with ThreadPoolExecutor(1) as aside:  # A notebook's own thread has a loop already.
                aside.submit(asyncio.run, _greet(self.address)).result()
            self.client = _dask.Client(self.address, timeout=_ANSWER_S, set_as_default=False)
        except Exception as error:  # Dask's transports raise all kinds.
            cause = "no answer" if isinstance(error, TimeoutError) else error
            raise BirddbError(
                f"Cannot reach a Dask scheduler at {address} ({cause}). Check that `dask scheduler`"
                " is running, and that this is the address that it printed."
            ) from None
        try:
            self.client.wait_for_workers(1, timeout=_ANSWER_S)
        except (OSError, CancelledError):
            self.close()
            raise BirddbError(
                f"The scheduler at {address} has no workers. Start some with"
                f" `dask worker {address}`."
            ) from None

    def close(self) -> None:
        """Disconnect, at which the scheduler cancels any task that is left."""
        # A client that is trying to reconnect logs a traceback on being closed.
        log, silence = logging.getLogger("distributed.client"), logging.Filter("nothing")
        with contextlib.suppress(OSError), contextlib.ExitStack() as closing:
            log.addFilter(silence)
            closing.callback(log.removeFilter, silence)
            self.client.close(timeout=_ANSWER_S)

    @contextlib.contextmanager
    def start(self, job: Job[Result]) -> Iterator[Shift[Result]]:
        """Take on a job. Whatever is unfinished at the end of the block is cancelled."""
        invitation = invite(self._database, job.snapshot) if job.snapshot else None
        briefing = pickle.dumps(worker.Briefing(job.recipe, invitation, _IDLE_S))
        shift: _ClusterShift[Result] = _ClusterShift(self, job.name, briefing)
        try:
            shift.run(shift.begin()).result()
            yield shift
        finally:
            with contextlib.suppress(TimeoutError, RuntimeError):  # Python may be shutting down.
                shift.run(shift.end()).result(2 * _ANSWER_S)


class _ClusterShift(Shift[Result]):
    """Its coroutines all run on the Dask client's event loop."""

    def __init__(self, cluster: Cluster, name: str, briefing: bytes) -> None:
        self._client, self._address = cluster.client, cluster.address
        self._name, self._briefing = name, briefing
        self._id = uuid.uuid4().hex
        self._tasks: set[asyncio.Task[Any]] = set()
        self._watches: dict[str, Watch] = {}
        self._gate, self._freed = asyncio.Lock(), asyncio.Event()
        self._running = 0
        self._staffed_at = self._asked_at = time.monotonic()
        self.threads = 1

    def submit(
        self, path: Path, details: object = None, watch: Watch | None = None
    ) -> Future[Result | InputError]:
        return self.run(self._do(path, details, watch or Watch()))

    def check(self) -> None:
        if self._asked_at - self._staffed_at > _DESERTED_S:
            raise BirddbError(f"The scheduler at {self._address} has no workers left. {_RESUME}")

    def run(self, coroutine: Coroutine[Any, Any, Value]) -> Future[Value]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)

    async def begin(self) -> None:
        self._client.subscribe_topic(worker.TOPIC, self._on_progress)
        await self._count_threads()
        self._tasks.add(asyncio.create_task(self._keep_counting()))
        for address, (_, problem) in (await self._tell_all("brief", self._briefing)).items():
            if problem:
                raise BirddbError(f"The worker {address} {problem}")

    async def end(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._tell_all("dismiss")

    async def _do(self, path: Path, details: object, watch: Watch) -> Result | InputError:
        task = asyncio.current_task()
        assert task
        self._tasks.add(task)
        try:
            errand = pickle.dumps((path.absolute(), file_status(path).st_size, details))
            # Dask blames all the tasks that a dead worker held. A run alone tells which it was.
            for alone in (False, True):
                with contextlib.suppress(distributed.KilledWorker):
                    async with self._turn(alone=alone):
                        return await self._attempt(errand, watch)
            return InputError(
                f"{path}: every worker that tried this file died. It may need more memory than they"
                " have; their logs will say."
            )
        except InputError as error:
            return InputError(as_given(str(error), path))
        finally:
            self._tasks.discard(task)
            watch.finish()

    @contextlib.asynccontextmanager
    async def _turn(self, *, alone: bool) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as gate:
            await gate.enter_async_context(self._gate)
            while self._running >= (1 if alone else _TASKS_PER_THREAD * self.threads):
                self._freed.clear()
                await self._freed.wait()
            if not alone:
                await gate.aclose()
            self._running += 1
            try:
                yield
            finally:
                self._running -= 1
                self._freed.set()

    async def _attempt(self, errand: bytes, watch: Watch, briefing: bytes | None = None) -> Result:
        key = f"birddb-{self._name}-{uuid.uuid4().hex}"
        if self._client.status != "running":
            raise self._lost()
        task = self._client.submit(_remote("perform", self._id, briefing, errand), key=key)
        self._watches[key] = watch
        try:
            (address, reply), problem = await task
        except (CancelledError, OSError):
            raise self._lost() from None
        finally:
            del self._watches[key]
            task.release()
        if problem:
            raise BirddbError(f"The worker {address} {problem}")
        if reply is None:  # It has joined since the job began, or has been idle.
            return await self._attempt(errand, watch, self._briefing)
        result: Result = pickle.loads(reply)
        if isinstance(result, InputError):
            raise result
        if isinstance(result, BirddbError | RuntimeError):
            raise type(result)(f"On the worker {address}, which has its own settings: {result}")
        return result

    async def _tell_all(self, function: str, *arguments: object) -> dict[str, Any]:
        """Call every worker. One that does not answer is briefed later, or lets go by itself."""
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                told = self._client.run(_remote(function, self._id, *arguments), on_error="ignore")
                return dict(await asyncio.wait_for(told, _ANSWER_S))
        return {}

    async def _keep_counting(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self._count_threads()

    async def _count_threads(self) -> None:
        threads = 0
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                threads = sum((await asyncio.wait_for(self._client.nthreads(), _ANSWER_S)).values())
        self._asked_at = time.monotonic()
        if threads:
            self.threads, self._staffed_at = threads, self._asked_at
            self._freed.set()

    def _on_progress(self, event: tuple[float, tuple[str, float]]) -> None:
        _, (key, seconds) = event
        if watch := self._watches.get(key):
            with contextlib.suppress(CancelledError):
                watch.advance(seconds)

    def _lost(self) -> BirddbError:
        return BirddbError(f"Lost the connection to the scheduler at {self._address}. {_RESUME}")


async def _greet(address: str) -> None:
    """Check for a scheduler. A client would wait for ever on a port that accepts and is silent."""
    security = _dask.Security().get_connection_args("client")
    async with asyncio.timeout(_ANSWER_S), _dask.rpc(address, connection_args=security) as server:
        if "workers" not in await server.identity():
            raise ValueError("that is a worker")


def _remote(function: str, *arguments: object) -> Callable[[], Any]:
    """Wrap a call to a function of `worker`.

    A closure travels as code, so it runs where birddb is absent or different, and can say so. Dask
    shows and logs a task's arguments, but not what a closure holds, which may be a password.
    """
    build = worker.build()

    def birddb_call() -> tuple[tuple[str | None, object], str | None]:
        from distributed import get_worker

        address = get_worker().address if function == "perform" else None
        advice = f"Install the client's birddb, {build}, on every worker, and restart them."
        try:
            from birddb.workflows import worker as there
        except ImportError as error:
            return (address, None), f"cannot load birddb ({error}). {advice}"
        if there.build() != build:
            return (address, None), f"has birddb {there.build()}. {advice}"
        return (address, getattr(there, function)(*arguments)), None

    return birddb_call
