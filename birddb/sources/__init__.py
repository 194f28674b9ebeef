"""Label readers, one file a format. Each gives `Record`s, and `read_sources` picks among them."""

from collections.abc import Iterable
from pathlib import Path

from birddb.audio.folders import AUDIO_SUFFIXES
from birddb.context import Context
from birddb.errors import InputError, UsageError
from birddb.sources.folders import read_named, read_species_folders
from birddb.sources.record import Reading
from birddb.sources.table import TABLE_SUFFIXES, read_table


def read_sources(
    sources: Iterable[Path], species: str | None = None, context: Context | None = None
) -> Reading:
    """Read tables, folders and audio files. One that cannot be read costs no other."""
    sources = list(sources)
    for source in sources:
        suffix = source.suffix.lower()
        if species is None and suffix in AUDIO_SUFFIXES and source.is_file():
            raise UsageError(
                f"{source}: has no label. List it in a table, or ingest it with --species."
            )
        if species is not None and suffix in TABLE_SUFFIXES:
            raise UsageError(f"{source}: a table names its own species. Leave out --species.")

    reading = Reading()
    for source in sources:
        try:
            if species is not None:
                read_named(source, species, reading)
            elif source.is_dir():
                read_species_folders(source, reading)
            else:
                read_table(source, reading)
        except InputError as error:
            reading.fail(error)
        except OSError as error:
            reading.fail(InputError(f"{source}: {error.strerror}."))
    reading.records = [r.placed(context or Context(), reading.notes) for r in reading.records]
    return reading
