"""What every endpoint shares: the library, the uploads, and the threads that work on them."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, HTTPException, Request

from birddb.errors import BirddbError
from birddb.library import Library
from birddb.parallel import cores
from birddb.service.settings import Settings
from birddb.service.uploads import Uploads

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Lane:
    """A fixed number of threads for one kind of work. The rest of it waits its turn."""

    def __init__(self, name: str, threads: int) -> None:
        self.pool = ThreadPoolExecutor(threads, thread_name_prefix=f"birddb-{name}")

    async def __call__(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Do some work, and leave the event loop free meanwhile."""
        return await asyncio.wrap_future(self.pool.submit(functools.partial(work, *args, **kwargs)))


class Service:
    """One running service. Each kind of work has its own lane, so that none holds up another."""

    def __init__(self, library: Library, settings: Settings) -> None:
        self.library = library
        self.settings = settings
        self.uploads = Uploads(settings.longest_s)
        self.searching = Lane("search", cores())
        self.cutting = Lane("media", cores())
        self.reading = Lane("read", 4)
        self.writing = Lane("write", 2)
        self.auditing = Lane("audit", 1)
        self.checking = Lane("health", 1)

    def warm_up(self) -> None:
        """Get ready for the first query. If the database is away, that query does it instead."""
        try:
            self.library.warm_up()
        except BirddbError as error:
            logging.getLogger("birddb").warning("note: %s", error)

    def close(self) -> None:
        """Drop the work that is waiting, and delete the uploads."""
        with contextlib.closing(self.uploads):
            for lane in vars(self).values():
                if isinstance(lane, Lane):
                    lane.pool.shutdown(wait=False, cancel_futures=True)


async def _service(request: Request) -> Service:
    service: Service = request.state.service
    return service


Serving = Annotated[Service, Depends(_service)]


async def writable(service: Serving) -> None:
    """Refuse a request that would change a read-only library."""
    if service.settings.read_only:
        raise HTTPException(403, "This service is read-only. Start it without --read-only.")
