-- name: plan_for_events
-- Until the transaction ends, plan for reading every row, and compile nothing.
SELECT set_config('jit', 'off', true) AS jit, set_config('cursor_tuple_fraction', '1', true) AS share;

-- name: events_chosen
-- The events that pass the filters: of each file's latest analysis, or of its last in one run.
-- A bound on time with an offset is compared by the instant, where the file's offset is known.
SELECT e.*, f.recorded_on, f.local_time, f.root_id, f.path
FROM birddb.events e
JOIN birddb.field_recordings f ON f.id = e.field_recording_id,
LATERAL (
    SELECT f.recorded_on + make_interval(secs => coalesce(
               birddb.clock_s(f.local_time, f.clock_change_s, f.clock_change_min, e.start_s), 0
           )) AS on_clock,
           (f.recorded_on + f.local_time + make_interval(mins => -f.utc_offset_min, secs => e.start_s))
               AT TIME ZONE 'UTC' AS instant
) moment
WHERE (%(run_id)s::bigint IS NOT NULL OR e.is_latest)
  AND (%(run_id)s::bigint IS NULL OR NOT e.missed AND e.analysis_id IN (
      SELECT DISTINCT ON (field_recording_id) id FROM birddb.analyses WHERE run_id = %(run_id)s
      ORDER BY field_recording_id, is_latest DESC, id DESC
  ))
  AND (%(species_ids)s::int[] IS NULL OR e.species_id = ANY (%(species_ids)s::int[]))
  AND (%(sites)s::text[] IS NULL OR f.site = ANY (%(sites)s::text[]))
  AND (%(file_ids)s::int[] IS NULL OR e.field_recording_id = ANY (%(file_ids)s::int[]))
  AND (%(min_confidence)s::float8 IS NULL OR coalesce(e.confidence, 1) >= %(min_confidence)s::float8)
  AND coalesce(e.review, 'unreviewed') = ANY (%(reviews)s::text[])
  AND (%(since)s::timestamp IS NULL
       OR coalesce(instant >= %(since_instant)s::timestamptz, on_clock >= %(since)s::timestamp))
  AND (%(until)s::timestamp IS NULL
       OR coalesce(instant < %(until_instant)s::timestamptz, on_clock < %(until)s::timestamp))

-- name: count_events
-- Count what `events_chosen` gives, which the client puts in place of the braces.
SELECT count(*) FROM ({events}) chosen;

-- name: page_of_events
-- Some of what `events_chosen` gives: the surest first, or else by file and start.
SELECT * FROM ({events}) chosen
ORDER BY CASE WHEN %(by_confidence)s THEN confidence END DESC,
         recorded_on, local_time, root_id, path COLLATE "C", field_recording_id, start_s,
         detection_id, decision_id
LIMIT %(limit)s OFFSET %(offset)s

-- name: events_of_analysis
-- All that one pass found.
SELECT * FROM birddb.events WHERE analysis_id = %s AND NOT missed ORDER BY start_s, detection_id;

-- name: event_by_id
-- One detection, of any run.
SELECT * FROM birddb.events WHERE detection_id = %s AND NOT missed;

-- name: event_details
-- The evidence and the method of these detections.
SELECT d.id, d.evidence, r.method
FROM birddb.detections d
JOIN birddb.analyses a ON a.id = d.analysis_id
JOIN birddb.runs r ON r.id = a.run_id
WHERE d.id = ANY (%s::bigint[]);
