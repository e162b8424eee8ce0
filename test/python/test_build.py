"""The bulk builder: its graph under any memory and workers, hard inputs, progress and cancels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psycopg
import pytest
from plans import FORCED, clustered_vectors, literal, rows, settings

from tools.process import wait_until

ROWS = 8000
DIMENSIONS = 40
QUERIES = clustered_vectors(100, DIMENSIONS, seed=2)[0]
CREATE = "CREATE INDEX t_v ON t USING hnsw (v vector_l2_ops)"
SERIAL = {"max_parallel_maintenance_workers": 0}
PARALLEL = {"max_parallel_maintenance_workers": 2, "min_parallel_table_scan_size": 0}


def load(conn, vectors):
    conn.execute(f"CREATE TABLE t (id int, v vector({vectors.shape[1]}))")
    with conn.cursor().copy("COPY t FROM STDIN") as copy:
        for row in enumerate(map(literal, vectors)):
            copy.write_row(row)


def build(conn, under, statement=CREATE):
    """Returns the server's messages, having checked the index."""
    messages = []
    conn.add_notice_handler(lambda notice: messages.append(notice.message_primary))
    with settings(conn, {**under, "client_min_messages": "debug1"}):
        conn.execute(statement)
    conn.execute("SELECT hnsw_check('t_v')")
    assert statistic(conn, "unreachable_nodes") == 0
    return "\n".join(messages)


def statistic(conn, name):
    return conn.execute(f"SELECT {name} FROM hnsw_stats('t_v')").fetchone()[0]


def recall(conn, scores, queries, operator="<->", width=20, cast="vector"):
    """`scores` has a row for each query, in which lower is nearer."""
    query = f"SELECT id FROM t ORDER BY v {operator} %s::{cast} LIMIT 10"
    hits = 0
    for vector, score in zip(queries, scores, strict=True):
        found = rows(conn, query, [literal(vector)], {**FORCED, "hnsw.ef_search": width})
        hits += np.sum(score[[row[0] for row in found]] <= np.sort(score)[9] + 1e-4)
    return hits / (10 * len(queries))


def distances(vectors, queries):
    return [np.linalg.norm(vectors - query, axis=1) for query in queries]


@pytest.mark.parametrize("memory", ["1MB", "256MB"])
@pytest.mark.parametrize("workers", [SERIAL, PARALLEL], ids=["serial", "parallel"])
def test_any_budget_gives_a_good_graph(conn, workers, memory):
    vectors = clustered_vectors(ROWS, DIMENSIONS, seed=1)[0]
    load(conn, vectors)
    messages = build(conn, {**workers, "maintenance_work_mem": memory})
    if workers is PARALLEL and memory == "256MB":
        assert "with 2 of 2 planned parallel workers" in messages
    assert recall(conn, distances(vectors, QUERIES), QUERIES) >= 0.99


def test_hubs_of_inner_product_get_edges_as_good_as_inserts_give(conn):
    generator = np.random.default_rng(3)
    vectors = generator.normal(size=(ROWS, DIMENSIONS)) * generator.lognormal(0, 0.5, (ROWS, 1))
    queries = generator.normal(size=(200, DIMENSIONS))
    load(conn, vectors)
    build(conn, SERIAL, CREATE.replace("l2", "ip"))
    bulk = recall(conn, -queries @ vectors.T, queries, "<#>", width=12)
    conn.execute("CREATE TEMP TABLE saved AS TABLE t; TRUNCATE t; INSERT INTO t TABLE saved")
    assert bulk >= recall(conn, -queries @ vectors.T, queries, "<#>", width=12) - 0.02


def hard_inputs():
    generator = np.random.default_rng(4)
    usual = clustered_vectors(ROWS, DIMENSIONS, seed=1)[0]
    noise = generator.normal(size=usual.shape)
    return {
        "duplicates": usual[np.arange(ROWS) % 30],
        "near copies": usual[0] + 1e-4 * noise,
        "tight clusters": 100 * usual[np.arange(ROWS) % 200] + 0.1 * noise,
        "a sorted line": np.outer(np.arange(ROWS), np.ones(DIMENSIONS)),
        "outliers": usual * np.where(np.arange(ROWS) % 100 == 0, 1e6, 1)[:, None],
    }


@pytest.mark.parametrize("name", hard_inputs())
def test_hard_input(conn, name):
    vectors = hard_inputs()[name].round(5).astype(np.float32)
    load(conn, vectors)
    build(conn, SERIAL)
    assert statistic(conn, "nodes") == len(np.unique(vectors, axis=0))
    queries = vectors[1::80]
    assert recall(conn, distances(vectors, queries), queries, width=40) >= 0.99


def test_workers_follow_toasted_data_and_a_shortage_is_reported(conn):
    load(conn, np.random.default_rng(5).normal(size=(1500, 1536)))
    assert conn.execute("SELECT pg_relation_size('t') < 200000").fetchone()[0]
    assert "with 1 of 1 planned" in build(conn, {})
    conn.execute("DROP INDEX t_v")
    assert "with 0 of 1 planned" in build(conn, {"max_parallel_workers": 0})


@pytest.mark.parametrize("workers", [SERIAL, PARALLEL], ids=["serial", "parallel"])
def test_progress_is_shown_and_a_cancel_leaves_no_file(server, dbname, conn, workers):
    conn.execute("""CREATE TABLE t AS SELECT ARRAY[random(), random(), random()]::vector(3) AS v
        FROM generate_series(1, 200000)""")
    progress = """SELECT FROM pg_stat_progress_create_index WHERE datname = current_database()
        AND phase = 'building index: writing graph' AND tuples_done BETWEEN 1 AND tuples_total"""

    def files():
        return [path for path in server.data.glob("base/pgsql_tmp/**/*") if path.is_file()]

    with (
        server.connect(dbname) as builder,
        settings(builder, workers),
        ThreadPoolExecutor() as pool,
    ):
        result = pool.submit(builder.execute, CREATE)
        wait_until(lambda: conn.execute(progress).rowcount > 0, "the build to write pages")
        assert files()
        builder.cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            result.result()
    assert not files()


@pytest.mark.parametrize("wal_level", ["minimal", "replica"])
def test_parallel_build_survives_a_crash(make_server, wal_level):
    server = make_server({"wal_level": wal_level, "max_wal_senders": 0})
    name = server.create_database()
    with server.connect(name) as conn:
        load(conn, clustered_vectors(3000, DIMENSIONS, seed=1)[0])
        build(conn, PARALLEL, "CREATE INDEX t_v ON t USING hnsw ((id % 7), v vector_l2_ops)")
        path = server.data / server.psql("SELECT pg_relation_filepath('t_v')", name)
    server.kill()
    if wal_level == "replica":
        # The kernel keeps unsynced writes, so this stands in for a power cut.
        path.write_bytes(b"")
    server.start()
    assert server.psql("SELECT rows FROM hnsw_stats('t_v'), hnsw_check('t_v')", name) == "3000"


def test_sparse_inner_product_is_not_ruled_by_lengths(conn):
    generator = np.random.default_rng(6)
    projections = generator.normal(size=(3100, 60)) @ generator.normal(size=(60, 1000))
    kept = projections >= np.sort(projections)[:, [-25]]
    vectors = np.where(kept, projections, 0).round(3)
    vectors, queries = vectors[100:], vectors[:100]
    load(conn, vectors)
    conn.execute("ALTER TABLE t ALTER v TYPE sparsevec")
    build(conn, SERIAL, CREATE.replace("vector_l2", "sparsevec_ip"))
    assert recall(conn, -queries @ vectors.T, queries, "<#>", 40, "vector::sparsevec") >= 0.97
