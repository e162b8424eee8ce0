"""Recall with no setting touched, in indexes built in bulk and filled by inserts."""

import numpy as np

from bench.context import DENSE_SETS, TEXT_SETS, Context
from bench.curves import RECALLS
from bench.data.truth import Truth
from bench.engine import Engine
from bench.indexes import Index
from bench.report import Value, at_least, quotient
from bench.searchers import K, SqlSearcher
from bench.tables import Table

# Few, since pgvector inserts some hundreds of rows a second.
INSERTED_ROWS = 20_000
OWN_VECTORS = 2000


def _filled(context: Context) -> list[Index]:
    datasets = context.datasets(DENSE_SETS, INSERTED_ROWS)
    return [Index(Table(data, "filled"), inserted=data.rows) for data in datasets]


def shared_indexes(context: Context) -> list[Index]:
    return [*context.plain_indexes(DENSE_SETS), *_filled(context)]


def run(context: Context) -> None:
    for index in shared_indexes(context):
        data = index.table.data
        label = f"{data}, {'filled by inserts' if index.inserted else 'built in bulk'}"
        truth = Truth.of(data, K)
        searchers = [SqlSearcher.of(engine, index) for engine in context.engines]
        recalls = {searcher.name: Value(searcher.default_recall(truth)) for searcher in searchers}
        context.report.ratio(f"{label}: recall", recalls, at_least(1))
        if data.name in TEXT_SETS:
            found = {engine.name: _self_recall(engine, index) for engine in context.engines}
            context.report.level(f"{label}: rows found by their own vector", found, at_least(0.995))
        if context.ours and index.inserted:
            _compare_with_bulk(context, context.ours, index)
        elif context.ours:
            context.report_unreachable(label, index)


def _self_recall(engine: Engine, index: Index) -> Value:
    """A row counts as found when it, or an equal one, comes first."""
    data = index.table.data
    ids = np.linspace(0, data.rows - 1, OWN_VECTORS, dtype=int)
    truth = Truth.from_candidates(data, data.base[ids], 1, list(ids[:, None]))
    return Value(SqlSearcher.of(engine, index, truth.queries, k=1).default_recall(truth))


def _compare_with_bulk(context: Context, ours: Engine, filled: Index) -> None:
    data, recall = filled.table.data, RECALLS[-1]
    curves = [context.curve(ours, index) for index in (Index(Table(data)), filled)]
    context.brief_pace.race(curves, [recall])
    ratio = quotient(*(curve.at(recall) for curve in curves))
    context.report.ours(f"{data}: queries/s at recall {recall}, bulk / filled", ratio, at_least(1))
