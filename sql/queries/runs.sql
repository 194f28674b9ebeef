-- name: find_run
-- The run of a method with these settings, on one state of the library.
SELECT id FROM birddb.runs WHERE method = %s AND revision = %s AND settings = %s;

-- name: add_run
-- Start a run.
INSERT INTO birddb.runs (method, revision, settings) VALUES (%s, %s, %s) RETURNING id;

-- name: add_run_species
-- Note that a run listens for these species.
INSERT INTO birddb.run_species (run_id, species_id) SELECT %s, unnest(%s::int[])
ON CONFLICT DO NOTHING;

-- name: runs
-- Every run, with how much it has done.
SELECT run_id AS id, method, revision, settings, started_at, finished_at, files, latest_for,
       effort_h AS hours, detections
FROM birddb.runs_view ORDER BY run_id;

-- name: run_exists
-- A row if there is such a run.
SELECT id FROM birddb.runs WHERE id = %s;

-- name: files_of_run
-- The field recordings that a run analysed, and whether it is their latest.
SELECT field_recording_id, is_latest FROM birddb.analyses WHERE run_id = %s;

-- name: drop_run
-- Delete a run with its analyses and detections.
DELETE FROM birddb.runs WHERE id = %s;

-- name: fall_back_on_earlier_analyses
-- Make the newest analysis of each of these field recordings its latest.
UPDATE birddb.analyses SET is_latest = true
WHERE id IN (
    SELECT max(id) FROM birddb.analyses WHERE field_recording_id = ANY (%s::int[])
    GROUP BY field_recording_id
);

-- name: drop_unused_field_recordings
-- Delete those of these field recordings of which no run and no person says anything.
DELETE FROM birddb.field_recordings f
WHERE id = ANY (%s::int[])
  AND NOT EXISTS (SELECT FROM birddb.analyses WHERE field_recording_id = f.id)
  AND NOT EXISTS (SELECT FROM birddb.decisions WHERE field_recording_id = f.id);

-- name: find_analysis
-- A run's pass over a field recording, with the same place and time counting.
SELECT id, remark, is_latest FROM birddb.analyses
WHERE run_id = %s AND field_recording_id = %s AND context = %s;

-- name: add_analysis
-- Store a pass with the seconds that it analysed.
WITH added AS (
    INSERT INTO birddb.analyses (run_id, field_recording_id, context, remark, is_latest)
    VALUES (%s, %s, %s, %s, false) RETURNING id, remark, is_latest
), analysed AS (
    INSERT INTO birddb.intervals (analysis_id, start_s, end_s)
    SELECT id, start_s, end_s FROM added, unnest(%s::float8[], %s::float8[]) AS i (start_s, end_s)
    WHERE start_s < end_s
)
TABLE added;

-- name: copy_detections
-- Store an analysis' events.
COPY birddb.detections (analysis_id, species_id, start_s, end_s, confidence, evidence)
FROM STDIN (FORMAT BINARY);

-- name: unset_latest
-- Let no analysis of a field recording count in the views.
UPDATE birddb.analyses SET is_latest = false WHERE field_recording_id = %s AND is_latest;

-- name: set_latest
-- Let an analysis count in the views.
UPDATE birddb.analyses SET is_latest = true WHERE id = %s;

-- name: analysed_intervals
-- The seconds that an analysis covered.
SELECT start_s, end_s FROM birddb.intervals WHERE analysis_id = %s ORDER BY start_s;
