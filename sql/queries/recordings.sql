-- name: recordings
-- Whole recordings with their labels, removed ones included, by id.
SELECT r.id, r.root_id, r.path, r.catalogue_id,
       coalesce(r.file_bytes, 0) AS file_bytes, coalesce(r.file_modified_ns, 0) AS file_modified_ns,
       coalesce(r.file_sha256, '') AS file_sha256, coalesce(r.audio_sha256, '') AS audio_sha256,
       coalesce(r.duration_s, 0) AS duration_s, coalesce(r.sample_rate_hz, 0) AS sample_rate_hz,
       coalesce(r.channels, 0) AS channels, r.latitude, r.longitude, r.elevation_m,
       r.recorded_on, r.local_time, r.utc_offset_min, r.sound_type, r.recordist, r.licence,
       r.original, r.removed_at IS NOT NULL AS removed,
       s.scientific_name, s.common_name, l.source AS label_source, l.given_as,
       ARRAY(
           SELECT ROW(ss.scientific_name, sp.start_s, sp.end_s)
           FROM birddb.labels a
           JOIN birddb.spans sp ON sp.label_id = a.id
           JOIN birddb.species ss ON ss.id = a.species_id
           WHERE a.recording_id = r.id
       ) AS spans,
       ARRAY(
           SELECT bs.scientific_name
           FROM birddb.labels b JOIN birddb.species bs ON bs.id = b.species_id
           WHERE b.recording_id = r.id AND b.role = 'background' ORDER BY b.id
       ) AS background_species
FROM birddb.recordings r
JOIN birddb.labels l ON l.recording_id = r.id AND l.role = 'primary'
JOIN birddb.species s ON s.id = l.species_id
WHERE r.id IN (SELECT unnest(%b::int[]))
ORDER BY r.id;

-- name: reference_files
-- The files of these recordings, or of all in the library.
SELECT id, root_id, path, file_bytes, file_modified_ns, file_sha256
FROM birddb.recordings
WHERE audio_sha256 IS NOT NULL
  AND CASE WHEN %(ids)b::int[] IS NULL THEN removed_at IS NULL ELSE id = ANY (%(ids)b::int[]) END;

-- name: ids_listed
-- The recordings of one species or of all: those removed, or else those with or without audio.
SELECT r.id
FROM birddb.recordings r
WHERE CASE WHEN %(removed)s THEN r.removed_at IS NOT NULL ELSE r.removed_at IS NULL END
  AND (%(removed)s OR (r.audio_sha256 IS NULL) = %(without_audio)s)
  AND (%(species_id)s::int IS NULL OR r.id = ANY (ARRAY(
      SELECT recording_id FROM birddb.labels
      WHERE species_id = %(species_id)s AND role <> 'background'
  )));

-- name: ids_in_catalogue
-- The recordings that have any of these numbers.
SELECT id FROM birddb.recordings WHERE catalogue_id IN (SELECT unnest(%b::text[]));

-- name: ids_at_paths
-- The recordings that were last seen at any of these places.
SELECT r.id
FROM unnest(%b::int[], %b::text[]) AS wanted (root_id, path)
JOIN birddb.recordings r USING (root_id, path);

-- name: ids_ending_in
-- The recordings whose path ends in these names.
SELECT r.id FROM birddb.recordings r JOIN birddb.audio_roots root ON root.id = r.root_id
WHERE right(root.path || '/' || r.path, length(%(tail)s::text) + 1) = '/' || %(tail)s::text;

-- name: ids_with_audio
-- The recordings that have any of these digests of their samples.
SELECT id FROM birddb.recordings WHERE audio_sha256 = ANY (%s::bytea[]);

-- name: files_of_sizes
-- The stored files that could be the same as files of these sizes.
SELECT id, file_bytes, file_sha256 FROM birddb.recordings WHERE file_bytes = ANY (%s::bigint[]);

-- name: new_ids
-- Reserve ids for a table's new rows.
SELECT ARRAY(SELECT nextval(s)::int FROM generate_series(1, n)) AS ids
FROM (SELECT pg_get_serial_sequence(%s, 'id')::regclass AS s, %s::int AS n OFFSET 0) wanted;

-- name: copy_recordings
-- Store new recordings.
COPY birddb.recordings (
    id, root_id, path, catalogue_id, file_bytes, file_modified_ns, file_sha256, audio_sha256,
    duration_s, sample_rate_hz, channels, latitude, longitude, elevation_m, recorded_on, local_time,
    utc_offset_min, sound_type, recordist, licence, original
) FROM STDIN (FORMAT BINARY);

-- name: update_recording
-- Change where a recording's file is, and what is known of it.
UPDATE birddb.recordings
SET root_id = %s, path = %s, catalogue_id = %s, file_bytes = %s, file_modified_ns = %s,
    file_sha256 = %s, audio_sha256 = %s, duration_s = %s, sample_rate_hz = %s, channels = %s,
    latitude = %s, longitude = %s, elevation_m = %s, recorded_on = %s, local_time = %s,
    utc_offset_min = %s, sound_type = %s, recordist = %s, licence = %s, original = %s::jsonb,
    removed_at = CASE WHEN %s THEN coalesce(removed_at, now()) END
WHERE id = %s;

-- name: move_recording
-- Change where a recording's file is.
UPDATE birddb.recordings
SET root_id = %(root_id)s, path = %(path)s, file_modified_ns = %(file_modified_ns)s
WHERE id = %(id)s;

-- name: clear_labels
-- Make way for these recordings' new labels.
DELETE FROM birddb.labels WHERE recording_id IN (SELECT unnest(%b::int[]));

-- name: copy_labels
-- Label recordings.
COPY birddb.labels (id, recording_id, species_id, role, source, given_as) FROM STDIN (FORMAT BINARY);

-- name: copy_spans
-- Say which seconds labels hold for.
COPY birddb.spans (label_id, start_s, end_s) FROM STDIN (FORMAT BINARY);

-- name: clear_sightings
-- Make way for these recordings' new places and species.
DELETE FROM birddb.sightings WHERE recording_id IN (SELECT unnest(%b::int[]));

-- name: add_sightings
-- Copy what the context prior needs of these recordings.
INSERT INTO birddb.sightings
SELECT recording_id, species_id, x, y, z, elevation_m, hour FROM birddb.reference_recordings
WHERE recording_id IN (SELECT unnest(%b::int[]));
