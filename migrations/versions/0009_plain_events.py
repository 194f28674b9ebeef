"""Events as plain joins, so that a filter or a page reads only the detections that it needs."""

from alembic import op

revision = "0009"
down_revision = "0008"

INDEXES = """
CREATE INDEX detections_by_confidence ON birddb.detections (confidence);
CREATE INDEX field_recordings_in_order
    ON birddb.field_recordings (recorded_on, local_time, root_id, path COLLATE "C", id);
CREATE INDEX removed_recordings ON birddb.recordings (id) WHERE removed_at IS NOT NULL
"""

# A review holds a third of any event that it covers, which bounds the starts for an index.
COVERS = """d.start_s BETWEEN v.start_s - 2 * (v.end_s - v.start_s) - 1 AND v.end_s
      AND birddb.covers(v.start_s, v.end_s, d.start_s, d.end_s)"""
SPEAKS_FOR = f"d.species_id IN (v.species_id, v.heard_species_id) AND {COVERS}"

COVERED = f"""
SELECT v.decision_id, v.heard_species_id, d.id AS detection_id, d.species_id, d.analysis_id,
       d.confidence, a.run_id, a.is_latest
FROM birddb.verdicts v
JOIN birddb.analyses a USING (field_recording_id)
JOIN birddb.detections d ON d.analysis_id = a.id
WHERE {SPEAKS_FOR}
"""

# Few detections get as far as these. As subqueries, the planner would count their cost for all, and
# run none of the scan in parallel.
LOOKUPS = f"""
CREATE FUNCTION birddb.is_superseded(
    decision int, file int, species int, from_s float8, to_s float8
) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE COST 20
RETURN EXISTS (
    SELECT FROM birddb.verdicts v
    WHERE v.field_recording_id = file AND v.decision_id > decision
      AND species IN (v.species_id, v.heard_species_id)
      AND birddb.covers(v.start_s, v.end_s, from_s, to_s)
);

CREATE FUNCTION birddb.is_detected(analysis int, species int, from_s float8, to_s float8)
RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE COST 20
RETURN EXISTS (
    SELECT FROM birddb.detections d, (SELECT from_s AS start_s, to_s AS end_s) v
    WHERE d.analysis_id = analysis AND d.species_id = species AND {COVERS}
);

COMMENT ON FUNCTION birddb.is_superseded IS 'Internal: whether an event has a later review.';
COMMENT ON FUNCTION birddb.is_detected IS 'Internal: whether some seconds hold an event of a pass.'
"""

FOUND = f"""
SELECT d.id AS detection_id, a.field_recording_id, d.analysis_id, a.run_id, a.is_latest,
       false AS missed, d.species_id AS detected_species_id,
       coalesce(v.heard_species_id, d.species_id) AS species_id, d.start_s, d.end_s, d.confidence,
       CASE WHEN v.decision_id IS NULL THEN NULL
            WHEN v.heard_species_id IS NULL THEN 'rejected'
            WHEN v.heard_species_id = d.species_id THEN 'confirmed'
            ELSE 'relabelled' END AS review,
       v.decision_id,
       CASE WHEN v.decision_id IS NULL OR v.heard_species_id = d.species_id THEN true
            WHEN v.heard_species_id IS NULL THEN false
            ELSE NOT birddb.is_detected(d.analysis_id, v.heard_species_id, v.start_s, v.end_s)
       END AS counts
FROM birddb.detections d
JOIN birddb.analyses a ON a.id = d.analysis_id
LEFT JOIN birddb.verdicts v
       ON v.field_recording_id = a.field_recording_id AND {SPEAKS_FOR}
      AND NOT birddb.is_superseded(
          v.decision_id, v.field_recording_id, d.species_id, d.start_s, d.end_s
      )
"""

MISSED = f"""
SELECT old.detection_id, v.field_recording_id, old.analysis_id, old.run_id, true AS is_latest,
       true AS missed, v.species_id AS detected_species_id, v.heard_species_id AS species_id,
       v.start_s, v.end_s, old.confidence,
       CASE WHEN v.heard_species_id = v.species_id THEN 'confirmed' ELSE 'relabelled' END AS review,
       v.decision_id, true AS counts
FROM birddb.verdicts v
LEFT JOIN LATERAL (
    SELECT * FROM birddb.covered c WHERE c.decision_id = v.decision_id
    ORDER BY c.species_id = v.species_id DESC, c.detection_id DESC LIMIT 1
) old ON true
WHERE v.heard_species_id IS NOT NULL AND (
    SELECT true FROM birddb.analyses a JOIN birddb.detections d ON d.analysis_id = a.id
    WHERE a.field_recording_id = v.field_recording_id AND a.is_latest AND {SPEAKS_FOR}
    LIMIT 1
) IS NULL AND NOT EXISTS (
    SELECT FROM birddb.verdicts later
    WHERE later.field_recording_id = v.field_recording_id AND later.decision_id > v.decision_id
      AND (later.species_id IN (v.species_id, v.heard_species_id)
           OR later.heard_species_id = v.heard_species_id)
      AND birddb.covers(later.start_s, later.end_s, v.start_s, v.end_s)
)
"""

VIEWS = f"""
CREATE OR REPLACE VIEW birddb.covered AS {COVERED};
CREATE VIEW birddb.found_events AS {FOUND};
CREATE VIEW birddb.missed_events AS {MISSED};
CREATE OR REPLACE VIEW birddb.events AS
TABLE birddb.found_events UNION ALL TABLE birddb.missed_events;

COMMENT ON VIEW birddb.found_events IS 'Internal: each detection, with its newest review.';
COMMENT ON VIEW birddb.missed_events IS 'Internal: what people heard but latest runs missed.'
"""


def upgrade() -> None:
    """Add the indexes, and split `events` in two. Its rows stay the same."""
    for statements in (INDEXES, LOOKUPS, VIEWS):
        op.execute(statements)
