"""Seeded rows for the clients to store, and the check of what they find."""

import json

import numpy as np
from logged_plans import PlanLog
from plans import clustered_vectors, only_searched, searched_indexes

ROWS, DIMENSIONS, K = 5000, 64, 10
IDS = np.arange(ROWS)
# Sixty-fourths are the same in every type and in every client's text.
VECTORS, QUERIES = (
    (np.round(clustered_vectors(count, DIMENSIONS, seed)[0] * 64) / 64).astype(np.float32)
    for count, seed in ((ROWS, 1), (12, 2))
)
QUERY = QUERIES[0]
ODD = IDS % 2 == 1


def distances(metric, query):
    """The distance of each row from the query, in double precision."""
    vectors, query = VECTORS.astype(float), query.astype(float)
    norms = np.linalg.norm(vectors, axis=1) * np.linalg.norm(query)
    differing = ((vectors > 0) != (query > 0)).sum(axis=1)
    return {
        "l2": np.linalg.norm(vectors - query, axis=1),
        "ip": -(vectors @ query),
        "cosine": 1 - vectors @ query / norms,
        "l1": np.abs(vectors - query).sum(axis=1),
        "hamming": differing,
        "jaccard": differing / ((vectors > 0) | (query > 0)).sum(axis=1),
    }[metric]


def bits(vector):
    return "".join("1" if element > 0 else "0" for element in vector)


def assert_nearest(ids, metric, query=QUERY, where=IDS >= 0, count=K):
    """The rows qualify, are in order, and all but a tenth are truly among the nearest."""
    ids = [int(id_) for id_ in ids]
    exact = distances(metric, query)
    assert len(set(ids)) == len(ids) == count
    assert where[ids].all()
    assert (np.diff(exact[ids]) >= -1e-6).all()
    assert (exact[ids] <= np.sort(exact[where])[count - 1] + 1e-6).mean() >= 0.9


class Application:
    """A database whose plans are logged."""

    def __init__(self, server):
        self.server = server
        self.dbname = server.create_database(None)
        self.log = PlanLog(server, self.dbname)

    def reset(self):
        """Empties the database, since each client creates the extension itself."""
        self.server.psql("DROP SCHEMA public CASCADE; CREATE SCHEMA public", self.dbname)
        self.log.forget()

    def url(self, scheme="postgresql"):
        return self.server.url(self.dbname, scheme)

    def connect(self, **options):
        return self.server.connect(self.dbname, **options)

    def analyze(self):
        self.server.psql("ANALYZE", self.dbname)

    def assert_searched(self, index):
        """The last search took its rows from this index's graph."""
        nodes = self.log.take_search()
        plan = json.dumps(nodes[0], indent=1)
        assert searched_indexes(nodes) == {index}, plan
        assert only_searched(nodes), plan
