"""The pgvector package with psycopg 3 and asyncpg, for every type and distance."""

import asyncio

import asyncpg
import numpy as np
import pgvector.asyncpg
import pgvector.psycopg
import pytest
from pgvector.psycopg import Bit, HalfVector, SparseVector

from clients.corpus import DIMENSIONS, QUERIES, VECTORS, K, assert_nearest, bits

OPERATORS = {
    "vector": {"l2": "<->", "ip": "<#>", "cosine": "<=>"},
    "halfvec": {"cosine": "<=>"},
    "sparsevec": {"l1": "<+>"},
    "bit": {"hamming": "<~>", "jaccard": "<%>"},
}
VALUES = {"vector": np.asarray, "halfvec": HalfVector, "sparsevec": SparseVector}
TYPES = pytest.mark.parametrize("type_", OPERATORS)


def table(type_):
    return f"CREATE TABLE items (id int PRIMARY KEY, embedding {type_}({DIMENSIONS}))"


def indexes(type_, metrics):
    return "".join(
        f"CREATE INDEX {metric} ON items USING hnsw (embedding {type_}_{metric}_ops);"
        for metric in metrics
    )


def allow_exact_scans(type_):
    """With no sketches to guide it, a search can cost more than a scan of so small a table."""
    return f"SET enable_seqscan = {type_ in ('vector', 'halfvec')}"


def elements(value):
    return value if isinstance(value, np.ndarray) else value.to_numpy()


@TYPES
def test_psycopg(app, type_):
    wrap = VALUES.get(type_, lambda vector: Bit(vector > 0))
    with app.connect() as conn:
        conn.execute("CREATE EXTENSION IF NOT EXISTS vector")
        pgvector.psycopg.register_vector(conn)
        conn.execute(table(type_))
        with conn.cursor().copy("COPY items FROM STDIN WITH (FORMAT BINARY)") as copy:
            copy.set_types(["int4", type_])
            for id_, vector in enumerate(VECTORS):
                copy.write_row((id_, wrap(vector)))
        conn.execute(indexes(type_, OPERATORS[type_]) + "ANALYZE")

        for metric, operator in OPERATORS[type_].items():
            conn.execute(allow_exact_scans(type_))
            # The sixth run is prepared, and the eleventh may take the generic plan.
            for query in QUERIES:
                order = f"embedding {operator.replace('%', '%%')} %s"
                search = f"SELECT id FROM items ORDER BY {order} LIMIT %s"
                found = conn.execute(search, (wrap(query), K)).fetchall()
                assert_nearest([id_ for (id_,) in found], metric, query)
                app.assert_searched(metric)

        for placeholder, binary in (("%t", False), ("%b", True)):
            echo = f"SELECT embedding, embedding = {placeholder} FROM items WHERE id = 7"
            value, same = conn.execute(echo, [wrap(VECTORS[7])], binary=binary).fetchone()
            assert same
            assert type_ == "bit" or np.array_equal(elements(value), VECTORS[7])


@TYPES
def test_asyncpg(app, type_):
    wrap = VALUES.get(type_, lambda vector: asyncpg.BitString(bits(vector)))
    metric, operator = next(iter(OPERATORS[type_].items()))

    async def run():
        conn = await asyncpg.connect(app.url())
        await conn.execute("CREATE EXTENSION IF NOT EXISTS vector")
        await pgvector.asyncpg.register_vector(conn)
        await conn.execute(table(type_))
        records = [(id_, wrap(vector)) for id_, vector in enumerate(VECTORS)]
        await conn.copy_records_to_table("items", records=records[:-100])
        await conn.execute(indexes(type_, [metric]) + "ANALYZE")
        await conn.executemany("INSERT INTO items VALUES ($1, $2)", records[-100:])

        await conn.execute("SET plan_cache_mode = force_generic_plan")
        await conn.execute(allow_exact_scans(type_))
        for query in QUERIES[:3]:
            search = f"SELECT * FROM items ORDER BY embedding {operator} $1 LIMIT $2"
            found = await conn.fetch(search, wrap(query), K)
            assert_nearest([row["id"] for row in found], metric, query)
            app.assert_searched(metric)
        await conn.close()
        return found[0]

    id_, value = asyncio.run(run())
    if type_ == "bit":
        assert value == wrap(VECTORS[id_])
    else:
        assert np.array_equal(elements(value), VECTORS[id_])
