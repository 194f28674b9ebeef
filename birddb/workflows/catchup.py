"""Giving an index the recordings that it lacks, such as those put back after a removal."""

from collections.abc import Mapping

from birddb.db import indexes, recordings, spans
from birddb.db.database import Connection, reading, writing
from birddb.db.roots import Roots
from birddb.errors import InputError
from birddb.index.entries import Entries
from birddb.parallel import batches, reported
from birddb.results import Progress
from birddb.workflows.bucketing import add_codes, append_missing
from birddb.workflows.opened import open_named
from birddb.workflows.originals import encode_again
from birddb.workflows.roster import count_spans


def catch_up(connection: Connection, method: str, progress: Progress) -> list[str]:
    """Encode what an index lacks and put all its codes in its buckets. Returns any remark."""
    with reading(connection):
        if not (index := open_named(connection, method)):
            return []
        index_id = index.stored.id
        lacking = recordings.by_ids(connection, indexes.ids_without_codes(connection, index_id))
        roots = Roots(connection)
        uncounted = spans.uncounted(connection, index_id)
        unbucketed = index.prefix and indexes.code_counts(connection, index_id, unbucketed=True)
        unsummarised = indexes.lacks_summaries(connection)

    def store(encoded: Mapping[int, Entries]) -> None:
        with writing(connection):
            current = open_named(connection, method)
            if current and current.stored.id == index_id:  # A replacement has every recording.
                wanted = encoded.keys() & indexes.ids_without_codes(connection, index_id)
                add_codes(connection, current, ((key, encoded[key]) for key in wanted))
                append_missing(connection, current)
                count_spans(connection, current.encoder)

    if unbucketed or uncounted or unsummarised:
        store({})
    faults = []
    results = encode_again(index.encoder, roots, lacking)
    for batch in batches(reported(results, len(lacking), "Catching up", progress)):
        faults += [got for _, got in batch if isinstance(got, InputError)]
        store({key: got for key, got in batch if not isinstance(got, InputError)})
    if (held := indexes.totals(connection, index.stored).recordings) < index.stored.fitted_for:
        with writing(connection):
            indexes.lower_fitted_for(connection, index_id, held)
    if not faults:
        return []
    return [
        f"The {method} index lacks {len(faults)} of the recordings until `birddb relocate` finds"
        f" their audio. {faults[0]}"
    ]
