"""Moves between pgvector and hnsw, with the commands that docs/migration.md prints."""

import itertools
import os
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from plans import FORCED, exact_rows, explain, rows, searched_indexes

from tools import process
from tools.host import ROOT, ToolError, run
from tools.server import SUPERUSER, Server
from tools.stage import stage

_GUIDE = (ROOT / "docs" / "migration.md").read_text()
DUMP, DUMP_AS_HNSW, SUBSCRIBE, TURN_ROUND = re.findall(r"```sh\n(.*?)```", _GUIDE, re.S)
TO_TEXT, FROM_TEXT = re.findall(r"```sql\n(.*?)```", _GUIDE, re.S)
LOGICAL = {
    "wal_level": "logical",
    "wal_retrieve_retry_interval": "100ms",
    "wal_receiver_status_interval": 1,
}
NO_LIBRARY = r'could not access file "(\$libdir/)?vector"'

# Elements of every magnitude and sign that all three types hold, and some zeros.
RANDOM_VECTOR = """
    CREATE FUNCTION random_vector() RETURNS vector LANGUAGE sql BEGIN ATOMIC
        SELECT array_agg(CASE WHEN random() < 0.2 THEN 0 ELSE (random() - 0.5) ^ 3 * 80 END)::vector
        FROM generate_series(1, 64);
    END;
    SELECT setseed(0.5);
"""
EVERY_TYPE = f"""{RANDOM_VECTOR}
    CREATE TABLE items (
        id int PRIMARY KEY, embedding vector(64), half halfvec(64), sparse sparsevec(64),
        bits bit(64), several vector[], wide vector DEFAULT '[1e-45,-0,3.4e38]');
    CREATE PROCEDURE put(id int, v vector) LANGUAGE sql BEGIN ATOMIC
        INSERT INTO items VALUES (id, v, v, v, binary_quantize(v), ARRAY[v, NULL]);
    END;
    SELECT format('CALL put(%s, random_vector())', id) FROM generate_series(1, 500) AS id \\gexec
    INSERT INTO items (id, wide) VALUES (0, array_fill(0.1, '{{16000}}'));
    CREATE VIEW summary AS SELECT avg(embedding), sum(half), max(l2_norm(sparse)) FROM items;
    CREATE INDEX ordered ON items (embedding);
"""
# The name, the rest of the definition, and an order that it serves.
INDEXES = [
    ("l2", "hnsw (embedding vector_l2_ops) WITH (m = 8, ef_construction = 40)", "embedding <-> {}"),
    ("lists", "ivfflat (embedding vector_cosine_ops) WITH (lists = 1)", "embedding <=> {}"),
    ("partial", "hnsw (embedding vector_l1_ops) WHERE id > 0", "embedding <+> {}"),
    ("half", "hnsw (half halfvec_ip_ops)", "half <#> {}"),
    ("half_lists", "ivfflat (half halfvec_l2_ops) WITH (lists = 1)", "half <-> {}"),
    ("sparse", "hnsw (sparse sparsevec_cosine_ops)", "sparse <=> {}"),
    ("bits", "hnsw (bits bit_jaccard_ops)", "bits <%> binary_quantize({})"),
    (
        "bit_lists",
        "ivfflat (bits bit_hamming_ops) WITH (lists = 1)",
        "bits <~> binary_quantize({})",
    ),
    (
        "part",
        "ivfflat ((subvector(embedding, 1, 8)::vector(8))) WITH (lists = 1)",
        "subvector(embedding, 1, 8)::vector(8) <-> subvector({}, 1, 8)",
    ),
]
EVERY_INDEX = "".join(f"CREATE INDEX {name} ON items USING {rest};" for name, rest, _ in INDEXES)
ONE_COLUMN = f"""{RANDOM_VECTOR}
    CREATE TABLE items AS
    SELECT id, random_vector()::vector(64) AS embedding FROM generate_series(1, 300) AS id;
    CREATE INDEX ON items USING hnsw (embedding vector_cosine_ops);
    DROP FUNCTION random_vector;
"""
ONE_SEARCH = [("items_embedding_idx", None, "embedding <=> {}")]
QUERY = f"'{[(number * 7) % 11 - 5 for number in range(64)]}'::vector"


@dataclass
class Database:
    server: Server
    name: str

    @classmethod
    def create(cls, server, script=None):
        database = cls(server, server.create_database("vector" if script else None))
        database.psql(script or "")
        return database

    def psql(self, script):
        return self.server.psql(script, self.name)

    def contents(self):
        """A digest of each row's text, which gives every bit of a vector."""
        return self.psql("SELECT id, md5(items::text) FROM items ORDER BY id").splitlines()

    def schema(self):
        dump = self.server.client("pg_dump", "--schema-only", "--no-comments", dbname=self.name)
        return re.sub(r"(?m)^\\(un)?restrict .*$", "", dump)

    def is_ours(self):
        return self.psql("SELECT probin FROM pg_proc WHERE proname = 'vector_in'") == "$libdir/hnsw"

    def assert_searchable(self, indexes=INDEXES):
        with self.server.connect(self.name) as conn:
            for name, _, order in indexes:
                search = f"SELECT {order.format(QUERY)} FROM items WHERE id > 0 ORDER BY 1 LIMIT 10"
                under = {**FORCED, "enable_sort": "off", "hnsw.ef_search": 400}
                assert searched_indexes(explain(conn, search, under=under)) == {name}
                assert rows(conn, search, under=under) == exact_rows(conn, search)
                if self.is_ours():
                    conn.execute("SELECT hnsw_check(%s)", [name])


def follow_guide(commands, old, new):
    server = new.server
    env = {
        **server.client_env(),
        "PATH": f"{server.stage.directory('bindir')}:{os.environ['PATH']}",
        "PSQLRC": os.devnull,
        "OLD": old.server.conninfo(old.name),
        "NEW": server.conninfo(new.name),
    }
    run("bash", "-e", "-o", "pipefail", "-c", commands, env=env, capture=True)


@pytest.fixture(scope="module")
def original(pgvector_server):
    return Database.create(pgvector_server, EVERY_TYPE + EVERY_INDEX)


def test_dump_restores_unchanged_there_and_back(original, server):
    ours, back = Database.create(server), Database.create(original.server)
    follow_guide(DUMP, original, ours)
    follow_guide(DUMP, ours, back)
    assert (original.is_ours(), ours.is_ours(), back.is_ours()) == (False, True, False)
    for copy in (ours, back):
        assert copy.schema() == original.schema()
        assert copy.contents() == original.contents()
        copy.assert_searchable()


def test_archive_restores_in_parallel(original, server, tmp_path):
    ours, archive = Database.create(server), tmp_path / "archive"
    original.server.client("pg_dump", "--format=custom", "--file", archive, dbname=original.name)
    server.client("pg_restore", "--exit-on-error", "--jobs=2", "--dbname", ours.name, archive)
    assert ours.contents() == original.contents()
    ours.assert_searchable()


def test_dump_restores_beside_pgvector(original):
    ours, back = Database.create(original.server), Database.create(original.server)
    follow_guide(DUMP_AS_HNSW, original, ours)
    assert ours.is_ours()
    ours.assert_searchable()
    with pytest.raises(ToolError, match="already exists"):
        ours.psql("CREATE EXTENSION IF NOT EXISTS vector")
    follow_guide(DUMP_AS_HNSW.replace("EXTENSION hnsw", "EXTENSION vector"), ours, back)
    assert back.schema() == original.schema()
    assert back.contents() == ours.contents() == original.contents()


@pytest.mark.parametrize(
    "index",
    [
        "(id, embedding vector_l2_ops)",
        "(embedding vector_l2_ops) WITH (storage = compact)",
        "((embedding::vector) vector_l2_ops)",
        "((array_fill(id, '{2001}')::vector(2001)) vector_l2_ops)",
    ],
)
def test_index_that_pgvector_lacks_fails_after_the_rows(server, pgvector_server, index):
    ours = Database.create(server, f"{ONE_COLUMN} CREATE INDEX ON items USING hnsw {index}")
    theirs = Database.create(pgvector_server)
    with pytest.raises(ToolError, match="ERROR"):
        follow_guide(DUMP, ours, theirs)
    assert theirs.contents() == ours.contents()


@contextmanager
def writes(database, first_id):
    """Inserts, updates and deletes rows before, during and after the block."""
    done, rounds = threading.Event(), []

    def write():
        generator = random.Random(first_id)
        with database.server.connect(database.name) as conn:
            conn.execute("SELECT setseed(%s)", [generator.random()])
            for id_ in itertools.takewhile(
                lambda _: not done.wait(0.03), itertools.count(first_id)
            ):
                conn.execute(
                    f"""CALL put({id_}, random_vector());
                    UPDATE items SET embedding = random_vector()
                    WHERE id = {generator.randint(1, 500)};
                    UPDATE items SET several = NULL WHERE id IN (0, {generator.randint(1, 500)});
                    DELETE FROM items WHERE id = {id_ - generator.randint(1, 20)}"""
                )
                rounds.append(id_)

    def wait_for_more():
        wanted = len(rounds) + 15
        process.wait_until(lambda: len(rounds) >= wanted or writer.done(), "writes")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            wait_for_more()
            yield
            wait_for_more()
        finally:
            done.set()
        writer.result()


def assert_replicated(source, copy):
    position = source.psql("SELECT pg_current_wal_lsn()")
    replayed = f"SELECT bool_and(replay_lsn >= '{position}') FROM pg_stat_replication"
    process.wait_until(lambda: source.psql(replayed) == "t", "the subscriber to catch up")
    assert copy.contents() == source.contents()
    copy.assert_searchable()


@pytest.mark.parametrize("from_pgvector", [True, False], ids=["from pgvector", "to pgvector"])
def test_live_move_and_the_way_back(make_server, pgvector_stage, from_pgvector):
    old = Database.create(make_server(LOGICAL, pgvector=from_pgvector), EVERY_TYPE + EVERY_INDEX)
    new = Database.create(make_server(LOGICAL, pgvector=not from_pgvector))
    copied = "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"
    with writes(old, 1_000_000):
        follow_guide(SUBSCRIBE, old, new)
        process.wait_until(lambda: new.psql(copied) == "t", "the first copy")
    assert new.is_ours() == from_pgvector != old.is_ours()
    assert_replicated(old, new)

    follow_guide(TURN_ROUND, old, new)
    with writes(new, 2_000_000):
        pass
    assert_replicated(new, old)


@pytest.fixture
def installed(make_server):
    """A pgvector database on a server of its own."""
    return Database.create(make_server(pgvector=True), ONE_COLUMN)


def swap_package(server, new_stage):
    server.stop()
    server.stage = new_stage
    server.start()


def test_move_in_place(installed, pg_version, variant):
    before = installed.contents()
    installed.psql(TO_TEXT)
    swap_package(installed.server, stage(pg_version, variant))
    installed.psql(FROM_TEXT)
    assert installed.is_ours()
    assert installed.contents() == before
    installed.assert_searchable(ONE_SEARCH)


def test_swapping_the_package_loses_nothing(installed, pgvector_stage, pg_version, variant):
    before = installed.contents()
    swap_package(installed.server, stage(pg_version, variant))
    for command, message in (
        ("TABLE items", NO_LIBRARY),
        ("INSERT INTO items VALUES (0, NULL)", NO_LIBRARY),
        ("DELETE FROM items", NO_LIBRARY),
        ("VACUUM items", NO_LIBRARY),
        ("REINDEX TABLE items", NO_LIBRARY),
        ("ALTER EXTENSION vector UPDATE", "no update path"),
        ("CREATE EXTENSION hnsw", "restore a dump"),
    ):
        with pytest.raises(ToolError, match=message):
            installed.psql(command)
    with pytest.raises(ToolError, match=NO_LIBRARY):
        installed.server.client("pg_dump", dbname=installed.name)

    swap_package(installed.server, pgvector_stage)
    assert installed.contents() == before
    installed.assert_searchable(ONE_SEARCH)


def pg_upgrade(old, new):
    old.stop()
    new.stop()
    arguments = ["--no-sync", "--username", SUPERUSER, "--socketdir", new.directory]
    for age, server in (("old", old), ("new", new)):
        bindir = server.stage.directory("bindir")
        arguments += [f"--{age}-bindir={bindir}", f"--{age}-datadir={server.data}"]
    program = new.stage.program("pg_upgrade")
    run(program, *arguments, capture=True, cwd=new.directory, **process.server_account())


def test_pg_upgrade_needs_pgvector_and_keeps_it(installed, make_server):
    before = installed.contents()
    without = make_server()
    with pytest.raises(ToolError, match="required libraries"):
        pg_upgrade(installed.server, without)
    (report,) = without.data.rglob("loadable_libraries.txt")
    assert "$libdir/vector" in report.read_text()

    upgraded = Database(make_server(pgvector=True), installed.name)
    pg_upgrade(installed.server, upgraded.server)
    upgraded.server.start()
    assert not upgraded.is_ours()
    assert upgraded.contents() == before
    upgraded.assert_searchable(ONE_SEARCH)
