-- name: decisions
-- One decision or a page of all, newest first.
SELECT d.id, d.action, s.scientific_name, n.scientific_name AS relabelled_as,
       regexp_replace(coalesce(f.path, r.path), '.*/', '') AS file, d.start_s, d.end_s,
       d.field_recording_id, d.recording_id, d.made_by, d.made_at, d.undone_at
FROM (
    SELECT * FROM birddb.decisions WHERE %(id)s::bigint IS NULL OR id = %(id)s
    ORDER BY id DESC LIMIT %(limit)s OFFSET %(offset)s
) d
JOIN birddb.species s ON s.id = d.species_id
LEFT JOIN birddb.species n ON n.id = d.new_species_id
LEFT JOIN birddb.field_recordings f ON f.id = d.field_recording_id
LEFT JOIN birddb.recordings r ON r.id = d.recording_id
ORDER BY d.id DESC;

-- name: count_decisions
-- How many decisions there are, with those that were undone.
SELECT count(*) AS decisions FROM birddb.decisions;

-- name: add_decision
-- Record what a person decided.
INSERT INTO birddb.decisions (
    action, field_recording_id, start_s, end_s, recording_id, species_id, new_species_id, before,
    made_by
) VALUES (
    %(action)s, %(field_recording_id)s, %(start_s)s, %(end_s)s, %(recording_id)s, %(species_id)s,
    %(new_species_id)s, %(before)s::jsonb, %(made_by)s
) RETURNING id;

-- name: decision_change
-- What a decision did to a reference.
SELECT before FROM birddb.decisions WHERE id = %s;

-- name: undo_decision
-- Mark a decision as taken back.
UPDATE birddb.decisions SET undone_at = now() WHERE id = %s;

-- name: detection_to_review
-- The species, seconds and file of a detection.
SELECT d.species_id, s.scientific_name, d.start_s, d.end_s, a.field_recording_id
FROM birddb.detections d
JOIN birddb.species s ON s.id = d.species_id
JOIN birddb.analyses a ON a.id = d.analysis_id
WHERE d.id = %s;

-- name: standing_reviews
-- The reviews that speak for a species in some seconds of a field recording, newest first.
SELECT v.decision_id AS id
FROM birddb.verdicts v JOIN birddb.species s ON s.id IN (v.species_id, v.heard_species_id)
WHERE v.field_recording_id = %s AND s.scientific_name = %s
  AND birddb.covers(v.start_s, v.end_s, %s, %s)
ORDER BY v.decision_id DESC;

-- name: standing_on_reference
-- The decisions in force on a reference, newest first.
SELECT id FROM birddb.decisions WHERE recording_id = %s AND undone_at IS NULL ORDER BY id DESC;

-- name: any_on_reference
-- A row if a reference has any decision, even one that was undone.
SELECT id FROM birddb.decisions WHERE recording_id = %s LIMIT 1;

-- name: vouched_for
-- The references that a person has listened to, and that still have the label they settled on.
SELECT d.recording_id
FROM birddb.decisions d
JOIN birddb.labels l ON l.recording_id = d.recording_id AND l.role = 'primary'
                    AND l.species_id = coalesce(d.new_species_id, d.species_id)
WHERE d.action IN ('confirm', 'relabel') AND d.field_recording_id IS NULL AND d.undone_at IS NULL;
