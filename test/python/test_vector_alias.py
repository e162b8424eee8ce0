"""make install-vector, and the two extension names in one database."""

import psycopg
import pytest

from tools.build import Build
from tools.host import ToolError
from tools.stage import mirror
from tools.toolchain import find

ORDERS = pytest.mark.parametrize(("first", "second"), [("hnsw", "vector"), ("vector", "hnsw")])
DISTANCE = "SELECT '[0,0]'::vector <-> '[3,4]'"


def members(conn, extension):
    query = """
        SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend, pg_extension AS e
        WHERE refclassid = e.tableoid AND refobjid = e.oid AND deptype = 'e' AND extname = %s
    """
    return sorted(description for (description,) in conn.execute(query, [extension]))


@pytest.fixture
def empty(server, empty_dbname):
    with server.connect(empty_dbname) as connection:
        yield connection


def test_alias_creates_the_same_objects(conn, empty):
    empty.execute("CREATE EXTENSION vector")
    assert "type vector" in members(empty, "vector")
    assert members(empty, "vector") == members(conn, "hnsw")
    assert empty.execute(DISTANCE).fetchone() == (5,)


def test_alias_says_what_it_is(empty):
    query = "SELECT default_version, comment FROM pg_available_extensions WHERE name = 'vector'"
    version, comment = empty.execute(query).fetchone()
    assert version == "0.8.100"
    assert "not pgvector" in comment


@ORDERS
def test_second_name_adds_nothing_and_depends_on_the_first(empty, first, second):
    empty.execute(f"CREATE EXTENSION {first}; CREATE EXTENSION {second}")
    assert members(empty, second) == []
    with pytest.raises(psycopg.errors.DependentObjectsStillExist):
        empty.execute(f"DROP EXTENSION {first}")
    empty.execute(f"DROP EXTENSION {second}")
    assert empty.execute(DISTANCE).fetchone() == (5,)


@ORDERS
def test_dump_with_both_names_restores(server, empty_dbname, first, second):
    # In different schemas, the table's type is found only if the owner is created first again.
    server.psql(
        f"""
        CREATE SCHEMA moved;
        CREATE EXTENSION {first};
        ALTER EXTENSION {first} SET SCHEMA moved;
        CREATE EXTENSION {second};
        CREATE TABLE t AS SELECT '[1,2]'::moved.vector AS v;
        """,
        empty_dbname,
    )
    restored = server.create_database(None)
    server.psql(server.client("pg_dump", dbname=empty_dbname), restored)
    with server.connect(restored) as conn:
        assert conn.execute("TABLE t").fetchone() == ("[1,2]",)
        assert "type moved.vector" in members(conn, first)
        assert members(conn, second) == []


def test_database_with_pgvector_is_refused(pgvector_conn):
    with pytest.raises(psycopg.errors.DuplicateObject, match="restore a dump"):
        pgvector_conn.execute("CREATE EXTENSION hnsw")


@pytest.fixture
def installation(pg_version, variant, tmp_path):
    """An extension directory of the test's own, and a function that runs make for it."""
    toolchain = find(pg_version)
    target = mirror(toolchain, tmp_path / "root")
    pg_config = f"PG_CONFIG={target.program('pg_config')}"
    return target.extension_directory, lambda goal: Build(toolchain, variant).make(pg_config, goal)


def vector_files(directory):
    return {path.name: path.read_text() for path in directory.glob("vector*")}


def test_alias_is_installed_only_on_request(installation):
    directory, make = installation
    make("install")
    assert not vector_files(directory)
    make("install-vector")
    make("install-vector")
    assert set(vector_files(directory)) == {"vector.control", "vector--0.8.100.sql"}
    make("uninstall")
    assert not vector_files(directory)


def test_another_vector_extension_is_never_touched(installation, capfd):
    directory, make = installation
    (directory / "vector.control").write_text("module_pathname = '$libdir/vector'\n")
    before = vector_files(directory)
    make("install")
    with pytest.raises(ToolError):
        make("install-vector")
    assert "pgvector is installed" in capfd.readouterr().err
    make("uninstall")
    assert vector_files(directory) == before
