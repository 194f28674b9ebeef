import json

import numpy as np
import pytest
import soundfile
from conftest import best, run_here
from hypothesis import given
from hypothesis import strategies as st

from birddb import Span
from birddb.scoring.spans import SpanIndex
from birddb.synthesis.songs import RATE_HZ, VOICES, sing

pytestmark = pytest.mark.usefixtures("quick_fits")

spans = st.tuples(st.integers(1, 3), st.integers(0, 20), st.integers(0, 8), st.integers(0, 4))


@given(st.lists(spans, max_size=12), st.lists(st.tuples(st.integers(0, 4), st.integers(0, 30))))
def test_the_index_finds_what_a_scan_finds(given_spans, moments):
    recordings, starts, lengths, owners = np.array(given_spans, np.int64).reshape(-1, 4).T
    index = SpanIndex(recordings, starts, starts + lengths, owners)
    rows, found = index.owners(*np.array(moments, np.int64).reshape(-1, 2).T)
    expected = {
        (row, owner)
        for row, (key, time) in enumerate(moments)
        for recording, start, length, owner in given_spans
        if recording == key and start <= time < start + length
    }
    assert list(zip(rows.tolist(), found.tolist(), strict=True)) == sorted(expected)


@pytest.fixture
def dawn(tmp_path):
    """Voices 0, 3 and 5 in turn, of which the last is not annotated."""

    def write(name="dawn", seed=0, labels="0\t6\tRiser\n8\t14\tWarbler\n"):
        rng = np.random.default_rng(seed)
        quiet = rng.normal(0, 0.005, 2 * RATE_HZ)
        parts = [part for voice in (0, 3, 5) for part in (sing(VOICES[voice], rng), quiet)]
        soundfile.write(tmp_path / f"{name}.wav", np.concatenate(parts), RATE_HZ)
        (tmp_path / f"{name}.txt").write_text(labels)
        return tmp_path / f"{name}.txt"

    return write


def evidence_s(library, audio, **options):
    found = library.identify(audio, **options).candidates
    middles = [(c.scientific_name, c.evidence[0]) for c in found]
    return {name: (e.reference_start_s + e.reference_end_s) / 2 for name, e in middles}


@pytest.mark.parametrize("method", ["texture", "mfcc"])
def test_only_the_labelled_seconds_vote_and_one_file_holds_several_species(
    library, dawn, song, method
):
    assert library.ingest(dawn()).added == 1
    library.build_index(method)
    assert best(library, song("a.wav", 0), method=method) == "Riser"
    assert best(library, song("b.wav", 3), method=method) == "Warbler"
    cited = evidence_s(library, song("c.wav", 5), method=method)
    assert 0 <= cited["Riser"] <= 7
    assert 7 <= cited["Warbler"] <= 15
    assert library.status().species == 2
    assert [recording.id for recording in library.recordings("Warbler")] == [1]


def test_new_annotations_replace_the_old_with_no_audio_decoded(library, dawn, song):
    labels = dawn()
    library.ingest(labels)
    assert library.ingest(labels).unchanged == 1
    labels.write_text("0\t6\tRiser\n16\t21\tBuzzer\n")
    report = library.ingest(labels)
    assert (report.updated, "1 of its earlier spans" in report.notes[0]) == (1, True)
    assert library.recordings()[0].spans == (Span("Riser", 0, 6), Span("Buzzer", 16, 21))
    assert best(library, song("a.wav", 5)) == "Buzzer"
    (listed,) = run_here("list", "--format", "json", "--db", library.url()).stdout.splitlines()
    assert json.loads(listed)["spans"][1] == {"species": "Buzzer", "start_s": 16, "end_s": 21}


def test_a_label_for_the_whole_file_does_not_undo_its_spans(library, dawn):
    audio = dawn().with_suffix(".wav")
    library.ingest(audio)
    assert library.ingest(audio, species="Warbler", recordist="Ann").updated == 1
    assert "conflict" in library.ingest(audio, species="Crow").failures[0]
    (recording,) = library.recordings()
    assert (len(recording.spans), recording.recordist) == (2, "Ann")


def test_spans_follow_relabels_and_merges(library, dawn, song):
    labels = dawn()
    library.ingest(labels)
    library.relabel(1, species="Lark")
    library.ingest(labels)
    assert [span.species for span in library.recordings()[0].spans] == ["Lark", "Warbler"]
    assert best(library, song("a.wav", 0)) == "Lark"
    library.merge_species("Lark", into="Warbler")
    assert [span.species for span in library.recordings()[0].spans] == ["Warbler"] * 2
    assert 0 <= evidence_s(library, song("b.wav", 0))["Warbler"] <= 7
    assert 7 <= evidence_s(library, song("c.wav", 3))["Warbler"] <= 15


def test_annotations_of_other_audio_are_refused(library, dawn):
    report = library.ingest(dawn(labels="600\t606\tRiser\n"))
    assert (report.added, "ends at 24.0 s" in report.failures[0]) == (0, True)
    report = library.ingest(dawn(labels="0\t6\tRiser\n40\t90\tGhost\n"))
    assert "1 of its 2 labelled spans are left out" in report.notes[0]
    assert [one.scientific_name for one in library.species(everything=True)] == ["Riser"]


def test_annotated_recordings_serve_every_job(stocked, dawn, collection):
    labels = "0\t6\tRising Whistler\n8\t14\tSlow Warbler\n16\t21\t{}\n"
    right, wrong = (
        dawn("a", 1, labels.format("High Buzzer")),
        dawn("b", 2, labels.format("Low Hooter")),
    )
    stocked.ingest(right, wrong)
    suspect = stocked.audit()[0]
    assert (suspect.path, suspect.scientific_name) == (
        str(wrong.with_suffix(".wav")),
        "Synthetica gravis",
    )
    assert stocked.evaluate(dawn("c", 3, "8\t14\tSlow Warbler\n"), use_context=False).map == 1
    stocked.prune()
    assert stocked.evaluate(use_context=False).map == 1
    stocked.build_index("forest", {"trees": 10})
    assert stocked.evaluate(collection / "queries.csv", method="forest").queries == 14
    stocked.remove(right.with_suffix(".wav"), wrong.with_suffix(".wav"))
    cited = stocked.identify(right.with_suffix(".wav")).candidates
    assert all(e.recording.endswith(".flac") for candidate in cited for e in candidate.evidence)
