"""Key columns select rows as a B-tree's would, and a search never leaves its key's graph."""

import pytest
from index_data import BY_INDEX, assert_index_sorts, check, index_rows, point, stats
from plans import counter, exact_rows, explain, settings

NEAREST = "SELECT id, v <-> '[0.1,0.2,0.3]' FROM t WHERE {} ORDER BY 2"
UUID = "md5(({})::text)::uuid"


def create(conn, columns, values, keys, count=600):
    """Half of the rows are built in bulk, and half are inserted. Keys share vectors."""
    fill = f"INSERT INTO t SELECT i, {values}, {point('(i % 101)')} FROM generate_series(%s, %s) i"
    fill = fill.replace(" % ", " %% ").replace("(%s, %s)", "(%s::int, %s::int)")
    conn.execute(f"CREATE TABLE t (id int, {columns}, v vector(3)) WITH (autovacuum_enabled = off)")
    conn.execute(fill, (1, count // 2))
    conn.execute(f"CREATE INDEX t_v ON t USING hnsw ({keys}, v vector_l2_ops)")
    conn.execute(fill, (count // 2 + 1, count))
    conn.execute("ANALYZE t")
    check(conn, "t_v")


def assert_selects(conn, condition, count, by_key=True):
    query = NEAREST.format(condition)
    expected = assert_index_sorts(conn, query)
    assert len(expected) == count
    found = index_rows(conn, query + " LIMIT 5")
    assert [row[1] for row in found] == [row[1] for row in expected[:5]]
    assert set(found) <= set(expected)
    scans = [node for node in explain(conn, query, None, BY_INDEX, True) if "Order By" in node]
    if by_key:
        assert all("Index Cond" in scan for scan in scans)
        assert sum(scan["Rows Removed by Index Recheck"] for scan in scans) == 0


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("smallint", "({}) - 1"),
        ("integer", "({}) * -100000"),
        ("bigint", "({})::bigint << 40"),
        ("text", "repeat('k', 3000 * ({}))"),
        ("varchar(9)", "'tenant ' || ({})"),
        ("uuid", UUID),
        ("boolean", "({}) = 1"),
        ("colour", "(enum_range(NULL::colour))[({}) + 1]"),
        ("tenant", "({})"),
    ],
)
def test_key_types(conn, column, value):
    conn.execute("CREATE TYPE colour AS ENUM ('red', 'green'); CREATE DOMAIN tenant AS int")
    create(conn, f"k {column}", value.format("nullif(i % 3, 2)"), "k")
    assert stats(conn, "t_v")["graphs"] == 3
    first, second = (f"({value.format(number)})" for number in (0, 1))
    assert_selects(conn, f"k = {first}", 200)
    assert_selects(conn, f"{second} = k", 200)
    assert_selects(conn, "k IS NULL", 200)
    assert_selects(conn, f"k IN ({first}, {second})", 400)
    assert_selects(conn, "k IS NOT NULL", 400, by_key=False)
    assert_selects(conn, "true", 600, by_key=False)


@pytest.mark.parametrize("column", ["smallint", "integer", "bigint"])
def test_integers_of_other_widths(conn, column):
    create(conn, f"k {column}", "i % 6 - 3", "k")
    for other in ("smallint", "integer", "bigint"):
        assert_selects(conn, f"k = (-2)::{other}", 100)
        assert_selects(conn, f"k = ANY ('{{-3,2,77}}'::{other}[])", 200)
    assert_selects(conn, "k = 4294967298", 0, by_key=False)
    assert_selects(conn, "k = 2.0", 100, by_key=False)


def test_lists(conn):
    create(conn, "k int", "i % 60", "k")
    assert_selects(conn, "k IN (1, 1, 2, NULL, 99)", 20)
    assert_selects(conn, "k = ANY (ARRAY(SELECT generate_series(10, 5000)))", 500)
    assert_selects(conn, "k = ANY ('{{1,2},{3,4}}')", 40)
    assert_selects(conn, "k = ANY ((SELECT '{}'::int[])::int[])", 0)
    assert_selects(conn, "k = ANY ((SELECT NULL::int[])::int[])", 0)
    assert_selects(conn, "k = (SELECT NULL::int)", 0)
    assert_selects(conn, "k IN (1, 2, 3) AND k IN (3, 4)", 10, by_key=False)
    assert_selects(conn, "k = ANY ('{1,2}') AND id > 300", 10)
    assert_selects(conn, "k = ALL ('{1,1}')", 10, by_key=False)
    assert_selects(conn, "k = 1 OR k = 2", 20, by_key=False)


def test_several_keys(conn):
    create(conn, "a int, b int, c text", "i % 2, nullif(i % 3, 2), i % 5", "a, b, c")
    assert stats(conn, "t_v")["graphs"] == 30
    assert_selects(conn, "a = 0 AND b = 1 AND c = '4'", 20)
    assert_selects(conn, "a = 1 AND b = 0 AND c = '4'", 20)
    assert_selects(conn, "a = 1 AND b IS NULL AND c IN ('0', '1')", 40)
    assert_selects(conn, "a IN (0, 1) AND b IN (0, 1) AND c IN ('0', '1')", 160)
    assert_selects(conn, "a = 1", 300, by_key=False)
    assert_selects(conn, "c = '3'", 120, by_key=False)


def test_expression_key(conn):
    create(
        conn, "data jsonb", "jsonb_build_object('source', nullif(i % 4, 0))", "(data->>'source')"
    )
    assert_selects(conn, "data->>'source' = '3'", 150)
    assert_selects(conn, "data->>'source' IS NULL", 150)


def test_text_against_name(conn):
    create(conn, 'k text COLLATE "C"', "(ARRAY['postgres', 'other'])[i % 2 + 1]", "k")
    assert_selects(conn, "k = current_user", 300)


def test_collations(conn):
    if not conn.execute("SELECT FROM pg_collation WHERE collprovider = 'i'").rowcount:
        pytest.skip("this server has no ICU")
    conn.execute(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    create(conn, "k text COLLATE blind", "(ARRAY['ann', 'ANN', 'bob'])[i % 3 + 1]", "k")
    assert stats(conn, "t_v")["graphs"] == 2
    assert_selects(conn, "k = 'Ann'", 400)
    assert_selects(conn, "k IN ('aNN', 'Ann', 'BOB')", 600)
    assert_selects(conn, "k = 'ann' COLLATE \"C\"", 200, by_key=False)
    conn.execute("DROP INDEX t_v")
    conn.execute('CREATE INDEX t_v ON t USING hnsw (k COLLATE "C", v vector_l2_ops)')
    assert_selects(conn, "k = 'Ann'", 400, by_key=False)


def test_a_search_reads_only_its_own_graph(conn):
    create(conn, "k int", "i % 200", "k", count=4000)
    nodes = explain(conn, NEAREST.format("k = 7") + " LIMIT 5", None, BY_INDEX, True)
    assert 5 <= counter(nodes, "Nodes Expanded") + counter(nodes, "Nodes Swept") <= 50


def test_join_on_the_key(conn):
    create(conn, "k int", "i % 6", "k")
    inner = NEAREST.format("k = n") + " OFFSET 0"
    query = f"SELECT n, s.* FROM generate_series(-1, 7) n, LATERAL ({inner}) s"
    assert len(assert_index_sorts(conn, query)) == 600


@pytest.mark.parametrize("plans", ["force_generic_plan", "force_custom_plan"])
def test_policy_supplies_the_key(conn, dbname, plans):
    create(conn, "k uuid", UUID.format("i % 4"), "k")
    conn.execute(f"""CREATE ROLE {dbname}; GRANT SELECT ON t TO {dbname};
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON t USING (k = current_setting('app.tenant')::uuid)""")
    expected = [
        exact_rows(conn, NEAREST.format(f"id % 4 = {tenant}") + ", id LIMIT 8")
        for tenant in range(5)
    ]
    with settings(conn, {**BY_INDEX, "plan_cache_mode": plans, "role": dbname}):
        conn.execute(
            "PREPARE nearest(vector) AS SELECT id, v <-> $1 FROM t ORDER BY 2 LIMIT 8",
        )
        for tenant in (0, 1, 4, 2, 3, 0):
            conn.execute(f"SELECT set_config('app.tenant', {UUID.format(tenant)}::text, false)")
            found = conn.execute("EXECUTE nearest('[0.1,0.2,0.3]')").fetchall()
            assert [row[1] for row in found] == [row[1] for row in expected[tenant]]
            assert all(row[0] % 4 == tenant for row in found)
        plan = explain(conn, "EXECUTE nearest('[0,0,0]')")
        assert any("Index Cond" in node and "Order By" in node for node in plan)


def test_keys_are_reclaimed_and_their_slots_reused(conn):
    create(conn, "k int", "i % 100", "k")
    conn.execute("INSERT INTO t SELECT 0, i, NULL FROM generate_series(0, 99) i")
    sizes = []
    for round_number in range(1, 5):
        conn.execute("UPDATE t SET k = k + 1000 WHERE k >= 10")
        conn.execute("VACUUM t")
        check(conn, "t_v")
        assert stats(conn, "t_v").items() >= {"graphs": 100, "rows": 700}.items()
        assert_selects(conn, f"k = {1000 * round_number + 50}", 7)
        assert_selects(conn, f"k = {1000 * round_number - 950}", 0)
        assert_selects(conn, "k = 5", 7)
        sizes.append(stats(conn, "t_v")["bytes"])
    assert sizes[-1] <= 1.1 * sizes[0]
    conn.execute("DELETE FROM t")
    conn.execute("VACUUM t")
    check(conn, "t_v")
    assert stats(conn, "t_v").items() >= {"graphs": 0, "rows": 0, "dead_slots": 0}.items()
