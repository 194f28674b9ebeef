"""Who does the work on each file: this machine's threads, or whatever else is a `Crew`."""

import contextlib
import itertools
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from birddb.db.database import Connection
from birddb.errors import InputError
from birddb.parallel import cores, one_blas_thread
from birddb.workflows.searching import Searchable

Item = TypeVar("Item")
Result = TypeVar("Result")
Value = TypeVar("Value")

_AHEAD_PER_THREAD = 8
_ROUND_S = 1.0


class Watch:
    """Follows the work on one file. This one takes no notice."""

    def cores(self) -> int:
        """Return how many cores the file may use."""
        return 1

    def advance(self, seconds: float) -> None:
        """Hear that more of the audio has been read. Raises if nobody waits for it any longer."""

    def finish(self) -> None:
        """Hear that the work has ended, in any way."""


class Desk(Protocol):
    """The library in another process, in the very state that the job's client sees."""

    @property
    def connection(self) -> Connection:
        """A connection in the client's snapshot."""

    def searchable(self, method: str | None) -> Searchable | None:
        """Return a method's index, or None if the library is empty."""


Work: TypeAlias = Callable[[Path, Any, Watch], Result]
"""Given a file's absolute path and the details that came with it. May raise InputError."""


@dataclass(frozen=True)
class Job(Generic[Result]):
    """What is to be done to each file.

    Attributes:
        work: Does it in this process, on any thread.
        recipe: Can be pickled, and makes the same `work` in another process.
        snapshot: The connection whose state of the library the work reads, if it reads any.
    """

    name: str
    work: Work[Result]
    recipe: Callable[[Desk], Work[Result]]
    snapshot: Connection | None = None


class Shift(ABC, Generic[Result]):
    """A job that is under way."""

    threads: int

    @abstractmethod
    def submit(
        self, path: Path, details: object = None, watch: Watch | None = None
    ) -> Future[Result | InputError]:
        """Start on one file."""

    def check(self) -> None:
        """Raise BirddbError if waiting any longer is of no use."""

    def in_order(
        self,
        started: Iterable[tuple[Item, Future[Value]]],
        meanwhile: Callable[[Sequence[tuple[Item, Future[Value]]]], None] = lambda _waiting: None,
    ) -> Iterator[tuple[Item, Value]]:
        """Give each item with its result, drawing on `started` only a bounded way ahead.

        Every second, `meanwhile` is shown those that have been drawn but not yet given.
        """
        remaining = iter(started)
        waiting: deque[tuple[Item, Future[Value]]] = deque()
        due = time.monotonic() + _ROUND_S
        while True:
            room = _AHEAD_PER_THREAD * self.threads - len(waiting)
            waiting.extend(itertools.islice(remaining, max(room, 0)))
            if not waiting:
                return
            if time.monotonic() >= due:
                meanwhile(waiting)
                self.check()
                due = time.monotonic() + _ROUND_S
            if futures.wait([waiting[0][1]], max(due - time.monotonic(), 0)).done:
                item, future = waiting.popleft()
                yield item, future.result()


class Crew(Protocol):
    """A way to do jobs."""

    def start(self, job: Job[Result]) -> contextlib.AbstractContextManager[Shift[Result]]:
        """Take on a job. Whatever is unfinished at the end of the block is cancelled."""


class Threads:
    """The crew of this machine's cores."""

    @contextlib.contextmanager
    def start(self, job: Job[Result]) -> Iterator[Shift[Result]]:
        """Take on a job. Whatever is unfinished at the end of the block is cancelled."""
        shift = _ThreadShift(job.work)
        with one_blas_thread():
            try:
                yield shift
            finally:
                shift.pool.shutdown(wait=False, cancel_futures=True)


class _ThreadShift(Shift[Result]):
    def __init__(self, work: Work[Result]) -> None:
        self._work = work
        self.threads = cores()
        self.pool = futures.ThreadPoolExecutor(self.threads, thread_name_prefix="birddb")

    def submit(
        self, path: Path, details: object = None, watch: Watch | None = None
    ) -> Future[Result | InputError]:
        return self.pool.submit(self._do, path, details, watch or Watch())

    def _do(self, path: Path, details: object, watch: Watch) -> Result | InputError:
        try:
            return self._work(path.absolute(), details, watch)
        except InputError as error:
            return InputError(as_given(str(error), path))
        finally:
            watch.finish()


def ready(value: object) -> Future[Any]:
    """Stand in for the work on a file that needs none."""
    future: Future[object] = Future()
    future.set_result(value)
    return future


def as_given(message: str, path: Path) -> str:
    """Make a message about a file's absolute path name it as the user did."""
    return message.replace(str(path.absolute()), str(path))
