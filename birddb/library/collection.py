"""Adding, listing and correcting recordings."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from birddb.context import Context
from birddb.db import recordings
from birddb.errors import UsageError
from birddb.library.base import Base, PathLike
from birddb.names import species_name, tidy
from birddb.overviews import Page, Status, Totals
from birddb.reports import IngestReport, Preview, Relocation
from birddb.results import Recording
from birddb.sources import read_sources
from birddb.sources.record import Metadata, Reading
from birddb.workflows import browsing, curation
from birddb.workflows.curation import Selector
from birddb.workflows.ingest import ingest
from birddb.workflows.relocating import relocate
from birddb.workflows.upkeep import keep_up


class Collection(Base):
    """The calls of `Library` that keep its recordings."""

    def ingest(
        self,
        *sources: PathLike,
        species: str | None = None,
        common_name: str | None = None,
        recordist: str | None = None,
        context: Context | None = None,
        columns: Mapping[str, str] | None = None,
        keep_missing: bool = False,
        non_bird: bool = False,
        scheduler: str | None = None,
    ) -> IngestReport:
        """Add recordings, and take over corrections to those that the library has.

        A file that fails is listed in the report and costs no other.

        Args:
            sources: Tables, annotations, folders or audio files, in any of the known formats.
            species: The label for all the audio.
            common_name: That species' common name.
            recordist: Who recorded all of it, in place of what a table says.
            context: Where and when all of it was recorded, in place of what a table says.
            columns: The heading of each field that tables spell in an unusual way.
            keep_missing: Keep rows whose audio is absent, as metadata alone.
            non_bird: The labels are nuisance sounds, which makes their matches `no_match`.
            scheduler: The address of a Dask scheduler, whose workers are to decode the audio.
        """
        found = _read(sources, species, common_name, recordist, context, columns)
        with self._database.connect() as connection, self._crew(scheduler) as crew:
            return ingest(
                connection,
                found,
                self._progress,
                keep_missing=keep_missing,
                non_bird=non_bird,
                crew=crew,
            )

    def preview(
        self,
        *sources: PathLike,
        species: str | None = None,
        common_name: str | None = None,
        recordist: str | None = None,
        context: Context | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Preview:
        """Show what `ingest` would read, and change nothing."""
        found = _read(sources, species, common_name, recordist, context, columns)
        with self._database.snapshot() as connection:
            return curation.preview(connection, found)

    def fetch(
        self, query: str, folder: PathLike, *, key: str | None = None, limit: int | None = None
    ) -> IngestReport:
        """Download a Xeno-canto query into a folder, and ingest it. Run again, it resumes.

        Args:
            query: In Xeno-canto's tags, such as `sp:"larus fuscus"`.
            folder: Where the audio is to stay.
            key: The API key, in place of XENO_CANTO_KEY.
            limit: The most recordings to take.
        """
        from birddb.sources.fetching import API_URL, fetch_query

        with self._database.connect():
            pass  # A fault in the database should show before an hour of downloads.
        found = fetch_query(
            query,
            Path(folder),
            key=key or os.environ.get("XENO_CANTO_KEY", ""),
            limit=limit,
            progress=self._progress,
            api_url=os.environ.get("XENO_CANTO_URL") or API_URL,
        )
        with self._database.connect() as connection:
            return ingest(connection, found, self._progress)

    def relocate(self, folder: PathLike) -> Relocation:
        """Look below a folder for the recordings whose audio has gone, and mend their paths."""
        with self._database.connect() as connection:
            result = relocate(connection, Path(folder), self._progress)
            keep_up(connection, self._progress, may_refit=False)
            return result

    def recordings(
        self,
        species: str | None = None,
        *,
        removed: bool = False,
        missing: bool = False,
        without_audio: bool = False,
    ) -> list[Recording]:
        """List recordings: of one species, those removed, or those whose audio has gone.

        `without_audio` lists the records that are metadata alone, in place of the others.
        """
        with self._database.snapshot() as connection:
            return curation.listing(
                connection,
                species=species,
                removed=removed,
                missing=missing,
                without_audio=without_audio,
            )

    def recordings_page(
        self, species: str | None = None, *, limit: int = 50, offset: int = 0
    ) -> Page[Recording]:
        """List some of the recordings that have audio, by id, and count them all."""
        with self._database.snapshot() as connection:
            return browsing.page_of_recordings(connection, species, limit, offset)

    def recording(self, recording_id: int) -> Recording:
        """Read one recording, even a removed one, or raise InputError."""
        with self._database.snapshot() as connection:
            return browsing.recording(connection, recording_id)

    def relabel(self, *which: Selector, species: str) -> list[Recording]:
        """Give recordings, by id or path, a label that later ingests leave alone."""
        with self._database.connect() as connection:
            changed = curation.relabel(connection, which, species_name(species))
            keep_up(connection, self._progress, may_refit=False)
            return changed

    def remove(self, *which: Selector, undo: bool = False) -> list[Recording]:
        """Take recordings out for good, so that later ingests skip them, or undo that.

        Audio files are never touched.
        """
        with self._database.connect() as connection:
            changed = curation.set_removed(connection, which, not undo)
            keep_up(connection, self._progress, may_refit=False)
            return changed

    def status(self) -> Status:
        """Count what the library holds."""
        with self._database.snapshot() as connection:
            return curation.status(connection, self._database.url)

    def totals(self) -> Totals:
        """Count recordings and species. Unlike `status`, this looks at no file or index."""
        with self._database.snapshot() as connection:
            return browsing.totals(connection)

    def revision(self) -> int:
        """Return a number that every change to the references advances. It reads one row."""
        with self._database.snapshot() as connection:
            return recordings.state(connection).revision


def _read(
    sources: Sequence[PathLike],
    species: str | None,
    common_name: str | None,
    recordist: str | None,
    context: Context | None,
    columns: Mapping[str, str] | None,
) -> Reading:
    if common_name and not species:
        raise UsageError("A common name needs a species to belong to.")
    label = None if species is None else species_name(species)
    found = read_sources(map(Path, sources), label, context, columns)
    if common_name or recordist:
        stated = Metadata(recordist=tidy(recordist)) if recordist else Metadata()
        found.records = [
            replace(
                record,
                common_name=species_name(common_name) if common_name else record.common_name,
                metadata=record.metadata | stated,
                from_audio=record.from_audio - stated.keys(),
            )
            for record in found.records
        ]
    return found
