"""The distances: how SQL spells each, and a reference that does not come from either extension."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Takes queries and rows, and returns a distance for each pair.
Distances = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Metric:
    name: str
    operator: str
    distances: Distances


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def _negative_products(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray(-queries @ rows.T)


def _squared_l2(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray(_squares(queries)[:, None] + _squares(rows) - 2 * queries @ rows.T)


def _cosine(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    lengths = np.outer(np.sqrt(_squares(queries)), np.sqrt(_squares(rows)))
    return np.asarray(1 - queries @ rows.T / lengths)


def _l1(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Sums over each query's non-zero coordinates only, which makes sparse data cheap."""
    columns = np.ascontiguousarray(rows.T)
    result = np.tile(np.abs(rows).sum(axis=1), (len(queries), 1))
    for query, distances in zip(queries, result, strict=True):
        used = columns[query != 0]
        distances += (np.abs(used - query[query != 0, None]) - np.abs(used)).sum(axis=0)
    return result


def _jaccard(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    shared = queries @ rows.T
    return np.asarray(1 - shared / (queries.sum(axis=1)[:, None] + rows.sum(axis=1) - shared))


# Only the order of distances matters here, so L2 is left squared.
L2 = Metric("l2", "<->", _squared_l2)
IP = Metric("ip", "<#>", _negative_products)
COSINE = Metric("cosine", "<=>", _cosine)
L1 = Metric("l1", "<+>", _l1)
HAMMING = Metric("hamming", "<~>", _squared_l2)
JACCARD = Metric("jaccard", "<%>", _jaccard)
