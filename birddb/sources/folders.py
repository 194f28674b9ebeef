"""Labels for the audio in a folder: from what lies beside it, its subfolders, or its tags."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from birddb.audio.folders import audio_among, find_audio, walk
from birddb.errors import InputError, UsageError
from birddb.names import name_key, species_name, tidy
from birddb.sources.downloads import add_downloads, download_fields
from birddb.sources.files import reporting
from birddb.sources.lifeclef import is_lifeclef, read_xml
from birddb.sources.locating import Locator
from birddb.sources.record import Reading, Record
from birddb.sources.rows import split_names
from birddb.sources.tabular import annotations_among, read_tabular
from birddb.sources.xenocanto import is_xeno_canto, read_json

_NOT_A_NAME = re.compile(r"(?i)[\W\d_]*|downloads?|audio|mp3s?|recordings?|xc|xeno[-_ ]?canto")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

Listing = list[tuple[Path, list[str]]]


def read_named(source: Path, species: str, reading: Reading) -> None:
    """Give one species to a file, or to all the audio in a folder."""
    root, paths = source.parent, [source]
    if source.is_dir():
        root, paths = source, find_audio(source, reading.fail)
    reading.records += [
        Record(path=path, root=root, species=species, source="argument") for path in paths
    ]


def read_folder(root: Path, reading: Reading, mapping: Mapping[str, str]) -> None:
    """Read a folder of LifeCLEF XML, or label each audio file by the surest thing there is."""
    listing = list(walk(root, reading.fail))
    if documents := _lifeclef_files(listing):
        read_xml(root, documents, reading)
        return
    audio = audio_among(root, listing)
    locator = Locator(root, audio)
    listed = _read_answers(root, listing[0][1], audio, reading)
    annotated = _read_annotations(listing, locator, mapping, reading.notes)
    groups: dict[str, list[Path]] = defaultdict(list)
    for path in audio:
        if path not in listed:
            groups[_subfolder(path, root)].append(path)
    rest = _use_annotations(root, groups, annotated, reading)
    rest = _use_tags(root, rest, reading)
    tables = [root / name for name in listing[0][1] if name.lower().endswith(_TABLE_SUFFIXES)]
    if sum(map(len, rest.values())) == len(audio):
        _check_subfolders(root, rest.keys() - {""}, tables)
    for name, paths in rest.items():
        _use_subfolder(root, name, paths, reading)


def _subfolder(path: Path, root: Path) -> str:
    return "" if path.parent == root else path.relative_to(root).parts[0]


def _is_scientific(folder_name: str) -> bool:
    name = split_names(tidy(folder_name))[0]
    return re.fullmatch(r"[A-Z][a-z]+( [a-z]{3,}){1,2}", name) is not None


def _lifeclef_files(listing: Listing) -> list[str]:
    found = []
    for parent, names in listing:
        xml = [name for name in names if name[-4:].lower() == ".xml"]
        if any(is_lifeclef(parent / name) for name in xml[:3]):
            prefix = os.path.join(parent, "")
            found += [prefix + name for name in xml]
    return found


def _read_answers(root: Path, names: list[str], audio: list[Path], reading: Reading) -> set[Path]:
    """Add the recordings that saved Xeno-canto answers list and that are here."""
    answers = Reading(failures=reading.failures, notes=reading.notes)
    for path in (root / name for name in names if name.lower().endswith(".json")):
        if is_xeno_canto(path):
            with reporting(path, reading):
                read_json(path, answers, Locator(root, audio))
    here = set(audio)
    records = {record.path: record for record in answers.records if record.path in here}
    reading.records += records.values()
    absent = {record.path for record in answers.records} - here
    reading.left_out(root, len(absent), "listed recording", "whose audio is not here")
    return set(records)


def _read_annotations(
    listing: Listing, locator: Locator, mapping: Mapping[str, str], notes: list[str]
) -> Reading:
    found = Reading()
    for parent, names in listing:
        for path in annotations_among(parent, names, notes):
            with reporting(path, found):
                read_tabular(path, found, mapping, locator)
    return found


def _use_annotations(
    root: Path, groups: dict[str, list[Path]], found: Reading, reading: Reading
) -> dict[str, list[Path]]:
    """Add the annotations that outrank their subfolder's name, and return the audio left over.

    They do so where people have annotated half of a subfolder that has no scientific name. Under a
    species' name their labels are more likely to be kinds of call.
    """
    annotated = {record.path for record in found.records}
    guessed = {record.path for record in found.records if "Confidence" in record.original}
    rest, taken, unannotated = {}, set(), 0
    for name, paths in groups.items():
        mine = annotated.intersection(paths)
        if name and (_is_scientific(name) or 2 * len(mine - guessed) < len(paths)):
            rest[name] = paths
            continue
        taken |= mine
        others = [path for path in paths if path not in mine]
        if not name:
            rest[name] = [path for path in others if not mine or download_fields(path)]
        unannotated += len(others) - len(rest.get(name, ()))
    overruled = annotated.intersection(path for paths in rest.values() for path in paths)
    if taken or not rest.keys() - {""}:
        reading.records += [record for record in found.records if record.path not in overruled]
        reading.failures += found.failures
        reading.notes += found.notes
    reading.left_out(root, unannotated, "audio file", "with no annotations")
    if overruled:
        reading.notes.append(
            f"{root}: subfolders name the species, so the annotations of {len(overruled):,} of the"
            " files were not used. To use them, give the annotation files themselves."
        )
    return rest


def _use_tags(root: Path, groups: dict[str, list[Path]], reading: Reading) -> dict[str, list[Path]]:
    """Add the downloads that no subfolder gives a species to, and return the audio left over."""
    rest: dict[str, list[Path]] = {}
    taken: dict[Path, dict[str, str]] = {}
    for name, paths in groups.items():
        tagged = {path: fields for path in paths if (fields := download_fields(path))}
        if _names_no_species(name, tagged, len(paths)):
            taken |= tagged
            rest[""] = rest.get("", []) + [path for path in paths if path not in tagged]
            continue
        rest[name] = paths
        species = name_key(split_names(tidy(name))[0])
        for path, fields in tagged.items():
            names = name_key(fields["scientific_name"]), name_key(fields["common_name"])
            if _is_scientific(name) and not species.startswith(names):
                reading.notes.append(
                    f"{path}: is labelled by its folder, but tagged {fields['scientific_name']}."
                )
    if taken:
        add_downloads(root, root, taken, reading)
    return {name: paths for name, paths in rest.items() if paths}


def _names_no_species(name: str, tagged: Mapping[Path, dict[str, str]], files: int) -> bool:
    if _NOT_A_NAME.fullmatch(name):
        return bool(tagged) or not name
    species = {fields["scientific_name"] for fields in tagged.values()}
    common = {name_key(fields["common_name"]) for fields in tagged.values()}
    is_mixed = len(tagged) == files and len(species) > 1
    return is_mixed and not _is_scientific(name) and name_key(name) not in common


def _check_subfolders(root: Path, subfolders: set[str], tables: list[Path]) -> None:
    if tables and len(subfolders) <= 1:
        raise InputError(
            f"{root}: has no subfolder for each species. Name its table instead, such as"
            f" {tables[0]}, or give --species."
        )
    if not subfolders:
        raise InputError(f"{root}: has no subfolder for each species. Give --species, or a table.")


def _use_subfolder(root: Path, name: str, paths: list[Path], reading: Reading) -> None:
    try:
        if not name:
            raise UsageError("it is in no species' subfolder. Move it into one")
        species, common_name = split_names(species_name(name))
    except UsageError as error:
        for path in paths:
            reading.fail(InputError(f"{path}: {error}."))
        return
    reading.records += [
        Record(path=path, root=root, species=species, common_name=common_name, source="folder")
        for path in paths
    ]
