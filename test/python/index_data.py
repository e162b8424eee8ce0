"""Seeded values of every indexable type, and the comparison of an index's order with a sort's."""

import math
from dataclasses import dataclass

import numpy as np
from plans import FORCED, exact_rows, explain, rows, searched_indexes

OPERATORS = {
    "l2": "<->",
    "ip": "<#>",
    "cosine": "<=>",
    "l1": "<+>",
    "hamming": "<~>",
    "jaccard": "<%%>",
}
BY_INDEX = {**FORCED, "enable_sort": "off", "enable_bitmapscan": "off", "jit": "off"}


@dataclass(frozen=True)
class Kind:
    type: str
    metric: str
    storage: str = "fast"

    def __str__(self):
        return f"{self.type}-{self.metric}-{self.storage}"

    def index(self, name, table):
        return (
            f"CREATE INDEX {name} ON {table} USING hnsw (v {self.type}_{self.metric}_ops)"
            f" WITH (storage = {self.storage})"
        )

    def distance(self):
        return f"v {OPERATORS[self.metric]} %s::{'varbit' if self.type == 'bit' else self.type}"

    def text(self, vector):
        if vector is None:
            return None
        if self.type == "bit":
            return "".join(np.where(vector > 0, "1", "0"))
        if self.type == "halfvec":
            vector = np.clip(vector, -65000, 65000).astype(np.float16)
        elements = vector.astype(np.float32).tolist()
        if self.type == "sparsevec":
            entries = (f"{i + 1}:{element:.9g}" for i, element in enumerate(elements) if element)
            return f"{{{','.join(entries)}}}/{len(elements)}"
        return f"[{','.join(map('{:.9g}'.format, elements))}]"


NUMERIC_METRICS = ("l2", "ip", "cosine", "l1")
KINDS = [
    *(
        Kind(name, metric, storage)
        for name in ("vector", "halfvec")
        for metric in NUMERIC_METRICS
        for storage in ("fast", "compact")
    ),
    *(Kind("sparsevec", metric) for metric in NUMERIC_METRICS),
    *(Kind("bit", metric) for metric in ("hamming", "jaccard")),
]


def awkward_vectors(dimensions, count):
    """Rows and queries: random ones, near ties, copies, and those at the ends of the range."""
    random = np.random.default_rng(dimensions)

    def normal(number):
        return random.normal(size=(number, dimensions))

    centre, other, fresh = normal(3)
    zero = np.zeros(dimensions)
    spike = np.eye(1, dimensions, dimensions - 1)[0]
    stored = [
        *normal(count),
        *(centre + 1e-6 * normal(count // 3)),
        *(1000 + 1e-3 * normal(count // 3)),
        *[other] * 4,
        *(other * scale for scale in (2, 3, -1, 1e-12, 1e-25, 1e-42, 1e12, 1e18, 5e37)),
        *(spike, zero, zero, None, None),
    ]
    queries = [fresh, centre, 1000 + 1e-3 * fresh, spike, zero, fresh * 1e-25, fresh * 1e30, None]
    return [stored[i] for i in random.permutation(len(stored))], queries


def comparable(found):
    """Rows that end in a distance, with NaN made equal to itself."""
    return [(*row[:-1], "NaN" if row[-1] and math.isnan(row[-1]) else row[-1]) for row in found]


def index_rows(conn, query, parameters=None, under=None):
    under = {**BY_INDEX, **(under or {})}
    assert searched_indexes(explain(conn, query, parameters, under))
    return rows(conn, query, parameters, under)


def assert_same_order(found, expected):
    """Rows at equal distances may come in any order."""
    found, expected = comparable(found), comparable(expected)
    assert [row[-1] for row in found] == [row[-1] for row in expected]
    assert sorted(found, key=repr) == sorted(expected, key=repr)


def assert_index_sorts(conn, query, parameters=None, under=None):
    """The query's last column is its distance. Returns its rows."""
    expected = exact_rows(conn, query, parameters)
    assert_same_order(index_rows(conn, query, parameters, under), expected)
    return expected


def stats(conn, index):
    cursor = conn.execute("SELECT * FROM hnsw_stats(%s)", (index,))
    return dict(zip((column.name for column in cursor.description), cursor.fetchone(), strict=True))


def check(conn, index):
    conn.execute("SELECT hnsw_check(%s)", (index,))


def point(number):
    """SQL for a 3-dimensional vector that depends on an integer, spread evenly over a cube."""
    return f"ARRAY[sin({number}), sin({number} * 1.7), sin({number} * 2.9)]::vector(3)"
