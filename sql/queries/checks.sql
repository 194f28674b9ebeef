-- name: code_rows
-- What is said of each recording's codes in an index, removed recordings included.
SELECT c.recording_id, c.count, c.kept, c.bucketed, r.removed_at IS NOT NULL AS removed
FROM birddb.codes c JOIN birddb.recordings r ON r.id = c.recording_id
WHERE c.index_id = %s
ORDER BY c.recording_id;

-- name: counted_spans
-- The labels whose codes an index has counted, with their spans.
SELECT l.recording_id, c.count, array_agg(s.start_s) AS starts_s, array_agg(s.end_s) AS ends_s
FROM birddb.span_codes c
JOIN birddb.labels l ON l.id = c.label_id
JOIN birddb.spans s ON s.label_id = l.id
WHERE c.index_id = %s
GROUP BY l.id, c.count;

-- name: forget_span_counts
-- Have an index count these recordings' spans again.
DELETE FROM birddb.span_codes c USING birddb.labels l
WHERE c.index_id = %s AND l.id = c.label_id AND l.recording_id = ANY (%s::int[]);

-- name: empty_codes
-- Make way for a recording's new codes. With no support, a pruned index prunes them again.
WITH emptied AS (
    DELETE FROM birddb.code_pieces WHERE index_id = %(index_id)s AND recording_id = %(recording_id)s
), unfit AS (
    DELETE FROM birddb.supports
    WHERE index_id = %(index_id)s AND recording_id = %(recording_id)s
      AND octet_length(support) <> %(count)s
)
UPDATE birddb.codes SET count = %(count)s, kept = %(kept)s
WHERE index_id = %(index_id)s AND recording_id = %(recording_id)s;

-- name: drop_codes
-- Delete a removed recording's codes, which are made again if it is put back.
DELETE FROM birddb.codes WHERE index_id = %s AND recording_id = %s;

-- name: wrong_sightings
-- The recordings whose copy for the context prior is not theirs. Machines' sines differ a little.
SELECT DISTINCT recording_id
FROM birddb.sightings s FULL JOIN birddb.reference_recordings r USING (recording_id, species_id)
WHERE s.recording_id IS NULL OR r.recording_id IS NULL
   OR (s.elevation_m, s.hour) IS DISTINCT FROM (r.elevation_m, r.hour)
   OR NOT coalesce(
       abs(s.x - r.x) + abs(s.y - r.y) + abs(s.z - r.z) < 1e-12,
       num_nonnulls(s.x, s.y, s.z, r.x) = 0
   )
ORDER BY recording_id;

-- name: stored_files
-- Each file that the store has or should have, with the recordings that are in it.
SELECT name, array_remove(array_agg(id ORDER BY id), NULL) AS recording_ids
FROM (
    SELECT DISTINCT name, NULL::int AS id FROM birddb.stored_audio
    UNION ALL
    SELECT split_part(r.path, '/', 1), r.id
    FROM birddb.recordings r JOIN birddb.audio_roots root ON root.id = r.root_id
    WHERE root.name = %s
) files
GROUP BY name
ORDER BY name;

-- name: wrong_summaries
-- How many stored summaries the rows beneath them contradict.
SELECT count(*) FROM birddb.summaries s, birddb.summary_of(s.index_id, s.page) fresh
WHERE s IS DISTINCT FROM fresh;

-- name: clear_summaries
-- Have the end of this write make every summary again.
DELETE FROM birddb.summaries;
