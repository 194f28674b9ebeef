"""Fitting an index to the library's audio, and swapping it in."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from birddb.arrays import Fitted
from birddb.audio.decoding import AudioFile
from birddb.db import indexes, recordings
from birddb.db.database import Connection, preparing, writing
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots
from birddb.errors import InputError
from birddb.features.descriptors import Descriptors
from birddb.index.entries import Entries
from birddb.methods import parameters_of
from birddb.methods.base import Method
from birddb.parallel import batches, ordered_map, reported
from birddb.results import Progress
from birddb.workflows.bucketing import write_generation
from birddb.workflows.opened import Encoder
from birddb.workflows.originals import encode_again, fault_in

_SAMPLE_RECORDINGS = 200
_SAMPLE_DESCRIPTORS = 16_000


def build(
    connection: Connection, method: Method, progress: Progress, *, expected: Sequence[Path] = ()
) -> None:
    """Fit a method's index and encode every recording, within `rebuilding`.

    Any old index serves until the new one replaces it, in one transaction. It is kept, and
    InputError raised, if the new one would lack a recording because its audio has gone.

    Args:
        connection: In no transaction.
        method: What to fit.
        progress: Told of each stage.
        expected: Files that are about to be ingested, which the fit should suit as well.
    """
    replacing = method.name in indexes.all_indexes(connection)
    stored = recordings.listed(connection)
    roots = Roots(connection)
    paths = [roots.path(recording.location) for recording in stored]
    faults = list(ordered_map(lambda pair: fault_in(*pair), zip(stored, paths, strict=True)))
    if replacing and any(faults):
        raise _kept(method, [fault for fault in faults if fault])

    present = [path for path, fault in zip(paths, faults, strict=True) if not fault]
    fitted = _fit(method, [*present, *expected], progress)

    def encoded(some: Sequence[StoredRecording]) -> Iterator[tuple[int, Entries]]:
        results = encode_again(encoder, Roots(connection), some)
        for recording_id, result in reported(results, len(some), "Encoding the library", progress):
            if not isinstance(result, InputError):
                yield recording_id, result
            elif replacing:
                raise _kept(method, [str(result)])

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
        generation = write_generation(connection, encoder, 1)
        with writing(connection):
            late = set(indexes.ids_without_codes(connection, index_id)) - {r.id for r in stored}
            encoder.store_codes(connection, encoded(recordings.by_ids(connection, late)))
            generation.serve(connection)
            indexes.publish(connection, index_id, method.name)
    indexes.tidy_up(connection)


def _fit(method: Method, paths: Sequence[Path], progress: Progress) -> Fitted:
    """Fit to an even sample of descriptors from a random sample of the files."""
    rng = np.random.default_rng(0)
    chosen = [paths[at] for at in np.sort(rng.permutation(len(paths))[:_SAMPLE_RECORDINGS])]
    share = _SAMPLE_DESCRIPTORS // max(len(chosen), 10)
    prepared = method.prepare()

    def sample(path: Path) -> Descriptors | None:
        parts: list[Descriptors] = []
        # A bad file is reported when its turn comes to be encoded.
        with contextlib.suppress(InputError):
            for part in method.describe(AudioFile(path).blocks(method.sample_rate_hz), prepared):
                parts.append(part)
                if sum(len(times) for _, times in parts) >= 4 * share:
                    break
        if not parts:
            return None
        vectors, times_s = (np.concatenate(column) for column in zip(*parts, strict=True))
        kept = np.linspace(0, len(vectors) - 1, min(share, len(vectors))).astype(int)
        return Descriptors(vectors[kept], times_s[kept])

    samples = reported(ordered_map(sample, chosen), len(chosen), "Fitting the index", progress)
    return {**prepared, **method.fit([part for part in samples if part], rng)}


def _kept(method: Method, faults: Sequence[str]) -> InputError:
    count = "1 recording" if len(faults) == 1 else f"{len(faults)} recordings"
    return InputError(
        f"The old {method.name} index is kept, with all its recordings, because a refit needs the"
        f" audio of {count} that has moved or changed. {faults[0]} Ingest the audio from where it"
        " is now, or remove what `birddb list --missing` shows."
    )
