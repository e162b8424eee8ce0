"""Exact plans whose index scans drop far rows in place give the rows of a plain sort."""

import psycopg
import pytest
from plans import clustered_vectors, exact_rows, explain, literal, rows, settings

ROWS = 20_000
QUERY = f"'{literal(clustered_vectors(1, 16, seed=5)[0][0])}'"
DISTANCE = f"v <=> {QUERY}"
# A wide search is dear, which leaves these filters to the exact plan.
WIDE = {"hnsw.ef_search": 1000}
BY_INDEX = {**WIDE, "enable_bitmapscan": "off"}

SCHEMA = """
ALTER TABLE t ADD tags int[];
UPDATE t SET tags = ARRAY[g, 1000 + id % 7];
INSERT INTO t SELECT -id, g, note, v, tags FROM t WHERE id % 3 = 0;
INSERT INTO t SELECT 0, g, '', CASE g % 2 WHEN 0 THEN array_fill(0, '{16}')::vector END, ARRAY[g]
FROM generate_series(0, 9) g;
CREATE TABLE groups AS SELECT g, g % 3 AS kind FROM generate_series(0, 499) g;
ALTER TABLE groups ADD PRIMARY KEY (g);

CREATE TABLE parts (LIKE t) PARTITION BY LIST ((id % 2 = 0));
CREATE TABLE even PARTITION OF parts FOR VALUES IN (true);
CREATE TABLE odd (tags int[], v vector(16), note text, g int, id int);
ALTER TABLE parts ATTACH PARTITION odd FOR VALUES IN (false);
INSERT INTO parts SELECT * FROM t;
CREATE INDEX ON parts (g);
CREATE INDEX ON parts USING hnsw (v vector_cosine_ops);

CREATE INDEX ON t (g);
CREATE INDEX ON t USING gin (tags);
CREATE INDEX ON t USING hnsw (v vector_cosine_ops);
"""


@pytest.fixture(scope="module")
def database(server):
    name = server.create_database()
    with server.connect(name) as conn:
        conn.execute(
            """CREATE TABLE t (id int, g int, note text, v vector(16))
            WITH (autovacuum_enabled = off, fillfactor = 70)"""
        )
        with conn.cursor().copy("COPY t FROM STDIN") as copy:
            for id_, vector in enumerate(clustered_vectors(ROWS, 16, seed=4)[0], 1):
                note = None if id_ % 5 == 0 else "x" * (id_ % 11)
                copy.write_row((id_, id_ * 7 % 500, note, literal(vector)))
        conn.execute(SCHEMA)
        conn.execute("VACUUM ANALYZE")
    return name


def check(conn, query, under=WIDE, node=None):
    """Returns how many rows the sieve dropped."""
    assert str(rows(conn, query, under=under)) == str(exact_rows(conn, query))
    plan = explain(conn, query, under=under, analyze=True)
    assert node is None or node in {step["Node Type"] for step in plan}
    return sum(step.get("Rows Too Far", 0) for step in plan)


@pytest.mark.parametrize(
    ("condition", "node"),
    [
        ("g < 10", "Index Scan"),
        ("g IN (1, 4, 400) AND id % 4 <> 0", "Index Scan"),
        ("g < (SELECT 10)", None),
        ("tags && '{1,2,3,4}'", "Bitmap Heap Scan"),
        ("tags @> '{1002}' AND g < 20", None),
        ("g = 3 OR tags @> '{4}'", "BitmapOr"),
    ],
)
@pytest.mark.parametrize(
    "order",
    [
        "{}, id",
        "{}, id DESC",
        "1 - ({}) DESC, id",
        "2 * ({}) + 5 NULLS FIRST, id",
    ],
)
def test_filters_and_orders(db, condition, node, order):
    for limit in ("LIMIT 1", "LIMIT 12 OFFSET 3"):
        query = f"SELECT id, g, {DISTANCE} FROM t WHERE {condition}"
        dropped = check(db, f"{query} ORDER BY {order.format(DISTANCE)}, g {limit}", node=node)
        assert dropped > 0 or node is None or "DESC," in order


@pytest.mark.parametrize(
    ("tables", "drops"),
    [
        ("groups JOIN t USING (g) WHERE groups.g + 0 = 4 * kind", True),
        ("t JOIN groups USING (g) WHERE g < 8 AND kind = 1", True),
        ("t LEFT JOIN groups ON groups.g = t.id WHERE t.g < 8", True),
        ("t WHERE g < 8 AND NOT EXISTS (SELECT FROM groups WHERE g = t.id)", True),
        ("t WHERE g < 8 AND EXISTS (SELECT FROM groups WHERE g = t.g + 1 AND kind > 0)", True),
        ("t JOIN groups ON groups.g BETWEEN t.g AND t.g + 2 WHERE t.g < 8", True),
        ("parts WHERE g < 8", True),
        ("groups LEFT JOIN t USING (g) WHERE g < 8", False),
    ],
)
def test_joins_and_partitions(db, tables, drops):
    query = f"SELECT id, {DISTANCE} FROM {tables} ORDER BY 2, id LIMIT 7"
    under = {**BY_INDEX, "enable_mergejoin": "off", "enable_hashjoin": "off"}
    assert (check(db, query, under) > 0) == drops
    check(db, query)


def test_each_outer_row_has_its_own_query_filter_and_limit(db):
    query = """SELECT q.id, near.id FROM t q, LATERAL (SELECT id FROM t WHERE g < q.id % 5
        ORDER BY v <=> q.v, id, g LIMIT q.id % 7 * 3) near WHERE q.id BETWEEN 0 AND 30"""
    assert check(db, f"SELECT * FROM ({query}) s ORDER BY 1, 2") > 0


@pytest.mark.parametrize("condition", ["g < 10", "tags && '{1,2,3,4}'"])
def test_only_visible_versions_count(db, condition):
    query = f"SELECT id, note FROM t WHERE {condition} ORDER BY {DISTANCE}, id, g LIMIT 10"
    nearest = f"SELECT id FROM ({query}) s"
    with db.transaction(force_rollback=True):
        db.execute(f"INSERT INTO t SELECT i, 1, '', {QUERY}, '{{1}}' FROM generate_series(1, 50) i")
    db.execute(f"DELETE FROM t WHERE id IN ({nearest} LIMIT 4)")
    for note in ("once", "twice"):
        db.execute(f"UPDATE t SET note = '{note}' WHERE {condition}")
    assert check(db, query) > 0


def test_lossy_bitmaps(db):
    db.execute(
        """CREATE TABLE b WITH (fillfactor = 70) AS SELECT * FROM t ORDER BY id;
        CREATE INDEX ON b USING brin (id) WITH (pages_per_range = 2);
        CREATE INDEX ON b USING hnsw (v vector_cosine_ops);
        UPDATE b SET note = 'moved' WHERE id % 4 = 0;
        ANALYZE b"""
    )
    query = f"SELECT id, note FROM b WHERE id BETWEEN 300 AND 700 ORDER BY {DISTANCE} LIMIT 9"
    assert check(db, query, node="Bitmap Heap Scan") > 0


@pytest.mark.parametrize(
    ("kind", "value", "opclass", "operator"),
    [
        ("vector(16)", "{}", "vector_ip_ops", "<#>"),
        ("halfvec(16)", "{}", "halfvec_l2_ops", "<->"),
        ("sparsevec(16)", "{}", "sparsevec_l1_ops", "<+>"),
        ("bit(16)", "binary_quantize({})", "bit_hamming_ops", "<~>"),
    ],
)
def test_every_type(db, kind, value, opclass, operator):
    db.execute(
        f"""CREATE TABLE e AS SELECT id, g, {value.format("v")}::{kind} AS v FROM t WHERE id > 0;
        CREATE INDEX ON e (g); CREATE INDEX ON e USING hnsw (v {opclass}); ANALYZE e"""
    )
    target = f"{value.format(QUERY + '::vector')}::{kind}"
    assert check(db, f"SELECT id FROM e WHERE g < 5 ORDER BY {target} {operator} v, id LIMIT 9") > 0


def test_rows_that_the_filter_excludes_raise_no_error(db):
    db.execute(
        """CREATE TABLE m AS SELECT id, g, v::vector FROM t;
        INSERT INTO m SELECT -id, g, '[1,2]' FROM t WHERE id > 0 AND g < 8;
        CREATE INDEX ON m (g); ANALYZE m;
        CREATE INDEX ON m USING hnsw (v vector_cosine_ops) WHERE vector_dims(v) = 16"""
    )
    check(
        db, f"SELECT id FROM m WHERE g < 8 AND vector_dims(v) = 16 ORDER BY {DISTANCE}, id LIMIT 5"
    )


@pytest.mark.parametrize(("policy", "drops"), [("id % 2 = 1", False), ("g < 10", True)])
def test_no_row_that_a_policy_hides_is_measured(db, policy, drops):
    db.execute(
        f"""CREATE ROLE sieved; GRANT SELECT ON t TO sieved;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING ({policy});
        SET LOCAL ROLE sieved"""
    )
    query = f"SELECT id FROM t WHERE g < 12 ORDER BY {DISTANCE}, id LIMIT 10"
    assert (check(db, query) > 0) == drops


def test_keys_that_rounding_makes_equal(db):
    check(db, f"SELECT id FROM t WHERE g < 5 ORDER BY ({DISTANCE}) + 1e18 - 1e18, id DESC LIMIT 3")


def test_dead_rows_are_marked_in_the_index(conn):
    conn.execute(
        """CREATE TABLE d WITH (autovacuum_enabled = off) AS
        SELECT i % 500 AS g, ARRAY[i, 0]::vector(2) AS v FROM generate_series(1, 20000) i;
        CREATE INDEX by_g ON d (g) WITH (deduplicate_items = off);
        CREATE INDEX ON d USING hnsw (v vector_l2_ops); ANALYZE d"""
    )
    conn.execute("DELETE FROM d WHERE g BETWEEN 1 AND 19")
    query = "SELECT g FROM d WHERE g < 20 ORDER BY v <-> '[0,0]' LIMIT 1"
    read = "SELECT pg_stat_get_xact_tuples_returned('by_g'::regclass)"
    assert check(conn, query) > 0
    with conn.transaction():
        [(before,)] = rows(conn, read)
        rows(conn, query, under=WIDE)
        assert 40 <= rows(conn, read)[0][0] - before < 100


def test_a_dropped_row_counts_as_read_under_serializable(server, database):
    query = f"SELECT id FROM t WHERE g = 7 ORDER BY {DISTANCE} LIMIT 1"
    farthest = f"SELECT id FROM t WHERE g = 7 AND id > 0 ORDER BY {DISTANCE} DESC LIMIT 1"
    with server.connect(database) as reader, server.connect(database) as writer:
        [(far,)] = rows(writer, farthest)
        [(place,)] = rows(writer, f"SELECT ctid FROM t WHERE id = {far}")
        with settings(reader, WIDE):
            for conn in (reader, writer):
                conn.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
            assert explain(reader, query, analyze=True)[3]["Rows Too Far"] > 0
            writer.execute("SELECT FROM groups WHERE g = 1")
            writer.execute(f"UPDATE t SET note = note WHERE ctid = '{place}'")
            reader.execute("UPDATE groups SET kind = kind WHERE g = 1")
            reader.execute("COMMIT")
        with pytest.raises(psycopg.errors.SerializationFailure):
            writer.execute("COMMIT")
