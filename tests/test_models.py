import functools
import http.server
import json
import os
import shutil
import threading
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile
from conftest import assert_buckets_hold_each_code_once, best, run_here
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper

import birddb
from birddb import BirddbError, UsageError
from birddb.audio.decoding import AudioFile
from birddb.features.windows import sounding_windows
from birddb.models import birdnet, download
from birddb.synthesis.songs import RATE_HZ, VOICES, sing

DESCRIPTION = {"file": "tiny.onnx", "rate_hz": 16_000, "window_s": 2, "output": "embedding"}


def write_model(path, seed=0):
    """Log band energies, averaged over time: NaN wherever a frame is digital silence."""
    pitches = np.geomspace(400, 7_600, 48) * (1 + seed / 100)
    angles = 2 * np.pi * np.outer(np.arange(64), pitches) / 16_000
    taper = np.hanning(64)[:, None]
    constants = {
        "shape": np.array([1, -1, 64]),
        "cos": (np.cos(angles) * taper).astype("f4"),
        "sin": (np.sin(angles) * taper).astype("f4"),
    }
    steps = [
        ("Reshape", ["audio", "shape"], "frames", {}),
        ("MatMul", ["frames", "cos"], "real", {}),
        ("MatMul", ["frames", "sin"], "imaginary", {}),
        ("Mul", ["real", "real"], "a", {}),
        ("Mul", ["imaginary", "imaginary"], "b", {}),
        ("Add", ["a", "b"], "power", {}),
        ("ReduceMean", ["power"], "level", {"axes": [2]}),
        ("Div", ["power", "level"], "shares", {}),
        ("ReduceMean", ["shares"], "embedding", {"axes": [1], "keepdims": 0}),
    ]
    graph = helper.make_graph(
        [helper.make_node(kind, inputs, [output], **more) for kind, inputs, output, more in steps],
        "tiny",
        [helper.make_tensor_value_info("audio", onnx.TensorProto.FLOAT, [None, 32_000])],
        [helper.make_empty_tensor_value_info(name) for name in ("level", "embedding")],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    path.parent.mkdir(exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return path


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model/tiny.onnx")


@pytest.fixture
def embedded(stocked, model, quick_fits):
    stocked.build_index("onnx", DESCRIPTION, model_dir=model.parent, default=True)
    return stocked


def test_an_onnx_model_answers_with_evidence_and_learns_at_once(embedded, collection, song):
    assert embedded.evaluate(collection / "queries.csv", use_context=False).map > 0.9
    assert [i.method for i in embedded.indexes() if i.default and i.calibrated] == ["onnx"]
    embedded.ingest(song("new.wav", voice=7, duration_s=6), species="Newcomer")
    first = embedded.identify(collection / "queries/querula-1.flac").candidates[0]
    assert (first.scientific_name, Path(first.evidence[0].recording).name) == (
        "Newcomer",
        "new.wav",
    )
    assert first.evidence[0].query_end_s - first.evidence[0].query_start_s == pytest.approx(
        2, abs=0.02
    )


def test_digital_silence_does_not_poison_the_answer(embedded):
    silence = np.zeros(5 * RATE_HZ)
    assert embedded.identify(silence, sample_rate_hz=RATE_HZ).verdict == "no_match"
    song = sing(VOICES[5], np.random.default_rng(0))
    answer = embedded.identify(np.r_[silence, song, silence], sample_rate_hz=RATE_HZ)
    assert answer.candidates[0].scientific_name == VOICES[5].scientific_name
    assert all(np.isfinite(candidate.score) for candidate in answer.candidates)


def test_other_weights_are_refused_and_a_client_without_any_still_ingests(embedded, model, song):
    query, right = song("query.wav"), model.read_bytes()
    write_model(model, seed=1)
    with pytest.raises(BirddbError, match="not the file that the index was built with"):
        embedded.identify(query)
    model.unlink()
    report = embedded.ingest(song("new.wav"), species="Synthetica ascendens")
    assert report.added == 1
    assert "The onnx index cannot be used here" in report.notes[0]
    assert {index.method: index.behind for index in embedded.indexes()} == {"onnx": 1, "texture": 0}

    elsewhere = query.with_name("tiny.onnx")
    elsewhere.write_bytes(right)
    options = "--model-dir", elsewhere.parent, "--format", "json", "--db", embedded.url()
    assert json.loads(run_here("index", "build", *options).stdout)["behind"] == 0
    assert best(embedded, query) == "Synthetica ascendens"


@pytest.mark.usefixtures("quick_fits")
def test_a_refit_needs_no_audio_and_dropping_restores_the_default(library, model, song, tmp_path):
    for voice in range(3):
        library.ingest(song(f"in/{voice}.wav", voice), species=f"Voice {voice}")
    library.build_index("onnx:tiny", DESCRIPTION | {"file": model}, default=True)
    shutil.rmtree(tmp_path / "in")
    assert library.build_index(parameters={"bits": 128}).codes == 6
    assert best(library, song("query.wav", 1)) == "Voice 1"
    with pytest.raises(birddb.InputError, match="is kept"):
        library.build_index(parameters={"overlap": 0.5})
    library.drop_index("onnx:tiny", force=True)
    assert [(index.method, index.default) for index in library.indexes()] == [("texture", True)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate_hz": 0}, "Describe the model"),
        ({"output": ""}, "from: level, embedding"),
        ({"window_s": 3}, "does not take 48000 samples"),
        ({"file": "other.onnx"}, "has no other.onnx"),
        ({"file": "text.onnx"}, "not an ONNX model"),
    ],
)
def test_a_wrong_description_is_named(library, model, change, message):
    model.with_name("text.onnx").write_text("not a model")
    with pytest.raises(BirddbError, match=message):
        library.build_index("onnx", DESCRIPTION | change, model_dir=model.parent)
    assert library.indexes() == []


def test_only_a_model_with_classes_offers_all_species(stocked, song):
    with pytest.raises(UsageError, match="knows only the library's species"):
        stocked.identify(song("a.wav"), all_species=True)


@given(st.integers(1, 900), st.integers(10, 30), st.lists(st.integers(0, 900), max_size=5))
def test_windows_cover_the_audio_wherever_its_blocks_end(length, hop, cuts):
    samples = (np.arange(length) % 7 + 1).astype(np.float32)
    parts = list(sounding_windows(np.split(samples, sorted(cuts)), size=30, hop=hop))
    windows = [window for part, _ in parts for window in part]
    for number, window in enumerate(windows):
        expected = samples[number * hop :][:30]
        assert window == pytest.approx(np.pad(expected, (0, 30 - len(expected))), abs=1e-5)
    assert length == 1 or length - ((len(windows) - 1) * hop + 30) < hop / 3


@pytest.fixture(scope="session")
def weights():
    folder = os.environ.get("BIRDDB_TEST_MODEL_DIR")
    if not folder:
        pytest.skip("BIRDDB_TEST_MODEL_DIR does not name a folder with BirdNET 2.4's weights")
    return Path(folder)


def test_the_cut_down_birdnet_gives_the_published_graphs_logits(weights):
    from ai_edge_litert.interpreter import Interpreter

    whole = Interpreter(str(weights / birdnet.WEIGHTS[0]))
    whole.allocate_tensors()
    ours = birdnet.BirdnetModel(weights / birdnet.WEIGHTS[0])
    for voice in VOICES[:3]:
        window = sing(voice, np.random.default_rng(0))[None]
        whole.set_tensor(whole.get_input_details()[0]["index"], window)
        whole.invoke()
        expected = whole.get_tensor(whole.get_output_details()[0]["index"])
        assert ours.logits(ours.embed(window)) == pytest.approx(expected, abs=0.01)


@pytest.mark.usefixtures("quick_fits")
def test_birdnet_adds_its_own_species_and_yields_to_corrections(
    library, weights, shared, song, tmp_path
):
    downloads = shared / "inputs/xeno-canto/downloads"
    (wagtail,) = downloads.glob("XC472024*")
    samples = np.concatenate(list(AudioFile(wagtail).blocks(RATE_HZ)))
    library.build_index("birdnet", model_dir=weights, default=True)

    first = library.identify(wagtail, all_species=True).candidates[0]
    assert (first.scientific_name, first.has_reference, first.evidence) == (
        "Motacilla alba",
        False,
        (),
    )
    (heard,) = library.detect_many([wagtail], all_species=True, store=False)
    assert max(heard.detections, key=lambda one: one.confidence).scientific_name == "Motacilla alba"

    # The model's class counts for a label under another name, whose reference is nothing like it.
    library.ingest(song("a.wav", 4), species="Bachstelze")
    library.ingest(song("b.wav", 2), species="Other")
    library.alias_species("Bachstelze", "Motacilla alba")
    answer = library.identify(wagtail, all_species=True)
    assert (answer.candidates[0].scientific_name, answer.candidates[0].has_reference) == (
        "Bachstelze",
        True,
    )
    assert answer.candidates[0].score > 0.15
    assert "Motacilla alba" not in [candidate.scientific_name for candidate in answer.candidates]
    assert sorted(c.audio_rank for c in answer.candidates)[:3] == [1, 2, 3]

    soundfile.write(tmp_path / "mimic.wav", samples[RATE_HZ // 3 :], RATE_HZ)
    library.ingest(tmp_path / "mimic.wav", species="Mimic")
    assert best(library, wagtail, all_species=True) == "Mimic"
    assert_buckets_hold_each_code_once(library, "birdnet", kept_bytes=2 * 1025)


def test_a_file_that_is_not_birdnet_is_named(library, tmp_path):
    (tmp_path / birdnet.WEIGHTS[0]).write_bytes(os.urandom(5_000))
    with pytest.raises(BirddbError, match=r"not BirdNET 2\.4's FP32"):
        library.build_index("birdnet", model_dir=tmp_path)


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Where a local server serves the zip that stands for the published record."""
    (tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("BIRDDB_MODEL_URL", f"http://127.0.0.1:{server.server_port}/r.zip")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield tmp_path / "site/r.zip"
        server.shutdown()


@pytest.mark.usefixtures("quick_fits")
def test_the_download_shows_the_licence_and_is_made_once(library, weights, record):
    with zipfile.ZipFile(record, "w") as archive:
        archive.write(weights / birdnet.WEIGHTS[0], "audio-model.tflite")
        archive.write(weights / birdnet.LABELS[0], "labels/en_us.txt")
    done = run_here("index", "build", "birdnet", "--db", library.url())
    assert done.returncode == 0
    assert "CC BY-NC-SA 4.0" in done.stderr
    assert "index build birdnet --default" in done.stderr
    record.unlink()
    assert library.build_index("birdnet", reset=True).calibrated is False


@pytest.mark.parametrize("fault", ["404", "not a zip", "not the published one"])
def test_a_bad_download_leaves_nothing(record, fault):
    if fault == "not a zip":
        record.write_text("<html>Busy</html>")
    elif fault != "404":
        with zipfile.ZipFile(record, "w") as archive:
            archive.writestr("audio-model.tflite", "weights")
            archive.writestr("labels/en_us.txt", "labels")
    with pytest.raises(BirddbError, match=f"{fault}.*--model-dir"):
        download.download_birdnet(lambda *_: None)
    assert list(download.cache_folder().iterdir()) == []
