"""What keeps a large library quick and small, tried on a small one."""

from conftest import assert_buckets_hold_each_code_once, best, sql

from birddb.synthesis.songs import VOICES
from birddb.workflows import upkeep


def test_summaries_follow_each_write_and_any_change_by_hand(stocked, song):
    def unsummarised():
        return sql(stocked, "SELECT count(*) FROM birddb.unsummarised")[0][0]

    sql(stocked, "ALTER TABLE birddb.recordings ALTER id RESTART WITH 3071")
    stocked.ingest(song("a.wav", voice=7), song("b.wav", voice=7), species="Nova avis")
    assert sql(stocked, "SELECT page, recordings FROM birddb.summaries ORDER BY 1") == [
        *enumerate([42, 0, 1, 1])
    ]
    assert best(stocked, song("c.wav", voice=7)) == "Nova avis"

    sql(stocked, "DELETE FROM birddb.codes WHERE recording_id = 3072")
    assert (unsummarised(), stocked.indexes()[0].behind) == (1, 1)
    stocked.remove(3072, 1)
    assert (unsummarised(), stocked.indexes()[0].recordings) == (0, 42)


def test_check_finds_and_mends_a_wrong_summary(stocked):
    sql(stocked, "UPDATE birddb.summaries SET census = ''")
    assert [damage.part for damage in stocked.check().damage] == ["summaries"]
    assert stocked.check(repair=True).damage == ()
    assert stocked.evaluate().queries == 42


def test_many_small_ingests_leave_few_rows(stocked, song, monkeypatch):
    monkeypatch.setattr(upkeep, "_EDITED_SHARE", 10)
    counted = "SELECT generation, count(DISTINCT segment) FROM birddb.buckets GROUP BY 1"
    ((before, _),) = sql(stocked, counted)
    for number in range(16):
        voice = number % 7
        stocked.ingest(song(f"{number}.wav", voice), species=VOICES[voice].scientific_name)
    ((generation, rows),) = sql(stocked, counted)
    assert generation == before
    assert rows <= 6
    assert_buckets_hold_each_code_once(stocked)


def test_a_large_pruned_index_waits_for_more_changes(stocked, song, monkeypatch):
    monkeypatch.setattr(upkeep, "_PRUNED_AT_ONCE", 0)
    unpruned = (
        "SELECT count(*) FROM birddb.codes NATURAL LEFT JOIN birddb.supports WHERE support IS NULL"
    )
    stocked.prune()
    stocked.ingest(song("a.wav", voice=7), species="Nova avis")
    assert sql(stocked, unpruned) == [(1,)]
    assert best(stocked, song("b.wav", voice=7)) == "Nova avis"
    stocked.ingest(song("c.wav", voice=7), song("d.wav", voice=7), species="Nova avis")
    assert sql(stocked, unpruned) == [(0,)]
