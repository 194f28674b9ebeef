-- name: plan_for_events
-- Until the transaction ends, plan for reading every row, and compile nothing.
SELECT set_config('jit', 'off', true) AS jit, set_config('cursor_tuple_fraction', '1', true) AS share;

-- name: events_chosen
-- Those of `found_events` or of `missed_events` that pass the filters: of each file's latest
-- analysis, or of its last in one run. A bound on time with an offset is compared by the instant,
-- where the file's offset is known.
SELECT e.detection_id, f.id AS field_recording_id, e.detected_species_id, e.species_id, e.start_s,
       e.end_s, e.confidence, e.review, e.decision_id, f.recorded_on, f.local_time, f.root_id, f.path
FROM birddb.{view} e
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
  AND (%(min_confidence)s::float8 IS NULL OR e.confidence >= %(min_confidence)s::float8
       OR e.missed AND e.confidence IS NULL)
  AND coalesce(e.review, 'unreviewed') <> ALL (%(hidden)s::text[])
  AND (%(since)s::timestamp IS NULL
       OR coalesce(instant >= %(since_instant)s::timestamptz, on_clock >= %(since)s::timestamp))
  AND (%(until)s::timestamp IS NULL
       OR coalesce(instant < %(until_instant)s::timestamptz, on_clock < %(until)s::timestamp))
  -- The rest follows from the above, in forms that let whole files and detections be passed over.
  AND ('unreviewed' <> ALL (%(hidden)s::text[]) OR e.decision_id IS NOT NULL)
  AND (%(species_ids)s::int[] IS NULL OR e.missed
       OR e.detected_species_id = ANY (%(species_ids)s::int[]) OR e.detection_id = ANY (ARRAY(
           SELECT detection_id FROM birddb.covered
           WHERE heard_species_id = ANY (%(species_ids)s::int[])
       )))
  AND (%(since)s::timestamp IS NULL
       OR f.recorded_on + ceil(f.duration_s / 86400)::int + 3 >= %(since)s::timestamp)
  AND (%(until)s::timestamp IS NULL OR f.recorded_on <= %(until)s::timestamp + interval '3 days')

-- name: count_events
-- Count what `events_chosen` gives of each view, which the client puts in place of the braces.
SELECT (SELECT count(*) FROM ({found}) e) + (SELECT count(*) FROM ({missed}) e);

-- name: page_of_events
-- Some of both, in order. The first has its own limit, so that an index can give just those.
SELECT * FROM (
    (SELECT * FROM ({found}) e ORDER BY {order} LIMIT %(limit)s::bigint + %(offset)s::bigint)
    UNION ALL
    SELECT * FROM ({missed}) e
) e
ORDER BY {order} LIMIT %(limit)s OFFSET %(offset)s

-- name: order_of_events
-- The surest first, or else by file and start.
CASE WHEN %(by_confidence)s THEN confidence END DESC, recorded_on, local_time, root_id,
path COLLATE "C", field_recording_id, start_s, detection_id, decision_id

-- name: events_of_analysis
-- All that one pass found.
SELECT * FROM birddb.found_events WHERE analysis_id = %s ORDER BY start_s, detection_id;

-- name: event_by_id
-- One detection, of any run.
SELECT * FROM birddb.found_events WHERE detection_id = %s;

-- name: event_details
-- The evidence and the method of these detections.
SELECT d.id, d.evidence, r.method
FROM birddb.detections d
JOIN birddb.analyses a ON a.id = d.analysis_id
JOIN birddb.runs r ON r.id = a.run_id
WHERE d.id = ANY (%s::bigint[]);
