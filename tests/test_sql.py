import csv
import datetime as dt
import io
import json
import os
import pty
import re
import subprocess
from decimal import Decimal

import pytest
from conftest import command, run_here, sql

import birddb
from birddb import BirddbError, UsageError
from birddb.exports import rows

EVERY_TYPE = r"""
SELECT 1 AS n, -0.5::float8 AS n, 12345678901234567890.120 AS n_2, 'NaN'::float8 AS nan,
       '-Infinity'::numeric AS low, NULL AS nothing, true AS yes, date '2020-03-01' AS day,
       date 'infinity' AS never, time '24:00' AS midnight, timestamp '2020-03-01 05:00' AS moment,
       interval '1 month 2 hours' AS lapse, ARRAY[[1.5, NULL], ['NaN'::numeric, 2]] AS grid,
       ARRAY[date 'infinity'] AS days, '{"é": [1, null]}'::jsonb AS doc, '\x00ff'::bytea AS blob,
       int4range(1, 3) AS span, ROW(1, 'a') AS pair, '=1+1' AS formula, E'a\x1b[2J\nb' AS text
"""


@pytest.fixture(scope="module")
def shelf(server, _templates):
    """A stocked library that no test may change."""
    return birddb.Library(server.url(server.database(_templates["stocked"])))


def printed(library, *arguments):
    done = run_here("sql", *arguments, "--db", library.url())
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_percent_sign_is_text_with_or_without_parameters(shelf):
    assert list(shelf.sql("SELECT '%s 5%', 7 % 4;")) == [("%s 5%", 3)]
    result = shelf.sql(
        "SELECT count(*), $2::date FROM recordings_view WHERE scientific_name LIKE '%' || $1",
        ["gravis", dt.date(2020, 1, 2)],
    )
    assert (result.columns, list(result)) == (("count", "date"), [(6, dt.date(2020, 1, 2))])


def test_plans_settings_and_empty_results(shelf):
    assert list(shelf.sql("/* why */ -- not\n show transaction_read_only")) == [("on",)]
    assert "Scan" in str(list(shelf.sql("EXPLAIN ANALYZE TABLE species_view")))
    assert shelf.sql("SELECT 1 AS a WHERE false").columns == ("a",)
    assert list(rows.table(["a"], [])) == ["a"]
    for query, parameters in ((" -- nothing\n;", None), ("SELECT 1\0", None), ("SELECT $1", "a")):
        with pytest.raises(UsageError):
            shelf.sql(query, parameters)


@pytest.mark.parametrize(
    "pasted",
    [
        "DELETE FROM labels",
        "COMMIT",
        "SELECT 1; COMMIT; DELETE FROM birddb.labels",
        "SHOW jit; COMMIT; DELETE FROM birddb.labels",
        "SET TRANSACTION READ WRITE",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "WITH gone AS (DELETE FROM labels RETURNING 1) SELECT * FROM gone",
        "EXPLAIN ANALYZE DELETE FROM labels",
        "SELECT * INTO copied FROM labels",
        "SELECT * FROM labels FOR UPDATE",
        "SELECT setval('labels_id_seq', 1)",
        "DO $$BEGIN DELETE FROM labels; END$$",
        "COPY labels TO 'written'",
        "COPY (SELECT 1) TO PROGRAM 'touch written'",
        "SELECT lo_export(lo_create(0), 'written')",
        "SELECT set_config('role', 'none', true), setval('labels_id_seq', 1)",
        "SELECT pg_read_file('PG_VERSION')",
    ],
)
def test_nothing_pasted_changes_anything_even_for_a_superuser(shelf, pasted):
    with pytest.raises(BirddbError):
        list(shelf.sql(pasted))
    state = "SELECT count(*) >= 42, pg_stat_file('written', true) FROM birddb.labels"
    assert sql(shelf, state) == [(True, None)]


def test_rows_come_before_the_query_ends_and_closing_frees_the_connection(shelf):
    waiting = (
        "SELECT count(*) FROM pg_stat_activity"
        " WHERE datname = current_database() AND state = 'idle in transaction'"
    )
    failing_late = "SELECT 5000 / (5000 - generate_series(1, 1000000000))"
    with shelf.sql(failing_late) as result:
        assert next(result) == (1,)
        assert sql(shelf, waiting) == [(1,)]
    assert sql(shelf, waiting) == [(0,)]
    with pytest.raises(BirddbError, match="division by zero"):
        list(shelf.sql(failing_late))
    pages = rows.table(["n"], shelf.sql("SELECT generate_series(2500, 1, -1)"))
    assert "\n".join(pages).split("\n") == [f"{n:>4}" for n in ("n", *range(2500, 0, -1))]


def test_every_type_as_json(shelf):
    assert json.loads(printed(shelf, EVERY_TYPE, "--format", "json"), parse_float=Decimal) == {
        "n": 1,
        "n_3": -0.5,
        "n_2": Decimal("12345678901234567890.120"),
        "nan": "NaN",
        "low": "-Infinity",
        "nothing": None,
        "yes": True,
        "day": "2020-03-01",
        "never": "infinity",
        "midnight": "24:00:00",
        "moment": "2020-03-01T05:00:00",
        "lapse": "1 mon 02:00:00",
        "grid": [[1.5, None], ["NaN", 2]],
        "days": ["infinity"],
        "doc": {"é": [1, None]},
        "blob": r"\x00ff",
        "span": "[1,3)",
        "pair": "(1,a)",
        "formula": "=1+1",
        "text": "a\x1b[2J\nb",
    }


def test_every_type_as_csv_and_as_a_table(shelf):
    header, row = csv.reader(io.StringIO(printed(shelf, EVERY_TYPE, "--format", "csv")))
    assert "|".join(row) == (
        "1|-0.5|12345678901234567890.120|NaN|-Infinity||true|2020-03-01|infinity|24:00:00"
        '|2020-03-01T05:00:00|1 mon 02:00:00|[[1.5, null], ["NaN", 2]]|["infinity"]'
        '|{"é": [1, null]}|\\x00ff|[1,3)|(1,a)|\'=1+1|a\x1b[2J\nb'
    )
    top, line = printed(shelf, "-- A comment comes first.\n" + EVERY_TYPE).splitlines()
    assert top.split() == header
    assert re.split("  +", line) == [*filter(None, row[:-2]), "=1+1", r"a\x1b[2J\nb"]


def test_csv_from_stdin_cannot_command_a_terminal(shelf):
    ours, theirs = pty.openpty()
    subprocess.run(
        command("sql", "-", "--format", "csv", "--db", shelf.url()),
        input=b'SELECT chr(27) || chr(155) AS "\x07"',
        stdout=theirs,
        check=True,
    )
    assert os.read(ours, 100).split() == [rb"\x07", rb"\x1b\x9b"]
    os.close(ours)
    os.close(theirs)


def test_a_wrong_query_in_a_file_is_pointed_at(shelf, tmp_path):
    path = tmp_path / "query.sql"
    path.write_text("-- é\r\nSELECT 'é', recordst\r\nFROM recordings_view", "utf-8-sig")
    done = run_here("sql", "--file", path, "--db", shelf.url())
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines() == [
        'error: column "recordst" does not exist',
        "LINE 2: SELECT 'é', recordst",
        "                    ^",
        'HINT: Perhaps you meant to reference the column "recordings_view.recordist".',
    ]
    with pytest.raises(BirddbError, match=r"HINT: .* only reads"):
        shelf.sql("UPDATE species SET code = NULL")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [([], 2, "Give one of"), (["--fromat=csv"], 2, "no option"), (["--file", "gone"], 1, "gone: ")],
)
def test_a_wrong_call(arguments, status, message):
    done = run_here("sql", *arguments)
    assert (done.returncode, message in done.stderr) == (status, True)
