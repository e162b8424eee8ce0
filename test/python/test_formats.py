"""Indexes written by a released version open, whole, in this one.

test/formats/ holds the file of a small index of each layout. Each test makes the same table again,
puts the frozen file in its index's place, and searches and writes it on every SIMD path. Never
replace a frozen file. To add a layout, list it here and run this file once with HNSW_FREEZE=1.
"""

import lzma
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from plans import FORCED, exact_rows, explain, only_searched, rows

from tools.server import Server
from tools.stage import stage

FROZEN = Path(__file__).parents[1] / "formats" / "1"
PAGE_SIZE = 8192
LSN_AND_CHECKSUM = 10
OPERATORS = {
    "l2": "<->",
    "ip": "<#>",
    "cosine": "<=>",
    "l1": "<+>",
    "hamming": "<~>",
    "jaccard": "<%>",
}


@dataclass(frozen=True)
class Layout:
    name: str
    type: str
    metric: str
    dimensions: int
    rows: int
    options: str = "m = 4"
    keys: str = ""

    def __str__(self):
        return self.name

    def value(self, seed):
        """SQL for a value that depends only on the seed, which is zero for the seed 0."""
        element = f"sign({seed}) * (hashint4({seed} * 20011 + j) % 1000) / 64"
        elements = f"ARRAY(SELECT {element} FROM generate_series(1, {self.dimensions}) j)::vector"
        if self.type == "bit":
            return f"binary_quantize({elements})::bit({self.dimensions})"
        return f"{elements}::{self.type}"

    def insert(self, first, last, seed="i"):
        return f"""INSERT INTO {self} SELECT i, i % 3, 'key ' || i % 25, {self.value(f"({seed})")}
            FROM generate_series({first}, {last}) i;"""

    def history(self):
        """Leaves levels, lists of equal, zero and NULL values, and free slots."""
        return f"""
            CREATE TABLE {self} (id int, number int, label text, v {self.type}({self.dimensions}));
            {self.insert(1, self.rows // 2)}
            CREATE INDEX {self}_index ON {self}
                USING hnsw ({self.keys} v {self.type}_{self.metric}_ops) WITH ({self.options});
            {self.insert(self.rows // 2 + 1, self.rows)}
            {self.insert(1001, 1050, seed="1")}
            {self.insert(1101, 1102, seed="0")}
            INSERT INTO {self} VALUES (1201, NULL, NULL, NULL);
            DELETE FROM {self} WHERE id % 7 = 5;
            VACUUM {self};"""


LAYOUTS = [
    Layout("float_l2", "vector", "l2", 3, 200, "m = 16"),
    Layout("float_ip", "vector", "ip", 40, 100),
    Layout("float_cosine", "halfvec", "cosine", 20, 100),
    Layout("float_l1", "vector", "l1", 5, 100),
    Layout("int16_l2", "vector", "l2", 130, 80),
    Layout("int16_ip", "vector", "ip", 130, 80),
    Layout("int16_cosine", "vector", "cosine", 384, 50, "m = 16"),
    Layout("int16_l1", "halfvec", "l1", 130, 60),
    Layout("int8_cosine", "vector", "cosine", 4096, 10, "m = 16"),
    Layout("prefix_l2", "vector", "l2", 9000, 8),
    Layout("folded_l1", "vector", "l1", 9000, 8),
    Layout("compact_cosine", "vector", "cosine", 130, 80, "m = 4, storage = compact"),
    Layout("bit_hamming", "bit", "hamming", 100, 80),
    Layout("bit_jaccard", "bit", "jaccard", 100, 80),
    Layout("sparse_ip", "sparsevec", "ip", 30, 80),
    Layout("truncated_l2", "sparsevec", "l2", 1200, 8),
    Layout("keyed", "vector", "l2", 3, 300, keys="number, label,"),
]


def freeze(live, frozen):
    """Without its LSNs, the file fits any cluster that has no checksums."""
    data = bytearray(live.read_bytes())
    for start in range(0, len(data), PAGE_SIZE):
        data[start : start + LSN_AND_CHECKSUM] = bytes(LSN_AND_CHECKSUM)
    frozen.write_bytes(lzma.compress(data))


@pytest.fixture(scope="module")
def thawed(pg_version, variant):
    with Server(stage(pg_version, variant), {"autovacuum": "off"}) as server:
        name = server.create_database()
        server.psql("".join(layout.history() for layout in LAYOUTS), name)
        files = {
            layout: server.data
            / server.psql(f"SELECT pg_relation_filepath('{layout}_index')", name)
            for layout in LAYOUTS
        }
        has_checksums = server.psql("SHOW data_checksums") == "on"
        server.stop()
        if has_checksums:
            server.client("pg_checksums", "--disable", "--no-sync", "-D", server.data)
        for layout, live in files.items():
            frozen = FROZEN / f"{layout}.xz"
            if os.environ.get("HNSW_FREEZE") and not frozen.exists():
                freeze(live, frozen)
            live.write_bytes(lzma.decompress(frozen.read_bytes()))
        server.start()
        with server.connect(name) as connection:
            yield connection
        assert not server.crash_report()


def check(conn, layout):
    conn.execute(f"SELECT hnsw_check('{layout}_index')")
    where = "WHERE number = 2 AND label = 'key 2'" if layout.keys else ""
    for seed in (2, 77):
        distance = f"v {OPERATORS[layout.metric]} (SELECT {layout.value(seed)})"
        query = f"SELECT ({distance})::text FROM {layout} {where} ORDER BY {distance} LIMIT "
        assert only_searched(explain(conn, query + "3", under=FORCED, analyze=True))
        for limit in ("3", "1000"):
            assert rows(conn, query + limit, under=FORCED) == exact_rows(conn, query + limit)


def count_nodes(conn, layout):
    return conn.execute(f"SELECT nodes FROM hnsw_stats('{layout}_index')").fetchone()[0]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_frozen_index_is_searched_and_written(thawed, layout):
    for turn, simd in enumerate(("portable", "neon", "avx2", "avx512"), start=2):
        thawed.execute(f"SET hnsw.simd = {simd}")
        check(thawed, layout)

        # An equal value joins its old node only if keys, hashes and codes are all as they were.
        nodes = count_nodes(thawed, layout)
        thawed.execute(f"INSERT INTO {layout} SELECT * FROM {layout} WHERE id = 2 LIMIT 1")
        assert count_nodes(thawed, layout) == nodes

        thawed.execute(layout.insert(1000 * turn, 1000 * turn + 4))
        thawed.execute(f"DELETE FROM {layout} WHERE id % 11 = {turn + 1}")
        thawed.execute(f"VACUUM {layout}")
        check(thawed, layout)
