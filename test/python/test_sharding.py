"""Tenants, replicas and shards, with the SQL that docs/scaling.md prints."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import psycopg
import pytest
from logged_plans import PlanLog
from plans import clustered_vectors, explain, literal, only_searched, rows
from psycopg import errors

from tools import process
from tools.host import ROOT
from tools.server import SUPERUSER, Server
from tools.stage import stage

_PAGE = (ROOT / "docs" / "scaling.md").read_text()
_BLOCKS = re.findall(r"```sql\n(.*?)```", _PAGE, re.S)
SIZES = re.findall(r"^\| `(\w+)\((\d+)\)` \| (.*) \|$", _PAGE, re.M)
TABLE, TENANT_SEARCH, COORDINATOR, ADD_SHARD, NEAREST, BY_HAND = (
    re.sub(r"\$(\d)", r"%(\1)s", block) for block in _BLOCKS
)
PLAIN = "SELECT id FROM items ORDER BY embedding <=> %(1)s LIMIT 10"
FILTERED = "SELECT id FROM hnsw_nearest(NULL::items, 'embedding', '<=>', %s, 10, %s)"

ROWS, K, TENANTS = 6000, 10, 2
VECTORS = clustered_vectors(ROWS, 384, seed=1)[0].astype(np.float32)
QUERIES = clustered_vectors(30, 384, seed=2)[0]
QUERY = {"1": literal(QUERIES[0])}
IDS = np.arange(ROWS)


def create_items(server):
    """A new database with the page's table and its index by tenant."""
    dbname = server.create_database("vector")
    server.psql(TABLE, dbname)
    return dbname


def load(conn):
    with conn.cursor().copy("COPY items FROM STDIN") as copy:
        for id_, vector in enumerate(VECTORS):
            copy.write_row((id_, id_ % TENANTS, literal(vector)))


def index_all_tenants(server, dbname):
    server.psql("CREATE INDEX ON items USING hnsw (embedding vector_cosine_ops); ANALYZE", dbname)


def recall(found, query, among=IDS):
    similarity = VECTORS[among] @ query / np.linalg.norm(VECTORS[among], axis=1)
    assert len(found) == K
    return len({row[0] for row in found} & set(among[np.argsort(-similarity)[:K]])) / K


def mean_recall(conn, search):
    return np.mean([recall(rows(conn, search, {"1": literal(query)}), query) for query in QUERIES])


@dataclass
class Shard:
    name: str
    server: Server
    dbname: str
    log: PlanLog = None

    def psql(self, script):
        return self.server.psql(script, self.dbname)

    def join(self, coordinator, dbname, remainder):
        address = {"host": "127.0.0.1", "port": self.server.port, "dbname": self.dbname}
        login = {"user": SUPERUSER, "password": self.server.password}
        variables = {"shard": self.name, "modulus": 3, "remainder": remainder, **address, **login}
        options = [f"--set={name}={value}" for name, value in variables.items()]
        coordinator.client(
            "psql", "-X", "--set=ON_ERROR_STOP=1", *options, dbname=dbname, stdin=ADD_SHARD
        )


@pytest.fixture(scope="module")
def cluster(server, pg_version, variant):
    """The coordinator's database, and three loaded shards."""
    with ExitStack() as cleanup:
        dbname = server.create_database(None)
        server.psql(COORDINATOR, dbname)
        shards = []
        for number in range(3):
            machine = cleanup.enter_context(Server(stage(pg_version, variant), tcp=True))
            shards.append(Shard(f"shard_{number}", machine, create_items(machine)))
            shards[-1].join(server, dbname, number)
        with server.connect(dbname) as conn:
            load(conn)
        for shard in shards:
            index_all_tenants(shard.server, shard.dbname)
            shard.log = PlanLog(shard.server, shard.dbname)
        yield dbname, shards
        assert not "".join(shard.server.crash_report() for shard in shards)


@pytest.fixture
def shards(cluster):
    for shard in cluster[1]:
        shard.log.forget()
    return cluster[1]


@pytest.fixture
def coordinator(server, cluster):
    """A connection to the coordinator, whose foreign tables have no statistics."""
    with server.connect(cluster[0]) as conn:
        yield conn


@pytest.fixture(scope="module")
def single(server):
    """The name of a database that holds all the rows."""
    dbname = create_items(server)
    with server.connect(dbname) as conn:
        load(conn)
    index_all_tenants(server, dbname)
    return dbname


def assert_searched_for_k_rows(shard, index):
    nodes = shard.log.take_search()
    assert only_searched(nodes)
    assert {node.get("Index Name") for node in nodes} == {index, None}
    assert nodes[0]["Actual Rows"] == K


def test_tenant_is_searched_alone(server, single):
    parameters = {"1": 1, "2": QUERY["1"]}
    with server.connect(single) as conn:
        nodes = explain(conn, TENANT_SEARCH, parameters, analyze=True)
        assert recall(rows(conn, TENANT_SEARCH, parameters), QUERIES[0], IDS[1::TENANTS]) >= 0.9
    assert only_searched(nodes)
    assert "tenant_id" in nodes[-1]["Index Cond"]
    assert nodes[0]["Rows Filtered"] == 0


def test_standby_searches_what_the_primary_writes(shards, make_server):
    primary = shards[0]
    standby = make_server(standby_of=primary.server)
    with (
        primary.server.connect(primary.dbname) as writer,
        standby.connect(primary.dbname) as reader,
    ):
        writer.execute("INSERT INTO items VALUES (-1, 0, %(1)s)", QUERY)
        try:
            standby.catch_up(primary.server)
            assert rows(reader, PLAIN, QUERY)[0] == (-1,)
            assert rows(reader, PLAIN, QUERY) == rows(writer, PLAIN, QUERY)
            assert only_searched(explain(reader, PLAIN, QUERY, analyze=True))
        finally:
            writer.execute("DELETE FROM items WHERE id = -1")


@pytest.mark.parametrize("search", [NEAREST, BY_HAND], ids=["function", "by hand"])
def test_each_shard_searches_its_index_and_sends_k_rows(coordinator, shards, search):
    among = IDS if search == NEAREST else IDS[101:]
    assert recall(rows(coordinator, search, QUERY), QUERIES[0], among) >= 0.9
    for shard in shards:
        assert_searched_for_k_rows(shard, "items_embedding_idx")


def test_filter_reaches_the_tenants_graph_with_the_limit(coordinator, shards):
    with coordinator.transaction(force_rollback=True):
        coordinator.execute("ALTER SERVER shard_0 OPTIONS (SET fdw_tuple_cost '0.01')")
        found = rows(coordinator, FILTERED, [QUERY["1"], '{"tenant_id": 1}'])
    assert recall(found, QUERIES[0], IDS[1::TENANTS]) >= 0.9
    for shard in shards:
        assert_searched_for_k_rows(shard, "items_tenant_id_embedding_idx")


def test_filter_on_the_partition_key_asks_one_shard(coordinator, shards):
    assert rows(coordinator, FILTERED, [QUERY["1"], '{"id": 5}']) == [(5,)]
    assert sorted(len(shard.log.searches()) for shard in shards) == [0, 0, 1]


def test_recall_is_a_single_servers(server, single, coordinator):
    with server.connect(single) as conn:
        assert mean_recall(coordinator, NEAREST) >= max(mean_recall(conn, PLAIN) - 0.01, 0.95)
    distances = [distance for _, distance in rows(coordinator, NEAREST, QUERY)]
    assert distances == sorted(distances)


@pytest.fixture
def gates(coordinator, shards):
    """A session on each shard, whose lock keeps the coordinator's fetch there from finishing."""
    with ExitStack() as cleanup:
        cleanup.enter_context(coordinator.transaction(force_rollback=True))
        sessions = []
        for shard in shards:
            gate = cleanup.enter_context(shard.server.connect(shard.dbname))
            gate.execute(
                """SELECT pg_advisory_lock(1);
                CREATE OR REPLACE VIEW gated AS
                SELECT * FROM items WHERE pg_advisory_xact_lock_shared(1) IS NOT NULL"""
            )
            coordinator.execute(f"ALTER TABLE {shard.name} OPTIONS (SET table_name 'gated')")
            sessions.append(gate)
        yield sessions


def search_until_held(coordinator, gates, count, then=lambda: None):
    """Searches, and opens the gates only when `count` shards are fetching at the same moment."""
    waiting = """SELECT count(*) FROM pg_stat_activity
        WHERE wait_event = 'advisory' AND query LIKE 'FETCH%'"""

    def held():
        return sum(rows(gate, waiting)[0][0] for gate in gates) == count

    with ThreadPoolExecutor() as pool:
        search = pool.submit(rows, coordinator, NEAREST, QUERY)
        try:
            process.wait_until(held, "the shards to be searching", timeout=30)
            then()
        finally:
            for gate in gates:
                gate.close()
        return search.result()


def test_shards_are_searched_at_the_same_time(coordinator, gates):
    assert recall(search_until_held(coordinator, gates, 3), QUERIES[0]) >= 0.9


def test_shard_lost_during_a_search_is_an_error(coordinator, gates, shards):
    try:
        with pytest.raises(psycopg.OperationalError):
            search_until_held(coordinator, gates, 3, lambda: shards[1].server.stop("immediate"))
    finally:
        shards[1].server.restart()


def test_shard_that_is_down_is_an_error(coordinator, shards):
    before = rows(coordinator, NEAREST, QUERY)
    shards[2].server.stop()
    try:
        for search in (NEAREST, BY_HAND, PLAIN):
            with pytest.raises(psycopg.OperationalError, match="shard_2"):
                rows(coordinator, search, QUERY)
    finally:
        shards[2].server.start()
    assert rows(coordinator, NEAREST, QUERY) == before


def test_query_on_the_parent_is_exact_and_sends_no_limit(coordinator, shards):
    assert recall(rows(coordinator, PLAIN, QUERY), QUERIES[0]) == 1
    assert not any(node["Async Capable"] for node in explain(coordinator, PLAIN, QUERY))
    for shard in shards:
        nodes = shard.log.take_search()
        assert "Limit" not in {node["Node Type"] for node in nodes}
        assert nodes[0]["Actual Rows"] == 100


def test_query_on_the_parent_streams_in_relaxed_order(coordinator, shards):
    relaxed = "options '-c hnsw.iterative_scan=relaxed_order'"
    with coordinator.transaction(force_rollback=True):
        for shard in shards:
            coordinator.execute(f"ALTER SERVER {shard.name} OPTIONS (ADD {relaxed})")
        assert recall(rows(coordinator, PLAIN, QUERY), QUERIES[0]) >= 0.9
    for shard in shards:
        (scan,) = shard.log.take_search()
        assert (scan["Index Name"], scan["Actual Rows"]) == ("items_embedding_idx", 100)


def test_server_that_would_send_every_row_is_refused(coordinator):
    with coordinator.transaction(force_rollback=True):
        coordinator.execute("ALTER SERVER shard_1 OPTIONS (DROP extensions)")
        with pytest.raises(errors.ObjectNotInPrerequisiteState, match="shard_1") as refusal:
            rows(coordinator, NEAREST, QUERY)
    assert "Add vector" in refusal.value.diag.message_hint


def test_added_shard_is_searched(server, cluster, coordinator, shards):
    server.psql("DROP SERVER shard_2 CASCADE", cluster[0])
    try:
        search = (NEAREST, QUERY)
        before = coordinator.execute(*search, prepare=True).fetchall()
    finally:
        shards[2].join(server, cluster[0], 2)
    after = coordinator.execute(*search, prepare=True).fetchall()
    assert recall(before, QUERIES[0]) < recall(after, QUERIES[0])
    assert_searched_for_k_rows(shards[2], "items_embedding_idx")


@pytest.mark.parametrize("row", range(5))
def test_bytes_per_row(conn, row):
    type_, dimensions, sizes = SIZES[row]
    conn.execute(
        f"""SELECT setseed(0);
        CREATE TABLE items (id bigint, tenant_id integer, embedding {type_}({dimensions}));
        INSERT INTO items SELECT id, 0,
            ARRAY(SELECT random() - 0.5 FROM generate_series(1, {dimensions}) WHERE id = id)
        FROM generate_series(1, 500) AS id;
        CREATE INDEX fast ON items USING hnsw (embedding {type_}_cosine_ops)
            WITH (ef_construction = 4);
        CREATE INDEX compact ON items USING hnsw (embedding {type_}_cosine_ops)
            WITH (storage = compact, ef_construction = 4)"""
    )
    measured = "SELECT pg_table_size(unnest('{items,fast,compact}'::regclass[])) / 500"
    expected = [int(size.replace(",", "")) for size in sizes.split("|")]
    assert [size for (size,) in rows(conn, measured)] == pytest.approx(expected, abs=200)


ODD = '"odd ""schema"."a; table"'
ODD_NEAREST = f"SELECT id FROM moved.hnsw_nearest(NULL::{ODD}, 'the \"v\"', '<->', '[0]', 3, %s)"
NOTE = "'); DROP TABLE low; -- %I \\"


@pytest.fixture
def odd(conn):
    """Local partitions with awkward names and columns, and the extension off the search path."""
    conn.execute(
        f"""CREATE SCHEMA "odd ""schema";
        CREATE TABLE {ODD} (gone int, id int, "the ""v""\" halfvec(1), "a note" text, tags jsonb)
            PARTITION BY RANGE (id);
        ALTER TABLE {ODD} DROP gone;
        CREATE TABLE low (tags jsonb, "a note" text, "the ""v""\" halfvec(1), id int);
        ALTER TABLE {ODD} ATTACH PARTITION low FOR VALUES FROM (0) TO (2);
        CREATE TABLE high PARTITION OF {ODD} DEFAULT PARTITION BY HASH (id);
        CREATE TABLE "High 0" PARTITION OF high FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE SCHEMA moved;
        ALTER EXTENSION hnsw SET SCHEMA moved"""
    )
    conn.execute(
        f"""INSERT INTO {ODD} SELECT i, ARRAY[i], CASE mod(i, 2) WHEN 1 THEN %s END,
        jsonb_build_object('third', mod(i, 3)) FROM generate_series(9, 0, -1) AS i""",
        [NOTE],
    )
    return conn


@pytest.mark.parametrize(
    ("conditions", "ids"),
    [
        ({}, [0, 1, 2]),
        ({"a note": NOTE}, [1, 3, 5]),
        ({"a note": [NOTE, "other"], "id": [9, 2, 1]}, [1, 9]),
        ({"a note": None, "tags": {"third": 0}}, [0, 6]),
        ({"id": []}, []),
    ],
)
def test_names_and_values_stay_text(odd, conditions, ids):
    assert rows(odd, ODD_NEAREST, [json.dumps(conditions)]) == [(id_,) for id_ in ids]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ("NULL::low, 'id', '<->', '[0]', 1", errors.WrongObjectType),
        (f"NULL::{ODD}, 'id; --', '<->', '[0]', 1", errors.UndefinedColumn),
        (f"NULL::{ODD}, 'the \"v\"', '+', '[0]', 1", errors.InvalidParameterValue),
        (f"NULL::{ODD}, 'the \"v\"', '<->', '[0]'' --', 1", errors.InvalidTextRepresentation),
        (f"NULL::{ODD}, 'the \"v\"', '<->', '[0]', -1", errors.InvalidRowCountInLimitClause),
        (
            f"NULL::{ODD}, 'the \"v\"', '<->', '[0]', 1, '{{\"true OR id\": 1}}'",
            errors.UndefinedColumn,
        ),
        (f"NULL::{ODD}, 'the \"v\"', '<->', '[0]', 1, '[1]'", errors.InvalidParameterValue),
    ],
)
def test_bad_arguments_are_refused(odd, arguments, error):
    with pytest.raises(error):
        odd.execute(f"SELECT moved.hnsw_nearest({arguments})")


def test_row_level_security_is_not_bypassed(odd):
    odd.execute(f"ALTER TABLE {ODD} ENABLE ROW LEVEL SECURITY; SET ROLE pg_read_all_data")
    with pytest.raises(errors.FeatureNotSupported, match="row-level security"):
        rows(odd, ODD_NEAREST, ["{}"])
