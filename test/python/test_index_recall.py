"""hnsw_recall predicts the recall of queries that are not in the table."""

import numpy as np
import pytest
from index_data import index_rows
from plans import literal

DIMENSIONS = 200


def test_prediction_matches_new_queries(conn):
    vectors = np.random.default_rng(0).normal(size=(3100, DIMENSIONS))
    stored, queries = vectors[:3000], vectors[3000:]
    conn.execute(f"CREATE TABLE t (id int, v vector({DIMENSIONS}))")
    with conn.cursor().copy("COPY t FROM STDIN") as copy:
        for number, vector in enumerate(stored):
            copy.write_row((number, literal(vector)))
    conn.execute("CREATE INDEX t_v ON t USING hnsw (v vector_l2_ops) WITH (m = 8)")
    predicted = dict(conn.execute("SELECT ef_search, recall FROM hnsw_recall('t_v')").fetchall())
    assert predicted[None] == 1
    assert predicted[10] < predicted[40] < predicted[160] <= predicted[640]
    assert predicted[10] < 0.8 < 0.95 < predicted[640]

    for width in (10, 40):
        hits = 0
        for query in queries:
            truth = np.argsort(np.linalg.norm(stored - query, axis=1))[:10]
            found = index_rows(
                conn,
                "SELECT id FROM t ORDER BY v <-> %s::vector LIMIT 10",
                (literal(query),),
                {"hnsw.ef_search": width},
            )
            hits += len(set(truth) & {row[0] for row in found})
        assert predicted[width] == pytest.approx(hits / 10 / len(queries), abs=0.08)


@pytest.mark.parametrize(
    "column",
    ["(id::bit(12)) bit_hamming_ops", "(ARRAY[id, 1, 0]::sparsevec) sparsevec_l1_ops"],
)
def test_ties_and_dead_rows_cost_no_recall(conn, column):
    conn.execute("CREATE TABLE t AS SELECT generate_series(1, 600) id")
    conn.execute(f"CREATE INDEX t_v ON t USING hnsw ({column})")
    conn.execute("DELETE FROM t WHERE id % 3 = 0")
    recalls = conn.execute("SELECT recall FROM hnsw_recall('t_v', 3, 30) WHERE ef_search >= 80")
    assert [row[0] for row in recalls] == [1] * 4
