import numpy as np
import pytest
import soundfile
from conftest import KNOWN, best, run_here
from hypothesis import given
from hypothesis import strategies as st

from birddb import InputError
from birddb.demo import write_collection
from birddb.scoring.resemblance import normalised, resemblance, second_order_profile, shortlist
from birddb.scoring.votes import Census
from birddb.synthesis import nuisances
from birddb.synthesis.songs import RATE_HZ, VOICES, invented_voice, sing

TIMES_S = np.arange(8 * RATE_HZ) / RATE_HZ


def plain_nuisances():
    """Written apart from the foils, in the simplest way that each could be."""
    rng = np.random.default_rng(7)

    def noise():
        return rng.normal(size=len(TIMES_S))

    def tone(hz):
        return np.sin(2 * np.pi * np.cumsum(hz + 0 * TIMES_S) / RATE_HZ)

    rumble = np.convolve(noise(), np.hanning(60), "same")
    sounds = {
        "wind": rumble * (1.05 + np.sin(2 * np.pi * 0.3 * TIMES_S)) ** 2,
        "rain": 0.02 * noise() + (rng.random(len(TIMES_S)) < 0.001) * noise(),
        "hum": sum(tone(60 * n) / n for n in range(1, 30)) * (TIMES_S % 3 < 1.2) + 0.01 * noise(),
        "wail": tone(1_000 + 400 * np.sin(2 * np.pi * 0.4 * TIMES_S)) + 0.01 * noise(),
        "two tones": np.sign(tone(np.where(TIMES_S % 1.4 < 0.7, 440, 585))) + 0.05 * noise(),
        "babble": nuisances.recorded(nuisances.speech(np.random.default_rng(999)), rng),
    }
    return {name: 0.3 * samples / np.abs(samples).max() for name, samples in sounds.items()}


def verdicts(library, **options):
    return {
        name: library.identify(samples, sample_rate_hz=RATE_HZ, **options).verdict
        for name, samples in plain_nuisances().items()
    }


@pytest.mark.parametrize("method", ["texture", "mfcc", "forest"])
def test_nuisances_give_no_match(stocked, collection, method):
    if method != "texture":
        stocked.build_index(method, {"trees": 30} if method == "forest" else {})
    assert verdicts(stocked, method=method) == dict.fromkeys(plain_nuisances(), "no_match")
    song = stocked.identify(collection / "queries/cadens-1.flac", method=method)
    assert song.verdict != "no_match"


def test_a_library_too_small_to_calibrate_refuses_them_too(library, song):
    library.ingest(song("a.wav"), species="Wren")
    assert set(verdicts(library).values()) == {"no_match"}
    wail = library.identify(plain_nuisances()["wail"], sample_rate_hz=RATE_HZ)
    assert wail.note.startswith("It is less like any reference than like a siren.")
    assert wail.candidates[0].confidence is None


@pytest.mark.parametrize("count", [2, 3])
def test_a_clean_library_of_few_species_does_not_call_everything_one(library, tmp_path, count):
    write_collection(tmp_path / "few.csv", KNOWN[:count], each=32 // count + 1, seed=1)
    library.ingest(tmp_path / "few.csv")
    rng = np.random.default_rng(500)

    def verdict(voice):
        return library.identify(sing(voice, rng), sample_rate_hz=RATE_HZ).verdict

    assert [verdict(voice) for voice in KNOWN[:count]] == ["match"] * count
    assert {verdict(voice) for voice in VOICES[count:]} == {"no_match"}
    assert sum(verdict(invented_voice(rng)) == "match" for _ in range(20)) <= 2


def test_a_non_bird_label_absorbs_what_was_a_false_alarm(stocked, tmp_path):
    squeak = VOICES[0]._replace(start_hz=2_500, end_hz=4_400, note_s=0.25, gap_s=0.14, notes=5)
    rng = np.random.default_rng(0)
    for number in range(4):
        soundfile.write(tmp_path / f"gate{number}.wav", sing(squeak, rng), RATE_HZ)
    *lessons, query = sorted(tmp_path.glob("gate*"))
    assert stocked.identify(query).verdict != "no_match"

    run_here("ingest", *lessons, "--species", "Gate", "--non-bird", "--db", stocked.url())
    answer = stocked.identify(query)
    assert (answer.verdict, answer.note) == (
        "no_match",
        "It sounds most like Gate, a non-bird label.",
    )
    assert (answer.candidates[0].scientific_name, answer.candidates[0].non_bird) == ("Gate", True)

    stocked.mark_species("gate", non_bird=False)
    assert stocked.identify(query).verdict != "no_match"


def test_a_slip_of_the_option_does_not_silence_a_bird(stocked, song):
    with pytest.raises(InputError, match="is a bird in the library"):
        stocked.ingest(song("a.wav"), species="Rising Whistler", non_bird=True)
    assert stocked.status().recordings == 42


@pytest.mark.parametrize("length_s", [25, 200])
def test_three_seconds_of_song_are_not_averaged_away_by_a_shower(stocked, length_s):
    rng = np.random.default_rng(3)
    drops = (rng.random(length_s * RATE_HZ) < 0.001) * rng.normal(0, 0.2, length_s * RATE_HZ)
    samples = drops + rng.normal(0, 0.003, len(drops))
    assert stocked.identify(samples, sample_rate_hz=RATE_HZ).verdict == "no_match"
    samples[13 * RATE_HZ : 16 * RATE_HZ] += sing(VOICES[3], rng, duration_s=3)
    answer = stocked.identify(samples, sample_rate_hz=RATE_HZ)
    assert answer.verdict != "no_match"
    assert best(stocked, samples, sample_rate_hz=RATE_HZ) == VOICES[3].scientific_name
    assert 11 < answer.candidates[0].evidence[0].query_start_s < 16


@given(st.integers(0, 1_000))
def test_resemblance_is_the_whitened_query_along_each_whitened_mean(seed):
    rng = np.random.default_rng(seed)
    profiles = np.array([normalised(row) for row in rng.random((7, 12))])
    query, groups = normalised(rng.random(12)), rng.integers(3, size=7)
    values, axes = np.linalg.eigh(profiles.T @ profiles + 0.1 * np.eye(12))
    whiten = axes / np.sqrt(values)
    means = [normalised(profiles[groups == group].sum(axis=0) @ whiten) for group in range(4)]
    expected = np.clip(np.array(means) @ (query @ whiten), 0, 1)
    assert resemblance(query, profiles, groups, 4) == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 1_000))
def test_profiles_ignore_order_and_repetition_and_compare_like_their_matrices(seed):
    rng = np.random.default_rng(seed)
    one, other = rng.normal(size=(2, 20, 6))
    assert second_order_profile(np.vstack([one[::-1], one])) == pytest.approx(
        second_order_profile(one), abs=1e-5
    )
    roots = [(vt.T * s) @ vt for _, s, vt in (np.linalg.svd(x, False) for x in (one, other))]
    cosine = normalised(roots[0].ravel()) @ normalised(roots[1].ravel())
    assert second_order_profile(one) @ second_order_profile(other) == pytest.approx(
        cosine, abs=1e-5
    )


def test_a_species_with_many_recordings_leaves_room_on_the_shortlist():
    ids = np.arange(1, 303)
    census = Census.of(ids, np.r_[np.zeros(300, int), 1, 1], np.ones(302))
    chosen = shortlist(np.array([0.9, 0.1]), census, support=np.arange(304.0))
    assert chosen.tolist() == [*range(300, 284, -1), 302, 301]
