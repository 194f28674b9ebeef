-- name: library_tables
-- Each table with the columns that hold its data, and the tables that it refers to.
SELECT c.relname::text AS name,
       ARRAY(
           SELECT ARRAY[attname::text, format_type(atttypid, NULL)] FROM pg_catalog.pg_attribute
           WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
           ORDER BY attnum
       ) AS columns,
       ARRAY(
           SELECT o.relname::text
           FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class o ON o.oid = k.confrelid
           WHERE k.conrelid = c.oid AND o.oid <> c.oid AND o.relnamespace = c.relnamespace
       ) AS refers_to
FROM pg_catalog.pg_class c
WHERE c.relnamespace = 'birddb'::regnamespace AND c.relkind IN ('r', 'p') AND NOT c.relispartition
  AND c.relname <> 'birddb_version'
ORDER BY c.relname;

-- name: library_sequences
-- Each sequence, the column that it fills, and its last value if this role may see that.
SELECT s.relname::text AS name, t.relname::text AS table_name, a.attname::text AS column_name,
       CASE WHEN has_sequence_privilege(s.oid, 'SELECT, USAGE')
            THEN pg_sequence_last_value(s.oid) END AS last_value
FROM pg_catalog.pg_class s
LEFT JOIN pg_catalog.pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = s.oid
                                AND d.refclassid = 'pg_class'::regclass AND d.deptype IN ('a', 'i')
LEFT JOIN pg_catalog.pg_class t ON t.oid = d.refobjid
LEFT JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
WHERE s.relnamespace = 'birddb'::regnamespace AND s.relkind = 'S';

-- name: take_as_long_as_needed
-- Lift a server's limit on statements until the transaction ends, and read tables from their start.
SELECT set_config('statement_timeout', '0', true) AS unlimited,
       set_config('synchronize_seqscans', 'off', true) AS in_order;

-- name: dump_table
-- A table's rows. Names in braces are filled in, quoted, by the client.
COPY (SELECT {columns} FROM birddb.{table}) TO STDOUT (FORMAT BINARY);

-- name: load_table
-- Fill a table.
COPY birddb.{table} ({columns}) FROM STDIN (FORMAT BINARY);

-- name: clear_table
-- Delete the rows that a migration put in a table.
DELETE FROM birddb.{table};

-- name: any_row
-- A row if a table has any.
SELECT true AS found FROM birddb.{table} LIMIT 1;

-- name: highest_value
-- The last id that a table uses.
SELECT max({column}) AS value FROM birddb.{table};

-- name: set_sequence
-- Let a sequence carry on after a value.
SELECT setval(format('birddb.%%I', %s::text)::regclass, %s::bigint);

-- name: analyse_table
-- Tell the planner of a table that has been filled.
ANALYZE birddb.{table};

-- name: renew_revision
-- Give a restored library a revision that no cache can know, even one that outlived the database.
UPDATE birddb.library
SET revision = greatest(revision, %s, (1000 * extract(epoch FROM clock_timestamp()))::bigint) + 1;

-- name: outside_dependants
-- What others have built on the library outside its schema, which would be dropped with it.
SELECT DISTINCT made.type || ' ' || made.identity AS name
FROM pg_catalog.pg_depend d
LEFT JOIN pg_catalog.pg_rewrite w ON d.classid = 'pg_rewrite'::regclass AND w.oid = d.objid
CROSS JOIN pg_identify_object(
    CASE WHEN w.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END,
    coalesce(w.ev_class, d.objid), 0
) made
CROSS JOIN pg_identify_object(d.refclassid, d.refobjid, 0) used
WHERE d.deptype = 'n' AND used.schema = 'birddb' AND made.schema <> 'birddb';

-- name: library_objects
-- What the schema holds. Indexes, and sequences of columns, go with their tables.
SELECT upper(o.type) AS kind, o.identity
FROM pg_catalog.pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = 'birddb'::regnamespace
  AND o.type IN ('table', 'view', 'materialized view', 'sequence', 'function', 'aggregate',
                 'procedure', 'type')
ORDER BY o.type = 'sequence';

-- name: drop_object
-- Drop something, under the name that the server gave for it.
DROP {kind} IF EXISTS {identity} CASCADE;
