"""Search in a million rows, and how hops grow with the rows."""

import math

from bench import million
from bench.context import Context
from bench.curves import RECALLS, rates_at
from bench.engine import Engine
from bench.indexes import Index
from bench.report import at_least, at_most
from bench.searchers import SqlSearcher
from bench.tables import Table

SMALLER_ROWS = (10_000, 100_000)
# "About logarithmically" is read as at most this much more than the logarithm grows.
LOGARITHMIC_SLACK = 1.5


def shared_indexes(context: Context) -> list[Index]:
    return [Index(million.million(context.scaled(million.ROWS)).table)]


def run(context: Context) -> None:
    [index] = shared_indexes(context)
    curves = context.curves(index)
    context.pace.race(curves, RECALLS)
    for recall in RECALLS:
        label = f"{index.table.data}: queries/s at recall {recall}"
        context.report.ratio(label, rates_at(curves, recall), at_least(4))
    if context.ours:
        smaller = [Index(Table(context.dataset("million", rows))) for rows in SMALLER_ROWS]
        _report_hops(context, context.ours, [*smaller, index])


def _report_hops(context: Context, ours: Engine, growing: list[Index]) -> None:
    rows = [index.table.data.rows for index in growing]
    hops = [_hops(context, ours, index) for index in growing]
    target = at_most(LOGARITHMIC_SLACK * math.log(rows[-1]) / math.log(rows[0]))
    for name, first in hops[0].items():
        last = hops[-1][name]
        label = f"Growth of {name}, from {rows[0]:,} to {rows[-1]:,} rows"
        context.report.ours(label, last / first if first and last else None, target)


def _hops(context: Context, ours: Engine, index: Index) -> dict[str, float | None]:
    searcher, curve = SqlSearcher.of(ours, index), context.curve(ours, index)
    at_recall = curve.at(RECALLS[0], lambda point: searcher.profile(point.width).hops or 0)
    hops = {
        "hops by default": searcher.profile(None).hops,
        f"hops at recall {RECALLS[0]}": at_recall.number,
    }
    context.report.detail(rows=index.table.data.rows, **hops)
    return hops
