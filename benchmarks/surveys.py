"""Synthetic results of `detect`: hour-long field recordings with no audio, events and reviews."""

import json

from birddb.db.database import Database

EVENTS_A_FILE, SITES, SPECIES = 50, 20, 200

_SETTINGS = json.dumps(
    {"min_confidence": 0, "species": None, "thresholds": {}, "all_species": False}
    | {"skip_quiet": True, "use_context": True}
)
_STORE = f"""
INSERT INTO birddb.runs (method, revision, settings) VALUES ('texture', 0, '{_SETTINGS}');
INSERT INTO birddb.run_species
SELECT (SELECT max(id) FROM birddb.runs), id FROM birddb.species ORDER BY id LIMIT {SPECIES};

INSERT INTO birddb.field_recordings (
    root_id, path, file_bytes, file_modified_ns, file_sha256, audio_sha256, duration_s,
    sample_rate_hz, site, site_is_named, recorded_on, local_time, utc_offset_min
)
SELECT 1, 'survey/' || n || '.wav', 345600044, 0, sha256(int4send(n)), sha256(int4send(n)), 3600,
       48000, 'Site ' || n % {SITES}, true, date '2024-03-01' + n / {SITES} / 4,
       make_time(4 + n / {SITES} % 4, 0, 0), 60
FROM generate_series(1, FILES) n;

INSERT INTO birddb.analyses (run_id, field_recording_id)
SELECT (SELECT max(id) FROM birddb.runs), id FROM birddb.field_recordings;
INSERT INTO birddb.intervals SELECT id, 0, 3600 FROM birddb.analyses;

SELECT setseed(0);
INSERT INTO birddb.detections (analysis_id, species_id, start_s, end_s, confidence, evidence)
SELECT a.id, heard.ids[1 + floor(random() ^ 2 * cardinality(heard.ids))], 70 * n, 70 * n + 3,
       round(random()::numeric, 4), (
           SELECT jsonb_agg(jsonb_build_array(1 + (a.id * n + k) % 400, 0.5, 1.5, 2.5, 3.5, 0.8))
           FROM generate_series(1, 3) k
       )
FROM (SELECT array_agg(species_id) AS ids FROM birddb.run_species) heard,
     birddb.analyses a, generate_series(1, {EVENTS_A_FILE}) n
ORDER BY a.id, n;

INSERT INTO birddb.decisions (
    action, field_recording_id, start_s, end_s, species_id, new_species_id, made_by
)
SELECT action, field_recording_id, start_s, end_s, species_id,
       CASE action WHEN 'relabel' THEN 1 + (species_id = 1)::int END, 'synthetic'
FROM birddb.detections d JOIN birddb.analyses a ON a.id = d.analysis_id,
LATERAL (SELECT (ARRAY['confirm', 'confirm', 'reject', 'relabel'])[1 + d.id / 47 % 4] AS action) v
WHERE d.id % 47 = 0;
ANALYZE
"""


def store(home, detections):
    """Give a library that has no detections this many, with one in 47 reviewed."""
    with Database(home=home).connect() as connection:
        connection.execute(_STORE.replace("FILES", str(detections // EVENTS_A_FILE)))
