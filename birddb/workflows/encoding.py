"""Turning the files of an ingest into codes. It needs no database, so it can be done anywhere."""

import functools
from collections.abc import Callable, Container, Generator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from birddb.audio.decoding import AudioFacts, AudioFile
from birddb.errors import BirddbError, InputError
from birddb.index.entries import Entries
from birddb.workflows.crew import Crew, Desk, Job, Shift, Watch, Work, as_given, ready
from birddb.workflows.opened import Encoded, Encoder
from birddb.workflows.survey import Arrival


class Decoded(NamedTuple):
    """A file whose audio is known. One that the library had already has no codes."""

    arrival: Arrival
    codes_by_index: dict[int, Entries]
    remark: str | None = None


class _Read(NamedTuple):
    file_sha256: bytes
    facts: AudioFacts
    codes_by_index: dict[int, Entries]
    remark: str | None


class Encoding:
    """One ingest's files on their way to codes.

    Args:
        crew: Who decodes them.
        encoders: Gives those of the library's indexes, which another client may replace meanwhile.
        begun: The files that fitting has encoded already, for some indexes or all.
    """

    def __init__(
        self, crew: Crew, encoders: Callable[[], list[Encoder]], begun: dict[Path, Encoded]
    ) -> None:
        self._crew, self._encoders, self._begun = crew, encoders, begun

    def of(self, arrivals: Sequence[Arrival]) -> Generator[Decoded | str, None, None]:
        """Encode, in order, the files that were not recognised, or say why one cannot be."""
        done = 0
        while done < len(arrivals):
            encoders, ids = self._encoders(), self._index_ids()
            job = Job(
                "ingest", functools.partial(_read, encoders), functools.partial(_work, encoders)
            )
            with self._crew.start(job) as shift:
                started = ((one, self._start(shift, one, ids)) for one in arrivals[done:])
                for arrival, read in shift.in_order(started):
                    yield self._decoded(arrival, read)
                    done += 1
                    if self._index_ids() != ids:
                        break

    def _index_ids(self) -> set[int]:
        return {encoder.index_id for encoder in self._encoders()}

    def _start(
        self, shift: Shift[_Read], arrival: Arrival, ids: set[int]
    ) -> Future[_Read | InputError]:
        if arrival.audio:
            return ready(None)
        begun = self._begun.get(arrival.path)
        if not (begun and ids <= begun.codes.keys()):
            return shift.submit(arrival.record.path, set(begun.codes if begun else ()))
        try:
            return ready(_finished(begun.audio, {}))
        except InputError as error:
            return ready(error)

    def _decoded(self, arrival: Arrival, read: _Read | InputError | None) -> Decoded | str:
        if read is None:
            return Decoded(arrival, {})
        if isinstance(read, InputError):
            return arrival.record.explain(read)
        begun = self._begun.get(arrival.path)
        return Decoded(
            replace(arrival, file_sha256=read.file_sha256, audio=read.facts),
            (begun.codes if begun else {}) | read.codes_by_index,
            read.remark and as_given(read.remark, arrival.record.path),
        )


def _work(encoders: Sequence[Encoder], _desk: Desk) -> Work[_Read]:
    for encoder in encoders:
        if lack := encoder.method.unavailable():
            raise BirddbError(f"The {encoder.method.name} index cannot be used here. {lack}")
    return functools.partial(_read, encoders)


def _read(encoders: Sequence[Encoder], path: Path, done: Container[int], _watch: Watch) -> _Read:
    audio = AudioFile(path)
    return _finished(
        audio, {e.index_id: e.encode(audio) for e in encoders if e.index_id not in done}
    )


def _finished(audio: AudioFile, codes: dict[int, Entries]) -> _Read:
    return _Read(audio.file_sha256(), audio.facts(), codes, audio.remark)
