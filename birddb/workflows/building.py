"""Fitting an index to the library's audio, and swapping it in."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np

from birddb.db import indexes, recordings, supports, vacuuming
from birddb.db.database import Connection, preparing, writing
from birddb.db.indexes import StoredIndex
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots
from birddb.errors import InputError
from birddb.features.descriptors import Descriptors
from birddb.index.entries import Entries
from birddb.methods import make_method, parameters_of
from birddb.methods.base import HashedMethod, Method
from birddb.parallel import batches, ordered_map, reported
from birddb.results import Progress
from birddb.workflows.bucketing import write_generation
from birddb.workflows.fitting import fit_to_files
from birddb.workflows.opened import Encoded, Encoder
from birddb.workflows.originals import Described, encode_again, fault_in
from birddb.workflows.roster import count_spans


def build(
    connection: Connection,
    name: str,
    method: Method,
    progress: Progress,
    *,
    expected: Sequence[Path] = (),
    pruned: bool = False,
) -> dict[Path, Encoded]:
    """Fit a method's index and encode every recording, within `rebuilding`.

    Any old index serves until the new one replaces it, in one transaction. It is kept, and
    InputError raised, if the new one would lack a recording because its audio has gone.

    Args:
        connection: In no transaction.
        name: What to call the index.
        method: What to fit.
        progress: Told of each stage.
        expected: Files that are about to be ingested, which the fit should suit as well.
        pruned: Whether the new index is to be pruned, which `keep_up` then does.

    Returns:
        Those of the expected files that the fit happened to read whole.
    """
    old = indexes.all_indexes(connection).get(name)
    stored = recordings.listed(connection)
    roots = Roots(connection)
    paths = {recording.id: roots.path(recording.location) for recording in stored}
    kept = _KeptDescriptors(connection, old, method)
    unread = [recording for recording in stored if recording.id not in kept.ids]
    faults = list(ordered_map(lambda r: fault_in(r, paths[r.id]), unread))
    if old and any(faults):
        raise _kept(name, [fault for fault in faults if fault])

    gone = {recording.id for recording, fault in zip(unread, faults, strict=True) if fault}
    present = [path for key, path in paths.items() if key not in gone]
    ids = {path: key for key, path in paths.items()}
    fitted, read_whole = fit_to_files(
        method, [*present, *expected], progress, lambda path: kept.get(ids.get(path, 0))
    )

    def at_hand(key: int) -> Described | None:
        return kept.get(key) or (read_whole.get(paths[key]) if key in paths else None)

    def encoded(some: Sequence[StoredRecording]) -> Iterator[tuple[int, Entries]]:
        results = encode_again(encoder, Roots(connection), some, at_hand)
        for recording_id, result in reported(results, len(some), "Encoding the library", progress):
            if not isinstance(result, InputError):
                yield recording_id, result
            elif old:
                raise _kept(name, [str(result)])

    with preparing(connection):
        index_id = indexes.add(
            connection,
            parameters=parameters_of(method),
            descriptor_version=method.descriptor_version,
            fitted=fitted,
            fitted_for=len(present) + len(expected),
        )
        encoder = Encoder(index_id, method, fitted)
        for batch in batches(encoded(stored)):
            encoder.store_codes(connection, batch)
        vacuuming.analyse_codes(connection, len(stored))
        generation = (
            write_generation(connection, encoder, 1) if isinstance(method, HashedMethod) else None
        )
        with writing(connection):
            late = set(indexes.ids_without_codes(connection, index_id)) - {r.id for r in stored}
            encoder.store_codes(connection, encoded(recordings.by_ids(connection, late)))
            count_spans(connection, encoder)
            if generation:
                generation.serve(connection)
            if pruned:
                supports.mark_pruned(connection, index_id)
            indexes.publish(connection, index_id, name)
    vacuuming.tidy_up(connection)
    wanted = set(expected)
    return {
        path: Encoded(audio, {index_id: encoder.hash(parts)})
        for path, (audio, parts) in read_whole.items()
        if audio and path in wanted
    }


class _KeptDescriptors:
    """The descriptors that an old index stored, if they are the new method's too."""

    def __init__(self, connection: Connection, old: StoredIndex | None, method: Method) -> None:
        self._connection = connection
        self.ids: Container[int] = ()
        if old and old.descriptor_version == method.descriptor_version:
            earlier = make_method(old.method, old.parameters)
            if method.describes_like(earlier):
                fitted, _ = indexes.arrays(connection, old.id)
                self._encoder = Encoder(old.id, earlier, fitted, old.format_version)
                self.ids = indexes.code_counts(connection, old.id)

    def get(self, recording_id: int) -> Described | None:
        if recording_id not in self.ids:
            return None
        codes = self._encoder.stored_codes(self._connection, [recording_id])
        stored = Descriptors(codes["descriptor"].astype(np.float32), codes["time_ms"] / 1000)
        return Described(None, [stored])


def _kept(name: str, faults: Sequence[str]) -> InputError:
    count = "1 recording" if len(faults) == 1 else f"{len(faults)} recordings"
    return InputError(
        f"The old {name} index is kept, with all its recordings, because a refit needs the"
        f" audio of {count} that has moved or changed. {faults[0]} Run `birddb relocate` on"
        " the folder that it is in now, or remove what `birddb list --missing` shows."
    )
