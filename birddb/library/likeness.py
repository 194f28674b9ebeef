"""Searching by sound, with no regard to labels."""

from numpy.typing import ArrayLike

from birddb.errors import BirddbError, UsageError
from birddb.library.base import Base, PathLike, audio_from
from birddb.parallel import one_blas_thread
from birddb.results import Place
from birddb.workflows.resembling import similar
from birddb.workflows.roster import within
from birddb.workflows.warm import NOTHING_TO_SEARCH, hashed

_MOST_PLACES = 1_000


class Likeness(Base):
    """The call of `Library` that finds sounds like a clip."""

    def similar(
        self,
        clip: PathLike | ArrayLike,
        *,
        sample_rate_hz: int | None = None,
        start_s: float = 0,
        end_s: float | None = None,
        top: int = 10,
        method: str | None = None,
    ) -> list[Place]:
        """List the places in the library that sound most like a clip, labelled or not.

        Args:
            clip: A file or samples, as for `identify`.
            sample_rate_hz: The rate of the samples.
            start_s: Where in the clip the sound begins.
            end_s: Where it ends, if not with the clip.
            top: How many places to give.
            method: The index to search, if not the library's default.

        Raises:
            InputError: The file cannot be read.
        """
        if not 1 <= top <= _MOST_PLACES:
            raise UsageError(f"top must be between 1 and {_MOST_PLACES:,}.")
        audio = audio_from(clip, sample_rate_hz)
        with self._database.snapshot() as connection, one_blas_thread():
            if (searchable := self._warm.searchable(connection, method)) is None:
                raise BirddbError(NOTHING_TO_SEARCH)
            search = hashed(searchable)
            query = search.index.encoder.encode(audio)
            end_s = audio.duration_s if end_s is None else min(end_s, audio.duration_s)
            if not 0 <= start_s < end_s:
                raise UsageError(
                    f"The start must be before the end, within the clip's {audio.duration_s:.1f} s."
                )
            query = within(query, search.method, [(start_s, end_s)])
            return similar(connection, search, query, top)
