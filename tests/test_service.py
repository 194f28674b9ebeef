import http.client
import io
import json
import signal
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import KNOWN, command, run_here, sql
from PIL import Image
from serving import TOKEN, Client, field_recording, serving

import birddb
from birddb.cli.options import context_from
from birddb.exports import jsonl
from birddb.service.running import Server
from birddb.service.settings import Settings
from birddb.synthesis.songs import VOICES
from birddb.workflows import standing

FIRST, SECOND, STRANGER = (VOICES[at].scientific_name for at in (0, 1, -1))


def as_printed(result):
    out = io.StringIO()
    jsonl.write(result, out)
    return json.loads(out.getvalue())


def refusal(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json")
    return response.json()["detail"]


def uploads_on_disk(name):
    return list(Path(tempfile.gettempdir()).glob(f"birddb-uploads-*/*/{name}"))


@pytest.fixture(scope="module", autouse=True)
def _own_temporary_folder(server, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("uploads")))
        patch.setenv("TMPDIR", tempfile.tempdir)
        yield


@pytest.fixture(scope="module")
def marsh(tmp_path_factory):
    return field_recording(tmp_path_factory.mktemp("field"))


@pytest.fixture(scope="module")
def unchanged(server, _templates, marsh):
    """A library with detections, for the tests that change nothing."""
    library = birddb.Library(server.url(server.database(_templates["stocked"])))
    list(library.detect_many(marsh))
    return library


@pytest.fixture(scope="module")
def api(unchanged):
    with serving(birddb.Library(unchanged.url()), most_upload_mb=3, longest_s=60) as client:
        yield client


@pytest.fixture
def own(stocked):
    """A service whose library is also open, as by another process, in `stocked`."""
    with serving(birddb.Library(stocked.url())) as client:
        yield client


@pytest.fixture
def query(collection):
    return collection / "queries" / "ascendens-1.flac"


def test_an_answer_is_the_command_lines_under_the_uploads_name(api, unchanged, query):
    typed = {"lat": "52°6'N", "lon": "5,2", "alt": "30 ft", "date": "2024-05-01", "time": "6:10 am"}
    expected = unchanged.identify(query, context=context_from(**typed, timezone=None), top=3)
    answer = api.upload("/api/identify", query, "../dawn é.flac", top=3, **typed).json()
    assert answer == as_printed(expected) | {"file": "dawn é.flac"}
    assert answer["candidates"][0]["scientific_name"] == FIRST
    assert answer["context"]["latitude"] == pytest.approx(52.1)
    assert uploads_on_disk("dawn é.flac") == []


def test_a_recorders_time_in_the_name_counts(api, query):
    name = "20240501_053000.flac"
    context = api.upload("/api/identify", query, name, lat=52, lon=5).json()["context"]
    assert (context["date"], context["time"]) == ("2024-05-01", "05:30:00")
    alone = api.upload("/api/identify", query, name, lat=52, lon=5, no_context=True)
    assert alone.json()["context"] is None


def test_detecting_in_an_upload_stores_nothing(api, unchanged, marsh):
    before = unchanged.runs()
    found = api.upload("/api/detect", marsh).json()["items"]
    named = {"file": marsh.name, "site": None}
    assert found == [as_printed(one) | named for one in unchanged.detect(marsh)]
    assert {one["scientific_name"] for one in found} == {
        KNOWN[v].scientific_name for v in (0, 2, 4)
    }
    assert unchanged.runs() == before


def test_a_kept_upload_can_be_asked_about_seen_and_heard_until_it_is_deleted(api, query):
    kept = api.upload("/api/uploads", query, "kept.flac").json()
    assert (kept["file"], kept["duration_s"]) == ("kept.flac", 6)
    path, form = f"/api/uploads/{kept['id']}", {"upload": kept["id"]}
    direct = api.upload("/api/identify", query, "kept.flac")
    assert api.post("/api/identify", data=form).json() == direct.json()
    assert soundfile.info(io.BytesIO(api.get(f"{path}/clip?start_s=4").content)).duration == 2
    assert refusal(api.get(f"{path}/spectrogram?start_s=9"), 404).startswith("kept.flac: has no")
    assert api.delete(path).status_code == 204
    assert "Send the file again" in refusal(api.post("/api/identify", data=form), 404)


def test_only_the_last_uploads_are_kept(api, song):
    audio = song("many.wav", duration_s=0.2)
    ids = [api.upload("/api/uploads", audio).json()["id"] for _ in range(20)]
    assert [api.get(f"/api/uploads/{id}/clip").ok for id in ids] == [False] * 4 + [True] * 16
    assert len(uploads_on_disk("many.wav")) == 16


@pytest.mark.parametrize("listed", ["recordings", "species", "detections"])
def test_pages_add_up_to_the_list(api, unchanged, listed):
    expected = list(map(as_printed, getattr(unchanged, listed)()))
    size = len(expected) // 2
    pages = [api.read(f"/api/{listed}", limit=size, offset=n * size) for n in range(4)]
    assert [item for page in pages for item in page["items"]] == expected
    assert {page["total"] for page in pages} == {len(expected)}


def test_lists_are_narrowed_by_any_name(api):
    def names(path, **parameters):
        return [item["scientific_name"] for item in api.read(path, **parameters)["items"]]

    assert names("/api/species", search="WHISTLÉR") == [FIRST, SECOND]
    assert names("/api/species", search="synth falling") == [SECOND]
    assert names("/api/species", search="%") == []
    assert names("/api/recordings", species="falling whistler") == [SECOND] * 6
    assert set(names("/api/detections", species="Rising Whistler", site="Marsh")) == {FIRST}
    assert api.read("/api/sites")["items"] == [{"name": "Marsh"}]


def test_a_species_details_count_its_records(own, stocked, song):
    dawn = context_from("10", "20", "1250", "2024-03-02", "05:40", None)
    stocked.ingest(song("a.wav", -1), song("b.wav", -1), species="Rara/avis", context=dawn)
    details = own.read("/api/species/details", name="rara/avis")
    assert details["places"] == [{"latitude": 10, "longitude": 20, "records": 2}]
    assert details["elevations"] == [{"from_m": 1200, "to_m": 1300, "records": 2}]
    assert details["hours"] == [2 * (hour == 5) for hour in range(24)]
    assert details["months"] == [2 * (month == 2) for month in range(12)]
    assert "references" in details["coverage"]["lacks"]
    assert own.read("/api/gaps")["items"][0] == details["coverage"]


def test_audio_is_served_by_id(api, unchanged):
    recording, event = unchanged.recordings()[0], next(iter(list(unchanged.detections())))
    clip = api.get(f"/api/recordings/{recording.id}/clip?start_s=1&end_s=2.5")
    original, rate_hz = soundfile.read(recording.path, dtype="int16")
    served, _ = soundfile.read(io.BytesIO(clip.content), dtype="int16")
    assert np.array_equal(served, original[rate_hz : int(2.5 * rate_hz)])
    heard = soundfile.info(io.BytesIO(api.get(f"/api/detections/{event.id}/clip").content))
    assert heard.duration == pytest.approx(event.end - event.start, abs=0.001)
    for source in (f"recordings/{recording.id}", f"detections/{event.id}"):
        picture = api.get(f"/api/{source}/spectrogram?width=90&height=40")
        assert Image.open(io.BytesIO(picture.content)).size == (90, 40)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/recordings/999", 404, "no recording 999"),
        ("/api/detections/999/clip", 404, "no detection 999"),
        (f"/api/recordings/{10**30}", 422, "id:"),
        ("/api/recordings/reference.flac/clip", 422, "id:"),
        ("/api/recordings/1/clip?start_s=nan", 422, "start_s:"),
        ("/api/recordings/1/clip?start_s=3&end_s=1", 422, "no stretch"),
        ("/api/recordings/1/spectrogram?width=99999", 422, "width:"),
        ("/api/recordings?species=a%00", 422, "NUL"),
        ("/api/recordings?speceis=a", 422, "speceis:"),
        ("/api/species/details?name=Nemo", 404, "no species 'Nemo'"),
        ("/page/%2e%2e/app.py", 404, "Not Found"),
        ("/docs", 404, "Not Found"),
    ],
)
def test_a_bad_request_is_told_the_cause(api, path, status, cause):
    assert cause in refusal(api.get(path), status)


def test_a_bad_upload_is_told_the_cause_and_no_temporary_path(api, query, tmp_path):
    (text := tmp_path / "notes.wav").write_text("not audio at all")
    for path in ("/api/identify", "/api/detect", "/api/uploads"):
        assert refusal(api.upload(path, text), 422).startswith("notes.wav: cannot be decoded")
    assert uploads_on_disk("notes.wav") == []
    for fields, cause in [
        ({"lat": "north", "lon": "5"}, "lat 'north'"),
        ({"lat": "52"}, "both latitude and longitude"),
        ({"latitude": "52"}, "latitude:"),
        ({"method": "guess"}, "guess"),
    ]:
        assert cause in refusal(api.upload("/api/identify", query, **fields), 422)
    assert "in its body" in refusal(api.upload("/api/identify?top=1", query), 422)
    assert "`file`" in refusal(api.post("/api/identify", data={"top": 1}), 422)

    soundfile.write(cut := tmp_path / "cut.wav", *soundfile.read(query))
    cut.write_bytes(cut.read_bytes()[:200_000])
    assert api.upload("/api/identify", cut).json()["note"].startswith("cut.wav: ")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_before_it_has_all_been_sent(api, chunked):
    connection = http.client.HTTPConnection(api.url.removeprefix("http://"), timeout=60)
    connection.putrequest("POST", "/api/identify")
    connection.putheader("Content-Type", "multipart/form-data; boundary=b")
    connection.putheader(
        *("Transfer-Encoding", "chunked") if chunked else ("Content-Length", 10**10)
    )
    connection.endheaders()
    if chunked:
        part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        connection.send(b"%x\r\n%b" % (10**10, part + bytes(3_000_000)))
    response = connection.getresponse()
    assert response.status == 413
    assert "limit of 3 MB" in json.load(response)["detail"]
    connection.close()


@pytest.mark.parametrize("header", ["true", "understated", "unstated", "dense"])
def test_a_small_file_that_decodes_to_too_much_is_refused(api, tmp_path, header):
    path = tmp_path / "bomb.flac"
    shape, rate_hz = ((192_000 * 8, 8), 192_000) if header == "dense" else (8_000 * 300, 8_000)
    soundfile.write(path, np.zeros(shape, np.int16), rate_hz)
    content = bytearray(path.read_bytes())
    if header.endswith("stated"):
        content[22:26] = (8_000 * (header == "understated")).to_bytes(4)
    path.write_bytes(content)
    assert len(content) < 50_000
    for route, fields in [("identify", {}), ("detect", {}), ("recordings", {"species": "A"})]:
        detail = refusal(api.upload(f"/api/{route}", path, **fields), 413)
        assert detail.startswith("bomb.flac: ")
        assert "60 s" in detail


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test"},
        {"Host": "localhost.rebound.test:80", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_websites_can_neither_read_nor_write(api, headers):
    for response in (
        api.get("/api/recordings/1/clip", headers=headers),
        api.post("/api/recordings/1/review", json={"action": "reject"}, headers=headers),
        api.options("/api/species", headers=headers),
    ):
        assert refusal(response, 403)
        assert not any(name.lower().startswith("access-control") for name in response.headers)
    assert api.read("/api/decisions")["total"] == 0


def test_a_link_opens_the_page_and_every_answer_has_the_safety_headers(api):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert api.get("/", headers=link).ok
    assert api.get("/api/species", headers={"Origin": api.url}).ok
    assert api.get("/api/species", headers={"Host": "[::1]:8417"}).ok
    for path in ("/", "/page/app.js", "/api/recordings/1/clip", "/nowhere"):
        headers = api.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert headers["cross-origin-resource-policy"] == "same-origin"
        assert headers["x-content-type-options"] == "nosniff"


def test_only_loopback_may_go_without_a_token():
    for host in ("0.0.0.0", "::", "", "192.0.2.1", "localhost.example.test"):
        with pytest.raises(birddb.UsageError, match="needs a token"):
            Settings(host=host)
        assert TOKEN not in repr(Settings(host=host, token=TOKEN))
    for weak in ("", "short", "has a space in the middle"):
        with pytest.raises(birddb.UsageError, match="16 or more"):
            Settings(token=weak)
    assert [Settings(host=host).token for host in ("localhost", "::1")] == [None, None]


def test_a_port_in_use_is_an_error(library):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(port=taken.getsockname()[1])
        with pytest.raises(birddb.BirddbError, match="Choose another"):
            Server(library, settings, print)


def test_the_command_serves_read_only_behind_a_token(unchanged, query, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    assert run_here("serve", env={"BIRDDB_TOKEN": "short"}).returncode == 2
    options = "--port", 0, "--read-only", "--token-file", tmp_path / "token"
    arguments = command("serve", *options, "--db", unchanged.url())
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            client = Client(line.split()[2].rstrip(","))
            assert client.url.startswith("http://127.0.0.1:")
            spec = client.read("/openapi.json")["paths"]
            routes = [(m, path.replace("{id}", "1")) for path in spec for m in spec[path]]
            for wrong in ("", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer é"):
                client.headers["Authorization"] = wrong
                passed = [r for r in routes if client.request(*r).status_code != 401]
                assert passed == [("get", "/api/health")]

            client.headers["Authorization"] = f"Bearer {TOKEN}"
            assert client.upload("/api/identify", query).json()["verdict"] == "match"
            assert client.read("/api/library")["read_only"]
            harmless = ("/api/identify", "/api/detect", "/api/uploads")
            for method, path in routes:
                if method == "post" and path not in harmless:
                    assert "read-only" in refusal(client.post(path), 403)
            assert client.upload("/api/uploads", query, "left.flac").ok
        finally:
            process.send_signal(signal.SIGINT)
        assert TOKEN not in line
        assert process.stderr.read() == ""
    assert process.returncode == 0
    assert uploads_on_disk("left.flac") == []


def test_an_upload_becomes_a_reference_until_that_is_undone(own, song):
    lesson, again = song("20240501_053000.wav", -1, 6), song("again.wav", -1, 6)

    def best():
        return own.upload("/api/identify", again).json()["candidates"][0]

    added = own.upload(
        "/api/recordings", lesson, species=STRANGER, recordist="Ann", by="Bo", end_s=5
    )
    assert added.status_code == 201
    lesson.unlink()
    decision, candidate = added.json(), best()
    assert (decision["file"], decision["made_by"]) == (lesson.name, "Bo")
    assert (candidate["scientific_name"], candidate["evidence"][0]["recordist"]) == (
        STRANGER,
        "Ann",
    )
    path = f"/api/recordings/{decision['recording_id']}"
    assert own.read(path)["local_time"] == "05:30:00"
    assert own.read(path)["spans"] == [{"species": STRANGER, "start_s": 0, "end_s": 5}]
    assert own.get(f"{path}/clip").ok

    assert own.post(f"/api/decisions/{decision['id']}/undo").json()["undone_at"]
    assert best()["scientific_name"] != STRANGER
    assert "undone already" in refusal(own.post(f"/api/decisions/{decision['id']}/undo"), 409)
    assert "no decision 999" in refusal(own.post("/api/decisions/999/undo"), 404)
    for listed in ("decisions", "recordings", "detections"):
        assert own.get(f"/api/{listed}?offset={2**62 - 1}").json()["items"] == []


def test_detections_are_reviewed_and_taught(own, stocked, marsh):
    list(stocked.detect_many(marsh))
    first, second, *_, last = (one.id for one in stocked.detections())
    own.post(f"/api/detections/{first}/review", json={"action": "reject"})
    own.post(f"/api/detections/{second}/review", json={"action": "relabel", "species": SECOND})
    taught = own.post(f"/api/detections/{last}/teach").json()
    reviews = [own.read(f"/api/detections/{id}")["review"] for id in (first, second, last)]
    assert reviews == ["rejected", "relabelled", "confirmed"]
    assert own.read("/api/library")["recordings"] == 43
    assert own.read("/api/decisions", limit=1) == {"items": [taught | {"notes": []}], "total": 3}
    rejected = own.post(f"/api/detections/{last}/review", json={"action": "reject"})
    assert "Undo decision" in refusal(rejected, 409)
    assert refusal(own.post("/api/detections/999/teach"), 404)


def test_a_restore_goes_ahead_under_an_idle_service(own, stocked, song, tmp_path):
    def offered():
        answer = own.upload("/api/identify", lesson, top=8).json()
        return {candidate["scientific_name"] for candidate in answer["candidates"]}

    lesson = song("lesson.wav", -1)
    stocked.backup(tmp_path / "before.zip")
    stocked.add_reference(lesson, species=STRANGER)
    for _ in range(8):  # Enough for the statements to be prepared.
        assert STRANGER in offered()
    stocked.restore(tmp_path / "before.zip", replace=True)
    assert STRANGER not in offered()


def test_an_audit_is_kept_until_the_library_changes(own, stocked, monkeypatch):
    audits, audit, gate = [], standing.audit, threading.Lock()

    def counted(*arguments, **options):
        with gate:
            audits.append(1)
        return audit(*arguments, **options)

    monkeypatch.setattr(standing, "audit", counted)

    def suspects(**parameters):
        return {one["recording_id"] for one in own.read("/api/suspects", **parameters)["items"]}

    a, b = (stocked.recordings(KNOWN[at].scientific_name)[0].id for at in (2, 4))
    stocked.relabel(a, b, species=FIRST)
    assert suspects() == suspects() == {a, b}
    vouched = own.post(f"/api/recordings/{a}/review", json={"action": "confirm"}).json()
    assert (suspects(), len(audits)) == ({b}, 1)

    verdict = {"action": "relabel", "species": KNOWN[4].common_name}
    own.post(f"/api/recordings/{b}/review", json=verdict)
    assert stocked.recording(b).scientific_name == KNOWN[4].scientific_name
    with gate:
        assert own.read("/api/suspects", wait=False) == {"items": [], "total": 0, "auditing": True}
    assert suspects() == set()
    own.post(f"/api/decisions/{vouched['id']}/undo")
    assert suspects() == {a}


@pytest.mark.usefixtures("quick_fits")
def test_advice_is_what_a_caller_can_follow(own, stocked, query):
    assert "--" not in refusal(own.upload("/api/identify", query, all_species=True), 422)
    stocked.build_index("forest", parameters={"trees": 2}, default=True)
    for response in (own.upload("/api/detect", query), own.get("/api/suspects")):
        assert "Change the default index" in refusal(response, 422)


def test_clients_at_once_see_another_ingest_whole_or_not_at_all(own, stocked, song):
    again, lesson = song("again.wav", -1), song("lesson.wav", -1)

    def ask(_):
        with Client(own.url) as client:
            answer = client.upload("/api/identify", again, top=8).json()
        return {c["scientific_name"]: c["score"] for c in answer["candidates"]}

    before = ask(None)
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(ask, range(32))
        stocked.ingest(lesson, species=STRANGER)
        answers = list(answers)
    after = ask(None)
    assert (STRANGER in before, next(iter(after))) == (False, STRANGER)
    assert all(answer in (before, after) for answer in answers)


def test_the_service_outlasts_its_database(server, stocked, query):
    url, admin = stocked.url(), server.url("postgres")
    ((name,),) = sql(url, "SELECT current_database()")
    cut_off = "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s"
    with serving(birddb.Library(f"{url}&password=hunter2")) as client:
        expected = client.upload("/api/identify", query).json()
        sql(admin, cut_off, name)
        assert client.upload("/api/identify", query).json() == expected

        sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        sql(admin, cut_off, name)
        for response in (
            client.get("/api/health"),
            client.get("/api/suspects"),
            client.upload("/api/identify", query),
            client.upload("/api/recordings", query, species=FIRST),
        ):
            assert "database is not answering" in refusal(response, 503)
            assert "hunter2" not in response.text
            assert response.headers["retry-after"]

        sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert client.read("/api/health") == {"status": "ok"}
        assert client.upload("/api/identify", query).json() == expected


def test_an_empty_library_is_no_outage(library, query):
    with serving(library) as client:
        assert client.upload("/api/identify", query).json()["verdict"] == "no_match"
        assert "library is empty" in refusal(client.upload("/api/detect", query), 409)
        assert client.read("/api/suspects") == {"items": [], "total": 0, "auditing": False}


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_spec(
    own, stocked, marsh, query, tmp_path
):
    import schemathesis

    list(stocked.detect_many(marsh))
    own.upload("/api/recordings", query, species=FIRST, end_s=3)
    spec = schemathesis.openapi.from_dict(own.read("/openapi.json"))
    for path, response in {
        "/api/identify": own.upload("/api/identify", query, lat=52, lon=5, time="06:00"),
        "/api/detect": own.upload("/api/detect", marsh),
    }.items():
        assert response.ok
        spec[path]["POST"].validate_response(response)

    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = f"--checks={checks}", "--phases=examples,fuzzing", "--max-examples=8", "--seed=1"
    done = subprocess.run(
        [*command()[:2], "schemathesis.cli", "run", f"{own.url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {spec.statistic.operations.total}" in done.stdout
