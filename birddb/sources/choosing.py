"""Picking the reader for each source."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path

from birddb.audio.folders import is_audio, names_in
from birddb.errors import UsageError
from birddb.sources.columns import check_mapping
from birddb.sources.downloads import add_downloads, download_fields
from birddb.sources.files import reporting
from birddb.sources.folders import read_folder, read_named
from birddb.sources.lifeclef import read_archive, read_xml
from birddb.sources.locating import Locator
from birddb.sources.record import Reading
from birddb.sources.tabular import annotations_among, read_tabular
from birddb.sources.xenocanto import read_json

_ARCHIVE = re.compile(r"(?i)\.(tar(\.(gz|bz2|xz))?|tgz|tbz2|txz)$")
_LABELS = re.compile(r"(?i)\.(csv|tsv|txt|xlsx|xlsm|json|xml)$")


def read_each(sources: list[Path], species: str | None, mapping: Mapping[str, str]) -> Reading:
    """Read every source, as it stands. One that cannot be read costs no other."""
    check_mapping(mapping)
    reading = Reading()
    chooser = _Chooser(reading, mapping)
    for source in sources:
        holds_labels = _LABELS.search(source.name) or _ARCHIVE.search(source.name)
        if species is not None and holds_labels and not source.is_dir():
            raise UsageError(f"{source}: a table names its own species. Leave out --species.")
        with reporting(source, reading):
            if species is None:
                chooser.read(source)
            else:
                read_named(source, species, reading)
    return reading


class _Chooser:
    """Shares folder listings among the many files that a shell's wildcard gives."""

    def __init__(self, reading: Reading, mapping: Mapping[str, str]) -> None:
        self._reading = reading
        self._mapping = mapping
        self._locator = functools.cache(Locator)
        self._annotations = functools.cache(self._annotations_in)
        self._done: set[Path] = set()

    def read(self, source: Path) -> None:
        reading, suffix = self._reading, source.suffix.lower()
        if source.is_dir():
            read_folder(source, reading, self._mapping)
        elif is_audio(source.name) and source.is_file():
            self._read_audio(source)
        elif suffix == ".json":
            read_json(source, reading, self._locator(source.parent))
        elif suffix == ".xml":
            read_xml(source, [str(source)], reading)
        elif _ARCHIVE.search(source.name):
            read_archive(source, reading)
        else:
            self._read_tabular(source)

    def _read_audio(self, path: Path) -> None:
        if annotations := self._annotations(path.parent).get(path):
            for annotation in annotations:
                with reporting(annotation, self._reading):
                    self._read_tabular(annotation)
        elif fields := download_fields(path):
            add_downloads(path, path.parent, {path: fields}, self._reading)
        else:
            raise UsageError(
                f"{path}: has no label. List it in a table, or ingest it with --species."
            )

    def _read_tabular(self, path: Path) -> None:
        if path not in self._done:
            self._done.add(path)
            read_tabular(path, self._reading, self._mapping, self._locator(path.parent))

    def _annotations_in(self, folder: Path) -> dict[Path, list[Path]]:
        found: dict[Path, list[Path]] = {}
        for annotation in annotations_among(folder, names_in(folder), self._reading.notes):
            found.setdefault(self._locator(folder).annotated_by(annotation), []).append(annotation)
        return found
