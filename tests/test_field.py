import datetime as dt
import json
import os
import shutil
import subprocess
import threading
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from conftest import command, run_here, sql
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import birddb
from birddb import Context, InputError, UsageError
from birddb.audio.decoding import AudioFile
from birddb.cli import app
from birddb.detections import Detection
from birddb.reports import Relocation
from birddb.sources.lists import read_thresholds
from birddb.sources.sites import Sites
from birddb.synthesis.songs import RATE_HZ, VOICES, sing
from birddb.workflows.detecting import Detector, Hearing
from birddb.workflows.situating import Placer

A, B, C = (voice.scientific_name for voice in VOICES[:3])
OSLO = Context(latitude=59.9, longitude=10.7)


def soundscape(path, voices, seed):
    """Write faint noise in which each voice sings for 4 s, at 4 s, 16 s and so on."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.002, RATE_HZ * 12 * max(len(voices), 1)).astype(np.float32)
    for at, voice in enumerate(voices):
        song = sing(VOICES[voice], rng, duration_s=4)
        song = song - song.mean()
        samples[(12 * at + 4) * RATE_HZ :][: len(song)] += song
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(os.fsencode(path), samples, RATE_HZ)
    return path


@pytest.fixture
def season(tmp_path):
    soundscape(tmp_path / "season/north/20240501_055950.wav", [0, 1], 1)
    soundscape(tmp_path / "season/north/20240502_060000.wav", [], 2)
    soundscape(tmp_path / "season/south/20240501_060000.wav", [2], 3)
    return tmp_path / "season"


@pytest.fixture
def script(monkeypatch):
    """Replace the detector by one that hears `script.events`, and lists the files that it reads."""

    def hear(self, audio, context, *, workers=1, advance=lambda _seconds: None):
        hear.read.append(audio.path.name)
        found = [
            Detection(
                file=str(audio.path),
                start=start,
                end=end,
                scientific_name=name,
                common_name=None,
                confidence=confidence,
            )
            for name, start, end, confidence in hear.events
        ]
        return Hearing(found, [(0, audio.duration_s)])

    hear.read, hear.events = [], [(A, 1, 3, 0.9), (B, 5, 8, 0.7)]
    monkeypatch.setattr(Detector, "hear", hear)
    return hear


def detect(library, sources, **options):
    return list(library.detect_many(sources, **options))


def rows(library, table):
    return sql(library, f"SELECT count(*) FROM birddb.{table}")[0][0]


def test_one_file_and_its_samples_give_the_same_events_and_store_nothing(stocked, season):
    file = season / "north/20240501_055950.wav"
    found = stocked.detect(file)
    assert {(one.scientific_name, one.start // 12) for one in found} == {(A, 0), (B, 1)}
    assert found[0].starts_at == dt.datetime(2024, 5, 1, 5, 59, 50) + dt.timedelta(
        0, found[0].start
    )
    samples, rate_hz = soundfile.read(file, dtype="float32")
    assert stocked.detect(samples, sample_rate_hz=rate_hz, use_context=False) == [
        replace(one, file=None, site=None, starts_at=None, audio_sha256=None)
        for one in stocked.detect(file, use_context=False)
    ]
    with pytest.warns(UserWarning, match="omits: Dodo"):
        listed = stocked.detect(file, species=[VOICES[1].common_name.upper(), "Dodo"])
    assert {one.scientific_name for one in listed} == {B}
    assert rows(stocked, "runs") == 0


def test_a_batch_is_stored_once_and_told_again_without_reading_audio(stocked, season, monkeypatch):
    (season / "north/broken.wav").write_bytes(b"RIFF" + bytes(99))
    revision = sql(stocked, "SELECT revision FROM birddb.library")
    unstored = detect(stocked, season, store=False)
    assert rows(stocked, "field_recordings") == 0
    first = detect(stocked, [season, season / "south"])
    assert "broken.wav" in str(first.pop(2)) == str(unstored.pop(2))
    assert [{d.scientific_name for d in r.detections} for r in first] == [{A, B}, set(), {C}]
    assert [(r.site, r.already_done) for r in first] == [("north", 0), ("north", 0), ("south", 0)]
    found = [one for result in first for one in result.detections]
    assert all(one.evidence and os.path.isfile(one.evidence[0].recording) for one in found)
    assert [replace(one, id=None, field_recording_id=None) for one in found] == [
        one for result in unstored for one in result.detections
    ]

    (season / "north/broken.wav").unlink()
    monkeypatch.delattr(AudioFile, "_checked")
    monkeypatch.delattr(AudioFile, "file_sha256")
    assert detect(stocked, season) == [replace(result, already_done=True) for result in first]
    assert list(stocked.detections()) == found
    assert stocked.detection(found[1].id) == found[1]
    assert sql(stocked, "SELECT revision FROM birddb.library") == revision
    assert stocked.status().recordings == 42
    (only,) = stocked.runs()
    assert (only.method, only.files, only.detections) == ("texture", 3, len(found))
    assert only.hours == pytest.approx(48 / 3600, rel=0.05)


def test_moved_copied_and_retagged_files_are_not_stored_again(stocked, season, script):
    detect(stocked, season)
    moved = season.rename(season.with_name("moved"))
    shutil.copy(moved / "south/20240501_060000.wav", moved / "south/copy of 20240501_060000.wav")
    script.read.clear()
    again = detect(stocked, moved)
    assert (script.read, [r.already_done for r in again]) == ([], [True] * 4)
    assert "counted once" in again[3].notes[0]
    assert all(os.path.isfile(one.file) for one in stocked.detections())
    assert stocked.count_detections(file=moved / "south/copy of 20240501_060000.wav") == 2
    with (moved / "north/20240502_060000.wav").open("ab") as file:
        file.write(b"junk\2\0\0\0hi")
    detect(stocked, moved)
    detect(stocked, moved)
    assert script.read == ["20240502_060000.wav"]
    assert (rows(stocked, "analyses"), rows(stocked, "detections")) == (3, 6)


def test_relocating_mends_field_recordings_and_asks_for_no_new_run(stocked, season, script):
    detect(stocked, season)
    revision = stocked.revision()
    (season / "south").rename(season / "west")
    assert stocked.relocate(season) == Relocation(found=0, still_missing=0, field_found=1)
    (season / "north/20240502_060000.wav").unlink()
    archive = season.rename(season.with_name("archive"))
    result = stocked.relocate(archive)
    assert (result.still_missing, result.field_found, result.field_still_missing) == (0, 2, 1)
    assert stocked.status().roots["season"] == str(archive)
    assert all(stocked.clip(one) for one in stocked.detections(file=archive / "west"))
    assert stocked.revision() == revision


def test_a_file_that_grew_counts_once_and_another_card_at_the_same_path_counts_too(
    stocked, tmp_path, script
):
    file = soundscape(tmp_path / "card/20240501_060000.wav", [], 1)
    detect(stocked, file, site="One")
    assert "has grown" in detect(stocked, soundscape(file, [0, 0], 2), site="One")[0].notes[0]
    modified_ns = file.stat().st_mtime_ns
    os.utime(soundscape(file, [0, 0], 3), ns=(modified_ns, modified_ns))
    assert "still counted" in detect(stocked, file, site="Two")[0].notes[0]
    effort = "SELECT site, sum(effort_s) FROM effort_view GROUP BY 1 ORDER BY 1"
    assert list(stocked.sql(effort)) == [("One", 24), ("Two", 24)]


def test_two_clients_at_once_store_each_file_once(stocked, season, script):
    results = []
    clients = [
        threading.Thread(
            target=lambda: results.extend(detect(birddb.Library(stocked.url()), season))
        )
        for _ in range(2)
    ]
    for client in clients:
        client.start()
    for client in clients:
        client.join()
    assert sorted(result.already_done for result in results) == [False] * 3 + [True] * 3
    assert [rows(stocked, t) for t in ("runs", "analyses", "detections")] == [1, 3, 6]


def test_what_changes_the_events_gives_a_new_analysis_and_the_last_pass_counts(
    stocked, season, script, song
):
    def is_new(**options):
        return not detect(stocked, season / "south", **options)[0].already_done

    assert is_new()
    assert not is_new(site="Renamed")
    assert is_new(context=OSLO)
    assert is_new(use_context=False)
    assert not is_new(use_context=False, context=OSLO)
    assert is_new(min_confidence=0.123)
    assert is_new(thresholds={A: 0.95})
    assert not is_new(thresholds={VOICES[0].common_name: 0.95})
    assert not is_new()
    assert [run.latest_for for run in stocked.runs()] == [1, 0, 0, 0]
    stocked.ingest(song("more.wav"), species=A)
    assert is_new()
    assert stocked.count_detections() == stocked.count_detections(run=1) == 2

    stocked.drop_run(5)
    assert [run.latest_for for run in stocked.runs()] == [0, 0, 0, 1]
    for run_id in range(1, 5):
        stocked.drop_run(run_id)
    assert rows(stocked, "field_recordings") == rows(stocked, "detections") == 0
    with pytest.raises(InputError, match="no run 1"):
        stocked.drop_run(1)


def test_a_pass_without_place_or_time_keeps_those_that_are_known(stocked, season, script):
    detect(stocked, season / "south", site="Fen", context=replace(OSLO, timezone="UTC"))
    ((one, _),) = (result.detections for result in detect(stocked, season / "south"))
    assert (one.site, one.latitude) == ("Fen", 59.9)
    assert one.starts_at.isoformat() == "2024-05-01T08:00:01+02:00"
    detect(stocked, season / "south", context=Context(time=dt.time(7)))
    assert stocked.detection(one.id).starts_at.isoformat() == "2024-05-01T07:00:01"


@pytest.mark.parametrize(
    ("name", "moments"),
    [
        ("20240331_005956", ["2024-03-31T01:59:57+01:00", "2024-03-31T03:00:01+02:00"]),
        ("20241027_005956", ["2024-10-27T02:59:57+02:00", "2024-10-27T02:00:01+01:00"]),
        ("20240630_215956", ["2024-06-30T23:59:57+02:00", "2024-07-01T00:00:01+02:00"]),
    ],
)
def test_a_recorder_on_utc_follows_the_local_clock(stocked, tmp_path, script, name, moments):
    file = soundscape(tmp_path / f"{name}.wav", [], 1)
    (result,) = detect(stocked, file, context=replace(OSLO, timezone="UTC"))
    assert result.site == "59.900N 10.700E"
    assert [one.starts_at.isoformat() for one in result.detections] == moments
    starts = [dt.datetime.fromisoformat(moment) for moment in moments]
    assert list(
        stocked.sql("SELECT starts_at, utc_offset_min FROM detections_view ORDER BY start_s")
    ) == [(s.replace(tzinfo=None), s.utcoffset().seconds // 60) for s in starts]
    assert list(stocked.sql("SELECT day, hour, effort_s FROM effort_view ORDER BY start_s")) == [
        (start.date(), start.hour, seconds) for start, seconds in zip(starts, (4, 8), strict=True)
    ]
    assert stocked.count_detections(since=starts[1].astimezone(dt.UTC)) == 1


def test_a_utc_time_with_no_place_is_noted(stocked, tmp_path, script):
    (result,) = detect(stocked, soundscape(tmp_path / "fen/Data/20240501_060000Z.wav", [], 1))
    assert (result.site, result.detections[0].starts_at) == ("fen", None)
    assert "no local hour" in result.notes[0]


def test_reviews_outlast_reruns_and_dropped_runs(stocked, season, script):
    script.events = [(A, 1, 3, 0.9), (A, 4, 5, 0.6), (B, 5, 8, 0.7), (B, 9, 11, 0.8)]
    found = detect(stocked, season / "south")[0].detections
    stocked.review(found[0].id, "reject")
    stocked.review(found[0].id, "confirm")
    stocked.review(found[1].id, "reject")
    stocked.review(found[2].id, "relabel", species=C)
    stocked.review(found[3].id, "confirm")

    def record(**filters):
        return [
            (one.scientific_name, one.start, one.review, one.relabelled_as)
            for one in stocked.detections(**filters)
        ]

    def counted():
        query = "SELECT scientific_name, detections FROM detections_by_site WHERE detections > 0"
        return dict(stocked.sql(query))

    assert record(species=C) == record(review="relabelled") == [(B, 5, "relabelled", C)]
    assert record(review="rejected") == [(A, 4, "rejected", None)]
    assert counted() == {A: 1, B: 1, C: 1}

    script.events = [(A, 1.5, 3.5, 0.9), (A, 3.9, 5.2, 0.6), (C, 5, 7, 0.9), (A, 9, 11, 0.9)]
    detect(stocked, season / "south", min_confidence=0.123)
    assert record() == [
        (A, 1.5, "confirmed", None),
        (C, 5, "confirmed", None),
        (B, 9, "confirmed", None),
        (A, 9, None, None),
    ]
    assert [one.id for one in stocked.detections(species=B)] == [found[3].id]
    assert counted() == {A: 2, B: 1, C: 1}

    script.events = [(B, 5, 8, 0.7), (C, 5, 7, 0.9)]
    detect(stocked, season / "south", min_confidence=0.124)
    assert counted() == {A: 1, B: 1, C: 1}
    for each in stocked.runs():
        stocked.drop_run(each.id)
    assert record() == [
        (A, 1, "confirmed", None),
        (B, 5, "relabelled", C),
        (B, 9, "confirmed", None),
    ]
    sql(stocked, "UPDATE birddb.decisions SET undone_at = now() WHERE action = 'confirm'")
    assert counted() == {C: 1}


def test_filters_and_pages(stocked, season, script):
    detect(stocked, season)
    day, moment = dt.date(2024, 5, 1), dt.datetime(2024, 5, 1, 6, 0, 5)
    for filters, expected in [
        ({}, 6),
        ({"species": VOICES[0].common_name}, 3),
        ({"species": [A, B], "site": "NORTH"}, 4),
        ({"file": season / "north"}, 4),
        ({"file": "20240502_060000.wav"}, 2),
        ({"file": 1}, 2),
        ({"until": day}, 4),
        ({"since": day + dt.timedelta(1)}, 2),
        ({"since": moment, "until": day}, 1),
        ({"until": moment}, 3),
        ({"min_confidence": 0.9, "review": "unreviewed"}, 3),
        ({"review": "confirmed"}, 0),
    ]:
        assert stocked.count_detections(**filters) == expected, filters
        assert len(list(stocked.detections(**filters))) == expected
    assert [one.id for one in stocked.detections()] == [1, 2, 5, 6, 3, 4]
    assert [one.id for one in stocked.detections(order="confidence", limit=3, offset=1)] == [
        5,
        3,
        2,
    ]
    for filters in ({"species": "Dodo"}, {"site": "east"}, {"file": "nort"}, {"run": 10**12}):
        with pytest.raises(InputError):
            stocked.count_detections(**filters)
    for filters in (
        {"review": "maybe"},
        {"since": "May"},
        {"since": day + dt.timedelta(1), "until": day},
        {"limit": -1},
        {"min_confidence": 80},
    ):
        with pytest.raises(UsageError):
            list(stocked.detections(**filters))
    with pytest.raises(InputError, match="no detection"):
        stocked.detection(10**30)


def test_merging_species_carries_detections_and_reviews_even_within_a_batch(
    stocked, season, script
):
    results = stocked.detect_many(season)
    first, second = next(results).detections
    stocked.review(first.id, "relabel", species=C)
    stocked.review(second.id, "relabel", species=A)
    stocked.merge_species(A, into=C)
    assert {one.scientific_name for result in results for one in result.detections} == {B, C}
    stocked.drop_index("texture")
    assert [(d.scientific_name, d.review, d.relabelled_as) for d in stocked.detections(file=1)] == [
        (C, "confirmed", None),
        (B, "relabelled", C),
    ]


def test_a_species_that_only_the_model_knows_is_stored_and_is_no_reference(stocked, season, script):
    script.events = [("Strix aluco", 1, 2, 0.9)]
    detect(stocked, season)
    assert stocked.count_detections(species="strix aluco") == 3
    assert len(stocked.species()) == stocked.status().species == 7


def test_a_reader_detects_without_storing(stocked, season, script):
    reader = birddb.Library(stocked.create_reader("field_reader"))
    first, *others = detect(reader, season)
    assert "read-only" in first.notes[0]
    assert [(len(r.detections), r.run_id, r.notes) for r in others] == [(2, None, ())] * 2
    detect(stocked, season)
    assert len(list(reader.detections())) == 6


def test_progress_moves_within_one_file(stocked, tmp_path):
    steps = []
    library = birddb.Library(stocked.url(), progress=lambda *step: steps.append(step[1:]))
    file = soundscape(tmp_path / "long.wav", [], 1)

    def hear(self, audio, context, *, workers, advance):
        for _ in range(4):
            advance(3)
        return Hearing([], [])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Detector, "hear", hear)
        detect(library, file)
    shares = [done / total for done, total in steps]
    assert shares[:5] == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=0.01)
    assert shares[-1] == 1


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("file", "site"),
    [
        ("north_ridge/Data/a.wav", "North Ridge"),
        ("S1_20240501_060000.wav", "S1"),
        ("s1-b_20240501_060000.wav", "S1-B"),
        ("S10_20240501_060000.wav", None),
        ("S1/SMA042_20240501.wav", "Fen"),
        ("cards/7 [old]/x/a.wav", "Bog"),
        ("S1/moth-12/a.WAV", "Oak"),
        ("11/a.wav", None),
        ("1_1/a.wav", "1-1"),
    ],
)
def test_a_file_belongs_to_the_site_that_names_its_folder_or_prefix(tmp_path, file, site):
    table = "Site,Folder\nNorth Ridge,\nS1,\nS1-B,\n1-1,\ntmp,\nFen,SMA042_\n"
    table += "Bog,.\\cards\\7 [old]\\\nOak,moth-*/*.wav\n"
    sites = Sites(written(tmp_path / "sites.csv", table), [])
    for folder in (tmp_path, (tmp_path / file).parent):
        found = sites.of(tmp_path / file, folder)
        assert (found and found.name) == site


def test_a_table_of_sites_places_files_and_options_outrank_it(stocked, season, script):
    soundscape(season / "north/south_20240503_060000.wav", [], 4)
    soundscape(season / "stray.wav", [], 5)
    table = written(
        season / "sites.csv",
        "Our recorders\nSite;Lat;Long;Elevation (ft);Time zone;Habitat\n"
        "North;59,9 N;10,7 E;1000;UTC;fen\n\nSouth;-33,9;18,4;;5,5;heath\n",
    )
    stray, north, _, both, south = detect(stocked, season, sites=table)
    assert "Habitat" in stray.notes[0]
    assert (stray.site, "matches no site" in stray.notes[1]) == ("season", True)
    assert "(North, South)" in str(both)
    assert [(r.site, r.detections[0].starts_at.isoformat()) for r in (north, south)] == [
        ("North", "2024-05-01T07:59:51+02:00"),
        ("South", "2024-05-01T02:30:01+02:00"),
    ]
    given = Context(latitude=60, longitude=11, timezone="UTC+2")
    (moved,) = detect(stocked, season / "south", sites=table, site="north", context=given)
    assert list(
        stocked.sql(
            "SELECT site, latitude, elevation_m, local_time FROM field_recordings_view"
            " WHERE field_recording_id = $1",
            [moved.field_recording_id],
        )
    ) == [("North", 60, pytest.approx(304.8), dt.time(6))]


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("sites", "lat,lon\n1,2\n", "no 'site' column"),
        ("sites", "site,lat,lon\n", "lists no sites"),
        ("sites", "site,lat,lon\n,1,2\n", "line 2: the site has no name"),
        ("sites", "site,lat,lon\nA,1,2\na,3,4\n", "line 3: 'a' has an earlier row"),
        ("sites", "site,lat,lon\nA,1,5,2,5\n", "line 2: has 5 cells"),
        ("sites", "site,timezone\nA,Mars\n", "line 2: 'Mars' is not a time zone"),
        ("thresholds", f"species,threshold\n{A},80\n", "line 2: threshold '80'"),
        ("thresholds", f"species,threshold\n{A},0.8\nRising Whistler,0.7\n", "0.8 and 0.7"),
        ("thresholds", f"{A},0.8\n", "no 'threshold' column"),
        ("species", "Dodo\n", "knows none"),
        ("species", "species\n", "lists no species"),
        ("species", None, "No such file"),
    ],
)
def test_a_bad_table_is_refused_before_any_work(stocked, tmp_path, option, text, cause):
    table = tmp_path / "table.csv" if text is None else written(tmp_path / "table.csv", text)
    with pytest.raises((InputError, UsageError), match=cause):
        next(stocked.detect_many("absent.wav", **{option: table}))


def test_species_lists_in_their_usual_forms_mean_the_same(stocked, season, script):
    for text in (
        f"{A}\n{B}\n",
        f"# Ours\r\n{A}_Whistler\r\n\r\nOldname cadens_Falling Whistler\r\nDodo\r\n",
        "synthetica_ascendens\nFALLING WHISTLER",
        f"Checklist\nNo.;Common name;Scientific name\n1;Rising Whistler;\n2;;{B}\n",
        f"{A}\tRising Whistler\n{B}\tFalling Whistler\n",
    ):
        (result,) = detect(stocked, season / "south", species=written(season / "list.txt", text))
        assert any("omits: Dodo." in note for note in result.notes) == ("Dodo" in text)
    (only,) = stocked.runs()
    assert only.settings["species"] == [A, B]
    assert list(stocked.sql("SELECT scientific_name FROM detections_by_day ORDER BY 1")) == [
        (A,),
        (B,),
    ]


@given(st.integers(0, 100), st.sampled_from(["{0}%", "{0} %", "{1}", "{1:.3f}"]), st.booleans())
def test_a_threshold_reads_the_same_however_it_is_written(tmp_path_factory, percent, form, comma):
    cell = form.format(percent, percent / 100).replace(".", ",."[comma])
    table = written(
        tmp_path_factory.getbasetemp() / "t.csv", f"Species;Threshold\n{A};{cell}\nB;\n"
    )
    assert read_thresholds(table, []) == [((A,), percent / 100)]


def test_the_commands(stocked, season, script, tmp_path):
    def cli(*arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "--db", stocked.url()])
        assert isinstance(done.exception, SystemExit | None), done.exception
        return done

    written(season / "bad.wav", "not audio")
    outputs = "--clips", tmp_path / "clips", "--plot", tmp_path / "plots"
    done = cli("detect", season, "--timezone", "UTC", "--format", "json", *outputs)
    assert (done.exit_code, len(done.stdout.splitlines())) == (1, 6)
    first = json.loads(done.stdout.splitlines()[0])
    assert first.keys() >= {"file", "start", "end", "scientific_name", "confidence"}
    assert "6 detections of 2 species in 3 files (48 s)." in done.stderr
    assert "1 file failed" in done.stderr
    assert len(list(tmp_path.glob("clips/*/*.wav"))) == 6
    assert len(list(tmp_path.glob("plots/**/*.png"))) >= 3

    done = cli("detect", season / "north", "--site", "Fen", "--species", A, "--no-skip")
    assert (done.exit_code, "Stored in run 2" in done.stderr) == (0, True)
    chosen = "--site", "fen", "--since", "2024-05-01 06:00", "--order", "confidence", "--limit", 1
    done = cli("detections", *chosen, "--format", "json", "--clips", tmp_path / "best")
    assert json.loads(done.stdout)["starts_at"] == "2024-05-02T06:00:01"
    assert len(list(tmp_path.glob("best/*/*.wav"))) == 1
    assert "1 species, no skip" in cli("runs").stdout
    dropped = cli("runs", "--drop", 2, "--format", "json")
    assert json.loads(dropped.stdout)["latest_for"] == 3
    assert "Dropped run 2, with its" in dropped.stderr


def test_a_killed_batch_goes_on_where_it_stopped(stocked, tmp_path):
    for seed in range(24):
        soundscape(tmp_path / f"{seed:02}.wav", [seed % 3], seed)
    arguments = "detect", tmp_path, "--format", "json", "--db", stocked.url()
    with subprocess.Popen(command(*arguments), stdout=subprocess.PIPE) as killed:
        first = killed.stdout.readline().decode()
        killed.kill()
    stored = rows(stocked, "analyses")
    assert 0 < stored < 24
    done = run_here(*arguments)
    assert (done.returncode, done.stdout.startswith(first)) == (0, True)
    assert "done already" in done.stderr
    assert rows(stocked, "analyses") == 24
    printed = [json.loads(line) for line in done.stdout.splitlines()]
    assert [one["id"] for one in printed] == [one.id for one in stocked.detections()]
    assert [(one["file"], one["start"]) for one in printed] == [
        (one.file, one.start)
        for result in stocked.detect_many(tmp_path, store=False)
        for one in result.detections
    ]


@pytest.mark.parametrize("headings", ["Latitude (N),Longitude (E)", "lat_dd,lon_dd", "y,x"])
def test_a_sites_position_is_read_or_its_table_is_blamed(tmp_path, headings):
    table = tmp_path / "sites.csv"
    table.write_text(f"site,{headings},timezone\nnorth,59.9,10.7,UTC\n")
    file = soundscape(tmp_path / "north/20240501_040000.wav", [], 1)
    placed = Placer(None, None, Sites(table, [])).place(file, file.parent)
    if headings == "y,x":
        assert placed.notes[0].endswith(f"a latitude and a longitude in {table}.")
    else:
        assert placed.whereabouts(12).local_time == dt.time(6)


def test_a_clip_is_never_cut_from_another_card_at_the_same_path(stocked, tmp_path, script):
    file = soundscape(tmp_path / "card/1.wav", [0], 1)
    ((event, _),) = (result.detections for result in detect(stocked, file))
    clip = stocked.clip(event)
    os.utime(file, (0, 0))
    assert stocked.clip(event) == clip
    stocked.review(event.id, "relabel", species=C)
    assert stocked.detection(event.id).relabelled_common_name == VOICES[2].common_name
    soundscape(file, [1], 2)
    with pytest.raises(birddb.InputError, match="no longer holds"):
        stocked.clip(event)
    (refusal,) = stocked.save_clips([event], tmp_path / "clips")
    assert "no longer holds" in str(refusal)
