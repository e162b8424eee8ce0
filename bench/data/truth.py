"""Exact nearest neighbours, and recall that gives ties their due."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bench.data.catalog import DIRECTORY, Dataset

CHUNK_ROWS = 10_000
# Candidates come from float32 arithmetic. These spare ones let float64 settle the last places.
SPARE = 10
CACHED_NEIGHBOURS = 100
# Distances that a server cannot tell apart in float32 count as equal.
TIE = 1e-6


def nearest(data: Dataset, queries: np.ndarray, k: int, among: np.ndarray) -> np.ndarray:
    """For each query, the ids of at least its k nearest rows among the given ones, unordered."""
    ids: np.ndarray = np.empty((len(queries), 0), np.int64)
    distances: np.ndarray = np.empty((len(queries), 0), np.float32)
    for start in range(0, len(among), CHUNK_ROWS):
        chunk = among[start : start + CHUNK_ROWS]
        ids = np.hstack([ids, np.broadcast_to(chunk, (len(queries), len(chunk)))])
        distances = np.hstack([distances, data.metric.distances(queries, data.base[chunk])])
        if ids.shape[1] > k + SPARE:
            kept = np.argpartition(distances, k + SPARE, axis=1)[:, : k + SPARE]
            ids, distances = (np.take_along_axis(a, kept, axis=1) for a in (ids, distances))
    return ids


def cached_nearest(data: Dataset) -> np.ndarray:
    """nearest() for all of a data set's queries and rows."""
    path = DIRECTORY / data.name / f"nearest_{data.label}.npy"
    if not path.exists():
        np.save(path, nearest(data, data.queries, CACHED_NEIGHBOURS, np.arange(data.rows)))
    return np.asarray(np.load(path))


@dataclass(frozen=True, eq=False)
class Truth:
    """For each query, how many rows it is owed and how far away the last of them lies."""

    data: Dataset
    queries: np.ndarray
    owed: list[int]
    radii: list[float]

    @staticmethod
    def of(data: Dataset, k: int) -> Truth:
        return Truth.from_candidates(data, data.queries, k, list(cached_nearest(data)))

    @staticmethod
    def among(data: Dataset, queries: np.ndarray, k: int, ids: np.ndarray) -> Truth:
        return Truth.from_candidates(data, queries, k, list(nearest(data, queries, k, ids)))

    @staticmethod
    def from_candidates(data: Dataset, queries: np.ndarray, k: int, ids: list[np.ndarray]) -> Truth:
        best = [np.sort(_exact(data, *pair))[:k] for pair in zip(queries, ids, strict=True)]
        return Truth(data, queries, [len(row) for row in best], [row[-1] for row in best])

    def recall(self, answers: np.ndarray) -> float:
        """Scores a row of ids, padded with -1, for every query."""
        found = 0
        cases = zip(self.queries, answers, self.owed, self.radii, strict=True)
        for query, ids, owed, radius in cases:
            distances = _exact(self.data, query, np.unique(ids[ids >= 0]))
            found += min(owed, int(np.sum(distances <= radius + TIE * max(1, abs(radius)))))
        return found / sum(self.owed)


def _exact(data: Dataset, query: np.ndarray, ids: np.ndarray) -> np.ndarray:
    rows = data.base[ids].astype(np.float64)
    return np.asarray(data.metric.distances(query[None].astype(np.float64), rows)[0])
