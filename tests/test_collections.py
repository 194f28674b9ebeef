import datetime as dt
import json
import shutil

import pytest
from conftest import assert_buckets_hold_each_code_once, best, run_here, sql

from birddb import Context

pytestmark = pytest.mark.usefixtures("quick_fits")


@pytest.fixture
def table(tmp_path):
    def write(rows, header="file,scientific_name,latitude,longitude,recordist"):
        (tmp_path / "t.csv").write_text(f"{header}\n{rows}\n")
        return tmp_path / "t.csv"

    return write


def test_absent_audio_is_a_failure_unless_it_is_to_be_kept(library, table):
    rows = table("a.wav,Wren,52,5,Ann\nb.wav,Lark,,,Bo\na.wav,Wren,52,5,Ann")
    report = library.ingest(rows)
    assert (len(report.failures), "--keep-missing" in report.notes[0]) == (3, True)
    report = library.ingest(rows, keep_missing=True)
    assert (report.metadata_only, report.duplicates, report.failures) == (2, 1, [])
    assert library.ingest(rows, keep_missing=True).unchanged == 2
    status = library.status()
    assert (status.recordings, status.without_audio, status.missing_audio) == (0, 2, 0)
    assert [r.has_audio for r in library.recordings(without_audio=True)] == [False, False]

    report = library.ingest(table("a.wav,Robin,53,5,Ann"), keep_missing=True)
    assert (report.updated, len(report.relabelled)) == (1, 1)
    assert sql(library, "SELECT scientific_name, latitude FROM recordings_view ORDER BY 1") == [
        ("Lark", None),
        ("Robin", 53),
    ]


def test_records_with_no_audio_serve_the_prior_and_are_never_candidates(stocked, collection, table):
    query, sydney = collection / "queries/cadens-1.flac", Context(latitude=-34, longitude=151)
    assert stocked.identify(query, context=sydney).candidates[0].distance_km > 10_000
    stocked.ingest(
        table("x.wav,Falling Whistler,-34,151.1,\ny.wav,Emu,-34,151,"), keep_missing=True
    )
    found = stocked.identify(query, context=sydney, top=20).candidates
    assert (found[0].distance_km, len(found)) == (9.2, 7)
    assert (stocked.indexes()[0].behind, stocked.evaluate().queries) == (0, 42)
    stocked.remove("x.wav")
    assert stocked.identify(query, context=sydney).candidates[0].distance_km > 10_000


def test_a_record_gains_its_audio_by_path_or_by_catalogue_id(library, table, song):
    rows = table("a.wav,Wren,52,5,Ann\nXC77.mp3,Lark,48,11,Bo\nc.wav,Owl,1,1,Cy")
    library.ingest(rows, keep_missing=True)
    library.remove("c.wav")
    song("a.wav"), song("c.wav", 4)
    report = library.ingest(rows, keep_missing=True)
    assert (report.added, report.unchanged, report.still_removed) == (1, 1, 1)
    assert library.ingest(song("elsewhere/XC77 - Lark.wav", 2), species="lark").added == 1
    assert [(r.id, r.recordist, r.latitude) for r in library.recordings()] == [
        (1, "Ann", 52),
        (2, "Bo", 48),
    ]
    assert library.status().without_audio == 0
    assert best(library, song("query.wav", 2)) == "Lark"
    assert_buckets_hold_each_code_once(library)
    report = library.ingest(rows, keep_missing=True)
    assert (report.unchanged, report.metadata_only) == (2, 0)


def test_a_dry_run_shows_the_values_and_stores_nothing(stocked, table, song):
    song("a.wav")
    rows = table(
        "a.wav;Low Hooter;52,5;5,25;x\nb.wav;Wren;91;5;y", "file;species;Breite;lon;recordst"
    )
    done = run_here(
        "ingest",
        rows,
        "--dry-run",
        "--column",
        "latitude=Breite",
        "--format",
        "json",
        "--db",
        stocked.url(),
    )
    first, second = map(json.loads, done.stdout.splitlines())
    assert (first["scientific_name"], first["latitude"], first["longitude"]) == (
        "Synthetica gravis",
        52.5,
        5.25,
    )
    assert (second["latitude"], second["has_audio"]) == (None, False)
    assert all(text in done.stderr for text in ("recordst", "line 3", "Stored nothing"))
    assert stocked.status().recordings == 42


def test_one_command_mends_a_moved_folder_and_a_rearranged_one(library, song, tmp_path):
    song("old/Wren/a.wav"), song("old/Lark/b.wav", 1), song("old/Lark/c.wav", 1)
    library.ingest(tmp_path / "old")
    shutil.copytree(tmp_path / "old", tmp_path / "disk/new", copy_function=shutil.copy)
    shutil.rmtree(tmp_path / "old")
    assert run_here("relocate", tmp_path / "disk", "--db", library.url()).returncode == 0
    assert library.status().roots == {"old": str(tmp_path / "disk/new")}

    (tmp_path / "flat").mkdir()
    (tmp_path / "disk/new/Wren/a.wav").rename(tmp_path / "flat/renamed.wav")
    (tmp_path / "disk/new/Lark/b.wav").unlink()
    song("flat/b.wav", 2)
    result = library.relocate(tmp_path / "flat")
    assert (result.found, result.still_missing) == (1, 1)
    assert library.recordings("Wren")[0].path == str(tmp_path / "flat/renamed.wav")
    assert [r.path for r in library.recordings(missing=True)] == [
        str(tmp_path / "disk/new/Lark/b.wav")
    ]


def test_a_recorders_time_is_read_on_ingest_and_identify_and_options_win(stocked, song, table):
    audio = song("20240615_033000Z.wav")
    place = Context(latitude=52, longitude=5)
    assert stocked.identify(audio, context=place).context.time == dt.time(5, 30)
    stated = Context(latitude=52, longitude=5, time=dt.time(9))
    assert stocked.identify(audio, context=stated).context.time == dt.time(9)
    assert stocked.identify(audio, context=place, use_context=False).context is None

    stocked.ingest(table(f"{audio.name},Wren,52,5,06:00", "file,species,lat,lon,time"))
    stocked.ingest(table(f"{audio.name},Wren,52,5", "file,species,lat,lon"))
    (wren,) = stocked.recordings("Wren")
    assert (wren.recorded_on, wren.local_time) == (dt.date(2024, 6, 15), dt.time(6))


def test_all_the_real_samples_are_ingested_with_no_format_flag(library, shared):
    inputs = shared / "inputs"
    report = library.ingest(inputs / "xeno-canto/downloads", inputs / "annotations/spinetail.txt")
    assert (report.added, report.failures) == (6, [])
    catalogues = "xeno-canto/api-v2.json", "xeno-canto/api-v3.json", "xeno-canto/warbler-export.csv"
    for name in catalogues:
        report = library.ingest(inputs / name, keep_missing=True)
        assert (report.metadata_only > 0, report.failures) == (True, [])
    (wagtail,) = (r for r in library.recordings("White Wagtail") if r.catalogue_id == "XC472024")
    assert wagtail.scientific_name == "Motacilla alba"


def test_tags_fill_gaps_and_undo_nothing_that_a_table_said(library, shared, table, tmp_path):
    audio = shutil.copy(shared / "inputs/xeno-canto/downloads/XC129462.mp3", tmp_path)
    header = "file,species,common name,lat,lon,time,recordist"
    library.ingest(table("XC129462.mp3,Certhia familiaris,Trekryper,52.7,23.8,05:10,MR", header))
    before = library.recordings()
    assert before[0].elevation_m == 170
    assert library.ingest(audio).failures == []
    assert library.recordings() == before
    library.ingest(table("XC129462.mp3,Certhia brachydactyla", "file,species"))
    assert "conflict" in library.ingest(audio).failures[0]
