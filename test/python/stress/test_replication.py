"""Copies of a database: a standby, a dump, a subscriber, and an upgraded cluster."""

import pytest

from stress.items import ORDINARY, SHAPES, Items, assert_in_order, assert_same_rows
from stress.stops import fails_after
from stress.workload import ROWS, WRITERS, Workload, search, vacuum
from tools import process, toolchain
from tools.host import run
from tools.server import SUPERUSER, Server
from tools.stage import stage

OLDEST_VERSION = min(toolchain.VERSIONS)


@pytest.fixture
def fill(rng, cleanup):
    """Gives a server a database for each shape, with some slots used again and some rows dead."""

    def make(server, shapes=SHAPES):
        tables = []
        for shape in shapes:
            items = cleanup.enter_context(Items(server, server.create_database(), shape))
            items.create().insert_random(rng, ROWS // 2)
            items.run("DELETE FROM {table} WHERE mod(id, 3) = 0")
            items.vacuum()
            items.insert_random(rng, ROWS // 2)
            items.run("DELETE FROM {table} WHERE mod(id, 7) = 0")
            tables.append(items)
        return tables

    return make


def search_through_slot_reuse(items, replica, rng):
    """A cursor on the standby keeps its rows while the nodes around it are freed and replaced."""
    items.run("DELETE FROM {table} WHERE mod(id, 2) = 0")
    # Pruning would wait for the cursor's pin on a heap page, so it comes first.
    items.run("VACUUM (INDEX_CLEANUP off) {table}")
    replica.server.catch_up(items.server)
    query = replica.query(ORDINARY[0], "tenant = 1")
    with replica.conn.transaction():
        expected = replica.heap_rows(query)
        replica.use_index("relaxed_order")
        replica.run(f"DECLARE paused CURSOR FOR {query}")
        found = replica.rows("FETCH 3 FROM paused")
        items.vacuum()
        items.insert_random(rng, ROWS)
        replica.server.catch_up(items.server)
        found += replica.rows("FETCH ALL FROM paused")
    assert_same_rows(found, expected)


@pytest.mark.usefixtures("stop_points")
def test_standby_is_searched_then_promoted(make_server, fill, cleanup, rng, long):
    primary = make_server(
        {
            "wal_consistency_checking": "generic",
            "max_standby_streaming_delay": -1,
            "wal_keep_size": "4GB",
            "autovacuum": "off",
            "jit": "off",
        }
    )
    standby = make_server(standby_of=primary)
    tables = fill(primary, SHAPES if long else [SHAPES[0], SHAPES[3]])
    standby.catch_up(primary)
    replicas = [cleanup.enter_context(items.session(standby)) for items in tables]
    for items, replica in zip(tables, replicas, strict=True):
        search_through_slot_reuse(items, replica, rng)
        with Workload(items, rng, [*WRITERS, vacuum]) as writes:
            with Workload(replica, rng, [search]) as searches:
                writes.wait_for(30 if long else 5)
                searches.wait_for(30 if long else 5)
            standby.catch_up(primary)
        # The new primary inherits a VACUUM that is half done.
        items.insert_random(rng, 100)
        items.run("DELETE FROM {table} WHERE mod(id, 2) = 0")
        assert fails_after(items, 40, "VACUUM {table}")
    standby.catch_up(primary)
    for replica in replicas:
        replica.verify()
    primary.stop()
    standby.promote()
    for replica in replicas:
        replica.insert_random(rng, 100)
        replica.verify_no_leak()


def nearest(items):
    with items.conn.transaction():
        items.use_index()
        rows = items.rows(items.query(ORDINARY[0]))
    assert_in_order(rows)
    return rows


@pytest.mark.parametrize("shape", SHAPES[1::2] + SHAPES[:1], ids=str)
def test_dump_and_restore(server, items, empty_dbname, rng):
    items.insert_random(rng, ROWS)
    server.psql(server.client("pg_dump", dbname=items.dbname), empty_dbname)
    with Items(server, empty_dbname, items.shape) as restored:
        definition = "SELECT pg_get_indexdef('{index}'::regclass)"
        assert restored.value(definition) == items.value(definition)
        assert_same_rows(nearest(restored), nearest(items))
        restored.verify_no_leak()


@pytest.mark.parametrize("shape", [SHAPES[1], SHAPES[4]], ids=str)
def test_logical_replication(server, items, rng, cleanup):
    """With no primary key, the subscriber must not pick our index to find rows by."""
    copy = cleanup.enter_context(Items(server, server.create_database(), items.shape)).create()
    items.insert_random(rng, 200)
    items.run("ALTER TABLE {table} REPLICA IDENTITY FULL; CREATE PUBLICATION rows FOR TABLE items")
    cleanup.callback(items.run, "DROP PUBLICATION rows")
    items.run("SELECT pg_create_logical_replication_slot('rows', 'pgoutput')")
    source = server.conninfo(items.dbname).replace("'", "''")
    copy.run("DROP INDEX {table}_serial")
    copy.run(f"""
        CREATE SUBSCRIPTION rows CONNECTION '{source}' PUBLICATION rows
        WITH (create_slot = false, binary = {items.shape.keyed})""")
    cleanup.callback(copy.run, "DROP SUBSCRIPTION rows")
    digest = "SELECT md5(string_agg(items::text, '' ORDER BY id)) FROM items"

    def catch_up():
        process.wait_until(lambda: copy.value(digest) == items.value(digest), "the subscriber")

    catch_up()
    with Workload(items, rng, WRITERS) as writes, Workload(copy, rng, [search, vacuum]):
        writes.wait_for(10)
    catch_up()
    assert_same_rows(nearest(copy), nearest(items))
    copy.verify_after_vacuum()


def test_pg_upgrade_keeps_the_index_files(
    make_server, fill, cleanup, rng, pg_version, variant, long
):
    if pg_version == OLDEST_VERSION:
        pytest.skip("there is no older version to upgrade from")
    old = cleanup.enter_context(Server(stage(OLDEST_VERSION, variant)))
    tables = fill(old, SHAPES if long else [SHAPES[0], SHAPES[5]])
    before = [nearest(items) for items in tables]
    for items in tables:
        # 15.20 gives every column an option, pg_attver, that 18.6 refuses to restore.
        items.run("UPDATE pg_attribute SET attoptions = NULL WHERE attoptions IS NOT NULL")
    new = make_server({"autovacuum": "off", "jit": "off"})
    new.stop()
    old.stop()
    if pg_version >= 18:
        new.client("pg_checksums", "--disable", "--no-sync", "-D", new.data)
    run(
        new.stage.program("pg_upgrade"),
        *("--old-bindir", old.stage.directory("bindir"), "--old-datadir", old.data),
        *("--new-bindir", new.stage.directory("bindir"), "--new-datadir", new.data),
        *("--socketdir", new.directory, "--username", SUPERUSER, "--no-sync"),
        capture=True,
        cwd=new.directory,
        **process.server_account(),
    )
    new.start()
    for items, rows in zip(tables, before, strict=True):
        with items.session(new) as upgraded:
            assert_same_rows(nearest(upgraded), rows)
            upgraded.verify()
            upgraded.insert_random(rng, 100)
            upgraded.verify_no_leak()
