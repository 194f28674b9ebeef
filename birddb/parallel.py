"""Per-file work on all cores.

Decoding, resampling, NumPy and the kernels all release the GIL, so threads do the job of processes
without their start-up time, and share one cache of buckets.
"""

import functools
import itertools
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_PREFETCHED = 6


def cores() -> int:
    """Return how many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _OneBlasThread:
    """The limit is the process's, so it holds from the first caller in to the last one out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limits: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                libraries = _blas_libraries(len(sys.modules))
                self._limits = _on_a_passing_thread(lambda: libraries.limit(limits=1))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                with suppress(RuntimeError):  # No thread starts once Python is exiting.
                    _on_a_passing_thread(self._limits.restore_original_limits)


def _on_a_passing_thread(function: Callable[[], Result]) -> Result:
    """Whichever thread sets OpenBLAS's limit is the only one that can, for as long as it lives."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@functools.lru_cache(maxsize=1)
def _blas_libraries(_modules_imported: int) -> Any:
    """Looking takes milliseconds, and only an import can bring another."""
    return ThreadpoolController().select(user_api="blas")


_ONE_BLAS_THREAD = _OneBlasThread()


def one_blas_thread() -> AbstractContextManager[None]:
    """Keep BLAS's own threads idle. On our small matrices they only fight others for the cores."""
    return _ONE_BLAS_THREAD


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Generator[Result, None, None]:
    """Like `map`, on all cores or on some, working only a bounded way ahead of the consumer."""
    with one_blas_thread():
        if workers == 1:
            yield from map(function, items)
            return
        # Callers that name their workers hand over audio, which is too large to queue much of.
        workers, ahead = (workers, 2 * workers) if workers else (cores(), 8 * cores())
        remaining = iter(items)
        running: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(workers, thread_name_prefix="birddb")
        try:
            while True:
                for item in itertools.islice(remaining, ahead - len(running)):
                    running.append(pool.submit(function, item))
                if not running:
                    return
                yield running.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def prefetched(items: Iterator[Item], *, wanted: bool) -> Iterator[Iterator[Item]]:
    """Let another thread work a few items ahead, if that is `wanted`."""
    with ThreadPoolExecutor(1, thread_name_prefix="birddb") as pool:

        def ahead() -> Iterator[Item]:
            running = deque(pool.submit(take) for _ in range(_PREFETCHED))
            while taken := running.popleft().result():
                running.append(pool.submit(take))
                yield from taken

        def take() -> list[Item]:
            return list(itertools.islice(items, 1))

        yield ahead() if wanted else items


def reported(
    items: Iterable[Item], total: int, stage: str, progress: Callable[[str, int, int], None]
) -> Iterator[Item]:
    """Pass items through, telling `progress` of each."""
    if total:
        progress(stage, 0, total)
    for done, item in enumerate(items, 1):
        progress(stage, done, total)
        yield item


def batches(items: Iterable[Item], *, size: int = 128, seconds: float = 1) -> Iterator[list[Item]]:
    """Group items as they come, closing a batch when it is full or has been open a while."""
    batch: list[Item] = []
    opened = time.monotonic()
    for item in items:
        batch.append(item)
        if len(batch) >= size or time.monotonic() - opened >= seconds:
            yield batch
            batch, opened = [], time.monotonic()
    if batch:
        yield batch
