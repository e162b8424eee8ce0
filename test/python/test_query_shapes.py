"""Random queries of many shapes, compared with exact scans for count, order and recall."""

import random

import pytest
from plans import (
    FORCED,
    clustered_vectors,
    counter,
    exact_rows,
    explain,
    literal,
    rows,
    searched_indexes,
)

ROWS = 12_000
DIMENSIONS = 24
RECALL_FLOOR = 0.9

SCHEMA = """
CREATE TABLE docs AS SELECT i AS id, i % 7 AS shelf FROM generate_series(0, 499) i;
ALTER TABLE docs ADD PRIMARY KEY (id);

CREATE TABLE parts (LIKE items) PARTITION BY HASH (id);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 3, REMAINDER 0);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 3, REMAINDER 1);
CREATE TABLE parts_2 PARTITION OF parts FOR VALUES WITH (MODULUS 3, REMAINDER 2);
INSERT INTO parts SELECT * FROM items;
CREATE TABLE keyed AS SELECT * FROM items;

CREATE INDEX ON items (draw);
CREATE INDEX ON items USING hnsw (v vector_cosine_ops);
CREATE INDEX ON parts USING hnsw (v vector_cosine_ops);
CREATE INDEX ON keyed USING hnsw (flag, (doc % 4), v vector_cosine_ops);
ANALYZE;

-- The statistics know neither of these.
DELETE FROM items WHERE cluster = 3 AND id % 10 <> 0;
UPDATE items SET note = 'late' WHERE cluster IN (5, 6);
"""

# Each shape yields an id and a distance.  {d} is the distance, and {w} a filter.
SHAPES = {
    "plain": "SELECT id, {d} FROM items WHERE {w} ORDER BY {d} {limit}",
    "tie-breaker": "SELECT id, {d} FROM items WHERE {w} ORDER BY {d}, id DESC {limit}",
    "two distances": "SELECT id, {d} FROM items WHERE {w} ORDER BY {d}, v <=> {other} {limit}",
    "commuted": "SELECT id, {d} FROM items WHERE {w} ORDER BY {q} <=> v {limit}",
    "function": "SELECT id, {d} FROM items WHERE {w} ORDER BY cosine_distance(v, {q}) {limit}",
    "similarity": """SELECT id, {d} FROM items WHERE {w} AND id > 0
        ORDER BY 1 - ({d}) DESC, id {limit}""",
    "distinct": "SELECT DISTINCT id, {d} FROM items WHERE {w} ORDER BY 2 {limit}",
    "ties": "SELECT id, {d} FROM items WHERE {w} ORDER BY {d} FETCH FIRST {k} ROWS WITH TIES",
    "locks": "SELECT id, {d} FROM items WHERE {w} ORDER BY {d} {limit} FOR UPDATE SKIP LOCKED",
    "volatile": """SELECT id, d FROM
        (SELECT id, {d} AS d, random() FROM items WHERE {w} ORDER BY {d} {limit}) s""",
    "window": """SELECT id, {d}, rank() OVER (ORDER BY {d}) FROM items WHERE {w}
        ORDER BY {d} {limit}""",
    "by rank": """SELECT id, {d}, row_number() OVER (ORDER BY {d}) AS place FROM items WHERE {w}
        ORDER BY place {limit}""",
    "join": """SELECT items.id, {d} FROM (SELECT id AS doc, shelf FROM docs) docs
        JOIN items USING (doc) WHERE {w} AND shelf = 2 ORDER BY {d} {limit}""",
    "semi-join": """SELECT id, {d} FROM items WHERE {w}
        AND doc IN (SELECT id FROM docs WHERE shelf < 3) ORDER BY {d} {limit}""",
    "subplan": """SELECT id, {d} FROM items WHERE {w}
        AND doc NOT IN (SELECT id FROM docs WHERE shelf < 3) ORDER BY {d} {limit}""",
    "outer filter": """SELECT id, d FROM (SELECT *, {d} AS d FROM items ORDER BY {d}) s
        WHERE {w} {limit}""",
    "outer order": """SELECT id, d FROM (SELECT *, {d} AS d FROM items ORDER BY {d} OFFSET 0) s
        WHERE {w} ORDER BY d {limit}""",
    "repeated order": """SELECT id, d FROM (SELECT *, {d} AS d FROM items ORDER BY {d}) s
        WHERE {w} ORDER BY d {limit}""",
    "other order": """SELECT id, d FROM (SELECT *, {d} AS d FROM items ORDER BY {d}) s
        WHERE {w} ORDER BY d, id {limit}""",
    "union all": """SELECT id, {d} FROM (SELECT * FROM parts_0 UNION ALL SELECT * FROM parts_1) s
        WHERE {w} ORDER BY {d} {limit}""",
    "join to a cte": """WITH shelf AS MATERIALIZED (SELECT id AS doc FROM docs WHERE shelf = 2)
        SELECT id, {d} FROM items JOIN shelf USING (doc) WHERE {w} ORDER BY {d} {limit}""",
    "threshold": "SELECT id, {d} FROM items WHERE {d} < 2 AND {w} ORDER BY {d} {limit}",
    "cte": """WITH near AS MATERIALIZED (SELECT id, {d} AS d FROM items WHERE {w}
        ORDER BY {d} {limit}) SELECT id, d FROM near ORDER BY d""",
    "lateral": """SELECT near.* FROM (VALUES ({q}), ({q})) queries (q), LATERAL
        (SELECT id, v <=> q FROM items WHERE {w} ORDER BY v <=> q {limit}) near
        GROUP BY 1, 2 HAVING count(*) = 2 ORDER BY 2""",
    "initplan": "SELECT id, {d} FROM items WHERE {w} ORDER BY v <=> (SELECT {q}) {limit}",
    "limit by query": "SELECT id, {d} FROM items WHERE {w} ORDER BY {d} LIMIT (SELECT {k})",
    "partitions": "SELECT id, {d} FROM parts WHERE {w} ORDER BY {d} {limit}",
    "partitions, tie-breaker": "SELECT id, {d} FROM parts WHERE {w} ORDER BY {d}, id {limit}",
    "keys": """SELECT id, {d} FROM keyed WHERE flag AND doc % 4 = 1 AND {w}
        ORDER BY {d} {limit}""",
    "several keys": """SELECT id, {d} FROM keyed WHERE NOT flag AND doc % 4 IN (0, 3) AND {w}
        ORDER BY {d}, id {limit}""",
    "no key": "SELECT id, {d} FROM keyed WHERE {w} ORDER BY {d} {limit}",
}


def random_filter(generator, cluster):
    share = generator.choice([0.0005, 0.002, 0.01, 0.1, 0.5])
    return generator.choice(
        [
            "true",
            f"draw < {share}",
            f"draw + 0 < {share}",  # estimated at a third
            f"ceil(draw / {share}) = 1",  # estimated at 0.5%
            f"cluster <> {cluster}",
            f"cluster = {(cluster + 1) % 20}",
            "note = 'late'",
            "note = 'never'",
        ]
    )


def random_query(shape, generator):
    vectors, clusters = clustered_vectors(2, DIMENSIONS, generator.getrandbits(32))
    query, other = (f"'{literal(vector)}'::vector" for vector in vectors)
    count = generator.choice([1, 10, 10, 50, 300])
    return SHAPES[shape].format(
        q=query,
        other=other,
        d=f"v <=> {query}",
        w=random_filter(generator, clusters[0]),
        k=count,
        limit=f"LIMIT {count} OFFSET {generator.choice([0, 0, 0, 7])}",
    )


@pytest.fixture(scope="module")
def db(server):
    vectors, clusters = clustered_vectors(ROWS, DIMENSIONS, seed=1)
    generator = random.Random(1)
    with server.connect(server.create_database()) as conn:
        conn.execute(
            f"""CREATE TABLE items (id int, doc int, cluster int, flag bool, draw float8,
            note text, v vector({DIMENSIONS})) WITH (autovacuum_enabled = off)"""
        )
        with conn.cursor().copy("COPY items FROM STDIN") as copy:
            for id_, (vector, cluster) in enumerate(zip(vectors, clusters, strict=True), 1):
                fields = generator.randrange(500), int(cluster), id_ % 3 == 0, generator.random()
                copy.write_row((id_, *fields, "", literal(vector)))
        conn.execute(SCHEMA)
        yield conn


def check_against_exact(found, expected, query):
    """Returns how many of the rows found are as near as those expected."""
    distances = [row[1] for row in found]
    assert len(found) == len(expected), query
    assert distances == sorted(distances), query
    assert len({row[0] for row in found}) == len(found), query
    return sum(distance <= expected[-1][1] for distance in distances)


@pytest.mark.parametrize("shape", SHAPES)
def test_shape_matches_an_exact_scan(db, shape, long):
    generator = random.Random(shape)
    hits = total = expanded = 0
    for _ in range(200 if long else 12):
        query = random_query(shape, generator)
        expected = exact_rows(db, query)
        for under in ({}, FORCED):
            hits += check_against_exact(rows(db, query, under=under), expected, query)
            total += len(expected)
        plan = explain(db, query, under=FORCED, analyze=True)
        assert searched_indexes(plan), query
        expanded += counter(plan, "Nodes Expanded")
    assert expanded > 0
    assert hits >= RECALL_FLOOR * total


@pytest.mark.parametrize("under", [{}, FORCED], ids=["chosen", "forced"])
def test_one_generic_plan_serves_every_limit_and_filter(db, under):
    query = "SELECT id, v <=> {0} FROM items WHERE draw < {1} ORDER BY v <=> {0} LIMIT {2}"
    db.execute("DEALLOCATE ALL")
    db.execute("PREPARE near (vector, float8, int) AS " + query.format("$1", "$2", "$3"))
    generic = {**under, "plan_cache_mode": "force_generic_plan"}
    vector = f"'{literal(clustered_vectors(1, DIMENSIONS, seed=2)[0][0])}'"
    for share in (0, 0.001, 0.05, 1):
        for count in (0, 5, 2000, 20_000, "NULL"):
            call = f"EXECUTE near ({vector}, {share}, {count})"
            expected = exact_rows(db, query.format(vector, share, count))
            hits = check_against_exact(rows(db, call, under=generic), expected, call)
            assert hits >= RECALL_FLOOR * len(expected), call


@pytest.mark.parametrize("work_mem", ["64kB", "4MB"])
def test_a_poor_graph_still_fills_every_limit(conn, work_mem):
    """With two edges a node, the search finds many rows too late to return them in order."""
    conn.execute("CREATE TABLE items (id int, v vector(24))")
    with conn.cursor().copy("COPY items FROM STDIN") as copy:
        for id_, vector in enumerate(clustered_vectors(3000, DIMENSIONS, seed=3)[0]):
            copy.write_row((id_, literal(vector)))
    conn.execute("CREATE INDEX ON items USING hnsw (v vector_l2_ops) WITH (m = 2)")
    conn.execute("ANALYZE items")
    under = {**FORCED, "hnsw.ef_search": 1, "work_mem": work_mem}
    distance = "v <-> (SELECT v FROM items WHERE id = 0)"
    for condition, count in (("id % 100 = 0", 30), ("id % 3 = 0", 1000), ("true", 3000)):
        query = f"SELECT id, {distance} FROM items WHERE {condition} ORDER BY 2 LIMIT {count}"
        assert rows(conn, query, under=under) == exact_rows(conn, query)

    counted = f"SELECT count(*) OVER () FROM items ORDER BY {distance} LIMIT 1"
    assert rows(conn, counted, under=under) == [(3000,)]
