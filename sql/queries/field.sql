-- name: may_store_detections
-- False on a replica, and for a role that only reads.
SELECT NOT current_setting('transaction_read_only')::boolean
       AND has_table_privilege('birddb.detections', 'INSERT') AS allowed;

-- name: take_turn
-- Wait for other writers, and leave the revision as it is.
SELECT revision FROM birddb.library FOR NO KEY UPDATE;

-- name: field_recordings_by_ids
-- These field recordings.
SELECT * FROM birddb.field_recordings WHERE id = ANY (%s::int[]);

-- name: field_recordings_at
-- The field recordings that were last seen at any of these places, the newest first.
SELECT f.*
FROM unnest(%s::int[], %s::text[]) AS wanted (root_id, path)
JOIN birddb.field_recordings f USING (root_id, path)
ORDER BY f.id DESC;

-- name: field_recording_of_file
-- The field recording whose file has this digest.
SELECT * FROM birddb.field_recordings WHERE file_sha256 = %s;

-- name: field_recording_of_audio
-- The field recording whose samples have this digest.
SELECT * FROM birddb.field_recordings WHERE audio_sha256 = %s;

-- name: field_recording_ids_under
-- Those at or below a path, given the roots as the client sees them, or else those ending in a name.
WITH seen AS (
    SELECT f.id, rtrim(root.path, '/') || '/' || f.path AS path
    FROM birddb.field_recordings f
    JOIN birddb.audio_roots named ON named.id = f.root_id
    JOIN unnest(%(names)s::text[], %(folders)s::text[]) AS root (name, path) USING (name)
), under AS (
    SELECT id FROM seen WHERE starts_with(path || '/', rtrim(%(path)s, '/') || '/')
)
SELECT id FROM under
UNION ALL
SELECT id FROM seen
WHERE NOT EXISTS (TABLE under) AND right(path, length(%(tail)s::text) + 1) = '/' || %(tail)s::text;

-- name: field_files
-- The files of all field recordings.
SELECT id, root_id, path, file_bytes, file_modified_ns, file_sha256 FROM birddb.field_recordings;

-- name: move_field_recording
-- Change where a field recording's file is.
UPDATE birddb.field_recordings
SET root_id = %(root_id)s, path = %(path)s, file_modified_ns = %(file_modified_ns)s
WHERE id = %(id)s;

-- name: field_sites
-- The sites that have field recordings.
SELECT DISTINCT site FROM birddb.field_recordings WHERE site IS NOT NULL ORDER BY site;

-- name: save_field_recording
-- Add a field recording, or bring up to date the one with the same audio.
INSERT INTO birddb.field_recordings (
    root_id, path, file_bytes, file_modified_ns, file_sha256, audio_sha256, duration_s,
    sample_rate_hz, site, site_is_named, latitude, longitude, elevation_m, recorded_on, local_time,
    utc_offset_min, clock_change_s, clock_change_min
) VALUES (
    %(root_id)s, %(path)s, %(file_bytes)s, %(file_modified_ns)s, %(file_sha256)s, %(audio_sha256)s,
    %(duration_s)s, %(sample_rate_hz)s, %(site)s, %(site_is_named)s, %(latitude)s, %(longitude)s,
    %(elevation_m)s, %(recorded_on)s, %(local_time)s, %(utc_offset_min)s, %(clock_change_s)s,
    %(clock_change_min)s
)
ON CONFLICT (audio_sha256) DO UPDATE SET
    root_id = excluded.root_id, path = excluded.path, file_bytes = excluded.file_bytes,
    file_modified_ns = excluded.file_modified_ns, file_sha256 = excluded.file_sha256,
    site = excluded.site, site_is_named = excluded.site_is_named, latitude = excluded.latitude,
    longitude = excluded.longitude, elevation_m = excluded.elevation_m,
    recorded_on = excluded.recorded_on, local_time = excluded.local_time,
    utc_offset_min = excluded.utc_offset_min, clock_change_s = excluded.clock_change_s,
    clock_change_min = excluded.clock_change_min
RETURNING id;
