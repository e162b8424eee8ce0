"""kill -9 and cancels at random moments."""

import time

import psycopg
import pytest

from stress.items import SHAPES
from stress.stops import stop_after
from stress.workload import ROWS, WRITERS, Workload, maintain, search
from tools.process import wait_until

LONG_ROUNDS = 200


def kill(items, workload):
    workload.expect_errors(psycopg.OperationalError)
    items.server.kill()
    items.disconnect()
    items.server.start()


def cancel(items, workload):
    """A cancel that finds its session idle is lost, so they go on until all have ended."""
    workload.expect_errors(psycopg.errors.QueryCanceled)
    statement = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE pid = ANY (%s)"
    while items.run(statement, workload.pids).fetchall():
        time.sleep(0.002)


def drop_unfinished_builds(items):
    unfinished = "SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid"
    for (name,) in items.run(unfinished).fetchall():
        items.run(f"DROP INDEX {name}")


def test_interruptions_at_random_moments(items, rng, long):
    items.insert_random(rng, ROWS)
    pairs = -(-LONG_ROUNDS // (2 * len(SHAPES))) if long else 1
    for interrupt in [cancel, kill] * pairs:
        with Workload(items, rng, [*WRITERS, search, maintain]) as workload:
            time.sleep(rng.uniform(0.02, 0.25))
            interrupt(items, workload)
        assert workload.interrupted
        drop_unfinished_builds(items)
        items.verify()
    items.verify_no_leak()


@pytest.mark.parametrize("shape", SHAPES[:2], ids=str)
def test_unlogged_index_is_empty_after_a_crash(items, rng):
    unlogged = items.sibling("unlogged").create(persistence="UNLOGGED")
    for table in (items, unlogged):
        table.insert_random(rng, 200)
    items.run("CHECKPOINT")
    items.server.kill()
    items.disconnect()
    items.server.start()
    assert unlogged.value("SELECT count(*) FROM {table}") == 0
    assert unlogged.blocks == 2
    unlogged.verify()
    unlogged.insert_random(rng, 200)
    unlogged.verify_no_leak()
    items.verify()


@pytest.mark.parametrize("shape", SHAPES[1:2], ids=str)
def test_one_backend_dies_in_an_insert(items, rng, stop_points):
    """The postmaster then recovers by itself, with the files as the other processes left them."""
    items.insert_random(rng, 100)
    stop_after(items, rng.randint(1, 100), "crash")
    with pytest.raises(psycopg.OperationalError):
        items.insert_random(rng, 100)
    items.disconnect()
    wait_until(lambda: "ready to accept connections" in items.server.log(), "the recovery")
    assert items.value("SELECT count(*) FROM {table}") == 100
    items.verify_no_leak()
