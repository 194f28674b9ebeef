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
SELECT coalesce(sum(recordings), 0)::bigint AS recordings, coalesce(sum(codes), 0)::bigint AS codes,
       coalesce(sum(pruned_codes), 0)::bigint AS pruned_codes,
       coalesce(sum(behind), 0)::bigint AS behind, coalesce(sum(dead_codes), 0)::bigint AS dead_codes
FROM birddb.index_pages WHERE index_id = %s;

-- name: summarise
-- Store the summaries that a write has outdated.
INSERT INTO birddb.summaries
SELECT s.* FROM birddb.unsummarised u, birddb.summary_of(u.index_id, u.page) s
WHERE u.method IS NOT NULL;

-- name: lacks_summaries
-- Whether any summary is missing, as after a migration or a change by hand.
SELECT EXISTS (SELECT FROM birddb.unsummarised WHERE method IS NOT NULL) AS lacks;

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
-- The size of what a search reads: the fitted arrays, and the buckets, which are too long to add up.
SELECT octet_length(arrays) + coalesce(octet_length(search_arrays), 0) + (
    SELECT coalesce(sum(codes + dead_codes) * ((i.parameters ->> 'bits')::int / 8 + 8), 0)
    FROM birddb.index_pages WHERE index_id = i.id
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
FROM birddb.index_pages p, LATERAL (
    SELECT id FROM birddb.recordings r
    WHERE id BETWEEN p.page * 1024 AND p.page * 1024 + 1023
      AND removed_at IS NULL AND audio_sha256 IS NOT NULL
      AND (SELECT 1 FROM birddb.codes WHERE index_id = p.index_id AND recording_id = r.id) IS NULL
    OFFSET 0
) r
WHERE p.index_id = %s AND p.behind > 0;

-- name: copy_codes
-- Store how many codes some recordings have.
COPY birddb.codes (index_id, recording_id, count, kept) FROM STDIN (FORMAT BINARY);

-- name: copy_code_pieces
-- Store recordings' codes.
COPY birddb.code_pieces (index_id, recording_id, piece, entries) FROM STDIN (FORMAT BINARY);

-- name: code_counts
-- How many codes each recording keeps: all recordings, or those that the served buckets lack.
SELECT c.recording_id, c.kept
FROM birddb.index_pages p, LATERAL (
    SELECT recording_id, kept FROM birddb.codes c
    WHERE index_id = p.index_id AND recording_id BETWEEN p.page * 1024 AND p.page * 1024 + 1023
      AND count > 0 AND NOT (%(unbucketed)s AND bucketed)
      AND (SELECT removed_at IS NULL FROM birddb.recordings WHERE id = c.recording_id)
    OFFSET 0
) c
WHERE p.index_id = %(id)s AND (p.unbucketed > 0 OR NOT %(unbucketed)s)
ORDER BY c.recording_id;

-- name: code_pieces
-- These recordings' codes.
SELECT recording_id, piece, entries FROM birddb.code_pieces
WHERE index_id = %s AND recording_id = ANY (%b::int[]);

-- name: copy_buckets
-- Store one segment of some buckets.
COPY birddb.buckets (index_id, generation, segment, sliver, prefix, piece, entries)
FROM STDIN (FORMAT BINARY);

-- name: mark_bucketed
-- Note that these recordings' codes have been added to the buckets.
UPDATE birddb.codes SET bucketed = true WHERE index_id = %s AND recording_id = ANY (%s::int[]);

-- name: reset_bucketed
-- Note that the buckets hold these recordings' codes and no others. A join could be planned as a
-- loop over both, for an index that the statistics have yet to see.
WITH held AS (SELECT unnest(%(held)b::int[])), flagged AS (
    SELECT recording_id FROM birddb.codes WHERE index_id = %(id)s AND bucketed
)
UPDATE birddb.codes SET bucketed = NOT bucketed
WHERE index_id = %(id)s AND recording_id = ANY (ARRAY(
    (TABLE held EXCEPT TABLE flagged) UNION ALL (TABLE flagged EXCEPT TABLE held)
));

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
SELECT prefix, segment, piece, entries FROM birddb.buckets
WHERE index_id = %s AND generation = %s AND sliver IN (false, true) AND prefix = ANY (%s::int[]);

-- name: census
-- Each label that has codes, with their number, packed as 4-byte integers, and those to pass over.
SELECT coalesce(string_agg(census, '' ORDER BY page), '') AS packed,
       ARRAY(TABLE birddb.no_species) AS no_species
FROM birddb.index_pages WHERE index_id = %s;

-- name: take_slivers
-- Delete the slivers of each bucket that has several, and give their entries.
WITH taken AS (
    DELETE FROM birddb.buckets
    WHERE index_id = %(id)s AND generation = %(generation)s AND sliver AND prefix = ANY (ARRAY(
        SELECT prefix FROM birddb.buckets
        WHERE index_id = %(id)s AND generation = %(generation)s AND sliver
        GROUP BY prefix HAVING count(*) >= 4
    ))
    RETURNING prefix, segment, entries
)
SELECT prefix, string_agg(entries, '' ORDER BY segment) AS entries FROM taken GROUP BY prefix;
