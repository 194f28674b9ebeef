import datetime as dt

import numpy as np
import pytest
import soundfile
from conftest import KNOWN, best, sql

from birddb import BirddbError, Context, InputError, UsageError
from birddb.synthesis.songs import RATE_HZ, VOICES, sing


def test_new_songs_are_matched_and_a_stranger_is_not(stocked, collection):
    answers = list(stocked.identify_many(collection / "queries"))
    assert len(answers) == 16
    for answer in answers:
        top = answer.candidates[0]
        if "querula" in answer.file:
            assert answer.verdict != "match"
        else:
            assert answer.verdict == "match"
            assert top.scientific_name.split()[1] in answer.file
        assert [candidate.audio_rank for candidate in answer.candidates] == [1, 2, 3, 4, 5]
        assert sum(candidate.confidence for candidate in answer.candidates) < 1.001
        for candidate in answer.candidates:
            assert candidate.evidence
            assert all(
                candidate.scientific_name.split()[1] in e.recording for e in candidate.evidence
            )


def test_evidence_gives_the_seconds_on_both_sides(library, tmp_path):
    rng = np.random.default_rng(0)
    phrase = sing(VOICES[0], rng, duration_s=2)

    def at(start_s):
        samples = rng.normal(0, 0.01, 60 * RATE_HZ)
        samples[start_s * RATE_HZ :][: len(phrase)] += phrase
        return samples

    soundfile.write(tmp_path / "a.wav", at(41), RATE_HZ)
    library.ingest(tmp_path / "a.wav", species="Wren", recordist="Ann")
    (evidence,) = library.identify(at(12), sample_rate_hz=RATE_HZ).candidates[0].evidence
    assert (evidence.recording, evidence.recordist) == (str(tmp_path / "a.wav"), "Ann")
    assert 12 < (evidence.query_start_s + evidence.query_end_s) / 2 < 14
    assert 41 < (evidence.reference_start_s + evidence.reference_end_s) / 2 < 43


def test_an_array_gets_the_answer_of_its_file(stocked, collection):
    path = collection / "queries/tremula-1.flac"
    samples, rate_hz = soundfile.read(path)
    answer = stocked.identify(samples, sample_rate_hz=rate_hz)
    assert (answer.file, answer.candidates) == (None, stocked.identify(path).candidates)
    with pytest.raises(UsageError, match="sample_rate_hz"):
        stocked.identify(samples)


@pytest.mark.parametrize("level", [0, 0.1])
def test_silence_and_hiss_get_no_species(stocked, level):
    samples = np.random.default_rng(0).normal(0, level, 10 * RATE_HZ)
    answer = stocked.identify(samples, sample_rate_hz=RATE_HZ)
    assert (answer.verdict, answer.candidates) == ("no_match", ())
    assert "noise" in answer.note


def test_an_empty_or_emptied_library_says_so(library, song, tmp_path):
    path = song("a.wav")
    never_filled = library.identify(path)
    with pytest.raises(InputError):
        library.identify(tmp_path / "gone.wav")
    library.ingest(path, species="Wren")
    library.remove(path)
    for answer in (never_filled, library.identify(path)):
        assert (answer.verdict, answer.candidates) == ("no_match", ())
        assert "birddb ingest" in answer.note


def test_a_small_library_withholds_confidence(library, song):
    library.ingest(song("a.wav"), species="Wren")
    answer = library.identify(song("b.wav"))
    assert (answer.verdict, answer.candidates[0].confidence) == ("uncertain", None)


@pytest.mark.parametrize(
    ("one", "other", "near_one", "near_other"),
    [
        ({"latitude": 0, "longitude": 0}, {"latitude": 40, "longitude": 60}, None, None),
        (
            {"latitude": 5, "longitude": 179.9},
            {"latitude": 5, "longitude": -150},
            {"latitude": 5, "longitude": -179.9},
            None,
        ),
        ({"elevation_m": 0}, {"elevation_m": 3_000}, None, None),
        ({"time": dt.time(23, 30)}, {"time": dt.time(10)}, {"time": dt.time(0, 30)}, None),
    ],
)
@pytest.mark.usefixtures("quick_fits")
def test_context_decides_between_species_that_sound_alike(
    library, tmp_path, one, other, near_one, near_other
):
    samples = sing(VOICES[0], np.random.default_rng(0))
    for name, context, gain in (("One", one, 1), ("Other", other, 0.9)):
        soundfile.write(tmp_path / f"{name}.wav", samples * gain, RATE_HZ)
        library.ingest(tmp_path / f"{name}.wav", species=name, context=Context(**context))
    for name, context in (("One", near_one or one), ("Other", near_other or other)):
        assert best(library, samples, sample_rate_hz=RATE_HZ, context=Context(**context)) == name


def test_a_clear_vagrant_stays_in_view_with_a_note(stocked, collection):
    far = Context(latitude=KNOWN[6].latitude, longitude=KNOWN[6].longitude)
    query = collection / "queries/gravis-1.flac"
    top, plain = (
        stocked.identify(query, context=far).candidates[0],
        stocked.identify(query).candidates[0],
    )
    assert (top.scientific_name, top.audio_rank) == ("Synthetica gravis", 1)
    assert top.score == pytest.approx(plain.score / 4, abs=1e-5)
    assert "Out of range" in top.note
    assert top.distance_km > 10_000


def test_context_that_the_library_cannot_use_changes_nothing(stocked, collection):
    query = collection / "queries/gravis-1.flac"
    context = Context(elevation_m=4_000, time=dt.time(3))
    assert stocked.identify(query, context=context) == stocked.identify(query)


@pytest.mark.usefixtures("quick_fits")
def test_nearest_records_are_great_circles_and_wrap_at_midnight(library, song):
    for name, latitude, hour in (("a.wav", 80, 23), ("b.wav", 10, 12)):
        context = Context(latitude=latitude, longitude=180, elevation_m=hour, time=dt.time(hour))
        library.ingest(song(name), species="Wren", context=context)
    gaps = "SELECT distance_km, elevation_gap_m, time_gap_h FROM birddb.nearest_records"
    over_the_pole = pytest.approx(20 * 111.195, rel=1e-5)
    assert sql(library, gaps + "(80, 0, 0, '01:30')") == [(over_the_pole, 12, 2.5)]
    assert sql(library, gaps + "(NULL, NULL)") == [(None, None, None)]
    antipode = pytest.approx(180 * 111.195, rel=1e-5)
    assert sql(library, gaps + "(-10, 0, held_out => '{1}')") == [(antipode, None, None)]


def test_a_batch_sees_one_state_and_the_next_call_the_new_one(stocked, collection):
    query = collection / "queries/cadens-1.flac"
    batch = stocked.identify_many([query] * 60)
    first = next(batch)
    stocked.relabel(*(r.id for r in stocked.recordings("Falling Whistler")), species="Renamed")
    assert all(answer == first for answer in batch)
    assert best(stocked, query) == "Renamed"


@pytest.mark.usefixtures("quick_fits")
def test_an_index_is_rebuilt_with_new_parameters_or_dropped(stocked, collection):
    query = collection / "queries/cadens-1.flac"
    stocked.build_index(parameters={"bits": "128"})
    assert stocked.build_index("texture", {"recall": 1}).parameters == {
        "bits": 128,
        "neighbours": 100,
        "recall": 1,
    }
    assert best(stocked, query) == "Synthetica cadens"
    assert stocked.build_index(reset=True).parameters["bits"] == 256
    for wrong in ({"bits": 100}, {"recall": "most"}, {"colour": 1}):
        with pytest.raises(UsageError):
            stocked.build_index(parameters=wrong)
    stocked.drop_index("texture")
    with pytest.raises(BirddbError, match="birddb index build texture"):
        stocked.identify(query)
    assert stocked.build_index().recordings == 42


@pytest.mark.parametrize(("version", "advice"), [(0, "index build"), (99, "Upgrade birddb")])
def test_codes_of_another_descriptor_version_are_never_searched(stocked, song, version, advice):
    sql(stocked, "UPDATE birddb.indexes SET descriptor_version = %s", version)
    with pytest.raises(BirddbError, match=advice):
        stocked.identify(song("a.wav"))
    assert advice in stocked.ingest(song("b.wav"), species="Wren").notes[0]
    assert stocked.indexes()[0].behind == 1
