import datetime as dt
import re
from decimal import Decimal

import pytest
from conftest import ROOT, sql

import birddb
from birddb.db import shipped
from birddb.db.database import Database
from birddb.db.migrate import migrate

BLACKBIRD, ROBIN, OWL = "Turdus merula", "Erithacus rubecula", "Strix aluco"
TODY, DOVE, WREN, FROG = "Todus mexicanus", "Ptilinopus victor", "Troglodytes troglodytes", "Coqui"

# Recording 3 has spans of two species, 5, 8 and 9 have no audio, and 11 is removed.
FIELDWORK = """
SET search_path = birddb;
INSERT INTO audio_roots (name, path) VALUES ('field', '/field/');
INSERT INTO species (scientific_name, name_key, common_name, code, non_bird)
SELECT name, lower(name), common, code, name = 'Coqui' FROM (VALUES
    ('Turdus merula', 'Blackbird', 'eurbla'), ('Erithacus rubecula', 'Robin', NULL),
    ('Strix aluco', NULL, NULL), ('Todus mexicanus', NULL, NULL), ('Ptilinopus victor', NULL, NULL),
    ('Troglodytes troglodytes', NULL, NULL), ('Coqui', NULL, NULL), ('Pica pica', NULL, NULL)
) v (name, common, code);
INSERT INTO species_names VALUES
    ('merula merula', 'Merula_merula', 1, 'former'), ('eurbla', 'eurbla', 1, 'taxonomy');
INSERT INTO recordings (root_id, path, catalogue_id, audio_sha256, duration_s, latitude, longitude,
                        elevation_m, recorded_on, local_time, sound_type, recordist, licence)
SELECT 1, n || '.wav', 'XC' || n, sha256(s::text::bytea || n::text::bytea), s, lat, lon, m,
       day::date, clock::time, sound, who, 'CC0'
FROM (VALUES
    (1, 1800, 52, 5, 0, '2020-03-10', '05:10', 'song', 'Ann'),
    (2, 900, 53, -1, 100, '2021-03-01', '05:50', 'Alarm Call', 'Bo'),
    (3, 3600, 50, 8, 600, '2021-06-15', '06:30', 'song', 'ann'),
    (4, 60, 52, 5, 10, '2020-12-05', '23:30', 'call', 'Ann'),
    (5, NULL, 18.15, -66.99, 900, '2019-01-20', '07:00', 'song', 'Cy'),
    (6, 120, 18.65, -66.99, 1100, '2019-06-20', '12:00', 'song', 'Cy'),
    (7, 30, 18.15, -65.99, 700, '2019-06-21', '21:00', NULL, 'Cy'),
    (8, NULL, -16.8, 179.5, NULL, NULL, NULL, NULL, NULL),
    (9, NULL, -17, -179.5, NULL, NULL, NULL, NULL, NULL),
    (10, 60, NULL, NULL, NULL, NULL, NULL, NULL, 'Bo'),
    (11, 60, 18.15, -66.99, 3000, '2001-01-01', '01:00', 'song', 'Di')
) v (n, s, lat, lon, m, day, clock, sound, who) ORDER BY n;
UPDATE recordings SET removed_at = now() WHERE id = 11;
INSERT INTO labels (recording_id, species_id, role, source)
SELECT *, 'table' FROM (VALUES
    (3, 1, 'primary'), (3, 2, 'annotated'), (11, 8, 'primary'), (11, 1, 'background'),
    (1, 1, 'primary'), (1, 2, 'background'), (1, 6, 'background'), (2, 1, 'primary'),
    (4, 3, 'primary'), (5, 4, 'primary'), (6, 4, 'primary'), (7, 7, 'primary'), (8, 5, 'primary'),
    (9, 5, 'primary'), (10, 2, 'primary')
) v;
UPDATE labels SET given_as = 'eurbla' WHERE id = 1;
INSERT INTO spans VALUES (1, 0, 600), (1, 300, 800), (1, 3500, 3700), (2, 10, 40), (3, 0, 5);
INSERT INTO sightings
SELECT recording_id, species_id, x, y, z, elevation_m, hour FROM reference_recordings
"""

# Run 1 listens for the blackbird and the robin, and run 2 for the owl alone. File 1 runs from 23:30
# to 01:30 with a gap, file 3 was analysed by both runs, and file 4 has no time.
SEASON = """
SET search_path = birddb;
INSERT INTO field_recordings (root_id, path, file_bytes, file_modified_ns, file_sha256,
    audio_sha256, duration_s, sample_rate_hz, site, recorded_on, local_time)
SELECT 1, n || '.flac', 1, 1, '', n::text::bytea, s, 48000, site, day::date, clock::time
FROM (VALUES
    (1, 7200, 'Fen', '2024-05-01', '23:30'), (2, 1800, 'Fen', '2024-05-03', '00:00'),
    (3, 3600, 'Oak', '2024-05-01', '05:00'), (4, 900, 'Bog', NULL, NULL)
) v (n, s, site, day, clock) ORDER BY n;
INSERT INTO runs (method, revision, settings) VALUES ('texture', 1, '{}'), ('birdnet', 1, '{}');
INSERT INTO run_species VALUES (1, 1), (1, 2), (2, 3);
INSERT INTO analyses (run_id, field_recording_id, is_latest)
VALUES (1, 1, true), (1, 2, true), (1, 3, false), (2, 3, true), (1, 4, true);
INSERT INTO intervals
VALUES (1, 0, 2700), (1, 4500, 7200), (2, 0, 1800), (3, 0, 3600), (4, 0, 3600), (5, 0, 900);
INSERT INTO detections (analysis_id, species_id, start_s, end_s, confidence, evidence)
SELECT *, '[]' FROM (VALUES
    (1, 1, 1799, 1803, 0.95), (1, 1, 1803, 1806, 0.55), (1, 1, 5400, 5403, 0.55),
    (1, 1, 6000, 6003, 0.58), (3, 1, 10, 13, 0.95), (3, 2, 20, 23, 0.95), (4, 3, 30, 33, 0.75),
    (5, 2, 0, 3, 0.65)
) v;
INSERT INTO decisions (action, field_recording_id, start_s, end_s, species_id, new_species_id,
    made_by)
SELECT *, 'Ann' FROM (VALUES
    ('confirm', 1, 1800, 1803.5, 1, NULL), ('reject', 1, 5400, 5403, 1, NULL),
    ('relabel', 1, 6000, 6003, 1, 6), ('confirm', 3, 10, 13, 1, NULL)
) v
"""

ALL = ["references", "recordists", "places", "seasons", "sound types"]
ANSWERS = {
    "companions": [(ROBIN, 2, 67), (WREN, 1, 33)],
    "credits": [
        ("Ann", "CC0", 2, 31),
        ("Bo", "CC0", 2, 16),
        ("Cy", "CC0", 2, 2.5),
        ("ann", "CC0", 1, 60),
    ],
    "dawn_chorus": [
        (BLACKBIRD, 3, dt.time(5, 50)),
        (ROBIN, 1, dt.time(6, 30)),
        (TODY, 1, dt.time(7)),
    ],
    "detector_precision": [(BLACKBIRD, 0.5, 2, 0), (BLACKBIRD, 0.9, 1, 100)],
    "montane_species": [(TODY, 2, 920, 1080)],
    "narrow_ranges": [(TODY, 2, 0.5, 0), (DOVE, 2, Decimal("0.2"), 1), (BLACKBIRD, 3, 3, 9)],
    "night_callers": [(FROG, 1, 100), (OWL, 1, 100)],
    "peak_month": [
        (FROG, 6, 1, 25),
        (ROBIN, 6, 1, 25),
        (OWL, 12, 1, 100),
        (TODY, 1, 1, 100),
        (BLACKBIRD, 3, 2, 100),
    ],
    "recording_targets": [(TODY, 0, ["call"])],
    "richness_by_elevation": [(0, 4, 3), (500, 3, 2), (1000, 1, 1)],
    "site_occupancy": [(ROBIN, 2, 1, ["Fen"]), (OWL, 1, 1, None), (BLACKBIRD, 2, 1, ["Bog"])],
    "species_accumulation": [(2019, 1, 1), (2020, 4, 5)],
    "species_near": [(TODY, 2, 0), (FROG, 1, 106)],
    "spring_arrival": [
        (ROBIN, 2020, dt.date(2020, 3, 10), 70),
        (ROBIN, 2021, dt.date(2021, 6, 15), 166),
        (OWL, 2020, dt.date(2020, 12, 5), 340),
        (WREN, 2020, dt.date(2020, 3, 10), 70),
        (BLACKBIRD, 2020, dt.date(2020, 3, 10), 70),
        (BLACKBIRD, 2021, dt.date(2021, 3, 1), 60),
    ],
    "thin_species": [
        (DOVE, 0, 0, "metadata", ALL),
        (WREN, 0, 0, "background", ALL),
        (FROG, 1, 1, "audio", ALL[:4]),
        (OWL, 1, 1, "audio", ALL),
        (TODY, 1, 1, "audio", ALL),
        (ROBIN, 2, 2, "audio", ALL),
        (BLACKBIRD, 3, 2, "audio", ALL[:2]),
    ],
}


@pytest.fixture(scope="module")
def ask(server):
    library = birddb.Library(server.url(server.database()))
    sql(library, FIELDWORK)
    sql(library, SEASON)
    return lambda query, *parameters: list(library.sql(query, parameters))


@pytest.mark.parametrize("name", sorted(path.stem for path in shipped.SQL.glob("examples/*")))
def test_each_example_answers_its_question(ask, name):
    assert ask((shipped.SQL / f"examples/{name}.sql").read_text()) == ANSWERS[name]
    assert f"`{name}`" in (ROOT / "docs/sql.md").read_text()


def test_every_view_and_column_has_a_comment_and_is_in_the_manual(ask):
    manual = (ROOT / "docs/sql.md").read_text()
    sections = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^#)", manual, re.DOTALL | re.MULTILINE))
    columns = ask(
        "SELECT relname, attname, col_description(c.oid, attnum)"
        " FROM pg_class c JOIN pg_attribute ON attrelid = c.oid"
        " WHERE relnamespace = 'birddb'::regnamespace AND relkind = 'v'"
        " AND coalesce(obj_description(c.oid, 'pg_class'), '') NOT LIKE 'Internal:%'"
    )
    assert {view for view, _, _ in columns} == sections.keys()
    for view, column, comment in columns:
        assert comment, (view, column)
        assert f"`{column}`" in sections[view], (view, column)


def test_recordings_keep_their_released_columns_and_gain_three(ask, bare_url):
    migrate(Database(bare_url).open, "0002")
    shape = (
        "SELECT attname, atttypid FROM pg_attribute"
        " WHERE attrelid = 'birddb.recordings_view'::regclass ORDER BY attnum"
    )
    assert ask(shape)[:-3] == sql(bare_url, shape)
    assert ask(
        "SELECT path, species_id, background_species, has_audio, catalogue_id"
        " FROM recordings_view WHERE recording_id IN (1, 3, 5, 11) ORDER BY 1"
    ) == [
        ("/field/1.wav", 1, [ROBIN, WREN], True, "XC1"),
        ("/field/3.wav", 1, [], True, "XC3"),
        ("/field/5.wav", 4, [], False, "XC5"),
    ]


def test_a_label_holds_for_its_spans_counted_once_and_within_the_file(ask):
    assert ask(
        "SELECT recording_id, role, given_as, spans, labelled_s FROM labels_view"
        " WHERE recording_id IN (1, 3, 5, 11) AND species_id <> 6 ORDER BY label_id"
    ) == [
        (3, "primary", "eurbla", 3, 900),
        (3, "annotated", None, 1, 30),
        (1, "primary", None, 0, 1800),
        (1, "background", None, 0, None),
        (5, "primary", None, 0, None),
    ]
    assert ask("SELECT scientific_name, start_s, end_s FROM spans_view WHERE species_id <> 1") == [
        (ROBIN, 10, 40)
    ]


def test_every_name_leads_to_its_species_once(ask):
    assert ask("SELECT name_key, kind FROM names_view WHERE species_id = 1 ORDER BY 1") == [
        ("blackbird", "common"),
        ("eurbla", "code"),
        ("merula merula", "former"),
        ("turdus merula", "scientific"),
    ]
    assert ask("SELECT scientific_name FROM species_view WHERE NOT in_library") == [("Pica pica",)]


def test_the_summary_of_each_species(ask):
    found = {row[1]: row[4:] for row in ask("TABLE species_summary")}
    assert found.keys() == {BLACKBIRD, ROBIN, OWL, TODY, DOVE, WREN, FROG}
    dates = dt.date(2020, 3, 10), dt.date(2021, 6, 15)
    assert found[BLACKBIRD] == (3, 3, 0, 1, 2, 3, *dates, 50, 53, -1, 8, 0, 20, 100, 500, 600)
    assert found[ROBIN][:4] == (2, 2, 1, 90 / 3600)
    assert found[OWL][8:12] == (52, 52, 5, 5)
    assert found[DOVE][:12] == (2, 0, 0, 0, 0, 2, None, None, -17, -16.8, 179.5, -179.5)
    assert found[WREN] == (0, 0, 1, 0, 0, 0, *[None] * 11)


def test_activity_co_occurrence_and_gaps(ask):
    assert ask(
        "SELECT hour, records, share FROM activity_by_hour WHERE species_id = 1 ORDER BY 1"
    ) == [
        (5, 2, pytest.approx(2 / 3)),
        (6, 1, pytest.approx(1 / 3)),
    ]
    assert ask("SELECT month, share FROM activity_by_month WHERE species_id = 2") == [(6, 1)]
    pair = (
        "SELECT together, share, jaccard FROM co_occurrence"
        " WHERE species_id = $1 AND other_species_id = $2"
    )
    assert ask(pair, 1, 2) == [(2, pytest.approx(2 / 3), 0.5)]
    assert ask(pair, 6, 1) == [(1, 1, pytest.approx(1 / 3))]
    assert ask(
        "SELECT missing_seasons, missing_sound_types FROM coverage_gaps"
        " WHERE species_id IN (1, 3) ORDER BY species_id"
    ) == [(["Dec-Feb", "Sep-Nov"], []), (["Mar-May", "Jun-Aug", "Sep-Nov"], ["song"])]


def test_species_near_a_point_count_within_the_radius_and_across_the_antimeridian(ask):
    near = "SELECT scientific_name, records, distance_km FROM species_near($1, $2, $3)"
    assert ask(near, 18.15, -66.99, 55) == [(TODY, 1, pytest.approx(0, abs=0.001))]
    assert ask(near, 18.15, -66.99, 56) == [(TODY, 2, pytest.approx(0, abs=0.001))]
    assert ask(near, -17, 180, 60) == [(DOVE, 2, pytest.approx(53.17, abs=0.01))]
    assert ask(near, None, None, 60) == []
    assert ask("SELECT sum(records) FROM species_near(90, 0, 20016)") == [(10,)]


def test_absent_differs_from_not_listened_for_and_only_the_latest_run_counts(ask):
    assert ask(
        "SELECT site, scientific_name, detections, confirmed, effort_h, per_hour"
        " FROM detections_by_site ORDER BY site, species_id"
    ) == [
        ("Bog", BLACKBIRD, 0, 0, 0.25, 0),
        ("Bog", ROBIN, 1, 0, 0.25, 4),
        ("Fen", BLACKBIRD, 2, 1, 2, 1),
        ("Fen", ROBIN, 0, 0, 2, 0),
        ("Fen", WREN, 1, 1, 0, None),
        ("Oak", BLACKBIRD, 1, 1, 0, None),
        ("Oak", OWL, 1, 0, 1, 1),
    ]
    assert ask("SELECT files, latest_for, effort_h, detections FROM runs_view ORDER BY run_id") == [
        (4, 3, 3.25, 7),
        (1, 1, 1, 1),
    ]
    assert ask("SELECT run_id, effort_s FROM field_recordings_view ORDER BY path") == [
        (1, 5400),
        (1, 1800),
        (2, 3600),
        (1, 900),
    ]


def test_effort_is_cut_at_hours_and_days_and_an_event_counts_where_it_starts(ask):
    rates = "SELECT {0}, detections, effort_h FROM detections_by_{0} WHERE species_id = 1"
    rates += " AND site <> 'Oak' ORDER BY 1"
    assert ask(rates.format("hour")) == [(0, 1, 1), (1, 0, 0.5), (23, 1, 0.5), (None, 0, 0.25)]
    assert ask(rates.format("day")) == [
        (dt.date(2024, 5, 1), 1, 0.5),
        (dt.date(2024, 5, 2), 1, 1),
        (dt.date(2024, 5, 3), 0, 0.5),
        (None, 0, 0.25),
    ]


def test_each_detection_shows_its_review_and_moment(ask):
    assert ask(
        "SELECT detection_id, scientific_name, review, counts, missed, starts_at::text"
        " FROM detections_view WHERE detected_as = $1 ORDER BY 1",
        BLACKBIRD,
    ) == [
        (1, BLACKBIRD, "confirmed", True, False, "2024-05-01 23:59:59"),
        (2, BLACKBIRD, None, True, False, "2024-05-02 00:00:03"),
        (3, BLACKBIRD, "rejected", False, False, "2024-05-02 01:00:00"),
        (4, WREN, "relabelled", True, False, "2024-05-02 01:10:00"),
        (5, BLACKBIRD, "confirmed", True, True, "2024-05-01 05:00:10"),
    ]


def test_an_ingested_library_is_seen_through_the_views(stocked):
    stocked.remove(1)
    assert list(stocked.sql("SELECT count(*), sum(with_audio) FROM species_summary")) == [(7, 41)]
    assert {row[1] for row in stocked.sql("SELECT * FROM species_near(18.15, -66.99, 200)")} == {
        "Synthetica gravis",
        "Synthetica strepens",
    }
