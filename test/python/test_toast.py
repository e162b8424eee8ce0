"""TOASTed values read through the scan that a query keeps open are the values that were stored."""

import psycopg
import pytest

from tools.process import wait_until

# Row i holds i in every element, so its L1 distance from the origin is 1,100 i.
SCHEMA = """
CREATE FUNCTION filled(i int) RETURNS vector RETURN array_fill(i, '{1100}')::vector;
CREATE TABLE t (id int, body text, v vector(1100)) WITH (autovacuum_enabled = off);
ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
INSERT INTO t SELECT i, repeat('x', i % 3 * 2500), filled(i) FROM generate_series(1, 600) i;
"""
RIGHT = "v <+> filled(0) = 1100 * id AND v::real[] = array_fill(id::real, '{1100}')"


@pytest.fixture
def db(conn):
    conn.execute(SCHEMA)
    return conn


def count_right(conn, source):
    return conn.execute(f"SELECT count(*) FILTER (WHERE {RIGHT}) FROM {source}").fetchone()[0]


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("t", 600),
        ("t WHERE id % 5 = 0", 120),
        ("t WHERE id % 50 < 2", 24),
        ("(SELECT * FROM t ORDER BY id DESC OFFSET 0) s", 600),
        ("(SELECT * FROM t ORDER BY md5(id::text) OFFSET 0) s", 600),
        ("t, generate_series(1, 2)", 1200),
    ],
)
def test_any_order(db, source, count):
    assert count_right(db, source) == count


def test_gaps_and_rows_that_were_rolled_back(db):
    db.execute("DELETE FROM t WHERE id % 4 = 0")
    db.execute("VACUUM t")
    for id_ in range(601, 620):
        with db.transaction(force_rollback=id_ % 2 == 0):
            db.execute("INSERT INTO t VALUES (%s::int, '', filled(%s::int))", (id_, id_))
    assert count_right(db, "t") == 460


def test_two_tables_in_turn_and_compressed_values(db):
    db.execute(
        """CREATE TABLE u (LIKE t); ALTER TABLE u ALTER v SET STORAGE EXTENDED;
        INSERT INTO u SELECT id, '', filled(id) FROM t"""
    )
    db.execute("CREATE TABLE w AS SELECT * FROM t")
    both = "t JOIN u USING (id) JOIN w USING (id) WHERE t.v = u.v AND t.v <-> w.v = 0"
    assert db.execute(f"SELECT count(*) FROM {both}").fetchone() == (600,)


def test_a_statement_reads_what_it_writes(db):
    changed = db.execute(
        "UPDATE t SET v = v + filled(1), id = id + 1 RETURNING v <+> filled(0) = 1100 * id"
    )
    assert changed.fetchall() == [(True,)] * 600
    assert count_right(db, "t") == 600


def test_subtransactions_that_fail(db):
    db.execute(
        """CREATE FUNCTION careful(v vector, id int) RETURNS float8 LANGUAGE plpgsql AS $$
        BEGIN RETURN (v <+> filled(0)) / (id % 2); EXCEPTION WHEN division_by_zero THEN RETURN 0;
        END $$"""
    )
    query = "SELECT count(*) FROM t WHERE careful(v, id) = (v <+> filled(0)) * (id % 2)"
    assert db.execute(query).fetchone() == (600,)
    with pytest.raises(psycopg.errors.DivisionByZero):
        db.execute("SELECT (v <+> filled(0)) / (id - 9) FROM t")
    assert count_right(db, "t") == 600


def test_a_function_may_drop_a_table_whose_value_it_has_read(db):
    db.execute(
        """CREATE FUNCTION last_use() RETURNS float8 LANGUAGE plpgsql AS $$
        DECLARE r record; d float8;
        BEGIN SELECT v INTO r FROM t WHERE id = 2; d := r.v <+> filled(0); DROP TABLE t; RETURN d;
        END $$"""
    )
    assert db.execute("SELECT last_use()").fetchone() == (2200,)


def test_a_missing_chunk_is_an_error(db):
    [toast] = db.execute(
        "SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't'"
    ).fetchone()
    db.execute("CREATE EXTENSION pg_surgery")
    db.execute(
        f"""SELECT heap_force_kill('{toast}', ARRAY(SELECT ctid FROM {toast}
        WHERE chunk_seq = 1 AND length(chunk_data) > 1500 AND get_byte(chunk_data, 0) = 0
        ORDER BY chunk_id OFFSET 20 LIMIT 1))"""
    )
    with pytest.raises(psycopg.errors.DataCorrupted, match="chunk number"):
        count_right(db, "t")


def test_a_query_that_waits_does_not_hold_up_vacuum(db, server, dbname):
    db.execute("DELETE FROM t WHERE id > 590; SELECT pg_advisory_lock(1)")
    with server.connect(dbname) as reader:
        reader.pgconn.send_query(
            b"""SELECT v <-> filled(0), CASE id WHEN 5 THEN pg_advisory_lock(1) END
            FROM t WHERE id <= 5"""
        )
        waiting = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)"
        wait_until(lambda: db.execute(waiting).fetchone()[0], "the query to wait")
        db.execute("SET statement_timeout = '20s'")
        db.execute("VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) t")
        db.execute("SELECT pg_advisory_unlock(1)")
        assert reader.pgconn.get_result().ntuples == 5
        reader.pgconn.get_result()
