-- name: indexes
-- Each index, without its arrays.
SELECT i.id, i.method, i.parameters, i.descriptor_version, i.format_version, i.fitted_for,
       i.generation, i.bucketed_codes, i.segments, i.calibration, i.calibrated_at_edit, i.built_at,
       i.unpruned_arrays IS NOT NULL AS pruned
FROM birddb.indexes i
WHERE i.method IS NOT NULL
ORDER BY i.method;

-- name: index_totals
-- What an index holds, what it lacks, and what its buckets keep of removed recordings.
SELECT count(*) FILTER (WHERE r.removed_at IS NULL AND c.count > 0) AS recordings,
       coalesce(sum(c.kept) FILTER (WHERE r.removed_at IS NULL), 0) AS codes,
       coalesce(sum(c.count - c.kept) FILTER (WHERE r.removed_at IS NULL), 0) AS pruned_codes,
       count(*) FILTER (WHERE r.removed_at IS NULL AND c.count IS NULL) AS behind,
       coalesce(sum(c.kept) FILTER (
           WHERE r.removed_at IS NOT NULL AND c.generation = %(generation)s
       ), 0) AS dead_codes
FROM birddb.recordings r
LEFT JOIN birddb.codes c ON c.recording_id = r.id AND c.index_id = %(id)s
WHERE r.audio_sha256 IS NOT NULL;

-- name: index_arrays
-- Everything that was fitted for an index.
SELECT arrays, search_arrays FROM birddb.indexes WHERE id = %s;

-- name: foils
-- An index's synthetic sounds, if they have been made.
SELECT foils FROM birddb.indexes WHERE id = %s;

-- name: save_foils
-- Store an index's synthetic sounds.
UPDATE birddb.indexes SET foils = %s WHERE id = %s;

-- name: index_bytes
-- The size of what a search reads: the fitted arrays and the buckets.
SELECT octet_length(arrays) + coalesce(octet_length(search_arrays), 0) + (
    SELECT coalesce(sum(octet_length(entries)), 0) FROM birddb.buckets WHERE index_id = i.id
) AS bytes
FROM birddb.indexes i WHERE id = %s;

-- name: save_model
-- Store a classifier's trained model.
UPDATE birddb.indexes SET search_arrays = %s WHERE id = %s;

-- name: add_index
-- Start an index that no one sees until it is given its method.
INSERT INTO birddb.indexes (parameters, descriptor_version, format_version, arrays, fitted_for)
VALUES (%s, %s, %s, %s, %s)
RETURNING id;

-- name: drop_index
-- Delete a method's index, with its codes and buckets.
DELETE FROM birddb.indexes WHERE method = %s;

-- name: publish_index
-- Make an index the one that serves a method.
UPDATE birddb.indexes SET method = %s WHERE id = %s;

-- name: lower_fitted_for
-- Forget recordings that an index was fitted in expectation of, or that have gone.
UPDATE birddb.indexes SET fitted_for = least(fitted_for, %s) WHERE id = %s;

-- name: save_calibration
-- Keep what cross-validation showed, and how up to date that is.
UPDATE birddb.indexes SET calibration = %s, calibrated_at_edit = %s WHERE id = %s;

-- name: ids_without_codes
-- The recordings that an index has yet to describe.
SELECT r.id
FROM birddb.recordings r
LEFT JOIN birddb.codes c ON c.recording_id = r.id AND c.index_id = %s
WHERE r.removed_at IS NULL AND r.audio_sha256 IS NOT NULL AND c.count IS NULL;

-- name: copy_codes
-- Store recordings' codes whole.
COPY birddb.codes (index_id, recording_id, count, kept, entries) FROM STDIN (FORMAT BINARY);

-- name: code_counts
-- How many codes each recording keeps, leaving out those that are in a generation's buckets.
SELECT c.recording_id, c.kept
FROM birddb.codes c JOIN birddb.recordings r ON r.id = c.recording_id
WHERE c.index_id = %s AND r.removed_at IS NULL AND c.count > 0
  AND coalesce(c.generation <> %s, true)
ORDER BY c.recording_id;

-- name: codes
-- These recordings' codes, and what pruning found of them.
SELECT entries, support FROM birddb.codes
WHERE index_id = %s AND recording_id = ANY (%s::int[])
ORDER BY recording_id;

-- name: copy_buckets
-- Store one segment of some buckets.
COPY birddb.buckets (index_id, generation, prefix, segment, entries) FROM STDIN (FORMAT BINARY);

-- name: mark_bucketed
-- Note that these recordings' codes are in a generation's buckets.
UPDATE birddb.codes SET generation = %s WHERE index_id = %s AND recording_id = ANY (%s::int[]);

-- name: next_segment
-- Number a segment that is about to be appended.
UPDATE birddb.indexes SET segments = segments + 1 WHERE id = %s RETURNING segments - 1 AS segment;

-- name: switch_generation
-- Serve a new generation of buckets, and delete the others.
WITH older AS (DELETE FROM birddb.buckets WHERE index_id = %(id)s AND generation <> %(generation)s)
UPDATE birddb.indexes
SET generation = %(generation)s, search_arrays = %(search_arrays)s,
    bucketed_codes = coalesce(%(bucketed_codes)s, bucketed_codes), segments = %(segments)s
WHERE id = %(id)s;

-- name: probed_buckets
-- Every segment of the buckets that a search visits.
SELECT prefix, entries FROM birddb.buckets
WHERE index_id = %s AND generation = %s AND prefix = ANY (%s::int[])
ORDER BY prefix, segment;

-- name: census
-- Each label that has codes, with their number, packed as 4-byte integers.
SELECT coalesce(string_agg(
    int4send(l.recording_id) || int4send(l.species_id) || int4send(coalesce(s.count, c.kept))
    || int4send(l.id) || int4send((l.role = 'primary')::int) || int4send((s.count IS NULL)::int), ''
    ORDER BY l.recording_id, l.species_id
), '') AS packed
FROM birddb.codes c
JOIN birddb.recordings r ON r.id = c.recording_id AND r.removed_at IS NULL
                        AND r.audio_sha256 IS NOT NULL
JOIN birddb.labels l ON l.recording_id = c.recording_id AND l.role <> 'background'
                    AND l.species_id NOT IN (TABLE birddb.no_species)
LEFT JOIN birddb.span_codes s ON s.label_id = l.id AND s.index_id = c.index_id
WHERE c.index_id = %s AND c.count > 0
  AND coalesce(s.count > 0, NOT EXISTS (SELECT FROM birddb.spans WHERE label_id = l.id));

-- name: tidy_up
-- Let replaced buckets' space be used again, and tell the planner the tables' sizes.
VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false)
    birddb.buckets, birddb.codes, birddb.indexes, birddb.recordings, birddb.labels, birddb.species,
    birddb.sightings;

-- name: analyse_records
-- Tell the planner the sizes of the tables that a catalogue fills.
ANALYZE (SKIP_LOCKED) birddb.recordings (id, audio_sha256, removed_at), birddb.labels (role),
    birddb.sightings (species_id);
