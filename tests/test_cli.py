import contextlib
import csv
import io
import json
import os
import pty
import subprocess
import sys

import pytest
import typer
from conftest import ROOT, command, run, run_here

from birddb.cli import app


@pytest.fixture
def cli(stocked):
    return lambda *arguments: run_here(*arguments, env={"BIRDDB_URL": stocked.url()})


def objects(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_identify_keeps_its_contract(stocked, collection, tmp_path):
    query = collection / "queries/gravis-1.flac"
    place = "--lat", "18.15", "--lon", "-66.99", "--alt", "0"
    place += "--time", "6:05", "--date", "2024-05-03"
    files, options = (query, tmp_path / "gone.wav", query), ("--top", "2", "--format", "json")
    done = run("identify", *files, *place, *options, env={"BIRDDB_URL": stocked.url()})
    assert done.returncode == 1
    assert done.stderr == f"error: {tmp_path}/gone.wav: No such file or directory.\n"
    answer, again = objects(done)
    assert answer == again
    assert (answer["file"], answer["verdict"], len(answer["candidates"])) == (
        str(query),
        "match",
        2,
    )
    top = answer["candidates"][0]
    assert (top["scientific_name"], top["common_name"]) == ("Synthetica gravis", "Low Hooter")
    assert top.keys() >= {"score", "audio_rank", "confidence", "evidence"}
    assert top["distance_km"] < 200
    assert top["evidence"][0].keys() >= {"recording", "query_start_s", "reference_end_s"}


def test_identify_prints_a_table_or_csv_for_a_folder(cli, collection):
    table = cli("identify", collection / "queries/gravis-1.flac").stdout.splitlines()
    assert table[0].endswith("gravis-1.flac: match")
    assert "Synthetica gravis (Low Hooter)" in table[2]
    done = cli(
        "identify", collection / "queries", "--format", "CSV", "--lat=0", "--lon=0", "--no-context"
    )
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert len(rows) == 16 * 5
    assert (rows[0]["scientific_name"], rows[0]["distance_km"]) == ("Synthetica ascendens", "")


def test_evaluate_keeps_its_contract(cli, collection):
    (result,) = objects(cli("evaluate", collection / "queries.csv", "--format", "json"))
    assert [result[key] for key in ("map", "map_with_background", "top1", "top5", "queries")] == [
        1,
        1,
        1,
        1,
        14,
    ]
    assert "cross-validated by recordist" in cli("evaluate", "--no-context").stdout


def test_keeping_a_collection(cli, song, tmp_path):
    (tmp_path / "bad.wav").write_text("not audio")
    done = cli("ingest", song("a.wav", 7), tmp_path / "bad.wav", "--species", "Wren")
    assert (done.returncode, done.stdout) == (1, "Added 1 recording; 1 failed.\n")
    assert "bad.wav: cannot be decoded" in done.stderr
    assert "Robin (relabelled)" in cli("relabel", "43", "--species", "Robin").stdout
    assert cli("remove", tmp_path / "a.wav").returncode == 0
    assert [
        row["scientific_name"] for row in objects(cli("list", "--removed", "--format=json"))
    ] == ["Robin"]
    (status,) = objects(cli("status", "--format=json"))
    assert (status["recordings"], status["species"], status["removed"]) == (42, 7, 1)
    assert "recall=0.5" in cli("index", "build", "--set", "recall=0.5").stdout


def test_users_text_stays_text(cli, stocked, song):
    stocked.ingest(song("\x1b[2J[bold].wav", 7), species="=1+1", recordist="@me, [/b]")
    (row,) = csv.DictReader(io.StringIO(cli("list", "--species", "=1+1", "--format=csv").stdout))
    assert (row["scientific_name"], row["recordist"]) == ("'=1+1", "'@me, [/b]")
    assert "\\x1b[2J[bold].wav" in cli("list").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["identify", "a.wav", "--lat", "1"], "both latitude and longitude"),
        (["identify", "a.wav", "--lat", "91", "--lon", "0"], "--lat '91' is outside"),
        (["identify", "a.wav", "--lat", "nan", "--lon", "nan"], "--lat 'nan'"),
        (["identify", "a.wav", "--date", "03/04/2021"], "day first or month first"),
        (["identify", "a.wav", "--method", "magic"], "Choose from: texture"),
        (["identify", "a.wav", "--top", "0"], "--top"),
        (["ingest", "a.wav", "--species", " "], "empty"),
        (["status", "postgresql://ann:hunter@127.0.0.1/b"], "error: A database URL goes after"),
        (["db", "stop"], "not the embedded server"),
    ],
)
def test_a_wrong_call_exits_with_2(cli, arguments, cause):
    done = cli(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_db_may_come_before_or_after_the_command(stocked):
    for arguments in (
        ["--db", stocked.url(), "index", "list"],
        ["index", "list", "--db", stocked.url()],
    ):
        assert "texture (default)" in run_here(*arguments).stdout


def test_a_terminal_gets_a_progress_bar_on_stderr(stocked, collection):
    terminal, other_end = pty.openpty()
    arguments = command("ingest", collection / "queries.csv", "--db", stocked.url())
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=other_end, env=environment
    ) as process:
        os.close(other_end)
        drawn = b""
        with contextlib.suppress(OSError):  # How Linux says that the other end has closed.
            while more := os.read(terminal, 4096):
                drawn += more
        assert process.stdout.read() == b"Added 16 recordings.\n"
    os.close(terminal)
    assert b"/16" in drawn


def test_identify_avoids_the_slow_imports(stocked, collection):
    arguments = ["identify", collection / "queries/gravis-1.flac", "--db", stocked.url()]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command(*arguments)[1:]],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"librosa", "sklearn", "sqlalchemy", "alembic", "scipy.signal"}


def commands(group=None, prefix="birddb"):
    for name, found in (group or typer.main.get_command(app)).commands.items():
        if hasattr(found, "commands"):
            yield from commands(found, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", found


def test_every_command_and_option_is_documented_with_an_example():
    manual = (ROOT / "docs/commands.md").read_text()
    for name, found in commands():
        assert name in manual
        assert "Example:" in found.help
        assert name in found.help
        for option in (
            o for parameter in found.params for o in parameter.opts if o.startswith("--")
        ):
            assert option in manual
