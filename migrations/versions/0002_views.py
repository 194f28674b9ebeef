"""What analysts read: recordings with their labels, and each species' nearest record."""

from alembic import op

revision = "0002"
down_revision = "0001"

REFERENCES = """
CREATE VIEW birddb.reference_recordings AS
SELECT r.id AS recording_id, l.species_id, r.x, r.y, r.z, r.elevation_m,
       date_part('epoch', r.local_time) / 3600 AS hour,
       visit, coalesce('by ' || lower(r.recordist), visit) AS origin
FROM birddb.recordings r
CROSS JOIN LATERAL (
    SELECT coalesce(
        'at ' || round(r.latitude::numeric, 2) || ' ' || round(r.longitude::numeric, 2)
              || coalesce(' on ' || r.recorded_on, ''),
        'recording ' || r.id
    ) AS visit
) v
JOIN birddb.labels l ON l.recording_id = r.id AND l.role = 'primary'
WHERE r.removed_at IS NULL;

COMMENT ON VIEW birddb.reference_recordings IS
    'Internal: the recordings that vote. Those of one origin are held out together.'
"""

RECORDINGS = """
CREATE VIEW birddb.recordings_view AS
SELECT r.id AS recording_id, rtrim(root.path, '/') || '/' || r.path AS path,
       s.scientific_name, s.common_name,
       ARRAY(
           SELECT bs.scientific_name
           FROM birddb.labels b JOIN birddb.species bs ON bs.id = b.species_id
           WHERE b.recording_id = r.id AND b.role = 'background' ORDER BY b.id
       ) AS background_species,
       l.source AS label_source, r.latitude, r.longitude, r.elevation_m, r.recorded_on,
       r.local_time, r.utc_offset_min, r.sound_type, r.recordist, r.licence, r.duration_s,
       r.sample_rate_hz, r.channels, r.original, r.added_at
FROM birddb.recordings r
JOIN birddb.audio_roots root ON root.id = r.root_id
JOIN birddb.labels l ON l.recording_id = r.id AND l.role = 'primary'
JOIN birddb.species s ON s.id = l.species_id
WHERE r.removed_at IS NULL;

COMMENT ON VIEW birddb.recordings_view IS 'One row for each recording in the library.'
"""

DISTANCES = """
CREATE FUNCTION birddb.arc_km(squared_chord float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 2 * 6371.0088 * asin(CASE WHEN squared_chord > 4 THEN 1 ELSE sqrt(squared_chord) / 2 END);

COMMENT ON FUNCTION birddb.arc_km IS
    'Internal: the great-circle distance between two unit vectors, from their squared distance.';

CREATE FUNCTION birddb.nearest_records_to(
    at_x float8, at_y float8, at_z float8, at_elevation_m float8, at_hour float8, held_out int[]
) RETURNS TABLE (species_id int, distance_km float8, elevation_gap_m float8, time_gap_h float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT r.species_id,
           birddb.arc_km(min(
               (r.x - at_x) * (r.x - at_x) + (r.y - at_y) * (r.y - at_y)
               + (r.z - at_z) * (r.z - at_z)
           )),
           min(abs(r.elevation_m - at_elevation_m)),
           min(12 - abs(12 - abs(r.hour - at_hour)))
    FROM birddb.reference_recordings r
    WHERE r.recording_id <> ALL (held_out)
    GROUP BY r.species_id;
END;

COMMENT ON FUNCTION birddb.nearest_records_to IS
    'Internal: nearest_records, for a place given as a unit vector.';

CREATE FUNCTION birddb.nearest_records(
    latitude float8, longitude float8, elevation_m float8 DEFAULT NULL,
    local_time time DEFAULT NULL, held_out int[] DEFAULT '{}'
) RETURNS TABLE (species_id int, distance_km float8, elevation_gap_m float8, time_gap_h float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM birddb.nearest_records_to(
        cos(radians(latitude)) * cos(radians(longitude)),
        cos(radians(latitude)) * sin(radians(longitude)),
        sin(radians(latitude)), elevation_m, date_part('epoch', local_time) / 3600, held_out
    );
END;

COMMENT ON FUNCTION birddb.nearest_records IS
    'For each species, the gap to its nearest record in place, elevation and time of day.'
"""


def upgrade() -> None:
    """Create the views and functions."""
    for statements in (REFERENCES, RECORDINGS, DISTANCES):
        op.execute(statements)
