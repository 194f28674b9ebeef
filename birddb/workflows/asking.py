"""Putting one question to the library about many files."""

import functools
from collections.abc import Generator, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from birddb.audio.decoding import AudioFile
from birddb.context import Context
from birddb.db.database import Connection
from birddb.errors import InputError
from birddb.results import Identification
from birddb.workflows.citing import Citations
from birddb.workflows.crew import Crew, Desk, Job, Work, as_given, ready
from birddb.workflows.identify import Identifier
from birddb.workflows.searching import Searchable


class Question(NamedTuple):
    """What `Library.identify` was asked, apart from the audio."""

    context: Context | None
    top: int
    method: str | None
    use_context: bool
    all_species: bool

    def identifier(self, connection: Connection, searchable: Searchable | None) -> Identifier:
        """Make what answers it, from the method's index."""
        options = {"use_context": self.use_context, "all_species": self.all_species}
        return Identifier(connection, searchable, self.context, self.top, **options)


def identify_files(
    connection: Connection,
    searchable: Searchable | None,
    question: Question,
    paths: Iterable[Path | InputError],
    crew: Crew,
) -> Generator[Identification | InputError, None, None]:
    """Give each file's answer or its error, in order."""
    work, recipe = _work(question, connection, searchable), functools.partial(_work_at, question)
    citations = Citations(connection)
    with crew.start(Job("identify", work, recipe, connection)) as shift:
        started = ((p, shift.submit(p) if isinstance(p, Path) else ready(p)) for p in paths)
        for path, answer in shift.in_order(started):
            if isinstance(path, Path) and isinstance(answer, Identification):
                answer = replace(
                    answer,
                    file=str(path),
                    candidates=citations.here(answer.candidates),
                    note=answer.note and as_given(answer.note, path),
                )
            yield answer


def _work(
    question: Question, connection: Connection, searchable: Searchable | None
) -> Work[Identification]:
    identifier = question.identifier(connection, searchable)
    return lambda path, _details, _watch: identifier.identify(AudioFile(path))


def _work_at(question: Question, desk: Desk) -> Work[Identification]:
    return _work(question, desk.connection, desk.searchable(question.method))
