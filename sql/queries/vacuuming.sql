-- name: table_sizes
-- What the large tables take on disk, and what their rows need. A long support lies elsewhere.
SELECT name, taken / current_setting('block_size')::int AS pages, taken, coalesce(needed, 0) AS needed
FROM (
    SELECT 'buckets', sum(octet_length(entries) + 56) FROM birddb.buckets
    UNION ALL
    SELECT 'code_pieces', sum(octet_length(entries) + 56) FROM birddb.code_pieces
    UNION ALL
    SELECT 'supports', sum(least(pg_column_size(support), 2000) + 80) FROM birddb.supports
) AS tables (name, needed), pg_relation_size(('birddb.' || name)::regclass) AS taken;

-- name: older_readers
-- Whether a transaction that began before this one's mark can still see what was deleted.
SELECT EXISTS (
    SELECT FROM pg_catalog.pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
      AND age(backend_xmin) > age(xid(%s::xid8))
) AS found;

-- name: transaction_mark
-- The next transaction's number.
SELECT pg_snapshot_xmax(pg_current_snapshot())::text AS mark;

-- name: move_rows
-- Store the rows between two places again, and say how far on they went. An UPDATE would leave a
-- row on its page if it could.
WITH taken AS (
    DELETE FROM birddb.{table} WHERE ctid >= %s::tid AND ctid < %s::tid RETURNING *
), put AS (
    INSERT INTO birddb.{table} TABLE taken RETURNING ctid AS place
)
SELECT (max(place)::text::point)[0]::bigint AS last_page FROM put;

-- name: shrink_table
-- Give the free space at the end of a table's file back to the system.
VACUUM (TRUNCATE true, INDEX_CLEANUP on) birddb.{table};

-- name: tidy_up
-- Let replaced buckets' space be used again, and tell the planner the tables' sizes.
VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false)
    birddb.buckets, birddb.codes, birddb.code_pieces, birddb.supports, birddb.indexes,
    birddb.recordings, birddb.labels, birddb.species, birddb.sightings, birddb.summaries;

-- name: analyse_records
-- Tell the planner the sizes of the tables that a catalogue fills.
ANALYZE (SKIP_LOCKED) birddb.recordings (id, audio_sha256, removed_at), birddb.labels (role),
    birddb.sightings (species_id);

-- name: analyse_codes
-- Tell the planner of a new index's rows, even if they are not yet committed.
ANALYZE birddb.codes, birddb.code_pieces (index_id, recording_id);
