"""Search within a tenant, among 10, 1,000 and 50,000 tenants of skewed sizes."""

from dataclasses import replace
from functools import partial

import numpy as np

from bench import filtered, indexes, million, tables, wire
from bench.client import Requests
from bench.context import Context
from bench.data.truth import Truth, nearest
from bench.engine import Engine
from bench.filtered import Question
from bench.indexes import Index
from bench.report import at_least, at_most
from bench.searchers import K, SqlSearcher
from bench.suites import scale
from bench.tables import Table

RECALL = 0.98
QUERIES = 100
SECOND_FILTERS = {100: "", 10: ", 10% filter"}  # By the percentage of rows that pass.
# Tenants by their rows, with the least that we should gain on each.
BANDS = {
    "under 1,000": (range(1, 1000), 1),
    "1,000 to 10,000": (range(1000, 10_001), 10),
    "over 10,000": (range(10_001, million.ROWS + 1), 1),
}

shared_indexes = scale.shared_indexes


def run(context: Context) -> None:
    [unkeyed] = shared_indexes(context)
    for engine in context.engines:
        indexes.ready(engine, unkeyed)
    unkeyed_size = context.ours.megabytes(unkeyed.name) if context.ours else 0
    for count in million.TENANT_COUNTS:
        index = Index(unkeyed.table, key=million.key(count))
        if context.ours:
            build = indexes.ready(context.ours, index)
            label, size = f"{count:,} tenants", context.ours.megabytes(index.name)
            context.report.ours(f"{label}: build time, s", build["seconds"].number)
            context.report.ours(f"{label}: size / unkeyed size", size / unkeyed_size, at_most(1.2))
        _run_bands(context, index, count)


def _run_bands(context: Context, index: Index, count: int) -> None:
    table = index.table
    askers = million.million(table.data.rows).query_tenants[index.key]
    sizes = np.bincount(table.keys[index.key], minlength=count)
    for band, (rows, gain) in BANDS.items():
        chosen = [n for n, tenant in enumerate(askers) if int(sizes[tenant]) in rows][:QUERIES]
        if not chosen:
            continue
        label = f"{count:,} tenants, {band} rows"
        queries, tenants = table.data.queries[chosen], askers[chosen]
        for percent, suffix in SECOND_FILTERS.items():
            question = _question(index, queries, tenants, percent)
            # Exact scans of the largest tenants would take ten seconds a round.
            whole = rows.stop <= million.ROWS
            _run_cell(context, label + suffix, replace(question, whole=whole), gain)
        if context.ours:
            middle = sorted(tenants, key=lambda tenant: sizes[tenant])[len(tenants) // 2]
            slowdown = _against_alone(context, context.ours, index, queries, middle)
            label = f"{count:,} tenants, one of {sizes[middle]:,} rows: time / time alone"
            context.report.ours(label, slowdown, at_most(1.3))


def _question(index: Index, queries: np.ndarray, tenants: np.ndarray, percent: int) -> Question:
    """Leaves out the queries for which no row qualifies."""
    table = index.table
    candidates: dict[int, np.ndarray] = {}
    passes = table.keys["percentile"] < percent
    for tenant in np.unique(tenants):
        members = np.flatnonzero(passes & (table.keys[index.key] == tenant))
        asked = np.flatnonzero(tenants == tenant)
        candidates.update(zip(asked, nearest(table.data, queries[asked], K, members), strict=True))
    kept = sorted(number for number, ids in candidates.items() if len(ids))
    truth = Truth.from_candidates(table.data, queries[kept], K, [candidates[n] for n in kept])
    second_filter = f" AND percentile < {percent}" if percent < 100 else ""
    clauses = f"WHERE {index.key} = $2{second_filter}"
    return Question(index, clauses, _requests(queries[kept], tenants[kept]), truth)


def _requests(queries: np.ndarray, tenants: np.ndarray) -> Requests:
    return Requests(list(zip(wire.vectors(queries, "vector"), wire.integers(tenants), strict=True)))


def _run_cell(context: Context, label: str, question: Question, gain: int) -> None:
    rates = filtered.race(context, question, RECALL)
    context.report.ratio(f"{label}: queries/s at recall {RECALL}", rates, at_least(gain))
    if context.ours:
        defaults = filtered.by_default(context.ours, question)
        context.report.ours(f"{label}: recall by default", defaults.recall, at_least(RECALL))
        context.report.detail(hnsw_by_default=label, **vars(defaults))


def _against_alone(
    context: Context, ours: Engine, index: Index, queries: np.ndarray, tenant: int
) -> float:
    """Asks one tenant the queries, in the keyed index and in a table that it has to itself."""
    data = index.table.data
    own_rows = replace(data, base=data.base[index.table.keys[index.key] == tenant])
    alone = Index(Table(own_rows, "alone"))
    keyed = _question(index, queries, np.full(len(queries), tenant), 100).searcher(ours)
    searchers = (SqlSearcher.of(ours, alone, queries, must_use_index=False), keyed)
    rates = context.pace.best_rates([partial(_rate, searcher) for searcher in searchers])
    tables.drop(ours, alone.table)
    return rates[0] / rates[1]


def _rate(searcher: SqlSearcher, seconds: float) -> float:
    return searcher.run(None, seconds).rate
