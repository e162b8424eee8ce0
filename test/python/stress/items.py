"""The table that the survival tests use, and the checks that end each of them."""

import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from plans import clustered_vectors, explain, literal, searched_indexes

from stress import pages

# Rows take their values from a table `pool`, by number.
NULL, ZERO = 0, 1
POPULAR = range(2, 5)
ORDINARY = range(5, 3000)
CLUSTERS = 20

TENANTS = range(1, 5)

# An endless loop or a deadlock in the server must fail its test, not hang the run.
PATIENCE = "60s"


@dataclass(frozen=True)
class Shape:
    name: str
    type: str
    dimensions: int
    metric: str
    operator: str
    storage: str = "fast"
    keyed: bool = False

    def __str__(self):
        return self.name + "-keyed" * self.keyed


SKETCHED = Shape("sketched", "vector", 192, "cosine", "<=>")
COMPACT = Shape("compact", "halfvec", 24, "l2", "<->", storage="compact")
SPARSE = Shape("sparse", "sparsevec", 48, "cosine", "<=>")
EXACT = Shape("exact", "vector", 8, "l2", "<->")
SHAPES = [
    replace(shape, keyed=keyed) for shape in (SKETCHED, COMPACT, SPARSE) for keyed in (False, True)
]
EXACT_SHAPES = [EXACT, replace(EXACT, keyed=True)]

# Few edges make tall towers and crowded parents out of few rows.
NARROW = "m = 3, ef_construction = 16"
DEFAULT = "m = 16"


@cache
def _pool_rows(shape_type, dimensions):
    vectors, clusters = clustered_vectors(ORDINARY.stop, dimensions, seed=1)
    vectors[ZERO] = 0
    if shape_type == "sparsevec":
        vectors[np.abs(vectors) < 0.7] = 0
    values = [r"\N", *map(literal, vectors[1:])]
    return "".join(f"{n}\t{clusters[n]}\t{value}\n" for n, value in enumerate(values))


def random_values(rng, count):
    """Pool numbers, with enough repeats that lists of TIDs span several cells."""
    kinds = rng.choices([[NULL], [ZERO], POPULAR, ORDINARY], weights=[8, 4, 18, 70], k=count)
    return [rng.choice(kind) for kind in kinds]


def random_tenants(rng, count):
    """Mostly a few large tenants. The rest have a row or two, so that their keys come and go."""
    kinds = rng.choices([TENANTS, [None], range(100, 400)], weights=[85, 3, 12], k=count)
    return [rng.choice(kind) for kind in kinds]


class Items:
    """A connection to a table with an hnsw index. `serial` is indexed, to defeat HOT updates."""

    def __init__(self, server, dbname, shape, name="items"):
        self.server, self.dbname, self.shape = server, dbname, shape
        self.name = name
        self.index = f"{name}_v"
        self._connection = [None]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.disconnect()

    @property
    def conn(self):
        if self._connection[0] is None:
            self._connection[0] = self.server.connect(
                self.dbname, prepare_threshold=None, options=f"-c statement_timeout={PATIENCE}"
            )
        return self._connection[0]

    def disconnect(self):
        """The next use connects again."""
        if self._connection[0] is not None:
            self._connection[0].close()
        self._connection[0] = None

    def session(self, server=None):
        """The same table through a new connection, perhaps to another server."""
        return Items(server or self.server, self.dbname, self.shape, self.name)

    def sibling(self, name):
        """Another table, through the same connection."""
        other = Items(self.server, self.dbname, self.shape, name)
        other._connection = self._connection
        return other

    def sql(self, statement):
        return statement.format(table=self.name, index=self.index)

    def run(self, statement, *parameters):
        return self.conn.execute(self.sql(statement), parameters or None)

    def value(self, query, *parameters):
        return self.run(query, *parameters).fetchone()[0]

    @property
    def column_type(self):
        return f"{self.shape.type}({self.shape.dimensions})"

    def create(self, options=NARROW, persistence=""):
        if not self.value("SELECT to_regclass('pool')"):
            self._create_pool()
        self.run(f"""
            CREATE {persistence} TABLE {{table}} (
                id serial, tenant int, n int, serial int DEFAULT 0, v {self.column_type})
            WITH (vacuum_truncate = off, vacuum_index_cleanup = on);
            CREATE INDEX {{table}}_serial ON {{table}} (serial)""")
        self.create_index(options)
        return self

    def create_index(self, options=NARROW):
        shape = self.shape
        columns = "tenant, " * shape.keyed + f"v {shape.type}_{shape.metric}_ops"
        self.run(f"""
            CREATE INDEX {{index}} ON {{table}} USING hnsw ({columns})
            WITH ({options}, storage = {shape.storage})""")

    def _create_pool(self):
        self.run("CREATE EXTENSION pageinspect")
        self.run("CREATE TABLE pool (n int PRIMARY KEY, cluster int, v vector)")
        with self.conn.cursor().copy("COPY pool FROM STDIN") as copy:
            copy.write(_pool_rows(self.shape.type, self.shape.dimensions))
        self.run(f"ALTER TABLE pool ALTER v TYPE {self.column_type}; ANALYZE pool")

    def insertion(self, values, tenants):
        """The statement that adds these pool values, in order."""

        def array(numbers):
            return f"ARRAY[{','.join('NULL' if n is None else str(n) for n in numbers)}]::int[]"

        return self.sql(f"""
            INSERT INTO {{table}} (tenant, n, v)
            SELECT tenant, n, (SELECT v FROM pool WHERE pool.n = new.n)
            FROM unnest({array(tenants)}, {array(values)}) AS new (tenant, n)""")

    def insert(self, values, tenant=1):
        self.run(self.insertion(values, [tenant] * len(values)))

    def random_insertion(self, rng, count):
        return self.insertion(random_values(rng, count), random_tenants(rng, count))

    def insert_random(self, rng, count):
        self.run(self.random_insertion(rng, count))

    def vacuum(self):
        self.run("VACUUM {table}")

    def pages(self):
        return pages.Pages.read(self.conn, self.index)

    @property
    def file(self):
        return self.server.data / self.value("SELECT pg_relation_filepath(%s)", self.index)

    @property
    def blocks(self):
        return self.value("SELECT pg_relation_size(%s)", self.index) // pages.PAGE_SIZE

    def query(self, n, condition="true"):
        """Each row's id and distance from a pool value, nearest first."""
        distance = f"v {self.shape.operator} (SELECT v FROM pool WHERE n = {n})"
        return self.sql(f"SELECT id, {distance} FROM {{table}} WHERE {condition} ORDER BY 2")

    def use_index(self, mode="off"):
        """Until the transaction ends. With relaxed_order, a query with no LIMIT uses the graph."""
        self.run(f"""
            SET LOCAL enable_indexscan = on; SET LOCAL enable_seqscan = off;
            SET LOCAL enable_sort = off; SET LOCAL hnsw.iterative_scan = {mode}""")

    def heap_rows(self, query):
        self.run("""
            SET LOCAL enable_indexscan = off; SET LOCAL enable_seqscan = on;
            SET LOCAL enable_sort = on""")
        return self.rows(query)

    def rows(self, query):
        return [(row_id, _rank(distance)) for row_id, distance in self.conn.execute(query)]

    def compare_with_heap(self, n, condition="true"):
        """Under one snapshot, a sweep, a full graph search and a LIMIT must agree with the heap."""
        query = self.query(n, condition)
        with self.conn.transaction():
            self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            expected = self.heap_rows(query)
            self.use_index()
            swept = self.rows(query)
            nearest = self.rows(f"{query} LIMIT 10")
            self.use_index("relaxed_order")
            searched = self.rows(query)
            plan = explain(self.conn, query, analyze=condition.startswith("tenant = "))
        assert any(name.startswith(self.index) for name in searched_indexes(plan))
        assert_same_rows(swept, expected)
        assert_same_rows(searched, expected)
        assert_in_order(swept)
        assert_in_order(nearest)
        assert len(set(nearest) & set(expected)) == len(nearest) == min(10, len(expected))
        # The executor's recheck would hide another key's row, so the index must offer none.
        assert not any(node.get("Rows Removed by Index Recheck") for node in plan)

    def random_condition(self, rng):
        if not self.shape.keyed:
            return "true"
        tenant, other = (tenant or 0 for tenant in random_tenants(rng, 2))
        several = f"tenant IN ({tenant}, {other})"
        return rng.choice([f"tenant = {tenant}"] * 3 + [several, "tenant IS NULL", "true"])

    def verify(self):
        """Ends every test: the structure is sound, and scans return the heap's rows."""
        self.run("SELECT hnsw_check(%s)", self.index)
        self.compare_with_heap(POPULAR[0])
        if self.shape.keyed:
            self.compare_with_heap(ORDINARY[0], "tenant = 1")
            everyone = "tenant = ANY (ARRAY(SELECT tenant FROM {table}))"
            self.compare_with_heap(NULL, everyone)

    def verify_after_vacuum(self):
        """VACUUM must leave nothing in the index but what the live rows need."""
        self.vacuum()
        self.verify()
        found = self.pages()
        assert len(found.tids) == found.tids.total() == self.value("SELECT count(*) FROM {table}")
        assert not found.repair_wanted
        assert not [node.id for node in found.of_kind(pages.NODE) if node.is_dead]
        assert all(node.items or node.link(40) for node in found.ground_nodes)
        if self.shape.keyed:
            keys = self.value("SELECT count(*) FROM (SELECT DISTINCT tenant FROM {table}) AS keys")
            assert len(found.of_kind(pages.GRAPH)) == keys

    def verify_no_leak(self):
        """With every row gone, every slot must be free but those of the directory."""
        self.verify_after_vacuum()
        self.run("DELETE FROM {table}")
        self.verify_after_vacuum()
        assert not self.pages().of_kind(pages.NODE, pages.TIDS, pages.MEMBERS)

    def recall(self, condition="true"):
        """Of the ten nearest, by a search of the index."""
        found = wanted = 0
        for n in random.Random(0).sample(ORDINARY, 100):
            query = f"{self.query(n, condition)} LIMIT 10"
            with self.conn.transaction():
                expected = self.heap_rows(query)
                self.use_index()
                found += sum(distance <= expected[-1][1] for _, distance in self.rows(query))
            wanted += len(expected)
        return found / wanted


def _rank(distance):
    """Sorts as PostgreSQL does: numbers, then NaN, then NULL."""
    if distance is None:
        return (2, 0)
    return (1, 0) if math.isnan(distance) else (0, distance)


def assert_same_rows(found, expected):
    lost, extra = Counter(expected) - Counter(found), Counter(found) - Counter(expected)
    assert not lost
    assert not extra


def assert_in_order(rows):
    distances = [distance for _, distance in rows]
    assert distances == sorted(distances)
