"""What every part of `Library` shares."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from numpy.typing import ArrayLike

from birddb.audio.decoding import AudioArray, AudioFile
from birddb.audio.limited import LimitedFile
from birddb.db.database import Database
from birddb.errors import UsageError
from birddb.models.weights import require_extra
from birddb.results import Progress
from birddb.workflows.crew import Crew, Threads
from birddb.workflows.warm import Warm

PathLike: TypeAlias = str | os.PathLike[str]


class Base:
    """A database, a way to report progress, and the indexes that are kept open."""

    def __init__(
        self,
        url: str | None = None,
        *,
        home: PathLike | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._database = Database(url, home)
        self._progress: Progress = progress or (lambda _stage, _done, _total: None)
        self._warm = Warm()

    @contextlib.contextmanager
    def _crew(self, scheduler: str | None) -> Iterator[Crew]:
        if scheduler is None:
            yield Threads()
            return
        require_extra("distributed", "dask")
        from birddb.workflows.cluster import Cluster

        with contextlib.closing(Cluster(scheduler, self._database)) as cluster:
            yield cluster


def audio_from(
    given: PathLike | ArrayLike, sample_rate_hz: int | None, longest_s: float | None = None
) -> AudioFile | AudioArray:
    """Take a file, which may have a limit, or samples with their rate."""
    if isinstance(given, str | os.PathLike):
        return AudioFile(Path(given)) if longest_s is None else LimitedFile(Path(given), longest_s)
    if sample_rate_hz is None:
        raise UsageError("Give sample_rate_hz with an array of samples.")
    return AudioArray(given, sample_rate_hz)
