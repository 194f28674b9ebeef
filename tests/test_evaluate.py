import csv
import datetime as dt

import numpy as np
import pytest
from conftest import sql

from birddb import BirddbError, Context, SpeciesScore
from birddb.db.context import nearest_records
from birddb.db.database import Database
from birddb.workflows.crossvalidation import CrossValidation
from birddb.workflows.sightings import Sightings
from birddb.workflows.warm import Warm


def test_queries_of_a_species_that_the_library_lacks_are_counted_apart(stocked, collection):
    result = stocked.evaluate(collection / "queries.csv")
    assert (result.queries, result.queries_without_reference) == (14, 2)
    assert (result.map, result.top1, result.matches, result.match_precision) == (1, 1, 14, 1)


def test_the_figures_follow_from_the_ranks(library, song, tmp_path):
    library.ingest(song("a.wav", 0), species="A")
    library.ingest(song("b.wav", 4), species="B")
    song("1.wav", 0), song("2.wav", 0), song("3.wav", 4)
    rows = [
        "file,species,background",
        "1.wav,A,",
        "2.wav,b,A;Unheard of",
        "3.wav,B,",
        "gone.wav,A,",
    ]
    (tmp_path / "q.csv").write_text("\n".join(rows))
    result = library.evaluate(tmp_path / "q.csv")
    assert (result.map, result.map_with_background) == (pytest.approx(2.5 / 3, abs=1e-4), 1)
    assert (result.top1, result.top5, result.queries) == (pytest.approx(2 / 3, abs=1e-4), 1, 3)
    assert result.per_species == (
        SpeciesScore(scientific_name="A", queries=1, precision=0.5, recall=1, f1=0.6667),
        SpeciesScore(scientific_name="B", queries=2, precision=1, recall=0.5, f1=0.6667),
    )
    assert "gone.wav" in result.failures[0]


@pytest.mark.parametrize("method", ["texture", "pruned", "forest"])
@pytest.mark.usefixtures("quick_fits")
def test_meaningless_labels_score_no_better_than_chance(library, song, tmp_path, method):
    """Each file's own codes, place, or part in pruning or training would give its label away."""
    rng = np.random.default_rng(0)
    with (tmp_path / "t.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["file", "species", "lat", "lon"])
        for number in range(48):
            place = rng.uniform(-60, 60), rng.uniform(-180, 180)
            rows.writerow([song(f"{number}.wav", rng.integers(8)), f"Label {number % 8}", *place])
    library.ingest(tmp_path / "t.csv")
    if method == "pruned":
        method = library.build_index(parameters={"neighbours": 8}).method
        assert sum(row.pruned for row in library.prune()) > 100
    elif method == "forest":
        library.build_index(method, {"trees": 25})
    for table in (None, tmp_path / "t.csv"):
        result = library.evaluate(table, method=method)
        assert result.queries == 48
        assert result.top1 < 0.3


def test_a_recordists_recordings_are_held_out_together(stocked, song):
    stocked.ingest(song("a.wav", 7), species="Hers alone", recordist="Ann")
    stocked.ingest(song("b.wav", 7), species="Hers alone", recordist="ANN")
    result = stocked.evaluate()
    assert (result.grouped_by, result.queries, result.queries_without_reference) == (
        "recordist",
        42,
        2,
    )
    assert result.map == 1


@pytest.mark.usefixtures("quick_fits")
def test_with_one_recordist_sites_are_held_out_instead(library, song):
    for name, latitude in (("a.wav", 1), ("b.wav", 1), ("c.wav", 2)):
        context = Context(latitude=latitude, longitude=0)
        library.ingest(
            song(name), species="Wren" if latitude == 1 else "Tit", recordist="Ann", context=context
        )
    result = library.evaluate()
    assert (result.grouped_by, result.queries, result.map) == ("site and day", 0, None)


def test_a_held_out_recording_does_not_set_the_priors_widths(stocked):
    def widths():
        with Database(stocked.url()).snapshot() as connection:
            groups = CrossValidation(connection, Warm().searchable(connection, None))
            return groups.widths(1)[0], groups.widths(2)[0]

    before = widths()
    sql(stocked, "UPDATE birddb.recordings SET latitude = -70 WHERE id = 1")
    after = widths()
    assert after[0] == before[0]
    assert after[1] > 2 * before[1]


def test_gaps_in_memory_are_those_that_the_database_gives(stocked):
    sql(stocked, "UPDATE birddb.sightings SET x = NULL, hour = NULL WHERE recording_id % 3 = 0")
    whole = Context(latitude=-33.5, longitude=179, elevation_m=40, time=dt.time(23, 30, 15))
    with Database(stocked.url()).snapshot() as connection:
        sightings = Sightings(connection)
        for context in (whole, Context(elevation_m=0), Context(latitude=0, longitude=0)):
            for held_out in ([], [*range(1, 7), 8, 20]):
                ids, gaps = sightings.nearest(context, held_out)
                their_ids, theirs = nearest_records(connection, context, held_out)
                np.testing.assert_allclose(gaps[np.searchsorted(ids, their_ids)], theirs)
                assert np.isnan(gaps[~np.isin(ids, their_ids)]).all()


def test_an_empty_library_cannot_be_evaluated(library):
    with pytest.raises(BirddbError, match="empty"):
        library.evaluate()


def test_real_recordings_cross_validate_well(library, shared, tmp_path):
    """A third of the species. `benchmarks/answers.py` has them all."""
    with (shared / "corpus/reference.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    kept = sorted({row["scientific_name"] for row in rows})[::3]
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        for row in rows:
            if row["scientific_name"] in kept:
                table.writerow(row | {"file": shared / "corpus" / row["file"]})
    assert library.ingest(tmp_path / "t.csv").failures == []
    audio, context = library.evaluate(use_context=False), library.evaluate()
    assert audio.map > 0.75
    assert context.map > audio.map + 0.02
