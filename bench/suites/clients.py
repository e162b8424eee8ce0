"""Other ways to ask: LIMIT 100, unprepared text, 32 clients, and AVX2 alone."""

from collections.abc import Callable
from dataclasses import replace

from bench import wire
from bench.client import Requests
from bench.context import SPEED_SETS, Context
from bench.curves import RECALLS, Curve, rates_at
from bench.engine import Engine
from bench.indexes import Index
from bench.report import OURS, Value, at_least, at_most, quotient
from bench.searchers import SqlSearcher

CLIENTS = 32
RECALL = RECALLS[0]


def shared_indexes(context: Context) -> list[Index]:
    return context.plain_indexes(SPEED_SETS)


def run(context: Context) -> None:
    for index in shared_indexes(context):
        _limit_100(context, index)
        _unprepared_text(context, index)
        _many_clients(context, index)
        if context.ours:
            _avx2(context, context.ours, index)


def _varied(
    context: Context, index: Index, vary: Callable[[SqlSearcher], SqlSearcher]
) -> list[Curve]:
    return [context.curve(e, index).under(vary(SqlSearcher.of(e, index))) for e in context.engines]


def _report_rates(context: Context, label: str, curves: list[Curve]) -> None:
    label = f"{label}: queries/s at recall {RECALL}"
    context.report.ratio(label, rates_at(curves, RECALL), at_least(4))


def _limit_100(context: Context, index: Index) -> None:
    curves = context.curves(index, k=100, goal=RECALL)
    context.pace.race(curves, [RECALL])
    _report_rates(context, f"{index.table.data}, LIMIT 100", curves)


def _unprepared_text(context: Context, index: Index) -> None:
    texts = wire.vector_texts(index.table.data.queries)
    requests = Requests([(text,) for text in texts], binary=False)
    curves = _varied(context, index, lambda s: s.changed(requests=requests, prepared=False))
    context.pace.race(curves, [RECALL])
    _report_rates(context, f"{index.table.data}, unprepared text", curves)


def _many_clients(context: Context, index: Index) -> None:
    curves = _varied(context, index, lambda searcher: replace(searcher, connections=CLIENTS))
    # Longer, so that each of the backends gets past its first queries.
    context.pace.times(3).race(curves, [RECALL])
    label = f"{index.table.data}, {CLIENTS} clients"
    _report_rates(context, label, curves)
    tails = {c.searcher.name: c.at(RECALL, lambda point: 1000 * point.p99) for c in curves}
    context.report.speedup(f"{label}: p99, ms", tails, at_least(4))


def _avx2(context: Context, ours: Engine, index: Index) -> None:
    simd = ours.value("SELECT simd FROM hnsw_stats(%s)", index.name)
    if simd != "avx512":
        context.report.level("AVX2 against AVX-512", {OURS: Value(None, f"this CPU runs {simd}")})
        return
    searcher, curve = SqlSearcher.of(ours, index), context.curve(ours, index)
    curves = [curve.under(searcher), curve.under(searcher.with_settings({"hnsw.simd": "avx2"}))]
    context.pace.race(curves, RECALLS)
    for recall in RECALLS:
        label = f"{index.table.data}: time with AVX2 / with AVX-512, at recall {recall}"
        context.report.ours(label, quotient(*(curve.at(recall) for curve in curves)), at_most(1.3))
