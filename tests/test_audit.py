import json

import soundfile
from conftest import run_here


def test_a_clean_library_has_no_suspects(stocked):
    assert stocked.audit() == []


def test_a_wrong_label_is_listed_with_what_it_resembles_even_after_pruning(stocked):
    stocked.relabel(1, species="Synthetica gravis")
    stocked.prune()
    (suspect,) = map(
        json.loads, run_here("audit", "--format=json", "--db", stocked.url()).stdout.splitlines()
    )
    assert (suspect["recording_id"], suspect["problem"]) == (1, "mislabelled")
    assert suspect["resembles"] == "Synthetica ascendens"
    assert "ascendens" in suspect["like_recording"]
    everything = stocked.audit(everything=True)
    assert (everything[0].recording_id, len(everything) > 1) == (1, True)


def test_a_trimmed_and_compressed_copy_is_a_duplicate(stocked, collection, tmp_path):
    samples, rate_hz = soundfile.read(collection / "reference/cadens-2.flac")
    soundfile.write(tmp_path / "copy.mp3", 0.5 * samples[20_011:], rate_hz)
    stocked.ingest(tmp_path / "copy.mp3", species="Synthetica cadens")
    found = {(s.problem, s.recording_id, s.like_recording_id) for s in stocked.audit()}
    assert ("duplicate", 43, 8) in found
    assert found <= {("duplicate", 43, 8), ("duplicate", 8, 43)}
