import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from conftest import ROOT, best, command, run, sql

import birddb
from birddb import BirddbError, UsageError
from birddb.db import schema, shipped
from birddb.db.address import parse_url, public_url
from birddb.db.database import Database
from birddb.db.migrate import engine_for, migrate


def test_the_migrations_build_the_declared_schema(library):
    with engine_for(Database(library.url()).open).connect() as connection:
        options = {
            "include_schemas": True,
            "version_table": schema.VERSION_TABLE,
            "version_table_schema": schema.SCHEMA,
        }
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=options), schema.metadata)
            == []
        )


def test_the_quick_list_of_versions_is_alembics():
    scripts = ScriptDirectory.from_config(Config(toml_file=ROOT / "pyproject.toml"))
    assert shipped.schema_versions() == [step.revision for step in scripts.walk_revisions()][::-1]


def test_every_named_query_is_used():
    source = "".join(path.read_text() for path in (ROOT / "birddb/db").glob("*.py"))
    assert [name for name in shipped._queries() if f'"{name}"' not in source] == []


def test_an_empty_database_is_set_up_once_beside_other_tables(bare_url):
    sql(bare_url, "CREATE TABLE public.recordings AS SELECT 1 AS mine")
    sql(bare_url, "CREATE TABLE public.alembic_version AS SELECT 'theirs' AS version_num")
    with ThreadPoolExecutor(3) as pool:
        assert (
            list(pool.map(lambda _: birddb.Library(bare_url).status().recordings, "abc")) == [0] * 3
        )
    assert sql(bare_url, "SELECT * FROM public.recordings, public.alembic_version") == [
        (1, "theirs")
    ]
    assert sql(bare_url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == [(2,)]


def test_someone_elses_schema_of_the_same_name_is_left_alone(bare_url):
    sql(bare_url, "CREATE SCHEMA birddb CREATE TABLE theirs (id int)")
    with pytest.raises(BirddbError, match="holds other tables"):
        birddb.Library(bare_url).status()


def test_an_older_schema_is_told_to_upgrade(bare_url):
    migrate(Database(bare_url).open, "0001")
    sql(bare_url, "INSERT INTO birddb.species (scientific_name, name_key) VALUES ('Wren', 'wren')")
    library = birddb.Library(bare_url)
    with pytest.raises(BirddbError, match="birddb db upgrade"):
        library.status()
    assert library.upgrade() == ("0001", shipped.schema_versions()[-1])
    assert library.recordings("Wren") == []


def test_a_newer_schema_is_refused(library):
    sql(library, "UPDATE birddb.birddb_version SET version_num = '9999'")
    for call in (library.status, library.upgrade):
        with pytest.raises(BirddbError, match="newer birddb"):
            call()


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("postgresql://ann:s%40cret@db.example:6/birds", "postgresql://ann@db.example:6/birds"),
        (
            "postgres://db/birds?password=secret&sslmode=require",
            "postgresql://db/birds?sslmode=require",
        ),
        ("postgresql+psycopg://ann:secret@db/birds", "postgresql://ann@db/birds"),
        ("host='/run/my db' user=a@b password=secret", "postgresql://a%40b@/?host=/run/my%20db"),
        ("postgresql://db/birds?user=a@b", "postgresql://a%40b@db/birds"),
        ("postgresql://db:5/birds?user=a@b", "postgresql://a%40b@db:5/birds"),
    ],
)
def test_urls_are_shown_without_their_passwords(url, public):
    assert public_url(parse_url(url)) == public


@pytest.mark.parametrize(
    "password",
    [
        "hunter@hunter",
        "P@hunter/hunter",
        "hunter/hunter",
        "12/hunter",
        "hunter%zz",
        "hun ter/?hunter",
        "12/?hunter",
    ],
)
def test_a_password_that_breaks_the_url_is_not_repeated(password):
    with pytest.raises(UsageError, match="percent-encoded") as caught:
        birddb.Library(f"postgresql://ann:{password}@127.0.0.1/birds")
    assert "hunter" not in str(caught.value)


def test_debians_server_with_a_role_that_owns_only_its_schema(system_server, collection):
    admin = system_server("admin")
    sql(admin, "CREATE ROLE ann LOGIN PASSWORD 'hunter2'")
    library = birddb.Library(system_server("ann"))
    with pytest.raises(BirddbError, match="permission denied"):
        library.status()
    sql(admin, "CREATE SCHEMA birddb AUTHORIZATION ann")
    sql(admin, "ALTER ROLE ann SET default_transaction_isolation = 'serializable'")

    assert library.ingest(collection / "reference.csv").added == 42
    library.remove(1)
    library.build_index()
    assert library.evaluate(collection / "queries.csv").map == 1
    assert "hunter2" not in library.url() + repr(library.status())

    sql(admin, "CREATE ROLE reader LOGIN PASSWORD 'hunter2' IN ROLE pg_read_all_data")
    reader = birddb.Library(system_server("reader"))
    assert best(reader, collection / "queries/gravis-1.flac") == "Synthetica gravis"


def test_a_wrong_password_is_reported_without_it(system_server):
    done = run("status", env={"BIRDDB_URL": system_server("admin", "swordfish")})
    assert (done.returncode, done.stdout) == (1, "")
    assert "password authentication failed" in done.stderr
    assert "swordfish" not in done.stderr


@pytest.fixture
def owned(system_server, request):
    """A library in a new database on Debian's server. Gives a role's URL, and the owner's name."""
    name = f"owner_{abs(hash(request.node.name))}"
    sql(system_server("admin"), f"CREATE ROLE {name} LOGIN PASSWORD 'hunter2'")
    sql(system_server("admin"), f"CREATE DATABASE {name} OWNER {name}")

    def url(*login):
        return system_server(*login).removesuffix("postgres") + name

    birddb.Library(url(name)).upgrade()
    return url, name


def assert_only_reads(url):
    with psycopg.connect(url, autocommit=True) as connection:
        assert connection.execute("SELECT * FROM species_near(0, 0, 1)").fetchall() == []
        connection.execute("SET default_transaction_read_only = off")
        for statement in (
            "DELETE FROM labels",
            "UPDATE library SET revision = 0",
            "TRUNCATE sightings",
            "DROP VIEW coverage_gaps",
            "CREATE TABLE birddb.mine (id int)",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)


def test_a_reader_on_the_embedded_server_identifies_and_cannot_write(stocked, collection):
    name = 'Zoë "%s" {x}; DROP ROLE birddb'
    url = stocked.create_reader(name)
    assert stocked.create_reader(name) == url
    reader = birddb.Library(url)
    assert list(reader.sql("SELECT current_user, count(*) FROM recordings_view")) == [(name, 42)]
    here = birddb.Context(latitude=18.15, longitude=-66.99)
    assert best(reader, collection / "queries/gravis-1.flac", context=here) == "Synthetica gravis"
    with pytest.raises(BirddbError, match="read-only"):
        reader.remove(1)
    assert_only_reads(url)


def test_a_reader_has_a_password_that_the_server_never_saw_and_reads_later_views(owned):
    url, owner = owned
    admin = url("admin")
    sql(admin, f"ALTER DATABASE {owner} SET log_statement = 'all'")
    sql(admin, f"REVOKE CONNECT ON DATABASE {owner} FROM PUBLIC")
    done = subprocess.run(
        command("db", "reader", "bo", "--ask-password", "--db", admin),
        input="first-secret\n",
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == (url("bo").replace(":hunter2", "") + "\n", "")
    assert_only_reads(url("bo", "first-secret"))

    birddb.Library(admin).create_reader("bo", password="second-secret")
    sql(url(owner), "CREATE VIEW birddb.later AS SELECT 7")
    assert sql(url("bo", "second-secret"), "TABLE later") == [(7,)]
    ((log,),) = sql(admin, "SELECT pg_read_file('../log')")
    assert "PASSWORD 'SCRAM-SHA-256$" in log
    assert "-secret" not in log


def test_making_a_reader_takes_the_right_to_create_roles_and_to_grant(owned):
    url, owner = owned
    admin = url("admin")
    sql(admin, "CREATE ROLE clerk LOGIN CREATEROLE PASSWORD 'hunter2' IN ROLE pg_read_all_data")
    for caller in (owner, "clerk"):
        with pytest.raises(BirddbError, match=f"{caller} may not set up a reader.*CREATEROLE"):
            birddb.Library(url(caller)).create_reader("cy")
    assert sql(admin, "SELECT 1 FROM pg_roles WHERE rolname = 'cy'") == []

    sql(admin, f"ALTER ROLE {owner} CREATEROLE")
    birddb.Library(url(owner)).create_reader("cy", password="hunter2")
    assert_only_reads(url("cy"))


def test_a_role_that_is_not_just_a_reader_is_left_alone(library):
    sql(library, "CREATE ROLE theirs")
    powers = {
        "maker": "ALTER ROLE maker CREATEDB",
        "member": "GRANT pg_write_all_data TO member",
        "editor": "GRANT UPDATE (common_name) ON birddb.species TO editor",
        "holder": "CREATE SCHEMA held AUTHORIZATION holder",
    }
    for name, grant in powers.items():
        library.create_reader(name)
        sql(library, grant)
    before = sql(library, "TABLE pg_authid")
    for name in ("birddb", "theirs", *powers):
        with pytest.raises(BirddbError, match="left as it is"):
            library.create_reader(name, password="new")
    sql(library, "GRANT DELETE ON birddb.labels TO PUBLIC")
    with pytest.raises(BirddbError, match="from PUBLIC"):
        library.create_reader("anyone")
    assert sql(library, "TABLE pg_authid") == before


def test_a_readers_name_and_password_are_checked(library):
    for name in ("", "é" * 32, "a\0b", "public", "pg_mine"):
        with pytest.raises(UsageError, match="name"):
            library.create_reader(name)
    with pytest.raises(UsageError, match="password is empty"):
        library.create_reader("di", password="")


def test_a_query_on_debians_server_keeps_nothing_that_a_read_only_transaction_allows(owned):
    url, owner = owned
    for role in ("admin", owner):
        library = birddb.Library(url(role))
        with contextlib.suppress(BirddbError):  # Later versions refuse it outright.
            list(library.sql("SELECT lo_create(0)"))
        with contextlib.suppress(BirddbError):
            list(library.sql("EXPLAIN ANALYZE CREATE TABLE birddb.mine AS SELECT 1"))
    kept = "SELECT count(*), to_regclass('birddb.mine') FROM pg_largeobject_metadata"
    assert sql(url("admin"), kept) == [(0, None)]
