import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT


def test_the_wheel_runs_the_demo_away_from_the_checkout(tmp_path):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target=wheel",
        f"--directory={tmp_path}",
    ]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "tmp").mkdir()
    code = (
        "import birddb.cli, birddb.db.shipped as s; print(s.SQL, s.MIGRATIONS); birddb.cli.main()"
    )
    places = {"PYTHONPATH": "site", "TMPDIR": "tmp", "BIRDDB_HOME": "home", "BIRDDB_URL": "unused"}
    done = subprocess.run(
        [sys.executable, "-c", code, "demo"],
        cwd=tmp_path,
        env=os.environ | {key: str(tmp_path / value) for key, value in places.items()},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"{tmp_path}/site/birddb/sql {tmp_path}/site/birddb/migrations")
    assert "synthetic" in done.stdout
    assert "querula-2.flac: no match" in done.stdout
    assert "querula-2.flac: match" in done.stdout
    assert not (tmp_path / "home").exists()
    assert list((tmp_path / "tmp").iterdir()) == []

    def page(root):
        folder = root / "birddb/service/page"
        return {path.relative_to(folder) for path in folder.rglob("*")}

    assert page(tmp_path / "site") == page(ROOT) > {Path("index.html")}


def test_the_compose_file_needs_a_password_and_publishes_on_loopback_only():
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")

    def config(password, *options, token=""):
        return subprocess.run(
            ["docker-compose", "--env-file", os.devnull, *options, "config", "--format", "json"],
            cwd=ROOT,
            env=os.environ | {"BIRDDB_PASSWORD": password, "BIRDDB_TOKEN": token},
            capture_output=True,
            text=True,
        )

    assert "set BIRDDB_PASSWORD" in config("").stderr
    assert list(json.loads(config("chosen").stdout)["services"]) == ["db"]
    services = json.loads(config("chosen", "--profile=serve", token="secret").stdout)["services"]
    for name in ("db", "serve"):
        assert [port["host_ip"] for port in services[name]["ports"]] == ["127.0.0.1"]
    assert services["db"]["environment"]["POSTGRES_PASSWORD"] == "chosen"
    given = services["serve"]["environment"]
    assert (given["PGPASSWORD"], given["BIRDDB_TOKEN"]) == ("chosen", "secret")


@pytest.mark.parametrize(
    ("kernel", "parts"), [("scanning", ["nearest", "simd"]), ("hamming", ["scanning", "simd"])]
)
def test_a_cached_kernel_changes_with_what_is_compiled_into_it(kernel, parts):
    folder = ROOT / "birddb" / "index"
    sources = b"".join((folder / f"{part}.py").read_bytes() for part in parts)
    assert hashlib.sha256(sources).hexdigest()[:12] in (folder / f"{kernel}.py").read_text()
