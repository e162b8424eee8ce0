"""The million-row table, with three ways to divide it among tenants."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bench.data import catalog, synthetic
from bench.tables import Table

ROWS = catalog.RECIPES["million"].rows
TENANT_COUNTS = (10, 1000, 50_000)
OFF_TOPIC_SHARE = 0.2


@dataclass(frozen=True)
class Million:
    table: Table
    query_tenants: dict[str, np.ndarray]  # By key column, the tenant that asks each query.


def key(tenants: int) -> str:
    return f"of_{tenants}"


def _tenants(topics: np.ndarray, count: int) -> np.ndarray:
    """Sizes follow Zipf's law. A tenant owns a stretch of topics, and some rows from anywhere."""
    rng = np.random.default_rng(count)
    strays = rng.random(len(topics)) < OFF_TOPIC_SHARE
    homes = np.where(strays, rng.integers(synthetic.TOPICS, size=len(topics)), topics)
    places = (homes + rng.random(len(topics))) / synthetic.TOPICS
    shares = rng.permutation(1 / np.arange(1, count + 1))
    return np.searchsorted(np.cumsum(shares) / shares.sum(), places)


@cache
def million(rows: int) -> Million:
    topics = synthetic.topics(catalog.QUERIES + ROWS)[: catalog.QUERIES + rows]
    tenants = {key(count): _tenants(topics, count) for count in TENANT_COUNTS}
    keys = {name: column[catalog.QUERIES :] for name, column in tenants.items()}
    keys["percentile"] = np.random.default_rng(2).integers(100, size=rows)
    data = catalog.load("million").head(rows)
    table = Table(data, "tenants", keys, other_indexes=tuple(f"({name})" for name in tenants))
    return Million(table, {name: column[: catalog.QUERIES] for name, column in tenants.items()})
