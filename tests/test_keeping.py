import contextlib
import json
import os
import shutil
import stat
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import assert_buckets_hold_each_code_once, best, run_here, sql
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from birddb import BirddbError, Context, InputError, Library
from birddb.db import database, embedded, programs, store
from birddb.db.shipped import schema_versions
from birddb.synthesis.songs import RATE_HZ, VOICES, sing

NEW = VOICES[7].scientific_name


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("BIRDDB_HOME", str(tmp_path / "home"))
    return store.cache()


@pytest.fixture
def answers(collection):
    queries = sorted(collection.glob("queries/*-1.flac"))[::2]

    def of(library):
        here = Context(latitude=48, longitude=11)
        return list(library.identify_many(queries, context=here))

    return of


@pytest.fixture
def saved(stocked, tmp_path):
    stocked.backup(tmp_path / "birds.zip")
    return tmp_path / "birds.zip"


def contents(library):
    """Every row of every table, but for the revision. Summaries count, stored yet or not."""
    tables = sql(library, "SELECT tablename FROM pg_tables WHERE schemaname = 'birddb'")
    names = {*tables, ("index_pages",)} - {("summaries",)}
    rows = "SELECT md5((to_jsonb(t) - 'revision')::text) FROM birddb.{} t"
    return {name: sorted(sql(library, rows.format(name))) for (name,) in names}


def rewritten(path, change):
    """Copy a backup, with a change to its manifest or its members."""
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    with zipfile.ZipFile(path.with_name("changed.zip"), "w") as new:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            new.writestr(name, content)
    return path.with_name("changed.zip")


def test_a_library_moves_to_debians_server_and_back_with_the_same_answers(
    stocked,
    system_server,
    bare_url,
    song,
    answers,
    cache,
    collection,
    tmp_path,
):
    stocked.add_reference(song("lesson.wav", 7), species=NEW, end_s=2)
    list(stocked.detect_many(collection / "queries/gravis-1.flac", min_confidence=0))
    stocked.review(next(iter(stocked.detections())).id, "confirm")
    stocked.remove(1)
    stocked.prune()
    admin = system_server("admin")
    sql(admin, "CREATE ROLE ann LOGIN PASSWORD 'hunter2'")
    sql(admin, "CREATE SCHEMA birddb AUTHORIZATION ann")
    shared, back = Library(system_server("ann")), Library(bare_url)

    made = stocked.backup(tmp_path / "out.zip")
    assert stat.S_IMODE(os.stat(made.file).st_mode) == 0o600
    assert all(made.rows[name] for name in ("stored_audio", "detections", "decisions"))
    assert shared.restore(made.file) == made
    shared.restore(made.file, replace=True)
    back.restore(shared.backup(tmp_path / "back.zip").file)
    expected = answers(stocked)
    for library in (shared, back):
        shutil.rmtree(cache)
        assert answers(library) == expected
        assert (library.check().damage, library.status().missing_audio) == ((), 0)
    assert contents(back) == contents(stocked)
    assert shared.add_reference(song("more.wav", 7), species=NEW).recording_id == 44


def test_a_backup_is_one_state_though_others_write(stocked, library, song, tmp_path):
    before = contents(stocked)

    def meddle(_stage, done, _total):
        if done == 2:
            stocked.add_reference(song("late.wav", 7), species=NEW)

    Library(stocked.url(), progress=meddle).backup(tmp_path / "birds.zip")
    library.restore(tmp_path / "birds.zip")
    assert contents(library) == before != contents(stocked)


def test_a_backup_overwrites_only_when_told_and_when_whole(stocked, saved, bare_url):
    def fail(*_):
        raise OSError(28, "No space left on device")

    content = saved.read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        stocked.backup(saved)
    with pytest.raises(InputError, match="No space left"):
        Library(stocked.url(), progress=fail).backup(saved, overwrite=True)
    with pytest.raises(BirddbError, match="no library to back up"):
        Library(bare_url).backup(saved, overwrite=True)
    with pytest.raises(InputError, match="not a regular file"):
        stocked.backup(saved.parent, overwrite=True)
    assert (list(saved.parent.iterdir()), saved.read_bytes()) == ([saved], content)
    assert stocked.backup(saved, overwrite=True).rows["recordings"] == 42


def test_replacing_is_explicit_and_is_seen_by_warm_clients_and_readers(stocked, saved, collection):
    query = collection / "queries/gravis-1.flac"
    stocked.rename_species("Synthetica gravis", "Nova gravis")
    reader = Library(stocked.create_reader("keeper"))
    assert best(reader, query) == "Nova gravis"
    with pytest.raises(BirddbError, match=r"not empty.*--replace"):
        stocked.restore(saved)
    sql(stocked, "CREATE VIEW public.mine AS TABLE birddb.recordings_view")
    with pytest.raises(BirddbError, match=r"view public\.mine"):
        stocked.restore(saved, replace=True)
    sql(stocked, "DROP VIEW public.mine")
    stocked.restore(saved, replace=True)
    assert best(reader, query) == "Synthetica gravis"

    stocked.restore(reader.backup(saved, overwrite=True).file, replace=True)
    assert stocked.ingest(query, species="Synthetica gravis").added == 1


def test_a_restore_does_not_cut_into_another_job(stocked, saved, monkeypatch):
    monkeypatch.setattr(database, "_PATIENCE_S", 0.1)
    with (
        contextlib.closing(stocked.sql("TABLE recordings_view")),
        pytest.raises(BirddbError, match="middle of a job"),
    ):
        stocked.restore(saved, replace=True)


def test_bad_files_are_explained_and_change_nothing(stocked, saved, tmp_path):
    stocked.remove(1)
    before, content = contents(stocked), saved.read_bytes()

    def refused(file, message):
        if isinstance(file, bytes):
            (tmp_path / "bad.zip").write_bytes(file)
        with pytest.raises(InputError, match=message):
            stocked.restore(tmp_path / "bad.zip" if isinstance(file, bytes) else file, replace=True)

    refused(tmp_path / "gone.zip", "No such file")
    refused(b"PGDMP", "not a birddb backup")
    refused(Path(__file__).parent / "data/library-0002.zip", "not a birddb backup")
    refused(content[:-1000], "cut short or damaged")
    at = content.index(b"tables/buckets.copy") + 5_000
    refused(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :], "cut short or damaged")
    for change, message in (
        (lambda m, _: m.update(schema="9999"), "newer birddb"),
        (lambda m, _: m.update(sequences={"labels_id_seq": "1); SELECT (1"}), "manifest"),
        (lambda m, _: m["columns"]["labels"].update({"id) FROM STDIN; --": "text"}), "labels is"),
        (lambda m, _: m["rows"].update(labels=1), "number of rows"),
        (lambda _, files: files.pop("tables/spans.copy"), "damaged"),
        (lambda _, files: files.update({"tables/spans.copy": b"\\.\nSELECT 1;"}), "damaged"),
    ):
        refused(rewritten(saved, change), message)
    assert contents(stocked) == before


def test_an_older_schema_is_backed_up_as_it_is_and_restored_to_todays(
    released,
    library,
    song,
    tmp_path,
):
    sql(released, "CREATE TABLE birddb.mine AS SELECT 1 AS id")
    file = tmp_path / "old.zip"
    assert "35 recordings" in run_here("db", "backup", file, "--db", released).stderr
    done = run_here("db", "restore", file, "--db", library.url())
    assert (done.returncode, "not restored: mine" in done.stderr) == (0, True)
    old = Library(released)
    assert old.upgrade() == ("0002", schema_versions()[-1])
    query = song("query.wav", 2)
    assert library.identify(query) == old.identify(query)
    assert library.check().damage == ()


def test_a_folder_of_another_major_version_is_copied_across(saved, stocked, answers, tmp_path):
    found = [
        p for p in Path("/usr/lib/postgresql").glob("*/bin") if p.parent.name != embedded.MAJOR
    ]
    if not found:
        pytest.skip("Debian's postgresql package is not installed")
    library = Library(home=tmp_path / "my birds")
    server = library._database.server
    server.data.mkdir(mode=0o700, parents=True)
    options = "-N", "-U", "birddb", "-E", "UTF8", "-A", "trust"
    programs.run_program("initdb", server.data, *options, programs=found[0])
    with (server.data / "postgresql.conf").open("a") as settings:
        settings.write(embedded._SETTINGS)
    try:
        with server._control() as alive:
            server._launch(alive, "5432", found[0])
        library.restore(saved)
        library.stop()

        with pytest.raises(BirddbError, match=f"PostgreSQL {found[0].parent.name}.*db upgrade"):
            library.status()
        with pytest.raises(BirddbError, match=r"apt install.*--programs"):
            library.upgrade(programs=tmp_path)
        library.upgrade()
        assert sql(library, "SHOW server_version")[0][0].startswith(embedded.MAJOR)
        assert answers(library) == answers(stocked)
    finally:
        library.stop()
    (kept,) = server.folder.glob("data-*")
    assert (kept / "PG_VERSION").read_text().strip() == found[0].parent.name


ONE_BUCKET = "WHERE ctid = (SELECT ctid FROM birddb.buckets ORDER BY length(entries) DESC LIMIT 1)"
SHORTENED = "entries = substr(entries, 2)"
FLIPPED = "entries = set_bit(entries, 3, 1 - get_bit(entries, 3))"


@pytest.mark.usefixtures("quick_fits")
def test_each_kind_of_damage_is_found_and_repaired_to_the_same_answers(stocked, song, answers):
    path = song("lesson.wav", 7)
    stocked.add_reference(path, species=NEW, end_s=2)
    stocked.add_reference(path, species="Synthetica cadens", start_s=1)
    duet = np.concatenate([sing(voice, np.random.default_rng(3)) for voice in VOICES[:2]])
    stocked.add_reference(duet, sample_rate_hz=RATE_HZ, species=VOICES[0].scientific_name)
    stocked.remove(*range(13, 43))
    stocked.build_index("mfcc", default=True)
    stocked.drop_index("texture")
    assert sum(species.pruned for species in stocked.prune())
    stocked.remove(2)
    sound, expected = stocked.check(), answers(stocked)
    assert (sound.damage, sound.stored_files, sound.codes > 1_000) == ((), 2, True)
    assert stocked.indexes()[0].buckets > 1
    for part, harm in (
        ("buckets", f"DELETE FROM birddb.buckets {ONE_BUCKET}"),
        ("buckets", f"UPDATE birddb.buckets SET entries = entries || entries {ONE_BUCKET}"),
        ("buckets", f"UPDATE birddb.buckets SET {SHORTENED} {ONE_BUCKET}"),
        ("buckets", f"UPDATE birddb.buckets SET prefix = prefix # 1, segment = 99 {ONE_BUCKET}"),
        ("codes", f"UPDATE birddb.buckets SET {FLIPPED} {ONE_BUCKET}"),
        ("codes", f"UPDATE birddb.code_pieces SET {FLIPPED} WHERE recording_id = 9"),
        ("codes", f"UPDATE birddb.code_pieces SET {SHORTENED} WHERE recording_id = 43"),
        ("codes", "UPDATE birddb.supports SET support = '' WHERE recording_id = 9"),
        ("codes", "UPDATE birddb.codes SET kept = kept + 1 WHERE recording_id = 44"),
        ("spans", "UPDATE birddb.span_codes SET count = 0"),
        ("sightings", "UPDATE birddb.sightings SET x = NULL WHERE recording_id = 9"),
        ("sightings", "DELETE FROM birddb.sightings WHERE recording_id = 3"),
        ("store", "UPDATE birddb.stored_audio SET content = substr(content, 2)"),
    ):
        sql(stocked, harm)
        report = stocked.check(repair=True)
        assert (part in {d.part for d in report.repaired}, report.damage) == (True, ()), harm
    assert [a.candidates[0].score for a in answers(stocked)] == [
        a.candidates[0].score for a in expected
    ]
    assert_buckets_hold_each_code_once(stocked, "mfcc")


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(table=st.sampled_from(["code_pieces", "buckets"]), bit=st.integers(0, 1 << 20))
def test_any_flipped_bit_is_found(stocked, table, bit):
    at = f"{bit} % (8 * length(entries))"
    flip = (
        f"UPDATE birddb.{table} SET entries = set_bit(entries, {at}, 1 - get_bit(entries, {at}))"
        f" WHERE piece = 0 AND {'prefix = 0' if table == 'buckets' else 'recording_id = 5'}"
    )
    sql(stocked, flip)
    found = stocked.check().damage
    sql(stocked, flip)
    assert found


@pytest.mark.usefixtures("quick_fits")
def test_lost_codes_and_unreadable_arrays_are_made_again(stocked):
    stocked.build_index("forest")
    for harm in (
        "DELETE FROM birddb.codes WHERE recording_id = 42",
        "DELETE FROM birddb.code_pieces WHERE recording_id = 3",
        "UPDATE birddb.indexes SET arrays = substr(arrays, 1, 99) WHERE method = 'texture'",
    ):
        sql(stocked, harm)
        report = stocked.check(repair=True)
        assert (len(report.repaired) > 0, report.damage) == (True, ()), harm
        assert_buckets_hold_each_code_once(stocked)


def test_damage_that_needs_lost_audio_is_left_until_that_is_settled(stocked, song, cache):
    path = song("lesson.wav", 7)
    stocked.add_reference(path, species=NEW)
    shutil.rmtree(cache)
    sql(stocked, "DELETE FROM birddb.stored_audio")
    sql(stocked, "DELETE FROM birddb.code_pieces WHERE recording_id = 43")
    before = contents(stocked)
    done = run_here("check", "--repair", "--format=json", "--db", stocked.url())
    left = [(d["part"], d["recording_ids"]) for d in json.loads(done.stdout)["damage"]]
    assert (done.returncode, left) == (1, [("codes", [43]), ("store", [43])])
    assert "add the same file again" in done.stderr
    assert contents(stocked) == before

    stocked.add_reference(path, species=NEW)
    done = run_here("check", "--repair", "--db", stocked.url())
    assert (done.returncode, done.stdout.endswith("all is sound.\n")) == (0, True)
