"""`data/library-0002.zip` has the tables, in COPY's text form, of a library that 0.1.0 stored.

It was made from 35 synthetic songs, seven of each of the first five voices. The first was then
relabelled, the second removed, and the index built with 128 bits and pruned. The audio is gone.
"""

from conftest import assert_buckets_hold_each_code_once, run_here

import birddb
from birddb.synthesis.songs import VOICES


def test_a_released_library_opens_whole_without_its_audio(released, song):
    assert "birddb db upgrade" in run_here("status", "--db", released).stderr
    assert run_here("db", "upgrade", "--db", released).returncode == 0
    library = birddb.Library(released)
    status = library.status()
    assert (status.recordings, status.removed, status.species) == (34, 1, 6)
    assert library.recordings()[0].label_source == "manual"

    def assert_answers():
        assert_buckets_hold_each_code_once(library)
        for number, voice in enumerate(VOICES[1:5], 1):
            home = birddb.Context(latitude=voice.latitude, longitude=voice.longitude)
            answer = library.identify(song("query.wav", number, 6), context=home)
            first = answer.candidates[0]
            assert (first.scientific_name, first.confidence is None) == (
                voice.scientific_name,
                False,
            )
            assert first.distance_km < 100

    assert_answers()
    (heard,) = library.detect_many(song("field.wav", 1, 6), min_confidence=0.01)
    assert VOICES[1].scientific_name in {one.scientific_name for one in heard.detections}
    assert library.count_detections() == len(heard.detections)
    library.prune(undo=True)
    assert library.ingest(song("new.wav", 6), species="Newcomer").added == 1
    assert_answers()
