"""Fixtures that the survival tests share."""

import random
from contextlib import ExitStack

import pytest

from tools.server import Server
from tools.stage import stage

pytest.register_assert_rewrite("stress.items", "stress.workload", "stress.stops")

from stress.items import SHAPES, Items  # noqa: E402

SETTINGS = {
    "autovacuum": "off",
    "jit": "off",
    "max_connections": 150,
    "wal_level": "logical",
    # Few enough that dirty index pages reach the disk between checkpoints.
    "shared_buffers": "4MB",
}


@pytest.fixture(scope="package")
def own_server(pg_version, variant):
    with Server(stage(pg_version, variant), SETTINGS) as server:
        server.stop()
        if pg_version >= 18:
            # So that damaged pages reach the index's own checks.
            server.client("pg_checksums", "--disable", "--no-sync", "-D", server.data)
        yield server


@pytest.fixture
def server(own_server):
    """Unlike the suite's shared server, this one may be stopped and killed."""
    if not own_server.running:
        own_server.start()
    own_server.log_path.write_text("")
    yield own_server
    assert not own_server.crash_report()


@pytest.fixture(params=SHAPES, ids=str)
def shape(request):
    return request.param


@pytest.fixture
def rng(request):
    return random.Random(request.node.name)


@pytest.fixture(scope="package")
def databases():
    """Those that already have a pool of values, by its type."""
    return {}


@pytest.fixture
def items(server, databases, shape):
    """An empty table with an index of each shape in turn."""
    pool_type = (shape.type, shape.dimensions)
    # A database that cannot be emptied is not put back.
    name = databases.pop(pool_type, None) or server.create_database()
    with Items(server, name, shape) as table:
        yield table.create()
        table.run("SET lock_timeout = '5s'")
        made = "SELECT string_agg(tablename, ',') FROM pg_tables WHERE schemaname = 'public'"
        if names := table.value(f"{made} AND tablename <> 'pool'"):
            table.run(f"DROP TABLE {names}")
    databases[pool_type] = name


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def stop_points(variant):
    if variant == "release":
        pytest.skip("a release build has no stop points")
