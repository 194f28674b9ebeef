import numpy as np
import pytest
import soundfile
from conftest import assert_buckets_hold_each_code_once, best, run_here, sql

import birddb
from birddb.scoring import discrimination
from birddb.synthesis.songs import RATE_HZ, VOICES, sing


def test_support_names_the_folds_and_a_barely_supported_recording_stays_whole():
    fold_bits = np.array([0, 1, 4, 0, 0], np.uint8)
    support = discrimination.support(np.array([[1, 2], [2, 3], [3, -1]]), fold_bits)
    assert support.tolist() == [5, 4, 0]
    assert discrimination.kept(support).tolist() == [True, True, False]
    assert discrimination.kept(support, without_fold=2).tolist() == [True, False, False]
    assert discrimination.kept(np.uint8([1] + [0] * 20)).all()


@pytest.fixture
def cluttered(stocked, tmp_path):
    """Adds a recording of the first species in whose second half the fifth sings."""
    rng = np.random.default_rng(9)
    samples = np.concatenate([sing(VOICES[0], rng), sing(VOICES[4], rng)])
    soundfile.write(tmp_path / "mixed.wav", samples, RATE_HZ)
    stocked.ingest(tmp_path / "mixed.wav", species=VOICES[0].scientific_name)
    return stocked


def pruned(library, recording_id, method="texture"):
    query = (
        "SELECT (count - kept) / count::float FROM birddb.codes JOIN birddb.indexes i"
        " ON i.id = index_id WHERE recording_id = %s AND method = %s"
    )
    return sql(library, query, recording_id, method)[0][0]


@pytest.mark.parametrize("method", ["texture", "mfcc"])
@pytest.mark.usefixtures("quick_fits")
def test_another_birds_codes_go_and_undo_restores_exactly(cluttered, collection, method):
    if method != "texture":
        cluttered.build_index(method)
    cluttered.remove(2)

    def answers():
        return list(cluttered.identify_many(collection / "queries", method=method, top=8))

    before, status = answers(), cluttered.indexes()
    report = cluttered.prune(method)
    assert 0.3 < pruned(cluttered, 43, method) < 0.7
    assert max(report, key=lambda row: row.pruned).scientific_name == "Synthetica ascendens"
    assert_buckets_hold_each_code_once(cluttered, method)
    assert answers() != before
    assert cluttered.prune(method) == report

    assert not any(row.pruned for row in cluttered.prune(method, undo=True))
    assert answers() == before
    assert [(i.codes, i.buckets) for i in cluttered.indexes()] == [
        (i.codes, i.buckets) for i in status
    ]


def test_a_species_with_one_recording_or_unlike_ones_stays_findable(stocked, song):
    stocked.ingest(song("only.wav", 7, duration_s=6), species="Newcomer")
    assert stocked.prune()[0] == birddb.SpeciesPruning(
        scientific_name="Newcomer",
        recordings=1,
        kept_whole=1,
        codes=stocked.prune()[0].codes,
        pruned=0,
    )
    assert best(stocked, song("q.wav", 7)) == "Newcomer"
    stocked.relabel(1, species="Newcomer")
    assert best(stocked, song("q.wav", 7)) == "Newcomer"


def test_pruning_follows_relabels_ingests_and_removals(cluttered, song):
    cluttered.prune()
    share = pruned(cluttered, 43)
    cluttered.ingest(song("ally.wav", 4, duration_s=20), species=VOICES[0].scientific_name)
    assert pruned(cluttered, 43) < share / 2
    cluttered.remove("ally.wav")
    assert pruned(cluttered, 43) == pytest.approx(share)
    cluttered.relabel(43, species="Alone")
    assert pruned(cluttered, 43) == 0
    cluttered.relabel(43, species=VOICES[4].scientific_name)
    assert 0.3 < pruned(cluttered, 43) < 0.7
    assert_buckets_hold_each_code_once(cluttered)


@pytest.mark.usefixtures("quick_fits")
def test_a_refit_on_growth_stays_pruned_and_an_explicit_build_does_not(cluttered, song):
    cluttered.prune()
    cluttered.ingest(*(song(f"{n}.wav", 7) for n in range(25)), species="Newcomer")
    assert cluttered.indexes()[0].fitted_for == 68
    assert pruned(cluttered, 43) > 0.3
    assert_buckets_hold_each_code_once(cluttered)
    assert cluttered.build_index().pruned_codes == 0


def test_the_command_reports_each_species(cluttered):
    done = run_here("prune", "--db", cluttered.url())
    assert len(done.stdout.splitlines()) == 8
    assert done.stderr.startswith("Pruned ")
    assert run_here("prune", "--undo", "--db", cluttered.url()).stderr.startswith("All ")
