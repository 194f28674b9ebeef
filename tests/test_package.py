import json
import os
import shutil
import subprocess
import sys
import zipfile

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


def test_the_compose_file_needs_a_password_and_publishes_on_loopback_only():
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")

    def config(password):
        return subprocess.run(
            ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"],
            cwd=ROOT,
            env=os.environ | {"BIRDDB_PASSWORD": password},
            capture_output=True,
            text=True,
        )

    assert "set BIRDDB_PASSWORD" in config("").stderr
    service = json.loads(config("chosen").stdout)["services"]["db"]
    assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"]
    assert service["environment"]["POSTGRES_PASSWORD"] == "chosen"
