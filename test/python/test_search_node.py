"""HnswSearch at run time: switching plans, thresholds, cursors, locks and security."""

import psycopg
import pytest
from plans import FORCED, counter, exact_rows, explain, only_searched, rows, settings

ROWS = 20_000
NEAREST = "ORDER BY v <-> '[0,0]'"

# Row i lies at distance i from the origin.
SCHEMA = f"""
CREATE TABLE t (id int PRIMARY KEY, g int, note text, v vector(2)) WITH (autovacuum_enabled = off);
INSERT INTO t SELECT i, i % 100, '', ARRAY[i, 0] FROM generate_series(1, {ROWS}) i;
CREATE INDEX t_v ON t USING hnsw (v vector_l2_ops);
ANALYZE t;
"""


@pytest.fixture(scope="module")
def database(server):
    name = server.create_database()
    server.psql(SCHEMA, name)
    return name


def ids(conn, query, under=None):
    return [row[0] for row in rows(conn, query, under=under)]


def test_first_query_of_a_backend_searches(db):
    plan = explain(
        db, "SELECT id FROM t ORDER BY v <-> (SELECT v FROM t LIMIT 1) LIMIT 3", analyze=True
    )
    assert only_searched(plan)


def test_statistics_count_the_scan(db):
    scans = "SELECT pg_stat_get_xact_numscans('t_v'::regclass)"
    before = ids(db, scans)[0]
    rows(db, f"SELECT id FROM t {NEAREST} LIMIT 3")
    assert ids(db, scans) == [before + 1]


def test_explain_counts_filtered_rows(db):
    plan = explain(db, f"SELECT id FROM t WHERE g >= 20 {NEAREST} LIMIT 2", analyze=True)
    assert only_searched(plan)
    assert counter(plan, "Rows Filtered") == 19


def test_search_gives_way_when_far_fewer_rows_qualify_than_estimated(db):
    query = f"SELECT id FROM t WHERE id + 0 > {ROWS - 3} {NEAREST} LIMIT 10"
    plan = explain(db, query, analyze=True)
    assert counter(plan, "Exact Scans") == 1
    assert 0 < counter(plan, "Nodes Expanded") < ROWS / 10
    assert ids(db, query) == [ROWS - 2, ROWS - 1, ROWS]


def test_exact_plan_gives_way_when_far_more_rows_qualify_than_estimated(db):
    # Each of these is taken to pass a third of the rows that the others do.
    condition = " AND ".join(f"g + {n} > {n + 9}" for n in range(6))
    query = f"SELECT id FROM t WHERE {condition} {NEAREST} LIMIT 3"
    assert explain(db, query)[0]["Standby"] == "index search"
    assert only_searched(explain(db, query, analyze=True))
    assert ids(db, query) == [10, 11, 12]


def test_a_short_index_scan_goes_on_when_its_other_filter_is_weaker_than_estimated(db):
    query = f"SELECT id FROM t WHERE id > {ROWS - 200} AND id % 1 = 0 {NEAREST} LIMIT 3"
    plan = explain(db, query, analyze=True)
    assert counter(plan, "Exact Scans") == 1
    assert counter(plan, "Nodes Expanded") < 200


def test_a_few_rows_that_fail_do_not_set_off_a_large_bitmap(db):
    db.execute(
        """CREATE TABLE tagged AS SELECT id, ARRAY[g / 50] AS tags, v FROM t;
        CREATE INDEX ON tagged USING gin (tags); ALTER TABLE tagged ADD pad text;
        UPDATE tagged SET pad = repeat('x', 1000);
        CREATE INDEX ON tagged USING hnsw (v vector_l2_ops); ANALYZE tagged"""
    )
    query = "SELECT id FROM tagged WHERE tags @> '{1}' ORDER BY v <-> '[120,0]' LIMIT 10"
    plan = explain(db, query, analyze=True)
    assert counter(plan, "Rows Filtered") > 30
    assert "Bitmap Index Scan" not in {node["Node Type"] for node in plan}


@pytest.mark.parametrize("under", [{}, FORCED], ids=["chosen", "forced"])
def test_each_outer_row_takes_its_own_course(db, under):
    query = f"""SELECT step, id FROM unnest(ARRAY[1, 9000, 2, 30000, 7000, 3]) step, LATERAL
        (SELECT id FROM t WHERE id % step < 1 {NEAREST} LIMIT 3) near"""
    assert rows(db, query, under=under) == exact_rows(db, query)


@pytest.mark.parametrize("order", ["v <-> '[30.5,0]', id DESC", "-(v <-> '[30,0]') DESC, id"])
def test_exact_plan_keeps_ties_at_each_limit(db, order):
    query = f"""SELECT n, id FROM unnest(ARRAY[1, 6, 0, 3, 70]) n, LATERAL
        (SELECT id FROM t WHERE id < 60 ORDER BY {order} LIMIT n) near"""
    assert counter(explain(db, query, analyze=True), "Exact Scans") == 5
    assert rows(db, query) == exact_rows(db, query)


def test_ordered_subquery_has_a_standby(db):
    query = (
        f"SELECT id FROM (SELECT * FROM t {NEAREST}) s WHERE id + 0 > {ROWS - 3} LIMIT 9 OFFSET 1"
    )
    assert counter(explain(db, query, analyze=True), "Nodes Expanded") < ROWS / 10
    assert ids(db, query) == [ROWS - 1, ROWS]


@pytest.mark.parametrize(
    "outer",
    [
        "SELECT id FROM {} ORDER BY id DESC LIMIT 2",
        "SELECT id FROM {} ORDER BY d DESC LIMIT 2",
        "SELECT id FROM {} ORDER BY d LIMIT NULL OFFSET 19990",
        "SELECT id FROM {} WHERE id + random() > 50 LIMIT 2",
        "SELECT count(*) FROM {} LIMIT 2",
        "SELECT count(*) OVER () FROM {} LIMIT 2",
        "SELECT DISTINCT id / 10000 FROM {} ORDER BY 1 LIMIT 3",
        "SELECT generate_series(50, id) FROM {} LIMIT 2",
        "SELECT (SELECT count(*) FROM {}) FROM (SELECT 1 OFFSET 0) one LIMIT 2",
    ],
)
def test_outer_limit_does_not_cut_a_subquery_that_it_needs_whole(db, outer):
    query = outer.format("(SELECT id, v <-> '[0,0]' AS d FROM t ORDER BY d OFFSET 0) s")
    plain = outer.format(f"(SELECT id, id AS d FROM generate_series(1, {ROWS}) id) s")
    assert rows(db, query, under=FORCED) == rows(db, plain)


def test_a_distance_is_the_last_filter_checked(db):
    query = f"SELECT id FROM t WHERE v <-> '[0,0]' < 900 AND id % 7 + 1 = 2 {NEAREST} LIMIT 3"
    condition = explain(db, query, under=FORCED)[-1]["Filter"]
    assert condition.index("% 7") < condition.index("<->")


def test_a_filter_without_statistics_begins_with_the_index(db):
    query = f"SELECT id FROM t WHERE id % 4 = 0 {NEAREST} LIMIT 10"
    assert explain(db, query)[0]["Standby"] == "exact plan"
    assert only_searched(explain(db, query, analyze=True))


def test_parallel_standby(db):
    db.execute(
        """CREATE FUNCTION slow(i int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
        AS 'BEGIN RETURN i; END'"""
    )
    parallel = {"min_parallel_table_scan_size": 0}
    query = f"SELECT id FROM t WHERE slow(id) > {ROWS - 2} {NEAREST} LIMIT 10"
    assert "Gather" in {node["Node Type"] for node in explain(db, query, None, parallel, True)}
    assert ids(db, query, parallel) == [ROWS - 1, ROWS]


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("v <-> '[0,0]' < 0.5", 0),
        ("v <-> '[0,0]' <= 3", 3),
        ("3::real > '[0,0]' <-> v", 2),
        ("1 - (v <-> '[0,0]') >= -2", 3),
        ("1 - l2_distance(v, '[0,0]') / 10 > 0.65", 3),
        ("v <-> (SELECT '[0,0]'::vector) < (SELECT 2.5)", 2),
        ("v <-> '[0,0]' < (SELECT NULL::float8)", 0),
    ],
)
def test_threshold_ends_the_search(db, condition, count):
    query = f"SELECT id FROM t WHERE {condition} {NEAREST} LIMIT 10"
    plan = explain(db, query, analyze=True)
    assert only_searched(plan)
    assert counter(plan, "Nodes Expanded") + counter(plan, "Nodes Swept") < 300
    assert ids(db, query) == list(range(1, count + 1))


@pytest.mark.parametrize(
    "condition",
    [
        "v <-> '[0,0]' > 50",
        "v <-> '[90,0]' < 2",
        "v <-> '[0,0]' < 2 OR id = 70",
        "v <-> '[0,0]' < g",
    ],
)
def test_other_conditions_on_a_distance_do_not_end_it(db, condition):
    query = f"SELECT id FROM t WHERE {condition} {NEAREST} LIMIT 3"
    assert rows(db, query, under=FORCED) == exact_rows(db, query)


def test_max_scan_tuples_caps_the_search(db):
    capped = {**FORCED, "hnsw.max_scan_tuples": 250}
    query = f"SELECT id FROM t WHERE g = 7 {NEAREST} LIMIT 10"
    assert ids(db, query, capped) in ([7, 107], [7, 107, 207])
    assert counter(explain(db, query, under=capped, analyze=True), "Capped Scans") == 1


@pytest.mark.parametrize("under", [{}, FORCED], ids=["chosen", "forced"])
def test_volatile_column_is_computed_once_a_row(db, under):
    db.execute("CREATE SEQUENCE counter")
    query = f"""SELECT nextval('counter'), id FROM t WHERE id < 3 OR id + 0 >= {ROWS}
        {NEAREST} LIMIT 5"""
    assert rows(db, query, under=under) == [(1, 1), (2, 2), (3, ROWS)]


def test_scroll_cursor(db):
    db.execute(f"DECLARE c SCROLL CURSOR FOR SELECT id FROM t WHERE g = 1 {NEAREST} LIMIT 3")
    assert ids(db, "FETCH ALL c") == [1, 101, 201]
    assert ids(db, "FETCH BACKWARD 2 c") == [201, 101]
    assert ids(db, "FETCH FIRST c") == [1]


def test_cursor_without_a_limit_is_exact(db):
    with settings(db, FORCED):
        db.execute(f"DECLARE c CURSOR FOR SELECT id FROM t {NEAREST}")
    assert ids(db, "FETCH ALL c") == list(range(1, ROWS + 1))


def test_relaxed_order_streams_a_cursor_without_a_limit(db):
    blocks = "SELECT pg_stat_get_xact_blocks_fetched('t_v'::regclass)"
    with settings(db, {"hnsw.iterative_scan": "relaxed_order"}):
        db.execute(f"DECLARE c CURSOR FOR SELECT id FROM t {NEAREST}")
        first = ids(db, "FETCH 5 c")
        assert 0 < ids(db, blocks)[0] < 300
        assert sorted(first + ids(db, "FETCH ALL c")) == list(range(1, ROWS + 1))


def test_update_where_current_of(db):
    db.execute(f"DECLARE c CURSOR FOR SELECT id FROM t {NEAREST} LIMIT 5 FOR UPDATE")
    db.execute("MOVE 2 c")
    assert ids(db, "UPDATE t SET note = 'here' WHERE CURRENT OF c RETURNING id") == [2]


def test_skip_locked_passes_over_more_rows_than_a_search_is_wide(db, server, database):
    with server.connect(database) as other, other.transaction():
        other.execute("SELECT FROM t WHERE id <= 500 FOR UPDATE")
        claim = f"SELECT id FROM t {NEAREST} LIMIT 3 FOR UPDATE SKIP LOCKED"
        assert ids(db, claim) == [501, 502, 503]
        assert ids(
            other, "SELECT id FROM t WHERE id > 500 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED"
        ) == [504]


@pytest.mark.parametrize("order", ["v <=> '[1,0]'", "1 - (v <=> '[1,0]') DESC"])
def test_a_row_updated_meanwhile_is_checked_again(conn, server, dbname, order):
    conn.execute(
        """CREATE TABLE q (id int, done bool, v vector(2));
        INSERT INTO q SELECT i, false, ARRAY[10, i] FROM generate_series(1, 9) i;
        CREATE INDEX ON q USING hnsw (v vector_cosine_ops)"""
    )
    with settings(conn, FORCED), conn.transaction(), server.connect(dbname) as other:
        conn.execute(
            f"""DECLARE c CURSOR FOR SELECT id FROM q WHERE NOT done
            ORDER BY {order} LIMIT 3 FOR UPDATE"""
        )
        other.execute("UPDATE q SET done = id = 1, id = -id WHERE id <= 3")
        assert ids(conn, "FETCH ALL c") == [-2, -3, 4]


@pytest.mark.parametrize(
    "order", ["1 - {} DESC", "1 - {} DESC NULLS LAST", "{} NULLS FIRST", "-{} * -2"]
)
@pytest.mark.parametrize("query", ["'[1,0]'", "'[0,0]'", "(SELECT NULL::vector)"])
def test_null_and_nan_keep_their_place(conn, order, query):
    conn.execute(
        """CREATE TABLE z (id int, v vector(2));
        INSERT INTO z SELECT i,
            CASE i % 10 WHEN 0 THEN NULL WHEN 1 THEN '{0,0}' ELSE ARRAY[9, i] END
        FROM generate_series(1, 60) i;
        CREATE INDEX ON z USING hnsw (v vector_cosine_ops);
        UPDATE z SET id = -id WHERE id < 15;
        DELETE FROM z WHERE id IN (30, 31)"""
    )
    key = order.format(f"(v <=> {query})")
    select = f"SELECT id FROM z WHERE id <> 20 AND now() > '2000-01-01' ORDER BY {key}, id LIMIT 99"
    assert counter(explain(conn, select, under=FORCED, analyze=True), "Exact Scans") == 0
    assert rows(conn, select, under=FORCED) == exact_rows(conn, select)


def test_row_level_security_on_one_prepared_statement(db):
    db.execute(
        f"""CREATE ROLE tenant; GRANT SELECT ON t TO tenant;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON t USING (g = current_setting('app.tenant')::int);
        SET LOCAL ROLE tenant; SET LOCAL plan_cache_mode = force_generic_plan;
        PREPARE near AS SELECT id FROM t {NEAREST} LIMIT 3"""
    )
    for tenant, expected in ((5, [5, 105, 205]), (-1, []), (99, [99, 199, 299])):
        assert ids(db, "EXECUTE near", {"app.tenant": tenant}) == expected


def test_key_from_a_policy_reaches_the_index(conn):
    conn.execute(
        """CREATE TABLE k (id int, tenant uuid, v vector(2));
        INSERT INTO k SELECT i, md5((i % 3)::text)::uuid, ARRAY[i / 3, 1]
        FROM generate_series(0, 2999) i;
        CREATE INDEX ON k USING hnsw (tenant, v vector_l2_ops);
        ANALYZE k;
        ALTER TABLE k ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON k USING (tenant = md5(current_setting('app.tenant'))::uuid)"""
    )
    with conn.transaction(force_rollback=True):
        conn.execute("CREATE ROLE keyholder; GRANT SELECT ON k TO keyholder; SET ROLE keyholder")
        conn.execute("SET app.tenant = 0")
        conn.execute("PREPARE near AS SELECT id FROM k ORDER BY -(v <-> '[0,1]') DESC, id LIMIT 2")
        for tenant, expected in ((0, [0, 3]), (2, [2, 5]), (7, [])):
            conn.execute(f"SET app.tenant = {tenant}")
            assert ids(conn, "EXECUTE near") == expected
            assert "tenant" in explain(conn, "EXECUTE near", under=FORCED)[-1]["Index Cond"]


@pytest.mark.parametrize(
    ("method", "value", "opclass", "function"),
    [
        ("ivfflat", "{}", "vector_l2_ops", "l2_distance"),
        ("hnsw", "{}::halfvec(16)", "halfvec_cosine_ops", "cosine_distance"),
        ("hnsw", "{}::sparsevec(16)", "sparsevec_l1_ops", "l1_distance"),
        ("hnsw", "binary_quantize({})::bit(16)", "bit_hamming_ops", "hamming_distance"),
        ("hnsw", "binary_quantize({})::bit(16)", "bit_jaccard_ops", "jaccard_distance"),
    ],
)
def test_every_type_is_searched_alike(conn, method, value, opclass, function):
    conn.execute(
        f"""CREATE TABLE e AS SELECT i AS id,
            ARRAY(SELECT sin(i * j * j) FROM generate_series(1, 16) j)::vector(16) AS v
        FROM generate_series(1, 1500) i;
        CREATE INDEX ON e USING {method} (({value.format("v")}) {opclass});
        ANALYZE e"""
    )
    target = value.format("(SELECT v FROM e WHERE id = 10)")
    distance = f"{function}({target}, {value.format('v')})"
    query = f"SELECT {distance} FROM e WHERE id % 2 = 0 ORDER BY 1 - {distance} DESC LIMIT 3"
    assert only_searched(explain(conn, query, under=FORCED, analyze=True))
    assert rows(conn, query, under=FORCED) == exact_rows(conn, query)


def test_partitions_pruned_at_run_time(db):
    db.execute(
        """CREATE TABLE p (LIKE t) PARTITION BY RANGE (g);
        CREATE TABLE p_low PARTITION OF p FOR VALUES FROM (0) TO (50);
        CREATE TABLE p_high PARTITION OF p FOR VALUES FROM (50) TO (100);
        INSERT INTO p SELECT * FROM t WHERE id <= 6000;
        CREATE INDEX ON p USING hnsw (v vector_l2_ops);
        ANALYZE p;
        SET LOCAL plan_cache_mode = force_generic_plan"""
    )
    db.execute(f"PREPARE pruned (int) AS SELECT id FROM p WHERE g >= $1 {NEAREST} LIMIT 2")
    lateral = f"""SELECT id FROM unnest(ARRAY[70, 100, 10]) low,
        LATERAL (SELECT id FROM p WHERE g >= low {NEAREST} LIMIT 2) near"""
    assert ids(db, "EXECUTE pruned (70)", FORCED) == [70, 71]
    assert only_searched(explain(db, "EXECUTE pruned (70)", analyze=True))
    assert ids(db, "EXECUTE pruned (100)") == []
    assert ids(db, lateral) == [70, 71, 10, 11]


def test_search_inside_the_filter_of_another(db):
    db.execute(
        """CREATE FUNCTION next_after(q vector) RETURNS int LANGUAGE sql STABLE
        AS 'SELECT id FROM t WHERE v > q ORDER BY v <-> q LIMIT 1'"""
    )
    assert ids(db, f"SELECT id FROM t WHERE next_after(v) % 5 < 1 {NEAREST} LIMIT 2") == [4, 9]


def test_an_error_leaves_later_scans_unsteered(db):
    with pytest.raises(psycopg.errors.DivisionByZero), db.transaction():
        db.execute(f"SELECT id FROM t WHERE 1 / (id - 2) < 5 {NEAREST} LIMIT 3")
    assert len(ids(db, f"SELECT id FROM t {NEAREST}", FORCED)) == ROWS


@pytest.mark.parametrize("under", [{}, FORCED], ids=["chosen", "forced"])
def test_set_operation_that_is_not_flattened(db, under):
    query = f"(SELECT id FROM t {NEAREST}) UNION ALL SELECT 0::bigint LIMIT 3"
    assert ids(db, query, under) == [1, 2, 3]


@pytest.mark.parametrize("distance", ["v <-> {}", "l2_distance(v, {})"])
def test_set_returning_query_vector(db, distance):
    distance = distance.format("unnest(ARRAY['[0,0]', '[9,0]']::vector[])")
    assert rows(db, f"SELECT id, {distance} AS d FROM t ORDER BY d LIMIT 1") == [(9, 0)]


@pytest.mark.parametrize(
    "inner",
    [
        "SELECT id FROM t WHERE g = u % 3 AND id NOT IN (SELECT 100 * u + i FROM {many})",
        "WITH c AS MATERIALIZED (SELECT 100 * u + i AS id FROM {many})"
        " SELECT id FROM t JOIN c USING (id) WHERE g = u % 3",
    ],
    ids=["sub-select", "CTE"],
)
def test_correlated_state_is_never_shared_with_a_standby(db, inner):
    inner = inner.format(many="generate_series(0, 500) i")
    query = f"SELECT u, id FROM generate_series(0, 20) u, LATERAL ({inner} {NEAREST} LIMIT 3) n"
    standbys = {node["Standby"] for node in explain(db, query) if "Standby" in node}
    assert standbys <= {"index sweep"}
    assert rows(db, query) == exact_rows(db, query)


@pytest.mark.parametrize("vector", ["[0,0]", "[1,0]"])
def test_nan_passes_a_least_similarity(db, vector):
    db.execute("""CREATE TABLE z AS SELECT i AS id, ARRAY[1000 - i, i]::vector(2) AS v
        FROM generate_series(0, 999) i; INSERT INTO z VALUES (-1, '[0,0]');
        CREATE INDEX ON z USING hnsw (v vector_cosine_ops)""")
    distance = f"(v <=> '{vector}')"
    query = (
        f"SELECT {distance}::text FROM z WHERE 1 - {distance} > 0.99999 ORDER BY {distance} LIMIT 9"
    )
    assert ("NaN",) in exact_rows(db, query)
    assert rows(db, query, under=FORCED) == exact_rows(db, query)
