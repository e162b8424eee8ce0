"""Helpers for tests that compare a query's plan and rows with those of an exact scan."""

from contextlib import contextmanager

import numpy as np

EXACT = {"enable_indexscan": "off"}
FORCED = {"enable_seqscan": "off"}


@contextmanager
def settings(conn, values):
    for name, value in values.items():
        conn.execute("SELECT set_config(%s, %s, false)", (name, str(value)))
    try:
        yield
    finally:
        for name in values:
            conn.execute("SELECT set_config(%s, NULL, false)", (name,))


def rows(conn, query, parameters=None, under=None):
    with settings(conn, under or {}):
        return conn.execute(query, parameters, prepare=False).fetchall()


def exact_rows(conn, query, parameters=None):
    assert not searched_indexes(explain(conn, query, parameters, EXACT))
    return rows(conn, query, parameters, EXACT)


def explain(conn, query, parameters=None, under=None, analyze=False):
    """Every node of the plan, from the top down."""
    command = f"EXPLAIN (FORMAT JSON, VERBOSE, ANALYZE {analyze}) {query}"
    return list(plan_nodes(rows(conn, command, parameters, under)[0][0][0]["Plan"]))


def plan_nodes(node):
    yield node
    for child in node.get("Plans", []):
        yield from plan_nodes(child)


def searched_indexes(nodes):
    return {node["Index Name"] for node in nodes if "Order By" in node}


def counter(nodes, name):
    """The sum of a figure that EXPLAIN ANALYZE reports for each search."""
    return sum(node[name] for node in nodes if node.get("Custom Plan Provider") == "HnswSearch")


def only_searched(nodes):
    """Whether the rows of the topmost search came from the graph alone."""
    search = next(node for node in nodes if "Nodes Expanded" in node)
    return search["Nodes Expanded"] > 0 and search["Exact Scans"] == 0


def clustered_vectors(count, dimensions, seed):
    """Vectors around 20 centres, and the number of each one's centre."""
    centres = np.random.default_rng(0).normal(size=(20, dimensions))
    generator = np.random.default_rng(seed)
    clusters = generator.integers(len(centres), size=count)
    return centres[clusters] + 0.6 * generator.normal(size=(count, dimensions)), clusters


def literal(vector):
    return "[" + ",".join(f"{element:.5f}" for element in vector) + "]"
