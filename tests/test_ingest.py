import datetime as dt
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from conftest import assert_buckets_hold_each_code_once, best, command, sql

import birddb
from birddb import Context, InputError

pytestmark = pytest.mark.usefixtures("quick_fits")


def table(folder, *rows, header="file,species"):
    (folder / "t.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return folder / "t.csv"


def labels(library):
    return {os.path.basename(r.path): r.scientific_name for r in library.recordings()}


def index_id(library):
    return sql(library, "SELECT id FROM birddb.indexes")


def test_a_table_is_stored_for_analysts(library, song, tmp_path):
    path = song("a.wav")
    header = "file,species,common_name,also,lat,lon,elevation,date,time,recordist,site"
    row = "a.wav,Turdus merula,Blackbird,Parus major;turdus merula,0,0,0,2020-05-03,6:05,O'Neil,X"
    assert library.ingest(table(tmp_path, row, header=header)).added == 1
    assert sql(
        library,
        "SELECT path, scientific_name, common_name, background_species, latitude, longitude,"
        " elevation_m, recorded_on, local_time, recordist, duration_s, original->>'site'"
        " FROM birddb.recordings_view",
    ) == [
        (
            str(path),
            "Turdus merula",
            "Blackbird",
            ["Parus major"],
            0,
            0,
            0,
            dt.date(2020, 5, 3),
            dt.time(6, 5),
            "O'Neil",
            3,
            "X",
        )
    ]
    assert [c.scientific_name for c in library.identify(path).candidates] == ["Turdus merula"]


def test_a_second_run_changes_nothing(stocked, collection):
    before = stocked.recordings(), index_id(stocked)
    report = stocked.ingest(collection / "reference.csv")
    assert (report.added, report.updated, report.unchanged, report.failures) == (0, 0, 42, [])
    assert (stocked.recordings(), index_id(stocked)) == before
    assert_buckets_hold_each_code_once(stocked)


def test_a_new_species_is_found_as_soon_as_ingest_returns(stocked, collection, song):
    query = collection / "queries/querula-1.flac"
    assert best(stocked, query) != "Newcomer"
    before = index_id(stocked)
    stocked.ingest(song("new.wav", voice=7), species="Newcomer")
    assert best(stocked, query) == "Newcomer"
    assert index_id(stocked) == before


def test_corrections_are_taken_over_and_silence_changes_nothing(library, song, tmp_path):
    path = song("a.wav")
    header = "file,species,elevation,recordist"
    library.ingest(table(tmp_path, "a.wav,Wren,10,Ann", header=header))
    assert library.ingest(table(tmp_path, "a.wav,Robin,,Bo", header=header)).updated == 1
    library.ingest(table(tmp_path, "a.wav,ROBIN"))
    (recording,) = library.recordings()
    assert (recording.scientific_name, recording.elevation_m, recording.recordist) == (
        "Robin",
        None,
        "Bo",
    )
    assert best(library, path) == "Robin"


def test_a_relabel_and_a_removal_outrank_the_table(library, song, tmp_path):
    a, b, _ = song("a.wav", 0), song("b.wav", 1), song("c.wav", 2)
    rows = ["a.wav,Wren,1", "b.wav,Robin,1", "c.wav,Tit,1"]
    library.ingest(table(tmp_path, *rows, header="file,species,alt"))
    library.relabel(a, species="Dunnock")
    library.remove("b.wav")
    report = library.ingest(
        table(tmp_path, *(row + "0" for row in rows), header="file,species,alt")
    )
    assert (report.added, report.still_removed, report.failures) == (0, 1, [])
    assert labels(library) == {"a.wav": "Dunnock", "c.wav": "Tit"}
    assert library.recordings("dunnock")[0].elevation_m == 10
    assert {c.scientific_name for c in library.identify(b).candidates} == {"Dunnock", "Tit"}


def test_a_moved_and_retagged_file_is_the_same_recording(library, song, tmp_path):
    old = song("old/a.wav")
    library.ingest(old, species="Wren")
    samples, rate_hz = soundfile.read(old, dtype="int16")
    soundfile.write(tmp_path / "b.flac", samples, rate_hz)
    old.unlink()
    report = library.ingest(tmp_path / "b.flac", species="Wren")
    assert (report.added, report.updated, labels(library)) == (0, 1, {"b.flac": "Wren"})


def test_moving_a_file_to_another_species_folder_corrects_it(library, song, tmp_path):
    path, _ = song("birds/Wren/a.wav"), song("birds/Robin/b.wav", 1)
    library.ingest(tmp_path / "birds")
    path.rename(tmp_path / "birds/Robin/a.wav")
    library.ingest(tmp_path / "birds")
    assert labels(library) == {"a.wav": "Robin", "b.wav": "Robin"}


def test_ingesting_one_species_folder_does_not_relabel_it_by_year(library, song, tmp_path):
    song("birds/Wren/2024/a.wav")
    library.ingest(tmp_path / "birds")
    assert "conflict" in library.ingest(tmp_path / "birds/Wren").failures[0]
    assert labels(library) == {"a.wav": "Wren"}


def test_a_common_name_means_its_species_and_never_replaces_it(library, song, tmp_path):
    library.ingest(song("a.wav"), species="Cuculus canorus", common_name="Cuckoo")
    library.ingest(song("b.wav"), species="Parus major")
    song("c.wav")
    rows = "a.wav,Cuckoo", "b.wav,Great Tit", "c.wav,CUCKOO"
    (failure,) = library.ingest(table(tmp_path, *rows, header="file,common_name")).failures
    assert "b.wav: conflict" in failure
    assert list(labels(library).values()) == ["Cuculus canorus", "Parus major", "Cuculus canorus"]
    assert library.relabel(np.int64(2), species="cuckoo")[0].scientific_name == "Cuculus canorus"


def test_a_narrower_table_keeps_the_other_columns(library, song, tmp_path):
    song("a.wav")
    library.ingest(table(tmp_path, "a.wav,Wren,7,x", header="file,species,site,remark"))
    library.ingest(table(tmp_path, "a.wav,Wren,", header="file,species,remark"))
    original = {"file": "a.wav", "species": "Wren", "site": "7"}
    assert sql(library, "SELECT original FROM birddb.recordings_view") == [(original,)]


@pytest.mark.parametrize(
    ("row", "given"),
    [("52.1,5.2,03:00", {"timezone": "UTC"}), (",,03:00Z", {"latitude": 52.1, "longitude": 5.2})],
)
def test_a_table_and_options_together_give_the_local_time(library, song, tmp_path, row, given):
    song("a.wav")
    path = table(tmp_path, f"a.wav,Wren,2024-06-01,{row}", header="file,species,date,lat,lon,time")
    assert library.ingest(path, context=Context(**given)).notes == []
    assert library.recordings()[0].local_time == dt.time(5)


def test_a_folders_name_does_not_overrule_a_table(library, song, tmp_path):
    song("sites/north/a.wav")
    library.ingest(table(tmp_path, "sites/north/a.wav,Wren"))
    assert "conflict" in library.ingest(tmp_path / "sites").failures[0]
    assert labels(library) == {"a.wav": "Wren"}


@pytest.mark.parametrize("order", [1, -1])
def test_the_same_audio_under_two_species_is_a_conflict(library, song, tmp_path, order):
    for name in ("b.wav", "c.wav"):
        shutil.copy(song("a.wav") if name == "b.wav" else tmp_path / "a.wav", tmp_path / name)
    rows = ["a.wav,Wren", "b.wav,Robin", "c.wav,wren"]
    for report in (
        library.ingest(table(tmp_path, *rows)),
        library.ingest(table(tmp_path, *rows[::order])),
    ):
        (failure,) = report.failures
        assert all(word in failure for word in ("b.wav", "conflict", "Robin", "line 3"))
        assert (report.duplicates, labels(library)) == (1, {"a.wav": "Wren"})


def test_new_audio_under_an_old_name_loses_nothing(library, song):
    library.ingest(song("a.wav", 0), species="Wren")
    report = library.ingest(song("a.wav", 1), species="Robin")
    assert "birddb remove 1" in report.notes[0]
    assert [r.scientific_name for r in library.recordings()] == ["Wren", "Robin"]
    assert [r.id for r in library.recordings(missing=True)] == [1]
    with pytest.raises(InputError, match="any of recordings 1, 2"):
        library.remove("a.wav")


def test_bad_files_cost_no_others(library, song, tmp_path):
    (
        song("in/good.wav"),
        song("in/'; DROP TABLE x; %s [é].wav", 1),
        song(os.fsdecode(b"in/\xff.wav")),
    )
    (tmp_path / "in/text.mp3").write_text("not audio")
    (tmp_path / "in/cut.flac").write_bytes(song("whole.flac").read_bytes()[:20_000])
    soundfile.write(tmp_path / "in/silent.wav", np.zeros(24_000), 24_000)
    report = library.ingest(tmp_path / "in", tmp_path / "gone.wav", species="Wren")
    assert report.added == 4
    for name in ("text.mp3", "gone.wav", "\udcff.wav"):
        assert sum(name in failure for failure in report.failures) == 1
    assert sum("silent.wav: added, but nothing" in note for note in report.notes) == 1
    assert sum("cut.flac: " in note and "added, but" not in note for note in report.notes) == 1


def test_options_give_the_metadata(library, song):
    context = Context(
        latitude=59.9, longitude=10.7, date=dt.date(2024, 7, 1), time=dt.time(4), timezone="UTC"
    )
    library.ingest(
        song("a.wav"), species="Pica pica", common_name="Magpie", recordist="Ann", context=context
    )
    (found,) = library.recordings("magpie")
    assert (found.latitude, found.local_time, found.recordist) == (59.9, dt.time(6), "Ann")


def test_a_library_grown_from_one_file_refits_itself(library, collection):
    for path in sorted((collection / "reference").glob("*-[123].flac")):
        library.ingest(path, species="Synthetica " + path.name.split("-")[0])
    assert library.indexes()[0].fitted_for >= 21 / 1.5
    assert library.evaluate(collection / "queries.csv").top1 == 1
    assert_buckets_hold_each_code_once(library)


def test_audio_that_moved_away_keeps_its_index_until_it_is_found(
    library, song, tmp_path, monkeypatch
):
    song("old/Wren/a.wav", 0), song("old/Robin/b.wav", 1)
    library.ingest(tmp_path / "old")
    before = index_id(library)
    (tmp_path / "old").rename(tmp_path / "elsewhere")

    report = library.ingest(song("new/c.wav", 2), song("new/d.wav", 2), species="Tit")
    assert "old texture index is kept" in report.notes[0]
    assert (report.failures, library.status().missing_audio) == ([], 2)
    with pytest.raises(InputError, match="is kept"):
        library.build_index()
    with pytest.raises(InputError, match="--force"):
        library.drop_index("texture")
    assert index_id(library) == before
    assert [best(library, song("q.wav", voice)) for voice in range(3)] == ["Wren", "Robin", "Tit"]

    monkeypatch.setenv("BIRDDB_ROOTS", f"old={tmp_path / 'elsewhere'}")
    assert library.status().missing_audio == 0
    monkeypatch.delenv("BIRDDB_ROOTS")
    report = library.ingest(tmp_path / "elsewhere")
    assert (report.added, report.updated, report.notes) == (0, 2, [])
    assert index_id(library) != before


def test_answers_say_when_the_index_lacks_recordings(library, song):
    path = song("a.wav")
    library.ingest(path, species="Wren")
    path.unlink()
    library.drop_index("texture", force=True)
    assert "lacks 1 of" in library.ingest(song("b.wav", 1), species="Robin").notes[0]
    assert "lacks 1 of" in library.identify(song("q.wav")).note


def test_a_refit_notices_other_audio_of_the_same_size_and_time(library, song):
    path = song("a.wav", 0)
    library.ingest(path, species="Wren")
    status = path.stat()
    os.utime(song("a.wav", 1), ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(InputError, match="no longer holds the audio"):
        library.build_index()


def test_removal_can_be_undone_before_or_after_compaction_and_refit(stocked, collection):
    query = collection / "queries/cadens-1.flac"
    before = stocked.identify(query)
    ids = [recording.id for recording in stocked.recordings()]
    stocked.remove(ids[6])
    stocked.remove(ids[6], undo=True)
    assert stocked.identify(query) == before

    for rebuild in (lambda: None, stocked.build_index):
        stocked.remove(*ids[:18])
        rebuild()
        assert best(stocked, query) != "Synthetica cadens"
        ((size,),) = sql(stocked, "SELECT sum(length(entries)) FROM birddb.buckets")
        assert size == 40 * stocked.indexes()[0].codes
        stocked.remove(*ids[:18], undo=True)
        assert best(stocked, query) == "Synthetica cadens"
        assert_buckets_hold_each_code_once(stocked)


def test_an_unknown_recording_changes_none(stocked):
    with pytest.raises(InputError, match="not in the library"):
        stocked.remove(1, 10**20)
    assert stocked.status().recordings == 42


def test_a_killed_ingest_resumes(library, song, tmp_path):
    for number in range(400):
        song(f"birds/Voice {number % 8}/{number}.wav", number % 8, duration_s=2)
    with subprocess.Popen(command("ingest", tmp_path / "birds", "--db", library.url())) as first:
        while first.poll() is None and not sql(library, "SELECT 1 FROM birddb.recordings LIMIT 1"):
            time.sleep(0.005)
        first.send_signal(signal.SIGKILL)
    assert first.returncode == -signal.SIGKILL
    assert best(library, song("q.wav", 0)) == "Voice 0"

    report = library.ingest(tmp_path / "birds")
    assert report.unchanged > 0
    assert (report.added + report.unchanged, library.status().recordings) == (400, 400)
    assert library.indexes()[0].buckets > 1
    assert_buckets_hold_each_code_once(library)


def test_ingests_a_rebuild_and_queries_at_once(stocked, collection, song, tmp_path):
    for number in range(40):
        song(f"more/Voice {number % 4}/{number}.wav", number % 4)
    query = collection / "queries/gravis-1.flac"
    with ThreadPoolExecutor(4) as pool:
        ingests = [
            pool.submit(birddb.Library(stocked.url()).ingest, tmp_path / "more") for _ in "ab"
        ]
        rebuild = pool.submit(birddb.Library(stocked.url()).build_index)
        while not all(job.done() for job in (*ingests, rebuild)):
            assert best(stocked, query) == "Synthetica gravis"
    rebuild.result()
    assert sum(job.result().added for job in ingests) == 40
    assert_buckets_hold_each_code_once(stocked)


def test_a_rebuild_catches_up_with_what_is_committed_meanwhile(stocked, song):
    def meanwhile(stage, done, total):
        if (stage, done, total) == ("Encoding the library", 5, 42):
            stocked.ingest(song("new.wav", voice=7), species="Newcomer")
            stocked.remove(1)

    birddb.Library(stocked.url(), progress=meanwhile).build_index()
    assert best(stocked, song("q.wav", voice=7)) == "Newcomer"
    assert_buckets_hold_each_code_once(stocked)
