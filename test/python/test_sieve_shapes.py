"""Random joins, filters and settings: a sieved exact plan gives the rows of a plain sort."""

import random

import pytest
from plans import EXACT, explain, rows

SCHEMA = """
SELECT setseed(0.5);
CREATE TABLE t (id int PRIMARY KEY, g int, h int, tags int[], v vector(4))
WITH (autovacuum_enabled = off, fillfactor = 80);
INSERT INTO t SELECT i, i * 7 % 200, nullif(i % 37, 0), ARRAY[i % 90],
    CASE WHEN i % 101 > 0 THEN ARRAY[random(), random(), random(), random()]::vector END
FROM generate_series(1, 6000) i;
CREATE TABLE a AS SELECT g, g % 5 AS kind FROM generate_series(0, 179) g;
ALTER TABLE a ADD PRIMARY KEY (g);
CREATE TABLE b AS SELECT i % 30 AS h, i AS n FROM generate_series(1, 70) i;
CREATE INDEX ON b (h);

CREATE TABLE p (LIKE t) PARTITION BY RANGE (g);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (6);
CREATE TABLE p2 (v vector(4), tags int[], h int, g int, id int NOT NULL);
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (6) TO (200);
INSERT INTO p SELECT * FROM t;
CREATE TABLE pa (LIKE a) PARTITION BY RANGE (g);
CREATE TABLE pa1 PARTITION OF pa FOR VALUES FROM (0) TO (6);
CREATE TABLE pa2 PARTITION OF pa FOR VALUES FROM (6) TO (200);
INSERT INTO pa SELECT * FROM a;
CREATE INDEX ON pa (g);

CREATE TABLE elder AS SELECT * FROM t WHERE id % 2 = 0;
CREATE TABLE heir (extra int) INHERITS (elder);
INSERT INTO heir SELECT * FROM t WHERE id % 2 = 1;

CREATE TEMP TABLE late AS SELECT id, g, h, tags FROM t;
ALTER TABLE late ADD v vector(4) DEFAULT '[0.9,0.1,0.9,0.1]';
UPDATE late SET v = t.v FROM t WHERE t.id = late.id AND t.id % 9 > 0;
"""
INDEXES = """
CREATE INDEX ON {0} (g); CREATE INDEX ON {0} USING hash (h); CREATE INDEX ON {0} USING gin (tags);
CREATE INDEX ON {0} USING hnsw (v vector_l2_ops) WITH (m = 8, ef_construction = 16)
"""
FILTERS = [
    "x.g < {n}",
    "x.g < {n} + o.i",
    "x.g IN (1, {n}, 150)",
    "x.g < (SELECT {n})",
    "x.h = {n}",
    "x.tags && ARRAY[{n}, 50]",
    "(x.g = {n} OR x.h = 3)",
    "x.g < {n} AND x.id % 3 > 0",
    "x.g < {n} AND now() IS NOT NULL",
]
# A join, a condition, and an output column.
JOINS = [
    ("JOIN a {r} ON {r}.g = x.g", "{r}.kind < 3", "{r}.kind"),
    ("JOIN a {r} ON {r}.g = x.g", "{r}.g + 0 < {n}", "{r}.g"),
    ("JOIN pa {r} ON {r}.g = x.g", "{r}.g + 0 < {n}", "{r}.kind"),
    ("JOIN b {r} ON {r}.h = x.h", "{r}.n < {n}", "{r}.n"),
    ("JOIN b {r} ON x.g BETWEEN {r}.n AND {r}.n + 1", "{r}.h = {n}", "{r}.n"),
    ("LEFT JOIN b {r} ON {r}.h = x.h", "true", "{r}.n"),
    ("LEFT JOIN b {r} ON {r}.h = x.h", "{r}.n IS NULL", "0"),
    ("LEFT JOIN (SELECT g, 1 AS one FROM a WHERE kind = 1) {r} ON {r}.g = x.g", "true", "{r}.one"),
    ("RIGHT JOIN a {r} ON {r}.g = x.g", "{r}.g < {n}", "{r}.g"),
    ("FULL JOIN b {r} ON {r}.h = x.h", "true", "{r}.n"),
    ("JOIN LATERAL (SELECT n + x.g AS s FROM b WHERE h = x.h) {r} ON true", "true", "{r}.s"),
    ("JOIN unnest(ARRAY[1, 3, 3, {n}]) {r} ON {r} = x.g", "true", "{r}"),
    ("CROSS JOIN unnest(x.tags) {r}", "{r} > 5", "{r}"),
    ("", "EXISTS (SELECT FROM b WHERE h = x.h AND n > {n})", "0"),
    ("", "x.g IN (SELECT h FROM b WHERE n < {n})", "0"),
    ("", "NOT EXISTS (SELECT FROM a WHERE g = x.h AND kind = 2)", "0"),
]
SWITCHES = {
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_nestloop": "off",
    "enable_material": "off",
    "enable_memoize": "off",
    "enable_partitionwise_join": "on",
    "geqo_threshold": 2,
    "join_collapse_limit": 1,
    "random_page_cost": 1,
    "work_mem": "64kB",
}


@pytest.fixture(scope="module")
def db(server):
    with server.connect(server.create_database()) as conn:
        conn.execute(SCHEMA)
        for table in ("t", "p", "elder", "heir", "late"):
            conn.execute(INDEXES.format(table))
        conn.execute("UPDATE t SET id = id WHERE id % 11 = 0; DELETE FROM t WHERE id % 13 = 0")
        conn.execute("ANALYZE; SET jit = off")
        yield conn


def random_query(choose):
    tables = [choose.choice(["t", "t", "p", "p", "elder", "late"]) + " x"]
    conditions, columns = [], ["x.id"]
    for i in range(choose.randint(0, 3)):
        names = {"r": f"r{i}", "n": choose.randint(2, 12)}
        for parts, part in zip((tables, conditions, columns), choose.choice(JOINS), strict=True):
            parts.append(part.format(**names))
    if not conditions or choose.random() < 0.7:
        conditions.append(choose.choice(FILTERS).format(n=choose.randint(2, 12)))
    target = choose.choice(["'[0.3,0.6,0.2,0.8]'", "o.v", "(SELECT '[1,0,1,0]'::vector)"])
    key = choose.choice(["x.v <-> {}", "{} <-> x.v", "2 * (x.v <-> {}) - 1"]).format(target)
    limit = choose.choice(["1", "5", "9 OFFSET 4", "o.i * 5 % 7"])
    ties = ", ".join(column for column in columns if column != "0")
    return f"""SELECT o.i, s.*
        FROM (VALUES (1, '[0,0,0,0]'::vector), (2, '[1,1,0,1]'), (3, '[0,1,1,0]')) o (i, v),
        LATERAL (SELECT {ties} FROM {" ".join(tables)} WHERE {" AND ".join(conditions)}
        ORDER BY {key}, {ties} LIMIT {limit}) s"""


def test_random_shapes(db, long):
    choose = random.Random(2)
    queries = 4000 if long else 150
    sieved = 0
    for _ in range(queries):
        query = random_query(choose)
        under = {name: value for name, value in SWITCHES.items() if choose.random() < 0.25}
        under["hnsw.ef_search"] = 1000
        plan = explain(db, query, under=under, analyze=True)
        if not any(step.get("Rows Too Far") for step in plan):
            continue
        sieved += 1
        found, exact = (sorted(map(str, rows(db, query, under=how))) for how in (under, EXACT))
        assert found == exact, (query, under)
    assert sieved > queries // 5


@pytest.mark.parametrize("width", [40, 1000])
@pytest.mark.parametrize("limit", [1, 20])
def test_partitionwise_joins(db, width, limit):
    under = {f"enable_{node}": "off" for node in ("hashjoin", "mergejoin", "material")}
    under |= {"enable_partitionwise_join": "on", "work_mem": "64kB", "hnsw.ef_search": width}
    query = f"""SELECT o.i, s.* FROM (VALUES (1), (2), (3)) o (i), LATERAL (
        SELECT x.id, r.kind FROM p x JOIN pa r ON r.g = x.g WHERE r.g + 0 < 3 AND x.g < 12 + o.i
        ORDER BY x.v <-> '[0.3,0.6,0.2,0.8]', x.id LIMIT {limit}) s"""
    assert rows(db, query, under=under) == rows(db, query, under=EXACT)
