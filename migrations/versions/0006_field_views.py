"""The views of field recordings, with a comment on every column."""

from alembic import op

revision = "0006"
down_revision = "0005"

HELPERS = """
CREATE FUNCTION birddb.clock_s(local_time time, change_s float8, change_min int, at_s float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN date_part('epoch', local_time) + at_s
       + CASE WHEN at_s >= change_s THEN change_min * 60 ELSE 0 END;

COMMENT ON FUNCTION birddb.clock_s IS
    'Internal: what the local clock shows within a file, in seconds from the midnight before it.';

CREATE FUNCTION birddb.covers(from_s float8, to_s float8, start_s float8, end_s float8)
RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN least(to_s, end_s) - greatest(from_s, start_s) >= (end_s - start_s) / 3;

COMMENT ON FUNCTION birddb.covers IS
    'Internal: whether the seconds of a review hold enough of an event to speak for it.'
"""

VERDICTS = """
SELECT id AS decision_id, field_recording_id, start_s, end_s, species_id,
       CASE action WHEN 'confirm' THEN species_id WHEN 'relabel' THEN new_species_id END
           AS heard_species_id
FROM birddb.decisions
WHERE undone_at IS NULL AND action <> 'add' AND field_recording_id IS NOT NULL
"""

# A relabel also speaks for the new species, which the next run is likely to find there.
COVERED = """
SELECT v.decision_id, v.heard_species_id, d.id AS detection_id, d.species_id, d.analysis_id,
       d.confidence, a.run_id, a.is_latest
FROM birddb.verdicts v
JOIN birddb.analyses a USING (field_recording_id)
JOIN birddb.detections d ON d.analysis_id = a.id
WHERE d.species_id IN (v.species_id, v.heard_species_id)
  AND d.start_s <= v.end_s AND birddb.covers(v.start_s, v.end_s, d.start_s, d.end_s)
"""

EVENTS = """
SELECT d.id AS detection_id, a.field_recording_id, d.analysis_id, a.run_id, a.is_latest,
       false AS missed, d.species_id AS detected_species_id,
       coalesce(r.heard_species_id, d.species_id) AS species_id, d.start_s, d.end_s, d.confidence,
       CASE WHEN r.decision_id IS NULL THEN NULL
            WHEN r.heard_species_id IS NULL THEN 'rejected'
            WHEN r.heard_species_id = d.species_id THEN 'confirmed'
            ELSE 'relabelled' END AS review,
       r.decision_id, coalesce(r.counts, true) AS counts
FROM birddb.detections d
JOIN birddb.analyses a ON a.id = d.analysis_id
LEFT JOIN (
    SELECT DISTINCT ON (analysis_id, detection_id) analysis_id, detection_id, decision_id,
           heard_species_id,
           heard_species_id IS NOT NULL AND (
               heard_species_id = species_id
               OR NOT bool_or(heard_species_id = species_id)
                      OVER (PARTITION BY analysis_id, decision_id)
           ) AS counts
    FROM birddb.covered
    ORDER BY analysis_id, detection_id, decision_id DESC
) r ON r.analysis_id = d.analysis_id AND r.detection_id = d.id
UNION ALL
SELECT old.detection_id, v.field_recording_id, old.analysis_id, old.run_id, true, true,
       v.species_id, v.heard_species_id, v.start_s, v.end_s, old.confidence,
       CASE WHEN v.heard_species_id = v.species_id THEN 'confirmed' ELSE 'relabelled' END,
       v.decision_id, true
FROM birddb.verdicts v
LEFT JOIN LATERAL (
    SELECT * FROM birddb.covered c WHERE c.decision_id = v.decision_id
    ORDER BY c.is_latest DESC, c.species_id = v.species_id DESC, c.detection_id DESC LIMIT 1
) old ON true
WHERE v.heard_species_id IS NOT NULL AND old.is_latest IS NOT TRUE AND NOT EXISTS (
    SELECT FROM birddb.verdicts later
    WHERE later.field_recording_id = v.field_recording_id AND later.decision_id > v.decision_id
      AND (later.species_id IN (v.species_id, v.heard_species_id)
           OR later.heard_species_id = v.heard_species_id)
      AND birddb.covers(later.start_s, later.end_s, v.start_s, v.end_s)
)
"""

INTERNAL = {
    "verdicts": (VERDICTS, "the reviews that stand. A rejection has heard no species."),
    "covered": (COVERED, "each review with each detection, of any run, that it speaks for."),
    "events": (EVENTS, "all detections, reviewed, and what people heard but latest runs missed."),
}

FIELD_RECORDINGS = """
SELECT f.id AS field_recording_id, rtrim(root.path, '/') || '/' || f.path AS path, f.site,
       f.latitude, f.longitude, f.elevation_m, f.recorded_on, f.local_time, f.utc_offset_min,
       f.duration_s, f.sample_rate_hz, a.run_id, a.finished_at AS analysed_at,
       (SELECT coalesce(sum(end_s - start_s), 0) FROM birddb.intervals WHERE analysis_id = a.id)
           AS effort_s
FROM birddb.field_recordings f
JOIN birddb.audio_roots root ON root.id = f.root_id
LEFT JOIN birddb.analyses a ON a.field_recording_id = f.id AND a.is_latest
"""

RUNS = """
SELECT r.id AS run_id, r.method, r.revision, r.settings, r.started_at,
       max(a.finished_at) AS finished_at, count(a.id) AS files,
       count(*) FILTER (WHERE a.is_latest) AS latest_for,
       coalesce(sum((
           SELECT sum(end_s - start_s) FROM birddb.intervals WHERE analysis_id = a.id
       )), 0) / 3600 AS effort_h,
       coalesce(sum((SELECT count(*) FROM birddb.detections WHERE analysis_id = a.id)), 0)::bigint
           AS detections,
       ARRAY(SELECT species_id FROM birddb.run_species WHERE run_id = r.id ORDER BY 1)
           AS species_ids
FROM birddb.runs r
LEFT JOIN (
    SELECT DISTINCT ON (run_id, field_recording_id) * FROM birddb.analyses
    ORDER BY run_id, field_recording_id, is_latest DESC, id DESC
) a ON a.run_id = r.id
GROUP BY r.id
"""

CLOCK = "birddb.clock_s(f.local_time, f.clock_change_s, f.clock_change_min, {at_s}) AS clock_s"
DAY_AND_HOUR = """f.recorded_on + coalesce(floor(clock_s / 86400)::int, 0) AS day,
       mod(floor(clock_s / 3600)::int, 24) AS hour"""

DETECTIONS = f"""
SELECT e.detection_id, e.field_recording_id, rtrim(root.path, '/') || '/' || f.path AS path,
       e.start_s, e.end_s, e.species_id, s.scientific_name, s.common_name, e.confidence, e.review,
       detected.scientific_name AS detected_as, e.counts, e.missed, e.run_id, f.site, f.latitude,
       f.longitude, f.elevation_m,
       f.recorded_on + make_interval(secs => clock_s) AS starts_at,
       f.utc_offset_min + CASE WHEN e.start_s >= f.clock_change_s THEN f.clock_change_min ELSE 0 END
           AS utc_offset_min,
       {DAY_AND_HOUR}
FROM birddb.events e
JOIN birddb.field_recordings f ON f.id = e.field_recording_id
JOIN birddb.species s ON s.id = e.species_id
LEFT JOIN birddb.species detected ON detected.id = e.detected_species_id
LEFT JOIN birddb.audio_roots root ON root.id = f.root_id,
LATERAL (SELECT {CLOCK.format(at_s="e.start_s")}) clock
WHERE e.is_latest
"""

# Clocks change on the hour, so the hours can be cut on the clock that the file started on.
EFFORT = f"""
SELECT a.field_recording_id, a.run_id, f.site, {DAY_AND_HOUR},
       piece.start_s, piece.end_s, piece.end_s - piece.start_s AS effort_s
FROM birddb.analyses a
JOIN birddb.field_recordings f ON f.id = a.field_recording_id
JOIN birddb.intervals i ON i.analysis_id = a.id,
LATERAL (SELECT coalesce(date_part('epoch', f.local_time), 0) AS first_s) origin,
-- The planner expects 10 rows of an array, and 1,000 of a series.
unnest(ARRAY(SELECT generate_series(
    floor((first_s + i.start_s) / 3600)::int, ceil((first_s + i.end_s) / 3600)::int - 1
))) AS nth,
LATERAL (
    SELECT greatest(i.start_s, nth * 3600.0 - first_s) AS start_s,
           least(i.end_s, (nth + 1) * 3600.0 - first_s) AS end_s
) piece,
LATERAL (SELECT {CLOCK.format(at_s="(piece.start_s + piece.end_s) / 2")}) clock
WHERE a.is_latest
"""

RATES = """
SELECT {keys}, species_id, scientific_name, common_name, sum(detections)::bigint AS detections,
       sum(confirmed)::bigint AS confirmed, sum(effort_s) / 3600 AS effort_h,
       sum(listened_for) * 3600 / nullif(sum(effort_s), 0) AS per_hour
FROM (
    SELECT {keys}, species_id, scientific_name, common_name, 0 AS detections, 0 AS confirmed,
           0 AS listened_for, effort_s
    FROM (
        SELECT {keys}, run_id, sum(effort_s) AS effort_s
        FROM birddb.effort_view GROUP BY {keys}, run_id
    ) effort
    JOIN birddb.run_species USING (run_id)
    JOIN birddb.species s ON s.id = species_id
    UNION ALL
    SELECT {keys}, d.species_id, scientific_name, common_name, count(*), count(review),
           count(l.run_id), 0
    FROM birddb.detections_view d
    LEFT JOIN birddb.analyses a ON a.field_recording_id = d.field_recording_id AND a.is_latest
    LEFT JOIN birddb.run_species l ON l.run_id = a.run_id AND l.species_id = d.species_id
    WHERE counts
    GROUP BY {keys}, d.species_id, scientific_name, common_name
) parts
GROUP BY {keys}, species_id, scientific_name, common_name
"""

# What a column means in every view that does not say otherwise.
MEANINGS = {
    "field_recording_id": "The file. It outlasts a move, a copy and a rerun.",
    "path": "Where the audio was last seen.",
    "run_id": "The latest run over the file.",
    "site": "The name that was given, or else the rounded position, or else the folder.",
    "latitude": "Degrees north.",
    "longitude": "Degrees east.",
    "elevation_m": "Metres above sea level.",
    "utc_offset_min": "Minutes by which the local clock is ahead of UTC, if that is known.",
    "day": "The date on the local clock; null if it is unknown.",
    "hour": "The hour of the local clock, from 0 to 23; null if it is unknown.",
    "start_s": "Where it starts, in seconds from the start of the file.",
    "end_s": "Where it ends, in seconds from the start of the file.",
    "species_id": "The species. It outlasts a change of name.",
    "scientific_name": "The current name of the species.",
    "common_name": "The common name of the species, if known.",
    "detections": "Events that count, each where it starts. 0 means listened for and not found.",
    "confirmed": "Those of them that a person confirmed, or relabelled as the species.",
    "effort_s": "Seconds that were analysed.",
    "effort_h": "Hours that were analysed by runs that listened for the species.",
    "per_hour": "Detections within those hours, for each of them; null if there are none.",
}

VIEWS = {
    "field_recordings_view": (
        FIELD_RECORDINGS,
        "One row for each file that `birddb detect` has stored.",
        {
            "recorded_on": "The date at its start, on the local clock.",
            "local_time": "The time of day at its start, on the local clock.",
            "duration_s": "Length of the whole file in seconds.",
            "sample_rate_hz": "Sample rate of the file.",
            "analysed_at": "When the latest run analysed it.",
        },
    ),
    "runs_view": (
        RUNS,
        "One row for each method, state of the library and settings that analysed any file.",
        {
            "run_id": "The run, as `birddb runs` numbers it.",
            "method": "The index that it searched.",
            "revision": "The revision of the library, which every change to it advances.",
            "settings": "Its thresholds, species list and switches, and the detector's version.",
            "started_at": "When it stored its first file.",
            "finished_at": "When it stored its last file so far.",
            "files": "Files that it analysed.",
            "latest_for": "Those that the other views count it for.",
            "effort_h": "Hours that it analysed.",
            "detections": "Events that it found, whatever their review.",
            "species_ids": "The species that it listened for.",
        },
    ),
    "detections_view": (
        DETECTIONS,
        "One row for each event of each file's latest run, and each that a person heard besides.",
        {
            "detection_id": "The detection; null for a missed event whose run was dropped.",
            "species_id": "The species: the new one, if a person relabelled it.",
            "confidence": "The chance that detected_as is there, before any review.",
            "review": "confirmed, rejected or relabelled; null if nobody has reviewed it.",
            "detected_as": "The scientific name of the species that the detector reported.",
            "counts": "False if rejected, or relabelled as a species that was also detected there.",
            "missed": "True for an event that a person heard and the latest run did not find.",
            "run_id": "The run that found it.",
            "starts_at": "When it starts, on the local clock.",
        },
    ),
    "effort_view": (
        EFFORT,
        "One row for each stretch that a file's latest run analysed, cut at each hour.",
        {},
    ),
    "detections_by_site": (
        RATES.format(keys="site"),
        "One row for each site and each species that was listened for or heard there.",
        {},
    ),
    "detections_by_day": (
        RATES.format(keys="site, day"),
        "One row for each site, day and species that was listened for or heard then.",
        {},
    ),
    "detections_by_hour": (
        RATES.format(keys="site, hour"),
        "One row for each site, hour of the day and species that was listened for or heard then.",
        {},
    ),
}


def upgrade() -> None:
    """Create the functions and views. A column with no meaning given stops the migration."""
    op.execute(HELPERS)
    for name, (select, purpose) in INTERNAL.items():
        op.execute(f"CREATE VIEW birddb.{name} AS {select}")
        op.execute(f"COMMENT ON VIEW birddb.{name} IS $$Internal: {purpose}$$")
    for name, (select, purpose, own_meanings) in VIEWS.items():
        op.execute(f"CREATE VIEW birddb.{name} AS {select}")
        meanings = MEANINGS | own_meanings
        columns = op.get_bind().exec_driver_sql(f"SELECT * FROM birddb.{name} LIMIT 0").keys()
        comments = [f"COMMENT ON COLUMN birddb.{name}.{c} IS $${meanings[c]}$$" for c in columns]
        op.execute(";".join([f"COMMENT ON VIEW birddb.{name} IS $${purpose}$$", *comments]))
