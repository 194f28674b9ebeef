import itertools
import json
import logging
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import run_here

from birddb import InputError
from birddb.sources import read_sources
from birddb.sources.fetching import fetch_query

KEY = "0123456789abcdef"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, url = self.server, urlsplit(self.path)
        site.requests.append((time.monotonic(), self.path, dict(self.headers)))
        query = parse_qs(url.query)
        if site.scripted.get(url.path):
            status, headers, body = site.scripted[url.path].pop(0)
        elif url.path != "/api":
            status, headers, body = 200, {"Content-Type": "audio/mpeg"}, url.path
        elif query["key"] != [KEY]:
            status, headers, body = 401, {}, json.dumps({"message": f"{query['key']} is wrong"})
        else:
            page = int(query["page"][0])
            entries = site.entries[2 * page - 2 : 2 * page]
            answer = {"page": page, "numPages": -(-len(site.entries) // 2), "recordings": entries}
            status, headers, body = 200, {}, json.dumps(answer)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), Handler)
    host = f"//127.0.0.1:{server.server_port}"
    server.requests, server.scripted, server.folder = [], {}, tmp_path / "xc"
    server.entries = [
        {"id": str(n), "gen": "Parus", "sp": "major", "rec": "Ann", "lic": "//cc.example/by"}
        | {"file": f"{host}/{n}/download", "file-name": f"XC{n}-tit.mp3"}
        for n in range(1, 6)
    ]

    def fetch(**options):
        options = {"key": KEY, "limit": None, "pause_s": 0, "progress": lambda *_: None} | options
        return fetch_query('sp:"parus major"', server.folder, api_url=f"http:{host}/api", **options)

    server.fetch = fetch
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_query_is_paged_paced_and_readable_later(site):
    reading = site.fetch(pause_s=0.03)
    assert [r.path.read_text() for r in reading.records] == [f"/{n}/download" for n in range(1, 6)]
    assert reading.records[0].metadata == {"recordist": "Ann", "licence": "https://cc.example/by"}
    for source in (site.folder, site.folder / "xeno-canto.json"):
        assert read_sources([source]) == reading
    assert min(b[0] - a[0] for a, b in itertools.pairwise(site.requests)) >= 0.03
    assert all(headers["User-Agent"].startswith("birddb") for *_, headers in site.requests)


def test_a_limit_and_a_second_run_ask_for_no_more_than_they_need(site):
    assert len(site.fetch(limit=2).records) == 2
    assert len(site.requests) == 3
    assert len(site.fetch().records) == 5
    assert len(site.requests) == 3 + 3 + 3
    site.fetch(limit=1)
    assert len(read_sources([site.folder]).records) == 5


def test_retry_after_is_honoured(site):
    site.scripted = {"/api": [(429, {"Retry-After": 1}, "")], "/1/download": [(503, {}, "")]}
    assert site.fetch().failures == []
    assert site.requests[1][0] - site.requests[0][0] >= 1


def test_bad_downloads_cost_no_other_and_leave_nothing(site):
    site.entries[3]["file"] = ""
    site.entries.append(site.entries[0] | {"id": "6", "gen": "Mystery", "sp": "mystery"})
    site.scripted = {
        "/1/download": [(404, {}, "")],
        "/2/download": [(200, {"Content-Length": 99}, "half")],
        "/3/download": [(200, {"Content-Type": "text/html"}, "<p>Log in")],
    }
    reading = site.fetch()
    assert [failure[:4] for failure in reading.failures] == ["XC1:", "XC2:", "XC3:"]
    assert "1 record with no species" in reading.notes[0]
    assert "1 recording whose download is restricted" in reading.notes[1]
    assert names(site.folder) == ["XC5.mp3", "xeno-canto.json"]
    assert len(site.fetch().records) == 4


def test_a_failing_server_is_left_alone(site):
    site.entries += [site.entries[0] | {"id": "6"}, site.entries[0] | {"id": "7"}]
    site.scripted = {f"/{n}/download": [(503, {}, "")] * 99 for n in range(1, 6)}
    assert site.fetch().failures[-1].startswith("Stopped with 2 not downloaded")


def test_the_servers_names_are_not_used(site, tmp_path):
    site.entries[0]["file-name"] = "../../out.WAV"
    site.entries[1]["file-name"] = "a./../x"
    site.entries[2]["id"] = "../3"
    assert "no number as its id" in site.fetch().failures[0]
    assert names(tmp_path) == ["xc"]
    assert names(site.folder) == ["XC1.wav", "XC2.mp3", "XC4.mp3", "XC5.mp3", "xeno-canto.json"]


def test_the_key_goes_only_to_the_api(site, caplog):
    caplog.set_level(logging.DEBUG)
    site.entries[0]["file"] += f"?key={KEY}"
    site.scripted = {"/api": [(503, {}, "")]}
    reading = site.fetch()
    downloads = [request for request in site.requests if not request[1].startswith("/api")]
    assert KEY not in f"{reading} {downloads} {caplog.text}"
    assert KEY not in (site.folder / "xeno-canto.json").read_text()


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([(401, {}, "")], "key was refused"),
        ([(400, {}, json.dumps({"message": f"Bad query with {KEY}"}))], "Bad query"),
        ([(302, {"Location": f"/other?key={KEY}"}, "")], "HTTP 302"),
        ([(200, {}, "<html>")], "no recordings in the answer"),
        ([(429, {}, "")] * 9, "busy"),
    ],
)
def test_a_refusal_is_explained_without_the_key(site, answers, cause):
    site.scripted = {"/api": list(answers)}
    with pytest.raises(InputError, match=cause) as caught:
        site.fetch()
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert all(path.startswith("/api") for _, path, _ in site.requests)
    assert not site.folder.exists()


def test_the_real_answers_entries(site, shared):
    real = json.loads((shared / "inputs/xeno-canto/api-v3.json").read_text())["recordings"][0]
    site.entries = [real | {"file": site.entries[0]["file"]}]
    (record,) = site.fetch().records
    assert (record.path.name, record.species) == ("XC254462.mp3", "Passerina amoena")


def test_the_command_ingests_what_it_fetches_and_resumes(site, library, song):
    site.entries = site.entries[:1]
    site.entries[0]["file-name"] = "XC1-tit.wav"
    site.scripted["/1/download"] = [
        (200, {"Content-Type": "audio/wav"}, song("a.wav").read_bytes())
    ]
    url = f"http://127.0.0.1:{site.server_port}/api"
    env = {"XENO_CANTO_KEY": KEY, "XENO_CANTO_URL": url, "BIRDDB_URL": library.url()}
    said = [run_here("fetch", "gen:parus", "--to", site.folder, env=env).stdout for _ in range(2)]
    assert said == ["Added 1 recording.\n", "Added 0 recordings; 1 unchanged.\n"]
    (tit,) = library.recordings("Parus major")
    assert (tit.catalogue_id, tit.recordist, tit.licence) == ("XC1", "Ann", "https://cc.example/by")
    done = run_here("fetch", "gen:parus", env=env | {"XENO_CANTO_KEY": ""})
    assert (done.returncode, "XENO_CANTO_KEY" in done.stderr) == (2, True)


def test_a_page_that_claims_to_be_audio_is_not_kept(site):
    site.scripted["/1/download"] = [(200, {"Content-Type": "audio/mpeg"}, "\n<html>Wait</html>")]
    assert "not audio" in site.fetch().failures[0]
    assert len(site.fetch().records) == 5
