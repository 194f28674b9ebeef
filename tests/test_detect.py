import csv
import tracemalloc

import numpy as np
import pytest
import soundfile
from conftest import run_here
from hypothesis import given
from hypothesis import strategies as st

import birddb
from birddb.audio import decoding
from birddb.features.activity import Liveness, eventful
from birddb.features.layers import CELL, parted
from birddb.scoring.events import Event, merged
from birddb.scoring.metrics import Tally, Timed, tally_events
from birddb.synthesis.songs import RATE_HZ, VOICES, sing

NAMES = [voice.scientific_name for voice in VOICES]


def scene(duration_s, *songs, seed=0):
    """Synthetic songs, each a voice, a start and a length, over noise."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.02, duration_s * RATE_HZ).astype(np.float32)
    for voice, start_s, length_s in songs:
        samples[start_s * RATE_HZ :][: length_s * RATE_HZ] += sing(
            VOICES[voice], rng, duration_s=length_s
        )
    return samples


def heard(library, samples, **options):
    return library.detect(samples, sample_rate_hz=RATE_HZ, **options)


def assert_events(found, songs):
    found = sorted(found, key=lambda one: (round(one.start / 10), one.scientific_name))
    assert [one.scientific_name for one in found] == [NAMES[voice] for voice, _, _ in songs]
    for one, (_, start_s, length_s) in zip(found, songs, strict=True):
        assert one.start == pytest.approx(start_s, abs=1.5)
        assert one.end == pytest.approx(start_s + length_s, abs=1.6)


def test_each_song_is_one_event_with_evidence_and_the_rest_is_empty(stocked):
    songs = (0, 10, 6), (2, 30, 5), (0, 60, 45)
    found = heard(stocked, scene(130, *songs, (7, 118, 6)))
    assert_events(found, songs)
    for one in found:
        assert one.confidence > 0.8
        for evidence in one.evidence:
            assert one.start < (evidence.query_start_s + evidence.query_end_s) / 2 < one.end
            assert one.scientific_name.split()[1] in evidence.recording
        assert one.evidence


@pytest.mark.parametrize("voices", [(0, 4), (1, 5), (4, 6)])
def test_two_species_at_once_are_both_reported(stocked, voices):
    songs = [(voice, 10, 8) for voice in voices]
    found = heard(stocked, scene(30, *songs))
    assert_events(found, sorted(songs, key=lambda song: NAMES[song[0]]))


def test_the_noise_estimate_follows_the_weather(stocked):
    songs = (1, 10, 6), (3, 100, 6)
    samples = scene(120, *songs)
    storm = np.interp(np.arange(len(samples)) / RATE_HZ, [25, 45, 65, 85], [0, 0.3, 0.3, 0])
    samples += storm * np.random.default_rng(1).normal(size=len(samples))
    assert_events(heard(stocked, samples), songs)


def test_events_depend_on_neither_the_blocks_nor_the_cores(stocked, monkeypatch):
    samples = scene(80, (0, 4, 6), (4, 28, 9), (5, 29, 6), (1, 62, 8))
    usual = heard(stocked, samples)
    monkeypatch.setattr(decoding, "BLOCK_FRAMES", 7_919)
    monkeypatch.setattr("birddb.library.field.cores", lambda: 1)
    assert len(usual) == 4
    assert heard(stocked, samples) == usual


def test_memory_does_not_grow_with_the_file(stocked, tmp_path):
    minute = scene(60, (0, 10, 6))

    def peak(minutes):
        with soundfile.SoundFile(tmp_path / "long.wav", "w", RATE_HZ, 1) as file:
            for _ in range(minutes):
                file.write(minute)
        tracemalloc.start()
        assert len(stocked.detect(tmp_path / "long.wav")) == minutes
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(16) < 1.3 * peak(4)


def test_a_library_of_one_recording_detects_its_species_and_no_other(library, song):
    library.ingest(song("only.wav", voice=2, duration_s=6), species=NAMES[2])
    assert_events(heard(library, scene(50, (4, 5, 6), (2, 20, 6), (3, 40, 6))), [(2, 20, 6)])


def test_a_non_bird_is_reported_only_if_it_is_asked_for(stocked):
    stocked.mark_species(NAMES[4], non_bird=True)
    samples = scene(20, (4, 5, 6))
    assert heard(stocked, samples) == []
    assert_events(heard(stocked, samples, species=[NAMES[4]]), [(4, 5, 6)])


def test_a_far_place_lowers_confidence(stocked):
    samples = scene(20, (0, 5, 6))
    at_home, far_away = (
        heard(stocked, samples, context=birddb.Context(latitude=lat, longitude=lon))[0].confidence
        for lat, lon in ((52, 5), (18, -66))
    )
    assert at_home > far_away


def test_dead_air_is_not_counted_as_listened_to():
    noise = np.random.default_rng(0).normal(0, 0.01, 1_000).astype(np.float32)
    samples = np.concatenate([noise, np.zeros(4_000), noise, np.zeros(500), noise])
    liveness = Liveness(100)
    assert (np.concatenate(list(liveness.watch(np.array_split(samples, 13)))) == samples).all()
    assert liveness.intervals(75) == [(0, 10), (50, 75)]


def test_a_model_is_spared_noise_but_not_faint_or_unbroken_sounds():
    times_s = np.arange(3 * 48_000) / 48_000
    noise = np.random.default_rng(0).normal(0, 0.01, (8, len(times_s))).astype(np.float32)
    assert not eventful(noise, sample_rate_hz=48_000).any()
    sounds = noise.copy()
    sounds[1] += 0.01 * np.sin(2 * np.pi * 7_000 * times_s) * (np.abs(times_s - 1) < 0.03)
    sounds[4] += 0.004 * np.sin(2 * np.pi * 300 * times_s) * (np.abs(times_s - 2) < 0.3)
    assert np.flatnonzero(eventful(sounds, sample_rate_hz=48_000)).tolist() == [1, 4]
    drone = 0.03 * np.sin(2 * np.pi * 5_500 * times_s, dtype=np.float32)
    assert eventful(noise + drone, sample_rate_hz=48_000).all()


def test_two_rhythms_are_parted_and_harmonics_are_not():
    levels = np.zeros((3 * CELL, 48), np.float32)
    frames = np.arange(len(levels))
    levels[frames % 96 < 32, 8:12] = 5
    harmonic, other = levels.copy(), levels.copy()
    harmonic[frames % 96 < 32, 30:34] = 4
    other[frames % 56 < 24, 30:34] = 4
    assert parted(harmonic) == []
    lower, upper = parted(other)
    assert (lower == levels).all()
    assert (lower + upper == other).all()


_spans = st.lists(
    st.builds(
        lambda species, start, length: Timed(species, start, start + length),
        *(st.integers(0, 2), st.integers(0, 200), st.integers(1, 30)),
    )
)


@given(_spans, _spans)
def test_events_are_counted_as_a_plain_loop_counts_them(events, annotations):
    def meets(one, others):
        return any(o[0] == one[0] and o[1] < one[2] and one[1] < o[2] for o in others)

    assert Tally.total(tally_events(events, annotations).values()) == (
        len(annotations),
        sum(meets(one, events) for one in annotations),
        len(events),
        sum(not meets(one, annotations) for one in events),
    )


@given(_spans)
def test_merging_loses_no_second_and_leaves_no_overlap(spans):
    events = [Event(s.species, 1000 * s.start_s, 1000 * s.end_s, 0.5, []) for s in spans]
    joined = merged(events)
    for one in events:
        holders = [e for e in joined if e[0] == one[0] and e[1] <= one[2] and one[1] <= e[2]]
        assert len(holders) == 1
        assert holders[0].first_ms <= one.first_ms <= one.last_ms <= holders[0].last_ms


@pytest.fixture
def soundscape(tmp_path):
    """Of its four annotations one is of no song and one of a stranger, and one song has none."""
    songs = (0, 10, 6), (2, 30, 6), (5, 50, 6), (7, 85, 6)
    soundfile.write(tmp_path / "field.wav", scene(100, *songs), RATE_HZ)
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        rows = [("field.wav", NAMES[v], s, s + n) for v, s, n in (*songs[:2], (3, 70, 5), songs[3])]
        csv.writer(file).writerows([("file", "species", "start_s", "end_s"), *rows])
    return tmp_path / "labels.csv"


def test_evaluate_counts_events_on_annotated_audio(stocked, soundscape):
    events = stocked.evaluate(soundscape).events
    overall = events.overall
    assert (overall.annotations, overall.found, overall.events, overall.false_events) == (
        3,
        2,
        3,
        1,
    )
    assert overall.precision == overall.recall == overall.f1 == 0.6667
    assert events.annotations_without_reference == 1
    assert {one.scientific_name: one.f1 for one in events.per_species} == {
        NAMES[voice]: f1 for voice, f1 in ((0, 1), (2, 1), (3, 0), (5, 0))
    }
    done = run_here("evaluate", soundscape, "--min-confidence", "1", "--db", stocked.url())
    assert "found 0 of 3" in done.stdout


def test_an_annotated_file_in_the_library_is_hidden_from_itself(stocked, soundscape):
    stocked.ingest(soundscape)
    assert NAMES[7] not in {
        s.scientific_name for s in stocked.evaluate(soundscape).events.per_species
    }


def test_similar_finds_labelled_and_unlabelled_seconds(stocked, soundscape, song):
    stocked.ingest(soundscape)
    places = stocked.similar(song("clip.wav", voice=5), top=20)
    assert [p.similarity for p in places] == sorted((p.similarity for p in places), reverse=True)
    assert {place.scientific_name for place in places[:5]} <= {NAMES[5], None}
    unlabelled = next(place for place in places if place.scientific_name is None)
    assert unlabelled.recording.endswith("field.wav")
    assert 49 < unlabelled.start_s < unlabelled.end_s < 57

    (own,) = stocked.similar(soundscape.with_name("field.wav"), start_s=30, end_s=33, top=1)
    assert (own.similarity, own.scientific_name) == (1, NAMES[2])
    assert own.start_s == pytest.approx(30, abs=1)
    stocked.remove(own.recording_id)
    assert all(place.scientific_name for place in stocked.similar(song("b.wav", voice=5), top=20))
    with pytest.raises(birddb.UsageError, match="start must be before"):
        stocked.similar(song("c.wav"), start_s=5)


def test_unlabelled_audio_is_searched_but_never_answers_or_undoes_a_label(stocked, song):
    path, labelled = song("mystery.wav", voice=7), stocked.recordings()[0]
    report = stocked.ingest(path, labelled.path, species="unlabelled")
    assert (report.added, report.relabelled, report.failures) == (1, [], [])
    assert stocked.recordings()[0] == labelled
    assert stocked.status().species == 7
    other = song("other.wav", voice=7)
    assert {c.scientific_name for c in stocked.identify(other, top=20).candidates} == {*NAMES[:7]}
    first = stocked.similar(other)[0]
    assert (first.recording, first.scientific_name) == (str(path), None)
    assert stocked.evaluate().queries == 42
    stocked.prune()
    assert "(unlabelled)" in run_here("similar", other, "--db", stocked.url()).stdout

    stocked.ingest(path, species=NAMES[7])
    assert stocked.identify(other).candidates[0].scientific_name == NAMES[7]
