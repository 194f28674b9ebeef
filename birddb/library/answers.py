"""Identifying audio, and measuring how well that goes."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from numpy.typing import ArrayLike

from birddb.audio.folders import expand_folders
from birddb.context import Context
from birddb.errors import BirddbError, InputError
from birddb.evaluations import Evaluation
from birddb.library.base import Base, PathLike, audio_from
from birddb.parallel import one_blas_thread, reported
from birddb.results import Identification
from birddb.sources import read_sources
from birddb.workflows.asking import Question, identify_files
from birddb.workflows.detecting import LEAST_CONFIDENCE
from birddb.workflows.evaluate import Evaluator
from birddb.workflows.wanting import confidence_of
from birddb.workflows.warm import NOTHING_TO_SEARCH
from birddb.workflows.warming import warm_up


class Answers(Base):
    """The calls of `Library` that search it."""

    def identify(
        self,
        audio: PathLike | ArrayLike,
        *,
        sample_rate_hz: int | None = None,
        context: Context | None = None,
        top: int = 5,
        method: str | None = None,
        use_context: bool = True,
        all_species: bool = False,
        longest_s: float | None = None,
    ) -> Identification:
        """Rank the species that one file or array could be.

        Args:
            audio: A file, or samples of shape (frames,), (frames, channels) or (channels, frames).
            sample_rate_hz: The rate of the samples. A file knows its own.
            context: Where and when it was recorded. A file's own metadata fills any gaps.
            top: How many candidates to give.
            method: The index to search, if not the library's default.
            use_context: False ranks on sound alone.
            all_species: Also offer the species that only the method's model knows.
            longest_s: Refuse a file as soon as it proves to be longer than this.

        Raises:
            InputError: The file cannot be read.
        """
        source = audio_from(audio, sample_rate_hz, longest_s)
        question = Question(context, top, method, use_context, all_species)
        with self._database.snapshot() as connection, one_blas_thread():
            searchable = self._warm.searchable(connection, method)
            return question.identifier(connection, searchable).identify(source)

    def identify_many(
        self,
        sources: PathLike | Iterable[PathLike],
        *,
        context: Context | None = None,
        top: int = 5,
        method: str | None = None,
        use_context: bool = True,
        all_species: bool = False,
        scheduler: str | None = None,
    ) -> Iterator[Identification | InputError]:
        """Identify files and folders on all cores, in order, against one state of the library.

        A file that cannot be read gives its error in place of an answer. `scheduler` is the
        address of a Dask scheduler, whose workers are then to do the work.
        """
        given = [sources] if isinstance(sources, str | os.PathLike) else sources
        paths = expand_folders(map(Path, given))
        question = Question(context, top, method, use_context, all_species)
        with self._database.snapshot() as connection, self._crew(scheduler) as crew:
            searchable = self._warm.searchable(connection, method)
            answers = identify_files(connection, searchable, question, paths, crew)
            with contextlib.closing(answers):
                yield from reported(answers, len(paths), "Identifying", self._progress)

    def evaluate(
        self,
        table: PathLike | None = None,
        *,
        use_context: bool = True,
        method: str | None = None,
        min_confidence: float = LEAST_CONFIDENCE,
    ) -> Evaluation:
        """Measure accuracy on a table or folder of labelled queries, or by cross-validation.

        Queries with annotated spans also score the events that reach `min_confidence`.
        """
        min_confidence = confidence_of(min_confidence, "min_confidence")
        if table is not None:
            found = read_sources([Path(table)])
            if not found.records:
                raise InputError("\n".join(found.failures[:10]) or f"{table}: labels no audio.")
        with self._database.snapshot() as connection:
            searchable = self._warm.searchable(connection, method)
            if not (searchable and searchable.species):
                raise BirddbError(NOTHING_TO_SEARCH)
            evaluator = Evaluator(connection, searchable, use_context=use_context)
            if table is None:
                return evaluator.of_library(self._progress)
            return evaluator.of_queries(found, self._progress, min_confidence)

    def warm_up(self, method: str | None = None) -> None:
        """Load the kernels and an index now, so that the next query does not wait for them."""
        with self._database.snapshot() as connection, one_blas_thread():
            if searchable := self._warm.searchable(connection, method):
                warm_up(connection, searchable)
