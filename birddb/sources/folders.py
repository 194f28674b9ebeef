"""Labels from the names of folders, or from `--species`."""

import re
from pathlib import Path

from birddb.audio.folders import find_audio
from birddb.errors import InputError, UsageError
from birddb.names import species_name
from birddb.sources.record import Reading, Record


def read_named(source: Path, species: str, reading: Reading) -> None:
    """Give one species to a file, or to all the audio in a folder."""
    root, paths = source.parent, [source]
    if source.is_dir():
        root, paths = source, find_audio(source, reading.fail)
    reading.records += [
        Record(path=path, root=root, species=species, source="argument") for path in paths
    ]


def read_species_folders(root: Path, reading: Reading) -> None:
    """Label each file with the name of the subfolder of `root` that it is under."""
    paths = find_audio(root, reading.fail)
    folders = {path.relative_to(root).parts[0] for path in paths if path.parent != root}
    tables = sorted(path for path in root.iterdir() if path.suffix.lower() in (".csv", ".tsv"))
    if tables and len(folders) <= 1:
        raise InputError(
            f"{root}: has no subfolder for each species. Name its table instead, such as"
            f" {tables[0]}, or give --species."
        )
    if not folders:
        raise InputError(f"{root}: has no subfolder for each species. Give --species, or a table.")
    for path in paths:
        try:
            if path.parent == root:
                raise UsageError("it is in no species' subfolder. Move it into one")
            species, common_name = _names(path.relative_to(root).parts[0])
        except UsageError as error:
            reading.fail(InputError(f"{path}: {error}."))
            continue
        reading.records.append(
            Record(path=path, root=root, species=species, common_name=common_name, source="folder")
        )


def _names(folder_name: str) -> tuple[str, str | None]:
    """Read `Turdus_merula`, and BirdNET's `Turdus merula_Eurasian Blackbird`."""
    name = species_name(folder_name)
    if re.fullmatch(r"[A-Z][a-z]+(_[a-z]{2,}){1,2}", name):
        return name.replace("_", " "), None
    if both := re.fullmatch(r"([A-Z][a-z]+ [a-z]+)_([^\W\d_][^_]+)", name):
        return both[1], both[2]
    return name, None
