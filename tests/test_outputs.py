import csv
import datetime as dt
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from birddb.cli import app
from birddb.cli.events import EventFormat, emit_events
from birddb.detections import Detection
from birddb.errors import UsageError
from birddb.exports import audacity, birdnet, darwincore, events, raven
from birddb.results import Span


def event(file, start=0.5, end=1.25, name="Turdus merula", **more):
    fields = {"common_name": None, "confidence": 0.8, "file_duration_s": 3.000042} | more
    return Detection(file=str(file), start=start, end=end, scientific_name=name, **fields)


def written(write, detections):
    out = io.StringIO()
    write(detections, out)
    return out.getvalue()


def rows(write, detections, delimiter=","):
    return list(csv.DictReader(io.StringIO(written(write, detections)), delimiter=delimiter))


@pytest.fixture
def season(song):
    """Detections in two files of one name, not grouped by file, and the spans that they mean."""
    north, south = song("audio/north/dawn, 1.wav"), song("audio/south/dawn, 1.wav")
    detections = [
        event(north, common_name="Eurasian Blackbird"),
        event(south, 0.00001, 2.123456, "Parus major", review="confirmed"),
        event(north, 1, 3, review="relabelled", relabelled_as='Grive "à gorge" noire'),
    ]
    return detections, {
        str(north): (Span("Turdus merula", 0.5, 1.25), Span('Grive "à gorge" noire', 1, 3)),
        str(south): (Span("Parus major", 0.00001, 2.123456),),
    }


def spans_in(library, *sources):
    preview = library.preview(*sources)
    assert not preview.failures
    return {recording.path: recording.spans for recording in preview.recordings}


def test_what_is_written_reads_back_as_the_same_spans(season, library, tmp_path, capsys):
    detections, spans = season
    for name in ("raven", "birdnet", "csv"):
        emit_events(EventFormat(name), detections)
        (tmp_path / "all.txt").write_text(capsys.readouterr().out)
        assert spans_in(library, tmp_path / "all.txt") == spans
        emit_events(EventFormat(name), detections, tmp_path / name)
        assert spans_in(library, *(tmp_path / name).glob("*/dawn*")) == spans
    emit_events(EventFormat.AUDACITY, detections, tmp_path / "audio")
    assert spans_in(library, *(tmp_path / "audio").glob("*/*.txt")) == spans


@pytest.mark.parametrize("name", ["raven", "audacity", "birdnet"])
def test_results_beside_the_audio_become_no_references_unless_edited(song, library, tmp_path, name):
    audio = song("site/dawn.wav")
    emit_events(EventFormat(name), [event(audio)], audio.parent)
    (result,) = audio.parent.glob("dawn.*.*")
    (audio.parent / "dawn.txt").write_text("2\t3\tParus major\n")
    for source in (audio, audio.parent):
        assert spans_in(library, source) == {str(audio): (Span("Parus major", 2, 3),)}
        assert any("own results" in note for note in library.preview(source).notes)
    result.write_text(result.read_text().replace("merula", "iliacus"))
    assert Span("Turdus iliacus", 0.5, 1.25) in spans_in(library, audio.parent)[str(audio)]


@pytest.mark.parametrize("output", EventFormat)
def test_a_result_replaces_only_an_unchanged_one_of_the_same_audio(song, tmp_path, capsys, output):
    north, south, out = song("north/dawn.wav"), song("south/dawn.wav"), tmp_path / "out"

    def emit(audio, name):
        emit_events(output, [event(audio, name=name)], out, sources=[audio])
        return {path.name.split(".")[0]: path.read_text() for path in out.glob("dawn*")}

    emit(north, "Aus first")
    out = out.rename(tmp_path / "moved")
    assert "Aus second" in emit(north, "Aus second")["dawn"]
    assert "note" not in capsys.readouterr().err
    (usual,) = out.glob("dawn*")
    found = emit(south, "Aus third")
    assert ("Aus second" in found["dawn"], "Aus third" in found["dawn-2"]) == (True, True)
    assert f"{usual}: is kept" in capsys.readouterr().err
    usual.write_text("A person's work")
    emit(north, "Aus fourth")
    again = emit(north, "Aus fifth")
    assert "Aus fifth" in again.pop("dawn-3")
    assert again == found | {"dawn": "A person's work"}


def test_birdnets_own_results_stay(song):
    audio = song("dawn.wav")
    theirs, text = audio.with_suffix(".BirdNET.results.csv"), written(birdnet.write, [event(audio)])
    theirs.write_text(text, newline="")
    emit_events(EventFormat.BIRDNET, [], audio.parent, sources=[audio], analysed=[audio])
    assert theirs.read_bytes() == text.encode()
    assert audio.with_name("dawn-2.BirdNET.results.csv").exists()


def test_ravens_times_accumulate_across_files(season):
    table = rows(raven.write, season[0], "\t")
    assert [(r["Selection"], r["Begin Time (s)"], r["File Offset (s)"]) for r in table] == [
        ("1", "0.5", "0.5"),
        ("2", "3.000052", "0.00001"),
        ("3", "1.0", "1.0"),
    ]


def test_audacity_refuses_several_files_on_stdout(season, tmp_path, capsys):
    for detections, sources in [(season[0], []), ([], [tmp_path / "audio"])]:
        with pytest.raises(UsageError, match="--output"):
            emit_events(EventFormat.AUDACITY, detections, sources=sources)
    emit_events(EventFormat.AUDACITY, season[0][:1])
    assert capsys.readouterr().out == "0.5\t1.25\tTurdus merula\n"


def test_results_appear_as_files_finish_and_keep_namesakes_apart(song, tmp_path):
    names = ["a/x.wav", "a/x.flac", "b/x.wav", "b/X.wav", "b/quiet.wav"]
    files, out = [song(f"audio/{name}") for name in names], tmp_path / "out"

    def detections():
        yield from map(event, files[:3])
        assert (out / "a/x.wav.birddb.jsonl").exists()
        yield from map(event, [files[3], files[0]])

    emit_events(EventFormat.JSON, detections(), out, sources=[tmp_path / "audio"], analysed=files)
    assert {
        str(path.relative_to(out)): [json.loads(s)["file"] for s in path.read_text().splitlines()]
        for path in out.glob("*/*.jsonl")
    } == {
        "a/x.wav.birddb.jsonl": [str(files[0])] * 2,
        "a/x.flac.birddb.jsonl": [str(files[1])],
        "b/x.birddb.jsonl": [str(files[2])],
        "b/X-2.birddb.jsonl": [str(files[3])],
        "b/quiet.birddb.jsonl": [],
    }


@pytest.mark.parametrize("write", [raven.write, audacity.write, birdnet.write, darwincore.write])
def test_a_rejected_event_is_not_exported_as_a_presence(write):
    assert written(write, [event("a.wav", review="rejected")]) == written(write, [])


def test_the_table_shows_reviews_under_each_file(season):
    lines = written(events.write_table, season[0][2:]).splitlines()
    assert lines[0] == season[0][2].file
    assert lines[1].split() == ["Start", "End", "Species", "Confidence", "Review"]
    assert lines[2].endswith("-  was Turdus merula")


def test_darwin_core_ids_are_unique_and_outlast_storing_and_review():
    zone = dt.timezone(dt.timedelta(hours=-4))
    place = {"latitude": -18.5, "longitude": -66.9}
    one = event("/a/x y.wav", starts_at=dt.datetime(2024, 5, 1, 6, 0, 0, 500, zone), **place)
    stored = replace(one, file="/b.wav", id=7, review="relabelled", relabelled_as="Parus major")
    others = [replace(one, **c) for c in ({"audio_sha256": "00"}, {"scientific_name": "Aus bus"})]
    first, second, *rest = rows(darwincore.write, [one, stored, *others, replace(one, end=2)])
    assert (
        first["occurrenceID"]
        == second["occurrenceID"]
        == "urn:uuid:ca94b8d8-c216-59ed-acef-0023ccad1cda"
    )
    assert len({row["occurrenceID"] for row in [first, *rest]}) == 4
    assert (first["eventDate"], first["decimalLatitude"]) == ("2024-05-01T06:00:00-04:00", "-18.5")
    assert first["associatedMedia"] == "file:///a/x%20y.wav#t=0.5,1.25"
    assert [
        (r["scientificName"], r["identificationVerificationStatus"]) for r in (first, second)
    ] == [
        ("Turdus merula", "unverified"),
        ("Parus major", "verified"),
    ]


@given(st.text("=+-@\t\r\n\"', ;a", min_size=1, max_size=8))
def test_any_text_stays_text_in_its_own_cell(text):
    one = event(f"/{text}.wav", name=text, common_name=text, site=text)
    for write in (raven.write, audacity.write, birdnet.write, darwincore.write, events.write_csv):
        delimiter = "\t" if write in (raven.write, audacity.write) else ","
        output, usual = written(write, [one]), written(write, [event("a.wav")])
        assert len(output.splitlines()) == len(usual.splitlines())
        *_, cells = csv.reader(io.StringIO(output), delimiter=delimiter)
        assert len(cells) == usual.splitlines()[0].count(delimiter) + 1
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_identify_writes_a_lifeclef_run_and_plots(stocked, song, tmp_path):
    query = song("LIFECLEF2014_BIRDAMAZON_XC_WAV_RN10.wav")
    best, second = (c.scientific_name for c in stocked.identify(query, top=2).candidates)
    genus, epithet = best.split()
    (tmp_path / "1.xml").write_text(
        "<Audio><MediaId>1</MediaId><FileName>RN1.wav</FileName><ClassId>igcdnl</ClassId>"
        f"<Genus>{genus}</Genus><Species>{epithet}</Species></Audio>"
    )
    assert stocked.ingest(tmp_path / "1.xml", keep_missing=True).metadata_only == 1
    options = ["--format", "lifeclef", "--top", "2", "--plot", tmp_path, "--db", stocked.url()]
    done = CliRunner().invoke(app, list(map(str, ["identify", query, *options])))
    run = [line.split(";") for line in done.stdout.splitlines()]
    assert [(m, c, rank) for m, c, _, rank in run] == [("10", "igcdnl", "1"), ("10", second, "2")]
    assert 1 >= float(run[0][2]) >= float(run[1][2]) >= 0
    assert query.with_suffix(".identify.png").exists()
