import io
import warnings

import librosa
import numpy as np
import pytest
from conftest import best, sql
from scipy import signal, stats
from sklearn.ensemble import RandomForestClassifier

from birddb import UsageError
from birddb.methods.forest import Forest
from birddb.scoring import trees
from birddb.synthesis.songs import VOICES, sing


def test_the_descriptor_is_the_papers_pipeline_run_on_samples():
    samples = sing(VOICES[1], np.random.default_rng(0))
    (described,) = Forest().describe(np.array_split(samples, 5), Forest().prepare())

    filtered = signal.lfilter(*signal.butter(4, 1_000, "highpass", fs=44_100), samples)
    emphasised = signal.lfilter([1, -0.95], 1, filtered)
    bands = {"n_mels": 80, "fmin": 1_000, "fmax": 16_000, "htk": True, "norm": 1}
    mel = librosa.feature.melspectrogram(
        y=emphasised, sr=44_100, n_fft=1024, hop_length=512, center=False, **bands
    )
    mel /= mel.sum(axis=0).max()
    wanted = np.array(
        [mel.mean(axis=1), mel.std(axis=1), np.median(mel, axis=1), stats.skew(mel, axis=1)]
    )
    np.testing.assert_allclose(described.vectors.reshape(4, 80), wanted, rtol=0.15)


def test_the_arrays_predict_what_scikit_learns_forest_does():
    rng = np.random.default_rng(0)
    rows, labels = rng.random((200, 20), np.float32), rng.choice([1, 3, 4], 200)
    forest = RandomForestClassifier(25, random_state=0).fit(rows, labels)
    arrays = trees.join_trees(
        [trees.tree_arrays(t.tree_, forest.classes_) for t in forest.estimators_]
    )
    unseen = rng.random((30, 20), np.float32)
    ours = np.array([trees.tree_votes(arrays, row, 5) for row in unseen])
    np.testing.assert_allclose(ours[:, [1, 3, 4]], forest.predict_proba(unseen))


@pytest.fixture
def forested(quick_fits, stocked):
    stocked.build_index("forest", {"trees": 25})
    return stocked


def test_it_names_five_species_with_no_evidence_and_none_for_silence(forested, collection):
    candidates = forested.identify(collection / "queries/gravis-1.flac", method="forest").candidates
    assert (len(candidates), candidates[0].scientific_name) == (5, "Synthetica gravis")
    assert (candidates[0].evidence, candidates[0].confidence > 0.5) == ((), True)
    assert (
        forested.identify(np.zeros(50_000), sample_rate_hz=44_100, method="forest").candidates == ()
    )
    with pytest.raises(UsageError, match=r"whole file, so it cannot .* prune"):
        forested.prune("forest")
    with pytest.raises(UsageError, match="cannot detect"):
        forested.detect(collection / "queries/gravis-1.flac", method="forest")


def test_the_stored_model_is_plain_arrays_and_follows_every_change(forested, collection, song):
    def trained_on():
        ((blob,),) = sql(
            forested, "SELECT search_arrays FROM birddb.indexes WHERE method = 'forest'"
        )
        return dict(np.load(io.BytesIO(blob), allow_pickle=False))["trained_on"].shape[1]

    query = collection / "queries/gravis-1.flac"
    hooters = [recording.id for recording in forested.recordings("Low Hooter")]
    forested.relabel(*hooters, species="Renamed")
    assert best(forested, query, method="forest") == "Renamed"
    forested.remove(*hooters)
    assert (best(forested, query, method="forest") != "Renamed", trained_on()) == (True, 36)
    forested.ingest(*(song(f"{n}.wav", 4, duration_s=6) for n in range(4)), species="Newcomer")
    assert (best(forested, query, method="forest"), trained_on()) == ("Newcomer", 40)


def test_a_model_that_an_interrupted_run_left_stale_is_not_used(forested, collection):
    ((stale,),) = sql(forested, "SELECT search_arrays FROM birddb.indexes WHERE method = 'forest'")
    forested.relabel(*(r.id for r in forested.recordings("Low Hooter")), species="Renamed")
    sql(forested, "UPDATE birddb.indexes SET search_arrays = %s WHERE method = 'forest'", stale)
    assert best(forested, collection / "queries/gravis-1.flac", method="forest") == "Renamed"


def test_one_recording_for_each_species_trains_without_a_warning():
    rows = np.random.default_rng(0).random((40, 5), np.float32)
    with warnings.catch_warnings(action="error"):
        assert trees.grow_tree(rows, np.arange(40), seed=0)["label"].max() < 40


def test_cross_validation_finds_real_labels(forested):
    result = forested.evaluate(method="forest", use_context=False)
    assert (result.queries, result.map > 0.9) == (42, True)
