import datetime as dt
import json
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import assert_buckets_hold_each_code_once, best, run_here, sql
from hypothesis import given
from hypothesis import strategies as st

from birddb import Context, InputError, Library, Span, UsageError
from birddb.db import store
from birddb.detections import Detection
from birddb.synthesis.songs import RATE_HZ, VOICES, sing
from birddb.workflows.detecting import Detector, Hearing
from birddb.workflows.uploads import upload_name

NEW, RISING, FALLING = (VOICES[at].scientific_name for at in (7, 0, 1))


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("BIRDDB_HOME", str(tmp_path / "home"))
    return store.cache()


@pytest.fixture
def night(stocked, tmp_path, monkeypatch):
    """A field recording in which detections 1 and 2, both of RISING, are really of NEW."""
    rng = np.random.default_rng(5)
    samples = rng.normal(0, 0.003, 60 * RATE_HZ)
    for at_s in (20, 45):
        samples[at_s * RATE_HZ :][: 4 * RATE_HZ] += sing(VOICES[7], rng, duration_s=4)
    path = tmp_path / "field/night.wav"
    path.parent.mkdir()
    soundfile.write(path, samples, RATE_HZ)
    event = {"file": str(path), "scientific_name": RISING, "common_name": None, "confidence": 0.6}
    events = [Detection(start=at_s, end=at_s + 3.5, **event) for at_s in (20.5, 45)]
    monkeypatch.setattr(Detector, "hear", lambda *_, **__: Hearing(events, [(0, 60)]))
    start = Context(latitude=-3, longitude=37, date=dt.date(2024, 5, 3), time=dt.time(23, 59, 55))
    list(stocked.detect_many(path, context=start))
    return path


def recording(library, key):
    (found,) = (r for r in library.recordings() + library.recordings(removed=True) if r.id == key)
    return found


def revision(library):
    return sql(library, "SELECT revision FROM birddb.library")[0][0]


def test_an_upload_counts_at_once_and_outlives_its_file_and_the_cache(
    stocked, song, collection, cache, monkeypatch, tmp_path
):
    query, lesson = collection / "queries/querula-1.flac", song("lesson.wav", 7, duration_s=25)
    content = lesson.read_bytes()
    assert len(content) > store.PART_BYTES
    assert best(stocked, query) != NEW
    made = stocked.add_reference(lesson, species=NEW, recordist="Ann", licence="CC0", by="bo")
    assert (made.action, made.file, made.made_by) == ("add", "lesson.wav", "bo")
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    lesson.unlink()
    shutil.rmtree(cache)

    (evidence, *_) = stocked.identify(query).candidates[0].evidence
    assert (evidence.recording_id, evidence.recordist) == (made.recording_id, "Ann")
    Path(evidence.recording).write_bytes(b"scribbled on")
    assert Path(recording(stocked, made.recording_id).path).read_bytes() == content

    monkeypatch.setenv("BIRDDB_HOME", str(tmp_path / "another machine"))
    other = Library(stocked.url())
    assert other.build_index().recordings == 43
    assert (other.status().missing_audio, best(other, query)) == (0, NEW)
    ((path,),) = sql(other, "SELECT path FROM birddb.recordings_view WHERE recordist = 'Ann'")
    assert path.startswith("birddb:store/")
    assert path.endswith("/lesson.wav")


def test_bytes_and_samples_start_a_library_with_their_place_time_and_seconds(library, song):
    first = library.add_reference(
        song("a.wav").read_bytes(),
        species=RISING,
        name="../../20240503_040000Z.wav",
        context=Context(latitude=52, longitude=5),
    )
    kept = recording(library, first.recording_id)
    assert (kept.recorded_on, kept.local_time) == (dt.date(2024, 5, 3), dt.time(6))
    samples = sing(VOICES[1], np.random.default_rng(1))
    second = library.add_reference(samples, sample_rate_hz=RATE_HZ, species=FALLING, start_s=1)
    kept = recording(library, second.recording_id)
    assert kept.spans == (Span(FALLING, 1, 6),)
    np.testing.assert_array_equal(soundfile.read(kept.path, dtype="float32")[0], samples)
    assert_buckets_hold_each_code_once(library)


def test_a_failed_upload_leaves_nothing(stocked, song, collection, cache):
    before, good = stocked.species(), song("good.wav")
    with pytest.raises(InputError, match=r"^notes\.wav: cannot be decoded"):
        stocked.add_reference(b"no audio at all" * 9, species="New one", name="notes.wav")
    with pytest.raises(InputError, match="empty"):
        stocked.add_reference(b"", species="New one")
    with pytest.raises(InputError, match=f"^cadens-1.flac: .* recording 7, labelled {FALLING}"):
        stocked.add_reference(collection / "reference/cadens-1.flac", species="New one")
    with pytest.raises(InputError, match="is a bird"):
        stocked.add_reference(good, species=RISING, non_bird=True)
    for seconds in ({"start_s": 9}, {"start_s": 2, "end_s": 1}, {"end_s": float("nan")}):
        with pytest.raises(UsageError, match="seconds"):
            stocked.add_reference(good, species="New one", **seconds)
    assert (stocked.species(), stocked.decisions(), list(cache.iterdir())) == (before, [], [])
    assert sql(stocked, "SELECT count(*) FROM birddb.stored_audio") == [(0,)]


def test_audio_that_the_library_has_is_confirmed_and_kept_only_if_its_file_has_gone(stocked, song):
    path = song("own.wav")
    content = path.read_bytes()
    stocked.ingest(path, species=RISING)
    again = stocked.add_reference(content, species="rising whistler")
    assert (again.action, again.recording_id, "already" in again.notes[0]) == ("confirm", 43, True)
    stocked.undo(again.id)
    assert stocked.recordings()[-1].path == str(path)
    path.unlink()
    stocked.add_reference(content, species=RISING)
    assert stocked.recordings(missing=True) == []


def test_undoing_an_upload_keeps_its_audio_and_it_can_come_back_as_another(stocked, song):
    path = song("a.wav", 7)
    first = stocked.add_reference(path, species=RISING, recordist="Ann")
    assert stocked.undo(first.id).undone_at
    (gone,) = stocked.recordings(removed=True)
    assert Path(gone.path).read_bytes() == path.read_bytes()
    context = Context(date=dt.date(2024, 5, 3), time=dt.time(5))
    second = stocked.add_reference(path, species=NEW, recordist="Bo", context=context)
    back = recording(stocked, second.recording_id)
    assert (back.id, back.scientific_name, back.recordist) == (43, NEW, "Bo")
    assert best(stocked, song("b.wav", 7)) == NEW
    stocked.undo(second.id)
    assert stocked.recordings(removed=True) == [gone]
    with pytest.raises(InputError, match="undone already"):
        stocked.undo(second.id)


def test_an_upload_that_was_cut_off_gets_its_decision_when_it_is_sent_again(
    stocked, song, monkeypatch, cache
):
    path = song("cut.wav")
    with monkeypatch.context() as patch:
        patch.setattr("birddb.workflows.ingest.keep_up", lambda *_, **__: sys.exit())
        with pytest.raises(SystemExit):
            stocked.add_reference(path, species=RISING)
    shutil.rmtree(cache)
    status = stocked.status()
    assert (status.recordings, status.missing_audio, cache.exists()) == (43, 0, False)
    made = stocked.add_reference(path, species=RISING)
    assert (made.action, stocked.decisions()) == ("add", [stocked.decision(made.id)])
    stocked.undo(made.id)
    assert stocked.totals().recordings == 42


def test_the_same_upload_twice_at_once_is_added_once(stocked, song):
    content = song("a.wav", 7).read_bytes()
    with ThreadPoolExecutor() as pool:
        made = list(pool.map(lambda _: stocked.add_reference(content, species=NEW), range(2)))
    assert sorted((d.action, d.recording_id) for d in made) == [("add", 43), ("confirm", 43)]


def test_a_users_folder_does_not_clash_with_the_store(library, song, tmp_path):
    library.ingest(song("birddb:store/a.wav"), species=RISING)
    library.ingest(song("b.wav"), species=RISING)  # Its root holds the cache.
    library.add_reference(song("c.wav", 1), species=FALLING)
    shutil.rmtree(tmp_path / "home")
    assert library.recordings(missing=True) == []
    assert {"birddb-store", "birddb:store"} < library.status().roots.keys()


def test_undo_restores_a_label_with_its_source_and_spans(stocked, song):
    path = song("two.wav", duration_s=6)
    stocked.add_reference(path, species=RISING, end_s=2)
    one = recording(stocked, 43)
    more = stocked.add_reference(path, species=FALLING, start_s=3)
    both = recording(stocked, 43)
    assert both.spans == (Span(RISING, 0, 2), Span(FALLING, 3, 6))
    joined = stocked.review_reference(43, "relabel", species="Falling Whistler")
    assert (joined.scientific_name, joined.relabelled_as) == (RISING, FALLING)
    with pytest.raises(InputError, match=f"later decision {joined.id}"):
        stocked.undo(more.id)
    stocked.undo(joined.id)
    assert recording(stocked, 43) == both
    stocked.undo(more.id)
    assert recording(stocked, 43) == one


def test_undo_refuses_to_overwrite_a_later_edit_but_follows_a_rename(stocked):
    made = stocked.review_reference(1, "relabel", species=FALLING)
    stocked.relabel(1, species=NEW)
    with pytest.raises(InputError, match=f"labelled again, and is now {NEW}"):
        stocked.undo(made.id)
    assert stocked.decisions()[0].undone_at is None
    stocked.relabel(1, species=FALLING)
    stocked.rename_species(RISING, "Nova ascendens")
    stocked.undo(made.id)
    assert recording(stocked, 1).scientific_name == "Nova ascendens"
    assert sql(stocked, "SELECT source FROM birddb.labels WHERE recording_id = 1") == [("table",)]


def test_the_audit_passes_over_a_confirmed_reference_while_its_label_stays(stocked):
    def suspects():
        return [suspect.recording_id for suspect in stocked.audit()]

    stocked.relabel(1, species="Synthetica gravis")
    before = revision(stocked)
    stocked.review_reference(1, "confirm")
    assert (suspects(), revision(stocked)) == ([], before)
    stocked.relabel(1, species="Synthetica strepens")
    assert suspects() == [1]
    rejected = stocked.review_reference(1, "reject")
    assert suspects() == []
    with pytest.raises(InputError, match="has been removed"):
        stocked.review_reference(1, "confirm")
    stocked.undo(rejected.id)
    assert suspects() == [1]


def test_reviews_change_no_reference_and_are_undone_in_order(stocked, night):
    before = revision(stocked)
    first = stocked.review(1, "confirm")
    assert stocked.review(1, "relabel", species="Rising Whistler") == first
    second, other = stocked.review(1, "relabel", species=NEW), stocked.review(2, "reject")
    assert (second.file, second.start_s, second.end_s) == ("night.wav", 20.5, 24)
    assert (second.scientific_name, second.relabelled_as) == (RISING, NEW)
    assert (stocked.detection(1).relabelled_as, stocked.detection(2).review) == (NEW, "rejected")
    second = replace(second, notes=())
    assert stocked.decisions() == [other, second, first]
    assert stocked.decisions(limit=1, offset=1) == [second]
    with pytest.raises(InputError, match=f"later decision {second.id}"):
        stocked.undo(first.id)
    assert all(stocked.undo(made.id).undone_at for made in (second, first))
    assert (revision(stocked), stocked.detection(1).review) == (before, None)
    for action, species in (("relabel", None), ("confirm", NEW), ("maybe", None)):
        with pytest.raises(UsageError):
            stocked.review(1, action, species=species)
    for call in (stocked.undo, stocked.teach, lambda key: stocked.review_reference(key, "reject")):
        with pytest.raises(InputError, match="There is no"):
            call(10**30)


def test_a_taught_detection_is_a_reference_of_its_own_seconds_and_moment(stocked, night, song):
    stocked.review(1, "relabel", species=NEW)
    taught = stocked.teach(1, recordist="Ann")
    clip = recording(stocked, taught.recording_id)
    assert (taught.action, clip.duration_s, clip.spans) == ("relabel", 20, (Span(NEW, 8.5, 12),))
    assert (clip.recorded_on, clip.local_time) == (dt.date(2024, 5, 4), dt.time(0, 0, 7))
    assert (clip.latitude, clip.recordist) == (-3, "Ann")
    assert stocked.teach(1).id == taught.id
    with pytest.raises(InputError, match=f"Undo decision {taught.id} first"):
        stocked.review(1, "reject")

    song("field/night.wav")
    with pytest.raises(InputError, match="no longer holds"):
        stocked.teach(2)
    query = song("query.wav", 7)
    assert best(stocked, query) == NEW
    stocked.undo(taught.id)
    assert best(stocked, query) != NEW
    assert [d.undone_at is None for d in stocked.decisions()] == [False, True]


def test_the_commands_review_list_and_undo(stocked, night):
    def cli(*arguments):
        return run_here("review", *arguments, "--db", stocked.url())

    done = cli("reject", 99, 2, "--by", "=Ann")
    assert (done.returncode, "night.wav 45.0-48.5 s" in done.stdout) == (1, True)
    assert "There is no detection 99" in done.stderr
    assert json.loads(cli("teach", 1, "--format=json").stdout)["recording_id"] == 43
    assert cli("relabel", "--references", 43, "--species", NEW).returncode == 0
    undone = cli("undo", 2, 3).stdout
    assert (undone.count("(undone)"), undone.count("teach (undone)")) == (2, 1)
    assert "'=Ann" in cli("list", "--format=csv").stdout


@given(st.text() | st.text("é./\\ \0a", min_size=190))
def test_any_name_becomes_one_that_the_store_takes(name):
    safe = upload_name(name)
    assert store._PATH.fullmatch(f"{'0' * 64}/{safe}")
    assert len(safe.encode()) <= 200


@pytest.mark.usefixtures("night")
def test_a_misspelt_species_is_remarked_on(stocked):
    for made in (
        stocked.review(1, "relabel", species=FALLING + "s"),
        stocked.teach(2, species="Falling Whistlr"),
        stocked.review_reference(1, "relabel", species="rising wistler"),
    ):
        assert "is a new label. Did you mean" in made.notes[0]
    assert stocked.review(1, "relabel", species="falling whistler").notes == ()
