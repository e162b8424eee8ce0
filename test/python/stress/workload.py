"""Sessions that write, search and maintain a table at the same time."""

import random
import threading
import time
from collections import Counter

import psycopg

from stress.items import random_tenants, random_values

# Writers keep the table near this size.
ROWS = 500


def _own_rows(parity, rng, count):
    """Two writers share no row, so any deadlock between them is the index's."""
    order = f"hashint4(id + {rng.randrange(10**6)})"
    return (
        f"id IN (SELECT id FROM {{table}} WHERE id % 2 = {parity} ORDER BY {order} LIMIT {count})"
    )


def _write(items, rng, parity):
    some = _own_rows(parity, rng, rng.randint(1, 30))
    (n,), (tenant,) = random_values(rng, 1), random_tenants(rng, 1)
    if items.value("SELECT count(*) FROM {table}") < ROWS * rng.random() * 2:
        outcome = rng.choice(["COMMIT"] * 4 + ["ROLLBACK"])
        items.run(f"BEGIN; {items.random_insertion(rng, rng.randint(1, 60))}; {outcome}")
        return
    statements = [
        f"UPDATE {{table}} SET serial = serial + 1 WHERE {some}",
        f"UPDATE {{table}} SET (n, v) = (SELECT n, v FROM pool WHERE n = {n}) WHERE {some}",
        f"UPDATE {{table}} SET tenant = {tenant or 'NULL'} WHERE {some}",
        f"DELETE FROM {{table}} WHERE {some}",
        f"DELETE FROM {{table}} WHERE id % 2 = {parity} AND (tenant >= 100 OR n = {n})",
        f"DELETE FROM {{table}} WHERE id % 2 = {parity}",
    ]
    items.run(rng.choices(statements, weights=[8, 4, 4, 10, 4, 1])[0])


def write_even(items, rng):
    _write(items, rng, 0)


def write_odd(items, rng):
    _write(items, rng, 1)


def search(items, rng):
    items.run(f"SET work_mem = '{rng.choice(['64kB', '4MB'])}'")
    items.compare_with_heap(*random_values(rng, 1), items.random_condition(rng))


def vacuum(items, rng):
    items.run("SET min_parallel_index_scan_size = 0")
    items.run(f"VACUUM (PARALLEL {rng.choice([0, 0, 0, 1])}) {{table}}")


def maintain(items, rng):
    """One session does all of this, as VACUUM can deadlock with any concurrent build."""
    if rng.random() < 0.7:
        vacuum(items, rng)
    else:
        rebuilds = ["REINDEX INDEX CONCURRENTLY {index}"] * 2 + ["REINDEX INDEX {index}"]
        items.run(rng.choice([*rebuilds, "CHECKPOINT"]))


WRITERS = [write_even, write_odd]


class Workload:
    """Repeats each step in a session of its own, while the `with` block runs.

    An error fails the test, unless it comes after expect_errors() and is of a kind given there.
    """

    def __init__(self, items, rng, steps):
        self.done = Counter()
        self._steps = steps
        self._sessions = [items.session() for _ in steps]
        self.pids = [session.conn.info.backend_pid for session in self._sessions]
        self._stopping = False
        self._expected = ()
        self._failures = []
        self.interrupted = 0
        self._threads = [
            threading.Thread(target=self._repeat, args=(step, session, random.Random(rng.random())))
            for step, session in zip(steps, self._sessions, strict=True)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        for thread in self._threads:
            thread.join()
        if self._failures:
            raise self._failures[0]

    def expect_errors(self, *kinds):
        self._expected = kinds

    def wait_for(self, times):
        """Returns when every step has been done this often, or one has failed."""
        while not self._failures and min(self.done[step] for step in self._steps) < times:
            time.sleep(0.005)

    def _repeat(self, step, session, rng):
        with session:
            try:
                while not self._stopping:
                    step(session, rng)
                    self.done[step] += 1
            except psycopg.Error as error:
                if isinstance(error, self._expected):
                    self.interrupted += 1
                else:
                    self._failures.append(error)
            except Exception as error:
                self._failures.append(error)
