"""Fixtures for tests that drive real servers. docs/development.md lists them."""

import os
from contextlib import ExitStack

import pytest

from tools import toolchain
from tools.build import VARIANTS
from tools.server import Server
from tools.stage import stage

# libpq would take these as defaults for every connection.
for name in [name for name in os.environ if name.startswith("PG")]:
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--pg", type=int, choices=toolchain.VERSIONS, help="PostgreSQL version")
    parser.addoption("--variant", choices=list(VARIANTS), default="test", help="kind of build")
    parser.addoption("--long", action="store_true", help="run the long form of the stress tests")


@pytest.fixture(scope="session")
def pg_version(pytestconfig):
    return pytestconfig.getoption("pg") or toolchain.REFERENCE_VERSION


@pytest.fixture(scope="session")
def variant(pytestconfig):
    return pytestconfig.getoption("variant")


@pytest.fixture(scope="session")
def long(pytestconfig):
    return pytestconfig.getoption("long")


@pytest.fixture(scope="session")
def server(pg_version, variant):
    with Server(stage(pg_version, variant)) as shared:
        yield shared
        assert not shared.crash_report()


@pytest.fixture(scope="session")
def pgvector_stage(pg_version, variant):
    if not toolchain.find(pg_version).has_pgvector:
        pytest.skip(f"this installation of PostgreSQL {pg_version} has no pgvector")
    return stage(pg_version, variant, "pgvector")


@pytest.fixture(scope="session")
def pgvector_server(pgvector_stage):
    with Server(pgvector_stage) as reference:
        yield reference


def temporary_database(server, extension):
    name = server.create_database(extension)
    yield name
    server.psql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def dbname(server):
    yield from temporary_database(server, "hnsw")


@pytest.fixture
def empty_dbname(server):
    yield from temporary_database(server, None)


@pytest.fixture
def pgvector_dbname(pgvector_server):
    yield from temporary_database(pgvector_server, "vector")


@pytest.fixture
def conn(server, dbname):
    with server.connect(dbname) as connection:
        yield connection


@pytest.fixture
def db(server, database):
    """A connection to the module's `database`, whose changes are rolled back."""
    with server.connect(database) as conn, conn.transaction(force_rollback=True):
        yield conn


@pytest.fixture
def pgvector_conn(pgvector_server, pgvector_dbname):
    with pgvector_server.connect(pgvector_dbname) as connection:
        yield connection


@pytest.fixture
def make_server(request, pg_version, variant):
    """Starts servers that last for one test, and fails it if one of them faults."""
    servers = []
    with ExitStack() as cleanup:

        def make(settings=None, *, tcp=False, pgvector=False, standby_of=None):
            if standby_of:
                new = standby_of.standby(settings, tcp=tcp)
            elif pgvector:
                new = Server(request.getfixturevalue("pgvector_stage"), settings, tcp=tcp)
            else:
                new = Server(stage(pg_version, variant), settings, tcp=tcp)
            servers.append(cleanup.enter_context(new))
            return new

        yield make
        assert not "".join(each.crash_report() for each in servers if each.log_path.exists())
