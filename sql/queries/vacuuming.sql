-- name: blob_sizes
-- What the two large tables take on disk, and what their blobs need.
SELECT 'buckets' AS name, pg_table_size('birddb.buckets') AS taken,
       coalesce(sum(octet_length(entries) + 64), 0) AS needed
FROM birddb.buckets
UNION ALL
SELECT 'codes', pg_table_size('birddb.codes'), coalesce(sum(octet_length(entries) + 128), 0)
FROM birddb.codes;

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

-- name: rewrite_blobs
-- Copy a table's blobs, which puts them in the first free space of the table's file.
UPDATE birddb.{table} SET entries = entries || ''
RETURNING ctid::text AS place, octet_length(entries) AS size;

-- name: rewrite_some_blobs
-- The same for some rows.
UPDATE birddb.{table} SET entries = entries || '' WHERE ctid = ANY (%s::tid[]);

-- name: shrink_table
-- Give the free space at the end of a table's file back to the system.
VACUUM (TRUNCATE true) birddb.{table};

-- name: tidy_up
-- Let replaced buckets' space be used again, and tell the planner the tables' sizes.
VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false)
    birddb.buckets, birddb.codes, birddb.indexes, birddb.recordings, birddb.labels, birddb.species,
    birddb.sightings, birddb.summaries;

-- name: analyse_records
-- Tell the planner the sizes of the tables that a catalogue fills.
ANALYZE (SKIP_LOCKED) birddb.recordings (id, audio_sha256, removed_at), birddb.labels (role),
    birddb.sightings (species_id);
