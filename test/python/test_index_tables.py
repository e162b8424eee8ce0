"""Each kind of table and index through its life: built, written to, vacuumed and rewritten."""

import psycopg
import pytest
from index_data import BY_INDEX, assert_index_sorts, check, index_rows, point, stats
from plans import exact_rows, settings

COLUMNS = "(id int, note text, v vector(3))"
PLAIN = f"CREATE TABLE t {COLUMNS} WITH (autovacuum_enabled = off, fillfactor = 50)"
PARTITIONED = f"""CREATE TABLE t {COLUMNS} PARTITION BY HASH (id);
    CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE t1 (v vector(3), id int, note text);
    ALTER TABLE t ATTACH PARTITION t1 FOR VALUES WITH (MODULUS 2, REMAINDER 1)"""
INDEX = "CREATE INDEX t_v ON t USING hnsw (v vector_l2_ops)"
ORDER = "SELECT id, v <-> '[0.3,0.2,0.1]' FROM t ORDER BY 2"

SHAPES = {
    "plain": (PLAIN, INDEX, ORDER),
    "unlogged": (f"CREATE UNLOGGED TABLE t {COLUMNS}", INDEX, ORDER),
    "temporary": (f"CREATE TEMP TABLE t {COLUMNS}", INDEX, ORDER),
    "partitioned": (PARTITIONED, INDEX, ORDER),
    "concurrent": (PLAIN, INDEX.replace("INDEX", "INDEX CONCURRENTLY"), ORDER),
    "ivfflat": (PLAIN, INDEX.replace("hnsw", "ivfflat"), ORDER),
    "partial": (
        PLAIN,
        INDEX + " WHERE id % 2 = 0",
        ORDER.replace("ORDER", "WHERE id % 2 = 0 ORDER"),
    ),
    "expression": (
        PLAIN,
        INDEX.replace("v vector_l2", "(v::halfvec(3)) halfvec_ip") + " WITH (storage = compact)",
        "SELECT id, v::halfvec(3) <#> '[3,2,1]' FROM t ORDER BY 2",
    ),
}


def insert(first, last):
    return f"""INSERT INTO t (id, v) SELECT i, CASE WHEN i % 50 > 0 THEN {point("(i % 450)")} END
        FROM generate_series({first}, {last}) i"""


@pytest.mark.parametrize("rows_at_build", [0, 400])
@pytest.mark.parametrize("shape", SHAPES)
def test_life_cycle(conn, shape, rows_at_build):
    table, index, query = SHAPES[shape]
    conn.execute(table)
    conn.execute(insert(1, rows_at_build))
    conn.execute("UPDATE t SET v = v + v WHERE id % 9 = 0")  # the build meets broken HOT chains
    for step in (
        index,
        insert(401, 700),
        "UPDATE t SET note = 'hot' WHERE id % 3 = 0",
        "UPDATE t SET v = v * v WHERE id % 5 = 0",
        f"BEGIN; {insert(701, 750)}; ROLLBACK",
        "DELETE FROM t WHERE id % 4 = 0",
        "VACUUM (INDEX_CLEANUP on) t",
        insert(801, 900),
        "REINDEX INDEX CONCURRENTLY t_v",
        "VACUUM FULL t",
        "DELETE FROM t",
        "VACUUM t",
        insert(1, 20),
        "TRUNCATE t",
        insert(1, 20),
    ):
        conn.execute(step)
        check(conn, "t_v")
        expected = assert_index_sorts(conn, query)
        found = index_rows(conn, query + " LIMIT 5")
        assert [row[1] for row in found] == [row[1] for row in expected[:5]]
        if step.startswith("VACUUM"):
            assert stats(conn, "t_v").items() >= {"rows": len(expected), "dead_slots": 0}.items()


@pytest.fixture
def filled(conn):
    for step in (PLAIN, insert(1, 1500), INDEX):
        conn.execute(step)
    return conn


def test_vacuum_frees_slots_for_reuse(filled):
    before = stats(filled, "t_v")
    filled.execute("DELETE FROM t WHERE id % 450 >= 50")
    filled.execute("VACUUM t")
    after = stats(filled, "t_v")
    assert after["unreachable_nodes"] == 0
    assert after["free_slots"] >= before["nodes"] - after["nodes"] > 300
    filled.execute(f"INSERT INTO t (v) SELECT {point('-i')} FROM generate_series(1, 300) i")
    assert stats(filled, "t_v")["bytes"] == before["bytes"]


def test_an_older_snapshot_keeps_its_rows(server, dbname, filled):
    with server.connect(dbname) as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        before = exact_rows(reader, ORDER)
        filled.execute("UPDATE t SET v = v + v")
        filled.execute("VACUUM t")
        assert len(assert_index_sorts(reader, ORDER)) == len(before)
        assert exact_rows(reader, ORDER) == before
        check(reader, "t_v")


def test_rows_keep_their_ctid_through_near_ties(conn):
    conn.execute(PLAIN)
    conn.execute(INDEX + " WITH (storage = compact)")
    conn.execute("INSERT INTO t SELECT i, '', ARRAY[1e4, i, 0] FROM generate_series(1, 50) i")
    conn.execute("UPDATE t SET note = 'hot'")
    query = "SELECT ctid, id FROM t ORDER BY v <-> '[1e4,0,0]' LIMIT 20 FOR UPDATE"
    assert index_rows(conn, query) == exact_rows(conn, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM t",
        "SELECT count(*) FROM t WHERE v IS NULL",
        "SELECT id FROM t WHERE v IS NULL ORDER BY v <-> '[0,0,0]', id LIMIT 99",
        "SELECT id FROM t WHERE v IS NOT NULL ORDER BY v <-> '[0,0,0]', id",
        "SELECT id FROM t ORDER BY v <-> '[0,0,0]', v <-> '[1,1,1]', id LIMIT 9",
        "SELECT id FROM t ORDER BY v <-> '[0,0,0]' DESC, id LIMIT 40",
        "SELECT id FROM t ORDER BY v <=> '[1,0,0]', id LIMIT 9",
    ],
)
def test_scans_that_the_index_serves_only_in_part(filled, query):
    expected = exact_rows(filled, query)
    with settings(filled, BY_INDEX):
        assert filled.execute(query).fetchall() == expected


def test_a_cursor_scrolls(filled):
    expected = [row[1] for row in exact_rows(filled, ORDER)]
    with settings(filled, BY_INDEX), filled.transaction():
        cursor = filled.cursor("nearest", scrollable=True)
        cursor.execute(ORDER)
        assert [row[1] for row in cursor.fetchmany(30)] == expected[:30]
        cursor.scroll(-20)
        assert [row[1] for row in cursor.fetchall()] == expected[10:]
        cursor.close()


def test_check_waits_for_writers(server, dbname, filled):
    with server.connect(dbname) as writer, writer.transaction():
        writer.execute(insert(1, 1))
        filled.execute("SET lock_timeout = 20")
        assert stats(filled, "t_v")["rows"] == 1501
        with pytest.raises(psycopg.errors.LockNotAvailable):
            check(filled, "t_v")


def test_temporary_index_of_another_session(server, dbname, conn):
    conn.execute(f"{SHAPES['temporary'][0]}; {INDEX}")
    oid = conn.execute("SELECT 't_v'::regclass::oid::text").fetchone()[0]
    with server.connect(dbname) as other, pytest.raises(psycopg.errors.FeatureNotSupported):
        check(other, oid)


def test_check_sorts_on_disk_when_memory_is_short(conn):
    for step in (PLAIN, insert(1, 30000), INDEX, "SET maintenance_work_mem = '1MB'"):
        conn.execute(step)
    conn.execute("SET temp_file_limit = 0")
    with pytest.raises(psycopg.errors.ConfigurationLimitExceeded):
        check(conn, "t_v")
    conn.execute("RESET temp_file_limit")
    check(conn, "t_v")


def test_stats_show_an_interrupted_vacuum(filled, variant):
    if variant == "release":
        pytest.skip("needs stop points")
    filled.execute("DELETE FROM t")
    with settings(filled, {"hnsw.stop_after_records": 300}), pytest.raises(psycopg.DatabaseError):
        filled.execute("VACUUM t")
    check(filled, "t_v")
    stopped = stats(filled, "t_v")
    assert stopped["vacuum_pending"]
    assert stopped["dead_slots"] > 0
    filled.execute("VACUUM t")
    assert stats(filled, "t_v").items() >= {"vacuum_pending": False, "dead_slots": 0}.items()
