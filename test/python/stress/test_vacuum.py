"""What VACUUM leaves behind, and what it may use to get there."""

import os
import re
from dataclasses import replace

import pytest

from stress import pages
from stress.items import (
    DEFAULT,
    EXACT,
    EXACT_SHAPES,
    NULL,
    ORDINARY,
    POPULAR,
    SHAPES,
    SKETCHED,
)
from stress.stops import Gate
from tools.process import wait_until

ROWS = ORDINARY[:1500]
ONE_TENANT = "tenant = 1"


@pytest.fixture
def built(items):
    """A table with an index at the default settings."""
    items.run("DROP INDEX {index}")
    items.insert(ROWS)
    items.create_index(DEFAULT)
    return items


def delete_starting_nodes(items):
    tids = [tid for node in items.pages().starting_nodes() for tid in node.items]
    assert items.run("DELETE FROM {table} WHERE ctid = ANY (%s::tid[])", tids).rowcount > 0


def test_graph_outlives_its_entry_points_clusters_and_rows(built, long):
    def vacuum_and_search(least_recall=0.97):
        built.verify_after_vacuum()
        assert built.value("SELECT unreachable_nodes FROM hnsw_stats(%s)", built.index) == 0
        assert built.recall(ONE_TENANT) >= least_recall

    for _ in range(10 if long else 1):
        delete_starting_nodes(built)
        vacuum_and_search()
    built.run("DELETE FROM {table} WHERE n IN (SELECT n FROM pool WHERE cluster < 5)")
    # Queries from the lost clusters are far from every row, which is hard for any graph.
    fresh = built.sibling("fresh").create(DEFAULT)
    fresh.run("INSERT INTO {table} TABLE items")
    vacuum_and_search(fresh.recall(ONE_TENANT) - 0.03)
    built.run("DELETE FROM {table} WHERE mod(id, 100) <> 0")
    vacuum_and_search()
    built.verify_no_leak()
    built.insert(ROWS[:300])
    vacuum_and_search()


def test_churn_keeps_recall_and_reuses_slots(items, rng, long):
    rows = 1500 if long else 300
    items.run("DROP INDEX {index}")
    items.create_index(DEFAULT)
    items.insert(ORDINARY[:rows])
    first_size = items.blocks
    for _ in range(10 if long else 4):
        present = {n for (n,) in items.run("SELECT n FROM {table}")}
        leaving = rng.sample(sorted(present), rows * 3 // 10)
        items.run("DELETE FROM {table} WHERE n = ANY (%s)", leaving)
        items.vacuum()
        items.insert(rng.sample(sorted(set(ORDINARY) - present), len(leaving)))
    # The number of upper nodes varies a little with the values.
    assert items.blocks <= first_size * 1.03 + 1
    items.verify_after_vacuum()
    churned = items.recall(ONE_TENANT)
    items.run("REINDEX INDEX {index}")
    assert churned >= items.recall(ONE_TENANT) - 0.01


def test_lists_and_keys_reuse_their_cells(items):
    sizes = []
    for _ in range(3):
        items.insert([NULL, POPULAR[0]] * 700)
        items.run(items.insertion([ORDINARY[0]] * 80, range(100, 180)))
        sizes.append(items.blocks)
        items.verify_no_leak()
    assert sizes[-1] == sizes[0]


def test_updates_of_other_columns_add_no_node(built):
    before = len(built.pages().ground_nodes)
    built.run("UPDATE {table} SET serial = serial + 1")
    found = built.pages()
    assert found.tids.total() == 2 * len(ROWS)
    assert len(found.ground_nodes) - before <= len(ROWS) // 100
    built.verify_after_vacuum()


def index_reads(items):
    items.run("SELECT pg_stat_force_next_flush()")
    reads = "SELECT pg_stat_get_blocks_fetched(%s::regclass)"
    return items.value(reads, items.index)


@pytest.mark.parametrize("shape", [replace(SKETCHED, dimensions=768, keyed=True)], ids=str)
def test_one_dead_row_costs_at_most_two_reads_of_the_index(items):
    items.run("DROP INDEX {index}")
    for tenant in range(3):
        items.insert(ORDINARY, tenant)
    items.create_index(DEFAULT)
    for row in (7, 700, 1400):
        items.run("DELETE FROM {table} WHERE id = %s", row)
        before = index_reads(items)
        items.vacuum()
        assert items.blocks <= index_reads(items) - before <= 2 * items.blocks
    items.verify_after_vacuum()


@pytest.mark.parametrize("shape", [EXACT], ids=str)
def test_cost_delay(built):
    built.run("DROP INDEX {table}_serial; DELETE FROM {table} WHERE mod(id, 2) = 0")
    sleeps_in_the_index = """
        SELECT count(*) FROM pg_stat_progress_vacuum JOIN pg_stat_activity USING (pid)
        WHERE phase = 'vacuuming indexes' AND wait_event = 'VacuumDelay'"""
    with built.session() as slow:
        slow.run("SET vacuum_cost_delay = 2; SET vacuum_cost_limit = 1")
        slow.conn.pgconn.send_query(b"VACUUM items")
        # One sighting could be PostgreSQL's own sleep, at the start of the next phase.
        seen = []
        wait_until(
            lambda: seen.append(built.value(sleeps_in_the_index)) or sum(seen) > 5, "naps", 20
        )
        built.run("SELECT pg_cancel_backend(%s)", slow.conn.info.backend_pid)
    built.verify_after_vacuum()


def least_memory(items):
    """Sets maintenance_work_mem to its minimum, and returns that in bytes."""
    kilobytes = items.value("SELECT min_val FROM pg_settings WHERE name = 'maintenance_work_mem'")
    items.run(f"SET maintenance_work_mem = {kilobytes}")
    return int(kilobytes) * 1024


@pytest.mark.parametrize("shape", EXACT_SHAPES[1:], ids=str)
def test_several_passes_in_one_vacuum(items, rng, pg_version):
    # Before 17 a dead row takes 6 bytes of the memory. Later a heap page takes some, so few fit.
    batch, fillfactor = (60_000, 100) if pg_version < 17 else (15_000, 10)
    items.run(f"DROP INDEX {{table}}_serial; ALTER TABLE {{table}} SET (fillfactor = {fillfactor})")
    for _ in range(4):
        items.insert_random(rng, 150)
        items.run("INSERT INTO {table} (tenant) SELECT 9 FROM generate_series(1, %s)", batch)
    items.run("DELETE FROM {table} WHERE tenant = 9 OR mod(id, 2) = 0")
    report = []
    items.conn.add_notice_handler(lambda notice: report.append(notice.message_primary))
    least_memory(items)
    items.run("VACUUM (VERBOSE) {table}")
    assert int(re.search(r"index scans: (\d+)", "".join(report))[1]) > 1
    items.verify_after_vacuum()


@pytest.mark.usefixtures("stop_points")
@pytest.mark.parametrize("shape", SHAPES[1:2], ids=str)
def test_index_with_more_blocks_than_memory_has_words(items, rng, pg_version):
    """Pages of zeroes, as a crash can leave, make the index large at no cost."""
    if pg_version < 17:
        pytest.skip("maintenance_work_mem cannot be small enough")
    items.insert_random(rng, 300)
    with items.session() as small:
        memory = least_memory(small)
        os.truncate(items.file, (memory // 4 + 3) * pages.PAGE_SIZE)
        items.insert_random(rng, 300)
        assert items.blocks > memory // 4 + 10
        items.run("DELETE FROM {table} WHERE mod(id, 3) = 0")

        gate = Gate(items)
        assert gate.hold(small, 300, "VACUUM {table}")
        items.run("SELECT pg_log_backend_memory_contexts(%s)", small.conn.info.backend_pid)
        wait_until(lambda: "Grand total" in items.server.log(), "the memory report")
        gate.open()
    used = int(re.search(r"hnsw vacuum: (\d+) total", items.server.log())[1])
    assert used < 2 * memory
    items.verify_after_vacuum()
