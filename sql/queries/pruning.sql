-- name: pruning_members
-- Each recording that has codes, with what pruning depends on and what it did.
SELECT r.recording_id, r.species_id, r.origin, c.count, c.kept, s.pruned_for,
       EXISTS (SELECT FROM birddb.spans WHERE label_id = l.id) AS has_spans
FROM birddb.reference_recordings r
JOIN birddb.labels l ON (l.recording_id, l.species_id, l.role)
                      = (r.recording_id, r.species_id, 'primary')
JOIN birddb.codes c ON c.recording_id = r.recording_id AND c.index_id = %s
LEFT JOIN birddb.supports s ON (s.index_id, s.recording_id) = (c.index_id, c.recording_id)
WHERE c.count > 0
ORDER BY r.recording_id;

-- name: supports
-- What pruning found of these recordings' codes.
SELECT recording_id, support FROM birddb.supports
WHERE index_id = %s AND recording_id = ANY (%b::int[]);

-- name: save_supports
-- Keep what pruning found, writing only what has changed.
WITH found (support, kept, pruned_for, recording_id) AS (
    SELECT * FROM unnest(%(supports)b::bytea[], %(kept)b::int[], %(digests)b::bytea[], %(ids)b::int[])
), counted AS (
    UPDATE birddb.codes c SET kept = f.kept FROM found f
    WHERE c.index_id = %(id)s AND c.recording_id = f.recording_id AND c.kept <> f.kept
)
INSERT INTO birddb.supports AS s (index_id, recording_id, support, pruned_for)
SELECT %(id)s, recording_id, support, pruned_for FROM found
ON CONFLICT (index_id, recording_id) DO UPDATE
SET support = excluded.support, pruned_for = excluded.pruned_for
WHERE (s.support, s.pruned_for) IS DISTINCT FROM (excluded.support, excluded.pruned_for);

-- name: clear_supports
-- Keep every code again.
WITH cleared AS (DELETE FROM birddb.supports WHERE index_id = %(id)s)
UPDATE birddb.codes SET kept = count WHERE index_id = %(id)s AND kept <> count;

-- name: mark_pruned
-- Set aside what undoing needs, unless that has been done. The calibration no longer applies.
UPDATE birddb.indexes
SET unpruned_arrays = search_arrays,
    unpruned_state = jsonb_build_object(
        'calibration', calibration, 'calibrated_at_edit', calibrated_at_edit,
        'bucketed_codes', bucketed_codes
    ),
    calibrated_at_edit = NULL
WHERE id = %s AND unpruned_arrays IS NULL;

-- name: unpruned_arrays
-- The prefix that a pruned index had before.
SELECT unpruned_arrays FROM birddb.indexes WHERE id = %s;

-- name: mark_unpruned
-- Put back what was set aside.
UPDATE birddb.indexes
SET calibration = nullif(unpruned_state -> 'calibration', 'null'),
    calibrated_at_edit = (unpruned_state ->> 'calibrated_at_edit')::bigint,
    bucketed_codes = (unpruned_state ->> 'bucketed_codes')::bigint,
    unpruned_arrays = NULL, unpruned_state = NULL
WHERE id = %s;
