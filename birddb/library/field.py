"""Detecting birds in field recordings, and reading what was stored."""

import contextlib
import datetime as dt
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, Unpack

from numpy.typing import ArrayLike

from birddb.audio.decoding import AudioFile
from birddb.context import Context
from birddb.db import events, field, recordings, runs
from birddb.db.database import Connection
from birddb.detections import Detection, FileDetections, ReviewFilter, Run
from birddb.errors import BirddbError, InputError, UsageError
from birddb.library.base import Base, PathLike, audio_from
from birddb.parallel import cores, one_blas_thread
from birddb.sources.sites import Sites
from birddb.workflows.batching import Batch
from birddb.workflows.browsing import check_page
from birddb.workflows.citing import Citations
from birddb.workflows.codesearch import CodeSearch
from birddb.workflows.detecting import LEAST_CONFIDENCE, Detector
from birddb.workflows.ledger import Ledger
from birddb.workflows.listening import listening
from birddb.workflows.recalling import Filters, choice_of, described, one_detection
from birddb.workflows.situating import Placement, Placer, situated
from birddb.workflows.wanting import Asked, SpeciesList, Thresholds, terms_of
from birddb.workflows.warm import NOTHING_TO_SEARCH, hashed

_READ_ONLY = "The database is a replica, or read-only for this role, so nothing is stored."


class Field(Base):
    """The calls of `Library` that listen to field recordings."""

    def detect(
        self,
        audio: PathLike | ArrayLike,
        *,
        sample_rate_hz: int | None = None,
        context: Context | None = None,
        method: str | None = None,
        use_context: bool = True,
        min_confidence: float = LEAST_CONFIDENCE,
        species: SpeciesList | None = None,
        thresholds: Thresholds | None = None,
        all_species: bool = False,
        skip_quiet: bool = True,
    ) -> list[Detection]:
        """Find who sings when in one file or array. Nothing is stored.

        Args:
            audio: A file, or samples of shape (frames,), (frames, channels) or (channels, frames).
            sample_rate_hz: The rate of the samples. A file knows its own.
            context: Where and when it starts. A file's own metadata fills any gaps.
            method: The index to search, if not the library's default.
            use_context: False goes by sound alone.
            min_confidence: The least that an event needs.
            species: The only ones to report. A string is a name, and a `Path` a file of names.
                One that cannot be detected gives a warning.
            thresholds: What some species need in place of `min_confidence`, or a table of that.
            all_species: Also report the species that only the method's model knows.
            skip_quiet: False runs a model even where nothing stands out from the noise.

        Raises:
            InputError: The file cannot be read.
        """
        source = audio_from(audio, sample_rate_hz)
        if isinstance(source, AudioFile):
            placement = Placer(context, None, None).place(source.path, source.path.parent)
        else:
            placement = Placement(stated=context or Context(), context=context or Context())
        asked = Asked(min_confidence, species, thresholds, all_species, skip_quiet, use_context)
        notes: list[str] = []
        with self._database.snapshot() as connection, one_blas_thread():
            search = self._hashed(connection, method, asked)
            terms = terms_of(connection, search, asked, notes)
            for note in notes:
                warnings.warn(note, stacklevel=2)
            hearing = Detector(connection, search, terms.wanted).hear(
                source, placement.context if use_context else None, workers=cores()
            )
        return situated(hearing.detections, placement.whereabouts(source.duration_s))

    def detect_many(
        self,
        sources: PathLike | Iterable[PathLike],
        *,
        context: Context | None = None,
        method: str | None = None,
        use_context: bool = True,
        min_confidence: float = LEAST_CONFIDENCE,
        species: SpeciesList | None = None,
        thresholds: Thresholds | None = None,
        all_species: bool = False,
        skip_quiet: bool = True,
        site: str | None = None,
        sites: PathLike | None = None,
        store: bool = True,
        scheduler: str | None = None,
    ) -> Iterator[FileDetections | InputError]:
        """Detect in files and folders on all cores, in order, against one state of the library.

        Each file is stored once it is finished, and one that is done already is not analysed again.
        A file that cannot be read gives its error in place of a result. `site` names the site of
        all the files, `sites` is a table of sites, and `scheduler` is the address of a Dask
        scheduler whose workers are to do the listening. The other options are those of `detect`.
        """
        given = [sources] if isinstance(sources, str | os.PathLike) else sources
        asked = Asked(min_confidence, species, thresholds, all_species, skip_quiet, use_context)
        notes: list[str] = []
        placer = Placer(context, site, None if sites is None else Sites(Path(sites), notes))
        with self._database.snapshot() as connection, contextlib.ExitStack() as stack:
            crew = stack.enter_context(self._crew(scheduler))
            search = self._hashed(connection, method, asked)
            terms = terms_of(connection, search, asked, notes)
            ledger = None
            if store and field.may_store(writer := stack.enter_context(self._database.connect())):
                key = runs.RunKey(
                    search.name, recordings.state(connection).revision, terms.settings
                )
                ledger = Ledger(writer, key, terms.listened_for)
            elif store:
                notes.append(_READ_ONLY)
            job = listening(connection, search, terms.wanted, ledger, use_context=use_context)
            citations = Citations(connection)
            batch = Batch(
                map(Path, given), placer, ledger, citations, self._progress, use_context=use_context
            )
            if context and context.time and len(batch.paths) > 1:
                notes.append(
                    f"All {len(batch.paths):,} files are taken to start at the given time."
                )
            yield from batch.results(stack.enter_context(crew.start(job)), notes)

    def detections(
        self,
        *,
        species: str | Iterable[str] | None = None,
        site: str | Iterable[str] | None = None,
        file: int | PathLike | None = None,
        since: dt.date | None = None,
        until: dt.date | None = None,
        min_confidence: float | None = None,
        review: ReviewFilter | None = None,
        run: int | None = None,
        order: Literal["time", "confidence"] = "time",
        limit: int | None = None,
        offset: int = 0,
    ) -> Iterator[Detection]:
        """Stream the stored detections of each file's latest run, and what people heard besides.

        Args:
            species: Any name of one or several. A relabelled event goes by its new species.
            site: One or several.
            file: A file, a folder, the end of a path, or a field recording's id.
            since: The first day or moment, on the local clock unless it has a zone.
            until: The last day, or the moment before which an event must start.
            min_confidence: The least that an event needs.
            review: `confirmed`, `rejected`, `relabelled`, `unreviewed` or `all`. By default, all
                but the rejected.
            run: Read this run's events, whether or not it is the latest.
            order: By file and start, or the surest first.
            limit: How many to give at most.
            offset: How many to pass over first.

        Raises:
            InputError: There is no such species, site, file or run.
        """
        if order not in ("time", "confidence"):
            raise UsageError(f"order must be time or confidence, not '{order}'.")
        check_page(limit, offset)
        filters = Filters(species=species, site=site, file=file, since=since, until=until)
        filters |= Filters(min_confidence=min_confidence, review=review, run=run)
        with self._database.snapshot() as connection:
            batches = events.chosen(
                connection,
                choice_of(connection, filters),
                by_confidence=order == "confidence",
                limit=limit,
                offset=offset,
            )
            with contextlib.closing(batches):
                for batch in batches:
                    yield from described(connection, batch)

    def count_detections(self, **filters: Unpack[Filters]) -> int:
        """Count what `detections` gives with the same filters."""
        with self._database.snapshot() as connection:
            return events.count(connection, choice_of(connection, filters))

    def detection(self, id: int) -> Detection:
        """Read one stored detection, of any run, or raise InputError."""
        with self._database.snapshot() as connection:
            return one_detection(connection, id)

    def sites(self) -> list[str]:
        """List the sites that have field recordings."""
        with self._database.snapshot() as connection:
            return field.sites(connection)

    def runs(self) -> list[Run]:
        """List the stored runs, the oldest first."""
        with self._database.snapshot() as connection:
            return runs.listed(connection)

    def drop_run(self, id: int) -> None:
        """Delete a run and its detections. Its files fall back on earlier runs. Reviews stay."""
        with self._database.connect() as connection, field.storing(connection):
            runs.drop(connection, id)

    def _hashed(self, connection: Connection, method: str | None, asked: Asked) -> CodeSearch:
        search = self._warm.searchable(connection, method)
        if not (search and (search.species or asked.all_species)):
            raise BirddbError(NOTHING_TO_SEARCH)
        return hashed(search)
