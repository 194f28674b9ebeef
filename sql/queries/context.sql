-- name: nearest_records
-- For each species, how far a query is from its nearest record.
SELECT species_id, distance_km, elevation_gap_m, time_gap_h
FROM birddb.nearest_records(%s::float8, %s::float8, %s::float8, %s::time, %s::int[]);

-- name: sightings
-- All that `nearest_records` scans, by species.
SELECT species_id, recording_id, x, y, z, elevation_m, hour FROM birddb.sightings ORDER BY 1;

-- name: context_spreads
-- The standard deviation of records' gaps to the nearest one of their species from another
-- origin. A fixed sample of 2,000 records bounds the cost.
WITH kept AS MATERIALIZED (
    SELECT * FROM birddb.reference_recordings
    WHERE recording_id NOT IN (SELECT unnest(%s::int[]))
      AND (x IS NOT NULL OR elevation_m IS NOT NULL OR hour IS NOT NULL)
), sample AS (
    SELECT * FROM kept ORDER BY hashint4(recording_id) LIMIT 2000
), gaps AS (
    SELECT birddb.arc_km(min(
               (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z)
           )) AS distance_km,
           min(abs(a.elevation_m - b.elevation_m)) AS elevation_gap_m,
           min(12 - abs(12 - abs(a.hour - b.hour))) AS time_gap_h
    FROM sample a JOIN kept b ON b.species_id = a.species_id AND b.origin <> a.origin
    GROUP BY a.recording_id, a.species_id
)
SELECT stddev_samp(distance_km) AS distance_km, stddev_samp(elevation_gap_m) AS elevation_gap_m,
       stddev_samp(time_gap_h) AS time_gap_h
FROM gaps;

-- name: origins
-- The recordings that cross-validation holds out together.
SELECT array_agg(DISTINCT recording_id ORDER BY recording_id) AS ids
FROM birddb.reference_recordings
GROUP BY CASE %s WHEN 'recordist' THEN origin WHEN 'site and day' THEN visit
                 ELSE recording_id::text END
ORDER BY min(recording_id);
