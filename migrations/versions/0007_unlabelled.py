"""Recordings under the label `unlabelled` can be searched, but are references for nothing."""

from alembic import op

revision = "0007"
down_revision = "0006"

REFERENCES = """
CREATE OR REPLACE VIEW birddb.reference_recordings AS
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
JOIN birddb.labels l ON l.recording_id = r.id AND l.role <> 'background'
WHERE r.removed_at IS NULL AND l.species_id NOT IN (SELECT id FROM birddb.no_species)
"""


def upgrade() -> None:
    """Leave that label out of the references."""
    op.execute(
        "CREATE VIEW birddb.no_species AS"
        " SELECT id FROM birddb.species WHERE name_key IN ('unlabelled', 'unlabeled')"
    )
    op.execute("COMMENT ON VIEW birddb.no_species IS 'Internal: the labels that name nothing.'")
    op.execute(REFERENCES)
    op.execute("DELETE FROM birddb.sightings WHERE species_id IN (TABLE birddb.no_species)")
