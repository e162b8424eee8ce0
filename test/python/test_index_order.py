"""Every type, metric and storage returns rows in the operator's exact order."""

import numpy as np
import pytest
from index_data import (
    KINDS,
    OPERATORS,
    Kind,
    assert_index_sorts,
    assert_same_order,
    awkward_vectors,
    check,
    comparable,
    index_rows,
    stats,
)
from plans import clustered_vectors, exact_rows

DIMENSIONS = (1, 3, 128, 129, 768, 2000, 4096, 16000)


@pytest.fixture(scope="module")
def database(server):
    with server.connect(server.create_database()) as connection:
        yield connection


@pytest.fixture
def conn(database):
    database.execute("DROP TABLE IF EXISTS t, queries")
    return database


def create_table(conn, kind, dimensions):
    conn.execute(f"CREATE TABLE t (id int, v {kind.type}({dimensions}))")
    conn.execute("ALTER TABLE t SET (autovacuum_enabled = off), ALTER v SET STORAGE EXTERNAL")


def load(conn, kind, vectors):
    with conn.cursor().copy("COPY t FROM STDIN") as copy:
        for number, vector in enumerate(vectors):
            copy.write_row((number, kind.text(vector)))


def ordered(kind, limit=""):
    return f"SELECT id, {kind.distance()} AS distance FROM t ORDER BY distance {limit}"


def assert_searches_keep_order(conn, kind, query):
    """A search may miss rows, but returns enough, each once, in order."""
    truth = comparable(exact_rows(conn, ordered(kind), (query,)))
    rank = {distance: position for position, (_, distance) in enumerate(truth)}
    found = comparable(index_rows(conn, ordered(kind, "LIMIT 12"), (query,)))
    assert len(set(found)) == 12
    assert set(found) <= set(truth)
    assert found == sorted(found, key=lambda row: rank[row[1]])


def assert_exact_for_queries(conn, kind):
    """One statement for all queries, which also rescans the index and passes it a NULL."""
    distance = f"t.v {OPERATORS[kind.metric]} queries.v"
    statement = f"""SELECT queries.id, nearest.* FROM queries,
        LATERAL (SELECT id, {distance} FROM t ORDER BY 2 OFFSET 0) nearest"""
    assert assert_index_sorts(conn, statement, ())


@pytest.mark.parametrize("dimensions", DIMENSIONS)
@pytest.mark.parametrize("name", ["vector", "halfvec", "sparsevec", "bit"])
def test_built_filled_and_vacuumed(conn, name, dimensions):
    kinds = [kind for kind in KINDS if kind.type == name]
    stored, queries = awkward_vectors(dimensions, 60 if dimensions < 2000 else 12)
    create_table(conn, kinds[0], dimensions)
    load(conn, kinds[0], queries)
    conn.execute("ALTER TABLE t RENAME TO queries")
    create_table(conn, kinds[0], dimensions)
    load(conn, kinds[0], stored)
    conn.execute("CREATE TEMP TABLE source AS SELECT * FROM t")

    for kind in kinds:
        for step in (
            kind.index("t_v", "t"),
            "TRUNCATE t; INSERT INTO t SELECT * FROM source",
            "DELETE FROM t WHERE id % 3 = 0; UPDATE t SET id = id + 1000 WHERE id % 3 = 1",
            "VACUUM t",
        ):
            conn.execute(step)
            check(conn, "t_v")
            assert_exact_for_queries(conn, kind)
        assert_searches_keep_order(conn, kind, kind.text(queries[1]))
        conn.execute("DROP INDEX t_v; TRUNCATE t; INSERT INTO t SELECT * FROM source")
    conn.execute("DROP TABLE source")


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_searches_find_the_nearest_rows(conn, kind):
    create_table(conn, kind, 160)
    vectors, _ = clustered_vectors(1000, 160, seed=1)
    load(conn, kind, vectors[:500])
    conn.execute(kind.index("t_v", "t"))
    load(conn, kind, vectors[500:])
    hits = 0
    for vector in clustered_vectors(10, 160, seed=2)[0]:
        query = ordered(kind, "LIMIT 10"), (kind.text(vector),)
        farthest = exact_rows(conn, *query)[-1][1]
        hits += sum(distance <= farthest for _, distance in index_rows(conn, *query))
    assert hits >= 90


@pytest.mark.parametrize("storage", ["fast", "compact"])
@pytest.mark.parametrize("spread", [1, 1e-6], ids=["apart", "all_overlapping"])
def test_more_rows_than_work_mem_holds(conn, storage, spread):
    kind = Kind("vector", "l2", storage)
    create_table(conn, kind, 2)
    load(conn, kind, 1 + spread * np.random.default_rng(0).normal(size=(4000, 2)) * 50)
    conn.execute(kind.index("t_v", "t"))
    tiny = {"work_mem": "64kB"}
    expected = assert_index_sorts(conn, ordered(kind), ("[0,-3]",), tiny)
    assert_same_order(index_rows(conn, ordered(kind, "LIMIT 5000"), ("[0,-3]",), tiny), expected)
    relaxed = index_rows(
        conn, ordered(kind), ("[0,-3]",), {**tiny, "hnsw.iterative_scan": "relaxed_order"}
    )
    assert sorted(relaxed) == sorted(expected)


def test_equal_vectors_share_a_node(conn):
    kind = Kind("vector", "l2")
    create_table(conn, kind, 2)
    conn.execute("INSERT INTO t SELECT i, ARRAY[i % 5, 0] FROM generate_series(1, 500) i")
    conn.execute(kind.index("t_v", "t"))
    conn.execute("INSERT INTO t SELECT i, ARRAY[i % 6, 0] FROM generate_series(501, 1100) i")
    assert stats(conn, "t_v").items() >= {"rows": 1100, "nodes": 6}.items()
    for survivors, nodes in (("id % 7 = 0", 6), ("id = 7", 1), ("false", 0)):
        conn.execute(f"DELETE FROM t WHERE NOT ({survivors})")
        conn.execute("VACUUM t")
        check(conn, "t_v")
        found = assert_index_sorts(conn, ordered(kind), ("[2.2,1]",))
        assert stats(conn, "t_v").items() >= {"rows": len(found), "nodes": nodes}.items()


@pytest.mark.parametrize("path", ["portable", "avx2"])
def test_an_index_moves_between_simd_paths(conn, path):
    kind = Kind("vector", "cosine")
    stored, queries = awkward_vectors(200, 30)
    create_table(conn, kind, 200)
    conn.execute(kind.index("t_v", "t"))
    load(conn, kind, stored)
    with conn.transaction():
        conn.execute("SELECT set_config('hnsw.simd', %s, true)", (path,))
        nodes = stats(conn, "t_v")["nodes"]
        load(conn, kind, stored)
        check(conn, "t_v")
        assert stats(conn, "t_v")["nodes"] == nodes
        assert_index_sorts(conn, ordered(kind), (kind.text(queries[1]),))
