"""How codes lie on the disk: in full pages, in files that rebuilds leave no larger."""

from dataclasses import replace

import numpy as np
from conftest import ROOT, sql
from hypothesis import given
from hypothesis import strategies as st

from birddb import Library
from birddb.db import indexes, pieces, supports, vacuuming
from birddb.db.database import Database, writing
from birddb.index import entries
from birddb.workflows.bucketing import write_generation
from birddb.workflows.opened import open_named


@given(st.lists(st.integers(0, 20_000), max_size=12), st.randoms(use_true_random=True))
def test_pieces_fit_a_page_and_join_in_any_order(sizes, random):
    blobs = [(key, random.randbytes(size)) for key, size in enumerate(sizes)]
    rows = list(pieces.cut(blobs))
    assert all(0 < len(piece) < 8_100 for *_, piece in rows)
    random.shuffle(rows)
    assert list(pieces.joined(rows)) == [(key, blob) for key, blob in blobs if blob]


@given(st.lists(st.integers(0, 5), max_size=4), st.sampled_from([1, 16, 33]), st.integers(0, 3))
def test_entries_get_their_recordings_ids_back(counts, code_bytes, width):
    rng, blobs, expected = np.random.default_rng(0), {}, b""
    for key, count in enumerate(counts, 2**31 - 5):
        codes = rng.integers(0, 256, (count, code_bytes), np.uint8)
        made = entries.make(codes, 99 * rng.random(count), rng.random((count, width)))
        blobs[key] = entries.without_ids(made)
        assert len(blobs[key]) == count * (code_bytes + 4 + 2 * width)
        made["recording"] = key
        expected += made.tobytes()
    assert entries.with_ids(blobs, code_bytes, width).tobytes() == expected


def test_builds_prunes_and_undos_leave_the_files_little_larger_than_their_codes(
    stocked, monkeypatch
):
    monkeypatch.setattr(vacuuming, "_SPARE_BYTES", 0)
    monkeypatch.setattr(vacuuming, "_STEPS", 50)
    rng, ids, count = np.random.default_rng(0), range(1, 43), 1_200

    def build(index):
        index_id = indexes.add(
            connection,
            parameters=index.stored.parameters,
            descriptor_version=index.stored.descriptor_version,
            fitted=index.encoder.fitted,
            fitted_for=len(ids),
        )
        encoder = replace(index.encoder, index_id=index_id)
        codes = (rng.integers(0, 256, (count, 32), np.uint8) for _ in ids)
        made = (entries.make(some, np.arange(count)) for some in codes)
        encoder.store_codes(connection, zip(ids, made, strict=True))
        indexes.publish(connection, index_id, "texture")
        return encoder

    def prune(index):
        rows = [(b"\1\0" * (count // 2), count // 2, b"", key) for key in ids]
        supports.save(connection, index.stored.id, rows)

    def undo(index):
        supports.clear(connection, index.stored.id)

    with Database(stocked.url()).connect() as connection:
        for step in (build, prune, undo, build, prune, build):
            with writing(connection):
                index = open_named(connection, "texture")
                encoder, number = step(index) or index.encoder, index.stored.generation + 1
                write_generation(connection, encoder, number, index.prefix).serve(connection)
            vacuuming.tidy_up(connection)
            needed = {"code_pieces": 36, "buckets": 20, "supports": 1}
            if step is not prune:
                needed |= {"buckets": 40, "supports": 0}
            for table, each in needed.items():
                ((size,),) = sql(stocked, f"SELECT pg_table_size('birddb.{table}')")
                assert size < 1.08 * each * count * len(ids) + 80_000, (step.__name__, table)
    assert stocked.check().damage == ()
    ((held,),) = sql(
        stocked,
        "SELECT length(arrays) + length(search_arrays)"
        " + (SELECT sum(length(entries)) FROM birddb.buckets) FROM birddb.indexes",
    )
    assert stocked.indexes()[0].size_bytes == held


def test_an_index_of_the_first_format_is_read_and_written_in_it(bare_url):
    library = Library(bare_url)
    library.restore(ROOT / "tests/data/backup-0008.zip")
    with Database(bare_url).connect() as connection, writing(connection):
        index = open_named(connection, "texture")
        before = index.encoder.stored_codes(connection, [5])
        connection.execute("DELETE FROM birddb.codes WHERE recording_id = 5")
        assert list(supports.of(connection, index.stored.id, [4, 5])) == [4]
        index.encoder.store_codes(connection, [(5, before)])
        assert index.encoder.stored_codes(connection, [5]).tobytes() == before.tobytes()
    lengths = "SELECT sum(length(entries)) FROM birddb.code_pieces WHERE recording_id = 5"
    assert sql(library, lengths) == [(24 * len(before),)]
