-- name: page_of_recordings
-- Some ids of the recordings that have audio, of one species or of all, and how many there are.
WITH chosen AS NOT MATERIALIZED (
    SELECT r.id FROM birddb.recordings r
    WHERE r.removed_at IS NULL AND r.audio_sha256 IS NOT NULL
      AND (%(species_id)s::int IS NULL OR r.id = ANY (ARRAY(
          SELECT recording_id FROM birddb.labels
          WHERE species_id = %(species_id)s AND role <> 'background'
      )))
)
SELECT ARRAY(SELECT id FROM chosen ORDER BY id LIMIT %(limit)s OFFSET %(offset)s) AS ids,
       (SELECT count(*) FROM chosen) AS total;

-- name: coverage
-- What the references of one species, or of each, lack. The neediest that has a record is first.
SELECT scientific_name, common_name, known_from, with_audio, recordists, places,
       missing_seasons, missing_sound_types, lacks
FROM birddb.coverage_gaps
WHERE %(species_id)s::int IS NULL OR species_id = %(species_id)s
ORDER BY known_from = 'background', with_audio, cardinality(lacks) DESC, scientific_name;

-- name: species_places
-- A species' records by position, to about a kilometre. The busiest come first.
SELECT round(latitude::numeric, 2)::float8 AS latitude,
       round(longitude::numeric, 2)::float8 AS longitude, count(*) AS records
FROM birddb.labels_view
WHERE species_id = %(species_id)s AND role <> 'background' AND latitude IS NOT NULL
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT %(most)s;

-- name: species_elevations
-- A species' records in bands of elevation.
SELECT floor(elevation_m / %(band_m)s)::int * %(band_m)s AS from_m, count(*) AS records
FROM birddb.labels_view
WHERE species_id = %(species_id)s AND role <> 'background' AND elevation_m IS NOT NULL
GROUP BY 1 ORDER BY 1;

-- name: species_hours
-- A species' records by hour of the day.
SELECT hour, records FROM birddb.activity_by_hour WHERE species_id = %s;

-- name: species_months
-- A species' records by month.
SELECT month, records FROM birddb.activity_by_month WHERE species_id = %s;

-- name: audit_version
-- What must change for an audit to find more: the library, or a review that is taken back.
SELECT revision,
       (SELECT count(undone_at) FROM birddb.decisions WHERE recording_id IS NOT NULL) AS undone
FROM birddb.library;
